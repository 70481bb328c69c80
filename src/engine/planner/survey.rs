//! Connects to a provider when the plan first needs it, and reads all of its objects at once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::join_all;

use super::Planner;
use crate::engine::compare::identical;
use crate::engine::drift::same_endpoint;
use crate::engine::lineup::Route;
use crate::engine::link::Link;
use crate::engine::refresh::{Query, read_all};
use crate::engine::settle::{Settlement, settle_create};
use crate::engine::takeover::{adopt, awaits_adoption};
use crate::engine::{Drift, ErrorClass, Finding, Handover, Intent, IntentId, Observation, Operation, PlanMode};
use crate::model::{
    Code, Dependency, Diagnostic, Diagnostics, InstanceAddress, ManagedObject, Object, Path, Place, ProviderAddress,
    ProviderRecord, ResourceSchema, Slot, is_same_endpoint,
};

#[derive(Default)]
pub(super) struct Survey {
    pub routes: BTreeMap<Route, Reach>,
    /// The instances that each provider's settings were computed from.
    pub provider_dependencies: HashMap<ProviderAddress, BTreeSet<Dependency>>,
    /// The stored objects that were read and found.
    pub live: HashMap<Slot, Object>,
    pub drift: Vec<Finding>,
    pub handovers: Vec<Handover>,
    pub settled: Vec<IntentId>,
    /// Addresses at which an interrupted create may have made an object that cannot be looked up.
    pub in_doubt: HashMap<InstanceAddress, IntentId>,
}

#[derive(Clone)]
pub(super) enum Reach {
    Linked(Arc<Link>),
    /// Its settings depend on what this plan has yet to apply.
    Deferred,
    /// The diagnostics say why.
    Failed,
}

/// What to do when the document's settings for a provider are not known yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WhenUnknown {
    Defer,
    UseStored,
}

impl Planner<'_> {
    /// `needed_at` places the errors of a provider that has no block.
    pub(super) async fn reach(&mut self, route: &Route, when_unknown: WhenUnknown, needed_at: Option<&Place>) -> Reach {
        if let Some(reach) = self.survey.routes.get(route) {
            return reach.clone();
        }
        let surveyed = async {
            let record = match (self.declared_settings(route)?, when_unknown) {
                (Some(record), _) => Arc::new(record),
                (None, WhenUnknown::Defer) => return Ok(Reach::Deferred),
                (None, WhenUnknown::UseStored) => self.state.provider_or_default(&route.provider),
            };
            let link = self.open(route, &record, needed_at).await?;
            self.settle_intents(&link, needed_at).await?;
            self.refresh(&link).await?;
            Ok::<_, Diagnostics>(Reach::Linked(link))
        };
        let surveyed = surveyed.await;
        let reach = self.diagnostics.absorb(surveyed).unwrap_or(Reach::Failed);
        self.survey.routes.insert(route.clone(), reach.clone());
        reach
    }

    /// Connects with the document's settings, else the stored ones, and reads nothing.
    pub(super) async fn connect(&mut self, route: &Route) -> Result<Arc<Link>, Diagnostics> {
        let record =
            self.declared_settings(route)?.map_or_else(|| self.state.provider_or_default(&route.provider), Arc::new);
        Ok(self.open(route, &record, None).await?)
    }

    /// `None` where the documents do not mention the provider, or its settings are not known yet.
    fn declared_settings(&mut self, route: &Route) -> Result<Option<ProviderRecord>, Diagnostics> {
        let (address, backend) = (&route.provider, self.lineup.backend(route));
        let (Some(provider), Ok((backend, _))) = (self.configuration.provider(address), backend) else {
            return Ok(None);
        };
        let mut settings = None;
        if let Some(evaluated) = self.evaluator.provider_settings(address, &backend.schema().settings)? {
            self.survey.provider_dependencies.insert(address.clone(), evaluated.dependencies);
            if evaluated.value.has_unknown() {
                return Ok(None);
            }
            settings = Some(evaluated.value);
        }
        let documents = self.input.documents;
        let (files, root) = ((*documents.files).clone(), documents.root.clone());
        Ok(Some(ProviderRecord { settings, files, root, ..ProviderRecord::new(provider.source.clone()) }))
    }

    async fn open(
        &self,
        route: &Route,
        record: &ProviderRecord,
        needed_at: Option<&Place>,
    ) -> Result<Arc<Link>, Diagnostic> {
        let (provider, upload) = (&route.provider, &self.input.documents.files);
        Link::open(self.input.environment, &self.lineup, route, record, upload).await.map(Arc::new).map_err(|error| {
            let place = self.place_of_provider(provider, error.path.as_ref().unwrap_or(&Path::ROOT));
            error.diagnose_connection(provider).at(place).at(needed_at.cloned())
        })
    }

    fn place_of_provider(&self, provider: &ProviderAddress, path: &Path) -> Option<Place> {
        self.configuration.provider(provider)?.place_of(path)
    }

    /// The provider that serves a stored object now: its block's if that is still declared.
    pub(super) fn route_of(&self, slot: &Slot, record: &ManagedObject) -> Route {
        let declared = self.configuration.resource(&slot.address.block());
        self.lineup.route(declared.map_or(&record.provider, |resource| &resource.provider), &slot.address.resource)
    }

    pub(super) fn route_to(&self, intent: &Intent) -> Route {
        self.lineup.route(&intent.provider, &intent.address.resource)
    }

    /// Adopts what an interrupted create did make. The refresh shows what came of any other write.
    async fn settle_intents(&mut self, link: &Link, needed_at: Option<&Place>) -> Result<(), Diagnostic> {
        let intents: Vec<_> = self.input.open_intents.iter().filter(|it| self.route_to(it) == link.route).collect();
        for intent in intents {
            let Intent { id, address, operation, desired, job, .. } = &**intent;
            let address = &self.moves.destination(address).0;
            let schema = self.lineup.schema(&link.route, &address.resource)?;
            let (Operation::Create, Some(desired)) = (operation, desired) else {
                // The refresh must see the job's result. How the job ended shows there too.
                if let Some(record) = self.state.current(address)
                    && let Err(error) = link.await_job(&schema, job.as_deref(), &record.object.attributes).await
                {
                    let problem = error.diagnose("Cannot finish what an interrupted apply began").about(address);
                    if error.class != ErrorClass::Rejected {
                        return Err(problem);
                    }
                    // This plan may hold the cure, so it goes on. The intent stays open for the next one.
                    self.diagnostics.push(problem.into_warning());
                    continue;
                }
                self.survey.settled.push(*id);
                continue;
            };
            let settlement =
                settle_create(link, &schema, &desired.attributes, job.as_deref()).await.map_err(|error| {
                    let problem = error.diagnose("Cannot look for what an interrupted apply may have created");
                    problem.about(address).at(self.place_of(address)).at(needed_at.cloned())
                })?;
            match settlement {
                // It is another workspace's create that has made it.
                Settlement::Made(object) if self.is_claimed_elsewhere(link, &schema, &object).await? => {}
                Settlement::Made(object) => {
                    let record = desired.record(object, link, None);
                    let current = self.state.current(address).filter(|old| old.object.id != record.object.id).cloned();
                    if let Some(superseded) = current {
                        let deposed = Some(self.state.next_deposed_key(address));
                        self.state.objects.insert(Slot { address: address.clone(), deposed }, superseded);
                    }
                    self.state.objects.insert(Slot::current(address.clone()), Arc::new(record));
                }
                Settlement::NotMade | Settlement::Taken(_) => {}
                Settlement::Unknowable => {
                    self.survey.in_doubt.insert(address.clone(), *id);
                    continue;
                }
            }
            self.survey.settled.push(*id);
        }
        Ok(())
    }

    async fn is_claimed_elsewhere(
        &self,
        link: &Link,
        schema: &ResourceSchema,
        object: &Object,
    ) -> Result<bool, Diagnostic> {
        let Some(key) = (schema.keys)(&object.attributes).into_iter().next() else { return Ok(false) };
        let answer = self.input.environment.neighbours.manage(&link.endpoint, &key).await;
        answer.map_err(|error| error.diagnose("Cannot check whether another workspace manages the object"))
    }

    /// The objects in scope that `link` serves, in its shape.
    async fn stored(
        &mut self,
        link: &Link,
    ) -> Result<Vec<(Slot, Arc<ManagedObject>, Arc<ResourceSchema>)>, Diagnostic> {
        let mut objects = Vec::new();
        for (slot, record) in &self.state.objects {
            if self.route_of(slot, record) == link.route && self.scope.reads(&slot.address) {
                if !self.input.options.accept_endpoint_change {
                    same_endpoint(link, record)
                        .map_err(|problem| problem.at(self.place_of_provider(&link.route.provider, &Path::ROOT)))?;
                }
                let schema = self.lineup.schema(&link.route, &slot.address.resource);
                objects.push((slot.clone(), record.clone(), schema.map_err(|problem| problem.about(slot))?));
            }
        }
        if !self.input.options.accept_endpoint_change {
            let checked =
                self.check_endpoint_details(link, objects.iter().map(|(_, record, _)| record.clone()).collect());
            checked.await.map_err(|problem| problem.at(self.place_of_provider(&link.route.provider, &Path::ROOT)))?;
        }
        let foreign: Vec<_> = objects.iter_mut().filter(|(_, record, _)| awaits_adoption(link, record)).collect();
        let adopted = join_all(foreign.iter().map(|(_, record, schema)| adopt(link, schema, record))).await;
        for ((slot, record, _), adopted) in foreign.into_iter().zip(adopted) {
            Handover::note(&mut self.survey.handovers, slot.address.type_name(), record, &link.served_by);
            *record = adopted.map_err(|problem| problem.about(slot).at(self.place_of(&slot.address)))?;
            // The arguments were in the shape of the earlier schema.
            Arc::make_mut(record).applied = None;
            self.state.objects.insert(slot.clone(), record.clone());
        }
        Ok(objects)
    }

    /// Release 0.1.0 stored a plugin's endpoint without its profile, role or cluster. The stored settings have them.
    async fn check_endpoint_details(&self, link: &Link, records: Vec<Arc<ManagedObject>>) -> Result<(), Diagnostic> {
        let lacks_details = |record: &&Arc<ManagedObject>| {
            record.endpoint.as_ref().is_some_and(|it| *it != link.endpoint && is_same_endpoint(it, &link.endpoint))
        };
        let Some(record) = records.iter().find(lacks_details) else { return Ok(()) };
        let Some(stored) = self.input.state.providers.get(&record.provider) else { return Ok(()) };
        let endpoint = link.endpoint_with(self.input.environment, stored).await;
        same_endpoint(link, &ManagedObject { endpoint, ..ManagedObject::clone(record) })
    }

    async fn refresh(&mut self, link: &Link) -> Result<(), Diagnostics> {
        let accepts_change = self.input.options.accept_endpoint_change;
        let provider_place = self.place_of_provider(&link.route.provider, &Path::ROOT);
        let objects = self.stored(link).await?;
        let queries: Vec<_> =
            objects.iter().map(|(_, record, schema)| Query { link, schema, about: &record.object }).collect();
        let observations = read_all(&queries).await;

        let all_from_a_file = objects.iter().all(|(_, record, _)| record.endpoint.is_none());
        let none_found = observations.iter().all(|observation| matches!(observation, Observation::Absent));
        if !objects.is_empty() && all_from_a_file && none_found && !accepts_change {
            return Err(likely_wrong_endpoint(link, objects.len()).at(provider_place).into());
        }

        let mut problems = Diagnostics::default();
        for ((slot, record, schema), observation) in objects.into_iter().zip(observations) {
            let drift = Drift::of(&schema, &record, &observation);
            self.survey.drift.extend(drift.map(|drift| Finding { slot: slot.clone(), drift }));
            match observation.into_result() {
                Ok(live) => {
                    if self.mode() == PlanMode::RefreshOnly {
                        self.rebase(&slot, &record, live.clone(), link);
                    }
                    self.survey.live.extend(live.map(|live| (slot, live)));
                }
                Err(error) => {
                    let place = self.place_of(&slot.address).or(provider_place.clone());
                    problems.push(error.diagnose("Cannot read the object").about(&slot).at(place));
                }
            }
        }
        problems.or_ok(())
    }

    /// Takes what is live as the object's baseline.
    fn rebase(&mut self, slot: &Slot, record: &ManagedObject, live: Option<Object>, link: &Link) {
        match live {
            Some(object) => {
                self.store(slot, ManagedObject { object, endpoint: Some(link.endpoint.clone()), ..record.clone() })
            }
            None => drop(self.state.objects.remove(slot)),
        }
    }

    /// Puts `record` in the state, unless it says nothing new.
    pub(super) fn store(&mut self, slot: &Slot, record: ManagedObject) {
        let is_known = self.state.objects.get(slot).is_some_and(|stored| {
            **stored == record && identical(&stored.object.attributes, &record.object.attributes)
        });
        if !is_known {
            self.state.objects.insert(slot.clone(), Arc::new(record));
        }
    }
}

fn likely_wrong_endpoint(link: &Link, count: usize) -> Diagnostic {
    Diagnostic::error(
        Code::EndpointChanged,
        "None of the imported objects was found",
        format!(
            "The state file gave provider {} {count} object(s), and {} has none of them, so this is likely the \
             wrong endpoint. If they are really gone, plan with --accept-endpoint-change.",
            link.route.provider, link.endpoint
        ),
    )
    .about(&link.route.provider)
}
