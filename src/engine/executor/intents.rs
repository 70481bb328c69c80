//! Decides exactly what a step sends, once the inputs that were unknown in the plan have arrived.

use uuid::Uuid;

use super::active::{ActiveChange, ObjectStatus, lock};
use super::execution::Execution;
use super::precheck::deleted_since_plan;
use crate::engine::backend::Proposal;
use crate::engine::compare::{describe, fill_unknowns, unmanaged_paths};
use crate::engine::instance::Instance;
use crate::engine::journal::{Existing, Intent, IntentId};
use crate::engine::plan::{Desired, Operation, StepIndex};
use crate::engine::settle::already_exists;
use crate::model::{Code, Diagnostic, Diagnostics, Object, Path, Value};

impl Execution<'_> {
    /// `None` where a check finds nothing to write.
    pub(super) async fn decide(
        &self,
        index: StepIndex,
        active: &ActiveChange<'_>,
        status: &ObjectStatus,
    ) -> Result<Option<Intent>, Diagnostics> {
        let (step, change) = (&self.plan.steps[index], active.change);
        let mut operation = step.operation;
        let desired = match (step.operation, &change.after, &step.detached) {
            (Operation::Delete, ..) | (_, None, _) => None,
            (Operation::Check, ..) => {
                let Some((write, desired)) = self.plan_restore(active, status.live.as_ref()).await? else {
                    return Ok(None);
                };
                operation = write;
                Some(desired)
            }
            (Operation::Create, Some(planned), _) => {
                let desired = self.resolve(active, planned, None).await?;
                match status.live.as_ref().filter(|live| active.has_kept_its_name(live, &desired)) {
                    Some(live) => {
                        operation = Operation::Update;
                        Some(self.resolve(active, planned, Some(live)).await?)
                    }
                    None if status.name_is_free => Some(desired),
                    None => self.confirm_free(active, &desired.attributes).await.map(|()| Some(desired))?,
                }
            }
            (_, Some(planned), Some(detached)) => {
                // It still depends on what it did until the update that follows.
                let stored = lock(&self.state).objects.get(&change.slot).map(|record| record.dependencies.clone());
                let (arguments, attributes) = (detached.clone(), detached.clone());
                Some(Desired { arguments, attributes, dependencies: stored.unwrap_or_default(), ..planned.clone() })
            }
            (_, Some(planned), None) => {
                let live = status.live.as_ref().ok_or_else(|| self.locate(active, deleted_since_plan(), None))?;
                Some(
                    self.resolve(active, planned, Some(&active.after_renames(active.planning_base(live).clone())))
                        .await?,
                )
            }
        };
        let mut intent = Intent {
            id: IntentId(Uuid::now_v7()),
            step: index,
            address: change.slot.address.clone(),
            operation,
            provider: change.provider.clone(),
            desired,
            job: None,
            existing: Existing::Unknown,
            made: None,
            supersedes: None,
            has_commands: false,
        };
        if let (Operation::Create, Some(desired)) = (operation, &intent.desired) {
            intent.existing = self.inventory.before_create(&active.client, &active.schema, &desired.attributes).await;
            intent.supersedes = lock(&self.state).objects.get(&change.slot).map(|record| record.object.id.clone());
            intent.has_commands = change.commands.iter().any(|command| !command.at_destroy);
        }
        Ok(Some(intent))
    }

    /// `desired` with fresh values for the ephemeral arguments that it has lost in storage.
    pub(super) fn with_ephemeral_arguments(
        &self,
        active: &ActiveChange,
        desired: &Desired,
    ) -> Result<Desired, Diagnostics> {
        if !desired.arguments.has_ephemeral() {
            return Ok(desired.clone());
        }
        let written = self.evaluator.arguments(&active.change.slot.address, &active.schema.block)?;
        Ok(Desired { arguments: fill_unknowns(&desired.arguments, &written), ..desired.clone() })
    }

    /// `planned` with its unknown inputs filled in. `live` is `None` for a create.
    async fn resolve(
        &self,
        active: &ActiveChange<'_>,
        planned: &Desired,
        live: Option<&Object>,
    ) -> Result<Desired, Diagnostics> {
        let (change, is_revert) = (active.change, self.plan.options.revert);
        let address = &change.slot.address;
        let written = if is_revert {
            self.plan.revert.arguments(address, &lock(&self.state)).unwrap_or_else(|| planned.arguments.clone())
        } else {
            self.evaluator.arguments(address, &active.schema.block)?
        };
        if !planned.arguments.has_unknown() {
            return Ok(planned.clone());
        }
        let stored = lock(&self.state).objects.get(&change.slot).cloned();
        let instance = Instance {
            client: &active.client,
            schema: &active.schema,
            written: &written,
            ignore_changes: self.evaluator.ignore_changes(address),
            tracked: live.or(change.before.as_ref()).or(stored.as_ref().map(|record| &record.object)),
            was_applied: is_revert,
            place_of: &|path: &Path| self.evaluator.place_of(address, path),
        };
        let arguments = match (live, &change.before) {
            (Some(_), Some(_)) if is_revert => fill_unknowns(&planned.arguments, &written),
            (Some(_), Some(before)) => instance.update_arguments(before),
            _ => written.clone(),
        };
        let proposal = plan_again(active, instance, planned, live, &arguments).await;
        let proposal = proposal.map_err(|problems| self.locate_all(active, problems))?;
        let attributes = proposal.attributes.hidden_like(&planned.attributes);
        // An input may have turned out to be null, which leaves the attribute to the system.
        let unmanaged = unmanaged_paths(&active.schema.block, &arguments);
        let mut ignored = planned.ignored.clone();
        ignored.extend(unmanaged.into_iter().filter(|path| !planned.ignored.contains(path)));
        Ok(Desired {
            arguments,
            attributes,
            ignored,
            private: proposal.private,
            identity: proposal.identity,
            ..planned.clone()
        })
    }

    pub(super) async fn confirm_free(&self, active: &ActiveChange<'_>, attributes: &Value) -> Result<(), Diagnostic> {
        if (active.schema.keys)(attributes).is_empty() || (active.schema.imports_existing)(attributes) {
            return Ok(());
        }
        let problem = match active.client.find_one(&active.schema, attributes).await {
            Ok(None) => return Ok(()),
            Ok(Some(holder)) => already_exists(&active.change.slot.address, &holder),
            Err(error) => error.diagnose("Cannot check whether the object exists"),
        };
        Err(self.locate(active, problem, None))
    }
}

impl ActiveChange<'_> {
    /// Whether a replacement that nobody asked for has turned out to want the very name of the old object,
    /// which is still there. It is then an update.
    fn has_kept_its_name(&self, old: &Object, new: &Desired) -> bool {
        let identity = |attributes| (self.schema.keys)(attributes).into_iter().next();
        self.change.creates_first
            && self.change.reason.is_none()
            && identity(&old.attributes).is_some_and(|old| Some(old) == identity(&new.attributes))
    }
}

/// Plans the instance with all of its `arguments` known. What the plan showed as known may not change.
async fn plan_again(
    active: &ActiveChange<'_>,
    instance: Instance<'_>,
    planned: &Desired,
    live: Option<&Object>,
    arguments: &Value,
) -> Result<Proposal, Diagnostics> {
    let refusal =
        |summary: &str, detail: &str| Diagnostics::from(Diagnostic::error(Code::NotConverged, summary, detail));
    if arguments.has_unknown() {
        return Err(refusal("An input is still unknown", "It reads an object that this apply does not make."));
    }
    let check_against_plan = |proposal: &Proposal| {
        let changed = active.departures(&planned.attributes, &proposal.attributes);
        if changed.is_empty() {
            return Ok(());
        }
        let detail = format!("With its inputs known it would be:{}\nPlan again.", describe(&changed));
        Err(refusal("A value that the plan showed has changed", &detail))
    };
    let Some(live) = live else {
        let create = instance.plan_create().await?;
        return check_against_plan(&create).map(|()| create);
    };
    let update = instance.plan_update(live, arguments).await?;
    check_against_plan(&update.proposal)?;
    if let Some(path) = update.forcing.first() {
        let detail = format!("{path} cannot be changed in place. Plan again.");
        return Err(refusal("The update has turned into a replacement", &detail));
    }
    // An update that follows a rename still has to record the object's new identity.
    let is_sent = !update.changes_nothing() || active.followed_renames().next().is_some();
    Ok(if is_sent { update.into_write(&active.schema) } else { update.proposal })
}
