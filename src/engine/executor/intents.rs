//! Decides exactly what a step sends, once the inputs that were unknown in the plan have arrived.

use uuid::Uuid;

use super::precheck::{Sight, vanished};
use super::{Execution, Target, lock};
use crate::engine::compare::{describe, diff, fill_unknowns, take_paths, unmanaged_paths};
use crate::engine::propose::forget_volatile;
use crate::engine::settle::already_exists;
use crate::engine::{Desired, Intent, IntentId, Operation, PlanRequest, Proposal, StepIndex};
use crate::model::{BlockSchema, Code, Diagnostic, Diagnostics, Object, Path, Value};

impl Execution<'_> {
    /// `None` where a check finds nothing to write.
    pub(super) async fn decide(
        &self,
        index: StepIndex,
        target: &Target<'_>,
        sight: &Sight,
    ) -> Result<Option<Intent>, Diagnostics> {
        let (step, change) = (&self.plan.steps[index], target.change);
        let mut operation = step.operation;
        let desired = match (step.operation, &change.after, &step.detached) {
            (Operation::Delete, ..) | (_, None, _) => None,
            (Operation::Check, ..) => {
                let Some((write, desired)) = self.plan_restore(target, sight.live.as_ref()).await? else {
                    return Ok(None);
                };
                operation = write;
                Some(desired)
            }
            (Operation::Create, Some(planned), _) => {
                let desired = self.resolve(target, planned, None).await?;
                match sight.live.as_ref().filter(|live| target.has_kept_its_name(live, &desired)) {
                    Some(live) => {
                        operation = Operation::Update;
                        Some(self.resolve(target, planned, Some(live)).await?)
                    }
                    None if sight.name_is_free => Some(desired),
                    None => self.confirm_free(target, &desired.attributes).await.map(|()| Some(desired))?,
                }
            }
            (_, Some(planned), Some(detached)) => {
                // It still depends on what it did until the update that follows.
                let stored = lock(&self.state).objects.get(&change.slot).map(|record| record.dependencies.clone());
                let (arguments, attributes) = (detached.clone(), detached.clone());
                Some(Desired { arguments, attributes, dependencies: stored.unwrap_or_default(), ..planned.clone() })
            }
            (_, Some(planned), None) => {
                let live = sight.live.as_ref().ok_or_else(|| self.locate(target, vanished(), None))?;
                let seen = change.before.as_ref().filter(|_| target.schema.block.verbatim);
                Some(self.resolve(target, planned, Some(&target.after_renames(seen.unwrap_or(live).clone()))).await?)
            }
        };
        Ok(Some(Intent {
            id: IntentId(Uuid::now_v7()),
            step: index,
            address: change.slot.address.clone(),
            operation,
            provider: change.provider.clone(),
            desired,
            job: None,
        }))
    }

    /// `planned` with its unknown inputs filled in. What the plan showed as known may not change.
    async fn resolve(
        &self,
        target: &Target<'_>,
        planned: &Desired,
        live: Option<&Object>,
    ) -> Result<Desired, Diagnostics> {
        let schema = &target.schema.block;
        let (address, was_applied) = (&target.change.slot.address, self.plan.options.revert);
        let written = match was_applied {
            true => {
                self.plan.revert.arguments(address, &lock(&self.state)).unwrap_or_else(|| planned.arguments.clone())
            }
            false => self.resolver.arguments(address, schema)?,
        };
        if !planned.arguments.has_unknown() {
            return Ok(planned.clone());
        }
        let arguments = match target.change.before.as_ref().filter(|_| live.is_some()) {
            Some(_) if was_applied => fill_unknowns(&planned.arguments, &written),
            Some(before) => {
                let ignored = self.resolver.ignore_changes(&target.change.slot.address);
                take_paths(schema, &written, &before.attributes, ignored)
            }
            None => written.clone(),
        };
        let refuse = |summary: &str, detail: String| {
            self.locate(target, Diagnostic::error(Code::NotConverged, summary, detail), None)
        };
        if arguments.has_unknown() {
            return Err(refuse(
                "An input is still unknown",
                "It reads an object that this apply does not make.".into(),
            )
            .into());
        }
        let stored = lock(&self.state).objects.get(&target.change.slot).cloned();
        let tracked = live.or(target.change.before.as_ref()).or(stored.as_ref().map(|record| &record.object));
        let place_of = &|path: &Path| self.resolver.place_of(&target.change.slot.address, path);
        let request = PlanRequest {
            schema: &target.schema,
            live,
            tracked,
            arguments: &arguments,
            written: &written,
            was_applied,
            place_of,
        };
        let proposal = self.propose(target, request).await?;
        let changed = target.departures(&planned.attributes, &proposal.attributes);
        if !changed.is_empty() {
            let detail = format!("With its inputs known it would be:{}\nPlan again.", describe(&changed));
            return Err(refuse("A value that the plan showed has changed", detail).into());
        }
        let mut attributes = proposal.attributes.as_sensitive_as(&planned.attributes);
        if let Some(live) = live {
            let forces = |path: &Path| proposal.replaces.iter().any(|forcing| path.is_within(forcing));
            let changes = diff(Some(schema), &live.attributes, &attributes);
            if let Some(change) = changes.iter().find(|change| change.forces_replacement || forces(&change.path)) {
                let detail = format!("{} cannot be changed in place. Plan again.", change.path);
                return Err(refuse("The update has turned into a replacement", detail).into());
            }
            // An update that follows a rename still has to record the object's new identity.
            let follows_rename = target.followed_renames().next().is_some();
            if follows_rename || !changes_nothing(schema, &live.attributes, &attributes) {
                attributes = forget_volatile(schema, &attributes);
            }
        }
        // An input may have turned out to be null, which leaves the attribute to the system.
        let mut ignored = planned.ignored.clone();
        ignored.extend(unmanaged_paths(schema, &arguments).into_iter().filter(|path| !planned.ignored.contains(path)));
        Ok(Desired { arguments, attributes, ignored, private: proposal.private, ..planned.clone() })
    }

    pub(super) async fn propose(&self, target: &Target<'_>, request: PlanRequest<'_>) -> Result<Proposal, Diagnostics> {
        let proposal = target.lane.link.propose(request).await;
        let proposal = proposal
            .map_err(|error| self.locate(target, error.diagnose("Cannot plan the object"), error.path.as_ref()))?;
        let problems = proposal.diagnostics.iter().map(|problem| self.locate(target, problem.clone(), None));
        problems.collect::<Diagnostics>().or_ok(proposal)
    }

    pub(super) async fn confirm_free(&self, target: &Target<'_>, attributes: &Value) -> Result<(), Diagnostic> {
        if (target.schema.keys)(attributes).is_empty() || (target.schema.imports_existing)(attributes) {
            return Ok(());
        }
        let problem = match target.lane.link.find_one(&target.schema, attributes).await {
            Ok(None) => return Ok(()),
            Ok(Some(holder)) => already_exists(&target.change.slot.address, &holder),
            Err(error) => error.diagnose("Cannot check whether the object exists"),
        };
        Err(self.locate(target, problem, None))
    }
}

impl Target<'_> {
    /// Whether a replacement that nobody asked for has turned out to want the very name of the old object,
    /// which is still there. It is then an update.
    fn has_kept_its_name(&self, old: &Object, new: &Desired) -> bool {
        let identity = |attributes| (self.schema.keys)(attributes).into_iter().next();
        self.change.creates_first
            && self.change.reason.is_none()
            && identity(&old.attributes).is_some_and(|old| Some(old) == identity(&new.attributes))
    }
}

pub(super) fn changes_nothing(schema: &BlockSchema, live: &Value, planned: &Value) -> bool {
    !planned.has_unknown() && diff(Some(schema), live, planned).is_empty()
}
