//! Decides the action for one declared instance: import, create, update, replace, read or nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};

use super::draft::DraftChange;
use crate::engine::backend::{BackendError, Proposal};
use crate::engine::compare::{diff, identical, take_whole};
use crate::engine::instance::{Instance, Update, overlap};
use crate::engine::plan::{Action, Desired};
use crate::engine::providers::ProviderClient;
use crate::lang::{Import, Resource};
use crate::model::{
    Code, Dependency, Diagnostic, Diagnostics, ImportTarget, Mode, Object, Path, ResourceSchema, Str, Value,
};

/// An evaluated instance, with what is stored and live at its address.
pub(super) struct Candidate<'a> {
    /// `None` in a revert, whose arguments are those of an earlier apply.
    pub resource: Option<&'a Resource>,
    pub ignore_changes: &'a [Path],
    pub create_before_destroy: bool,
    pub draft: DraftChange,
    pub arguments: Value,
    pub dependencies: BTreeSet<Dependency>,
    pub import: Option<Import>,
    /// Why it is replaced whatever its diff says.
    pub must_replace: Option<String>,
    /// It is a data source or an ephemeral resource, and something that it depends on is about to change.
    pub awaits_changes: bool,
}

/// A draft with its action and desired values, and any warnings.
pub(super) type Decision = Result<(DraftChange, Diagnostics), Diagnostics>;

/// Decides as many at once as their provider allows, and answers in order.
pub(super) fn decide_all(client: Arc<ProviderClient>, candidates: Vec<Candidate<'_>>) -> BoxFuture<'_, Vec<Decision>> {
    let concurrency = client.concurrency();
    let in_turn = move |candidate| {
        let client = client.clone();
        async move {
            let _turn = client.turn().await;
            decide(candidate).await
        }
    };
    stream::iter(candidates).map(in_turn).buffered(concurrency).collect().boxed()
}

pub(super) async fn decide(mut candidate: Candidate<'_>) -> Decision {
    let (client, schema) = (candidate.draft.client.clone(), candidate.draft.schema.clone());
    let (resource, written, record) = (candidate.resource, candidate.arguments.clone(), candidate.draft.record.clone());
    let instance = Instance {
        client: &client,
        schema: &schema,
        written: &written,
        ignore_changes: candidate.ignore_changes,
        tracked: record.as_ref().map(|record| &record.object),
        was_applied: resource.is_none(),
        place_of: &|path: &Path| Some(resource?.place_of(path)),
    };
    let planned = match candidate.draft.slot.address.resource.mode {
        Mode::Data | Mode::Ephemeral => candidate.plan_read(instance).await,
        Mode::Managed => candidate.plan_managed(instance).await,
    };
    let locate = |all: Diagnostics| all.into_iter().map(|it| candidate.draft.locate(it)).collect::<Diagnostics>();
    let mut proposal = planned.map_err(locate)?;
    let warnings = locate(std::mem::take(&mut proposal.diagnostics));
    if matches!(candidate.draft.action, Some(Action::Create | Action::Read)) {
        candidate.draft.diff = diff(Some(&schema.block), &Value::NULL, &proposal.attributes);
    }
    let (arguments, dependencies) = (candidate.arguments.clone(), std::mem::take(&mut candidate.dependencies));
    candidate.draft.desired = Some(candidate.desired(instance, arguments, proposal, dependencies));
    Ok((candidate.draft, warnings))
}

pub(super) async fn import(
    client: &ProviderClient,
    schema: &ResourceSchema,
    target: &ImportTarget,
) -> Result<Object, Diagnostic> {
    imported(client, schema, target, client.import(schema, target).await)
}

fn imported(
    client: &ProviderClient,
    schema: &ResourceSchema,
    target: &ImportTarget,
    answer: Result<Option<Object>, BackendError>,
) -> Result<Object, Diagnostic> {
    answer.map_err(|error| error.diagnose("Cannot import the object"))?.ok_or_else(|| {
        let detail = format!("{} has no {} with {target}.", client.endpoint, schema.name);
        Diagnostic::error(Code::NotFound, "Nothing to import", detail)
    })
}

impl Candidate<'_> {
    fn desired(
        &self,
        instance: Instance,
        arguments: Value,
        proposal: Proposal,
        dependencies: BTreeSet<Dependency>,
    ) -> Desired {
        Desired {
            ignored: instance.ignored_paths(&arguments, &proposal.attributes),
            ignore_changes: Some(instance.ignore_changes.to_vec()),
            arguments,
            attributes: proposal.attributes,
            private: proposal.private,
            identity: proposal.identity,
            dependencies,
            prevent_destroy: self.resource.is_some_and(|resource| resource.lifecycle.prevent_destroy),
            create_before_destroy: self.create_before_destroy,
        }
    }

    async fn plan_read(&mut self, instance: Instance<'_>) -> Result<Proposal, Diagnostics> {
        let attributes = if self.arguments.has_unknown() || self.awaits_changes {
            self.draft.action = Some(Action::Read);
            self.draft.reason = Some("it depends on what this plan changes".to_owned());
            instance.before_read()
        } else {
            instance.read(&self.draft.slot.address).await?
        };
        Ok(Proposal {
            attributes,
            replaces: Vec::new(),
            private: Vec::new(),
            identity: None,
            diagnostics: Diagnostics::default(),
        })
    }

    async fn plan_managed(&mut self, instance: Instance<'_>) -> Result<Proposal, Diagnostics> {
        if self.draft.live.is_none()
            && let Some(request) = self.import.take()
        {
            self.import_by_id(instance, request).await?;
        }
        let live = match self.draft.live.clone() {
            Some(live) => live,
            None => {
                let create = instance.plan_create().await?;
                let Some(found) = self.import_by_name(instance, &create.attributes).await? else {
                    self.draft.action = Some(Action::Create);
                    self.draft.reason = self.draft.record.is_some().then(|| "it was deleted outside trueup".to_owned());
                    return Ok(create);
                };
                found
            }
        };

        let instance = Instance { tracked: Some(&live), ..instance };
        let arguments = instance.update_arguments(&live);
        let mut update = instance.plan_update(&live, &arguments).await?;
        if let Some(live) = &mut self.draft.live {
            live.attributes = update.before.clone();
        }
        if self.must_replace.is_some() || !update.forcing.is_empty() {
            return self.plan_replacement(instance, update, arguments).await;
        }
        self.arguments = arguments;
        if !update.changes_nothing() {
            self.draft.action = Some(Action::Update);
            self.draft.diff = std::mem::take(&mut update.diff);
            return Ok(update.into_write(instance.schema));
        }
        if identical(&update.proposal.attributes, &update.before) {
            // One copy is enough, and is later seen to be equal without comparing its parts.
            update.proposal.attributes = update.before;
        }
        Ok(update.proposal)
    }

    /// `update` is what the backend planned in place, from `update_arguments`.
    async fn plan_replacement(
        &mut self,
        instance: Instance<'_>,
        mut update: Update,
        update_arguments: Value,
    ) -> Result<Proposal, Diagnostics> {
        let create = instance.plan_create().await?;
        let (schema, forcing) = (instance.schema, std::mem::take(&mut update.forcing));
        let mut changes = diff(Some(&schema.block), &update.before, &create.attributes);
        for change in &mut changes {
            change.forces_replacement = forcing.iter().any(|path| overlap(&change.path, path));
        }
        let is_an_unknown_name = |path: &Path| {
            let planned = take_whole(&update.before, &create.attributes, std::slice::from_ref(path));
            planned.has_unknown() && (schema.keys)(&planned).is_empty()
        };
        let is_optional = self.must_replace.is_none();
        self.draft.may_stay = is_optional && !schema.keyless && forcing.iter().all(is_an_unknown_name);
        if is_optional && forcing.iter().all(|path| schema.block.follows_rename(path)) {
            let mut in_place = std::mem::take(&mut update.diff);
            in_place.iter_mut().for_each(|change| change.forces_replacement = false);
            let desired =
                self.desired(instance, update_arguments, update.into_write(schema), self.dependencies.clone());
            self.draft.if_renamed = Some(Box::new((desired, in_place)));
        }
        self.draft.reason = self.must_replace.take();
        if self.draft.reason.is_none() && !changes.iter().any(|change| change.forces_replacement) {
            self.draft.reason = forcing.first().map(|path| format!("{path} cannot change in place"));
        }
        (self.draft.action, self.draft.diff) = (Some(Action::Replace), changes);
        Ok(create)
    }

    async fn import_by_id(&mut self, instance: Instance<'_>, request: Import) -> Result<(), Diagnostic> {
        let (Instance { client, schema, written, .. }, id) = (instance, &request.target);
        let found = match import(client, schema, id).await {
            Ok(whole) => imported(client, schema, id, client.read_managed_parts(schema, whole, written).await),
            Err(problem) => Err(problem),
        };
        // An id may hold a password, which only the schema marks as sensitive.
        let secrets = instance.attributes_by_schema();
        match found {
            Ok(found) => {
                self.draft.import_id = Some(Str::from(secrets.redact(&id.text())));
                self.draft.live = Some(Object { attributes: found.attributes.hidden_like(written), ..found });
            }
            // The import block has done its work, and the object has been deleted since.
            Err(problem) if problem.code == Code::NotFound && self.draft.record.is_some() => {}
            Err(problem) => return Err(problem.redacted(&secrets).at(request.place)),
        }
        Ok(())
    }

    /// Imports the object that has the planned name, if the arguments ask for that and there is one.
    async fn import_by_name(&mut self, instance: Instance<'_>, planned: &Value) -> Result<Option<Object>, Diagnostic> {
        let Instance { client, schema, written, .. } = instance;
        if !(schema.imports_existing)(written) || (schema.keys)(planned).is_empty() {
            return Ok(None);
        }
        let found = client.find_one(schema, planned).await;
        let found = found.map_err(|error| instance.diagnose(&error, "Cannot look for the object to import"))?;
        self.draft.import_id = found.as_ref().map(|found| found.public_id().into());
        self.draft.live.clone_from(&found);
        Ok(found)
    }
}
