//! Puts back an object that the plan keeps, where a replacement of what it uses has deleted or altered it.

use super::active::{ActiveChange, lock};
use super::execution::Execution;
use crate::engine::backend::Proposal;
use crate::engine::compare::drift;
use crate::engine::instance::Instance;
use crate::engine::plan::{Desired, Operation};
use crate::model::{Code, Diagnostic, Diagnostics, Object};

const AFFECTED: &str = "A replacement has affected an object that uses it";

impl Execution<'_> {
    /// Reads the object as the replacement has left it.
    pub(super) async fn read_kept(&self, active: &ActiveChange<'_>) -> Result<(), Diagnostic> {
        let Some(before) = &active.change.before else { return Ok(()) };
        let live = active.client.read_one(&active.schema, before).await;
        lock(&active.status).live =
            live.map_err(|error| self.locate(active, error.diagnose("Cannot read the object"), None))?;
        Ok(())
    }

    /// The write that makes the object again what the plan saw. `None` where it still is.
    pub(super) async fn plan_restore(
        &self,
        active: &ActiveChange<'_>,
        live: Option<&Object>,
    ) -> Result<Option<(Operation, Desired)>, Diagnostics> {
        let (Some(before), Some(kept)) = (&active.change.before, &active.change.after) else { return Ok(None) };
        let block = &active.schema.block;
        if live.is_some_and(|live| drift(block, &before.attributes, &live.attributes, &kept.ignored).is_empty()) {
            return Ok(None);
        }
        let kept = &self.with_ephemeral_arguments(active, kept)?;
        let instance = Instance {
            client: &active.client,
            schema: &active.schema,
            written: &kept.arguments,
            ignore_changes: &[],
            tracked: Some(before),
            was_applied: true,
            place_of: &|path| self.evaluator.place_of(&active.change.slot.address, path),
        };
        let locate = |problems| self.locate_all(active, problems);
        let desired =
            |Proposal { attributes, private, identity, .. }| Desired { attributes, private, identity, ..kept.clone() };
        let Some(live) = live else {
            let create = instance.plan_create().await.map_err(locate)?;
            self.confirm_free(active, &create.attributes).await?;
            return Ok(Some((Operation::Create, desired(create))));
        };
        let update = instance.plan_update(live, &kept.arguments).await.map_err(locate)?;
        if update.changes_nothing() {
            return Ok(None);
        }
        if let Some(path) = update.forcing.first() {
            let detail = format!("{path} cannot be changed back in place. Plan and apply again.");
            return Err(locate(Diagnostic::error(Code::NotConverged, AFFECTED, detail).into()));
        }
        Ok(Some((Operation::Update, desired(update.into_write(&active.schema)))))
    }

    /// Says that `restored` was written, which the plan could not foresee.
    pub(super) fn report_restore(
        &self,
        active: &ActiveChange<'_>,
        operation: Operation,
        restored: &Object,
    ) -> Diagnostic {
        let has_new_id = active.change.before.as_ref().is_some_and(|before| before.id != restored.id);
        let problem = match operation {
            Operation::Create if has_new_id => Diagnostic::error(
                Code::NotConverged,
                AFFECTED,
                "It was made again, and has a new id. Plan and apply again, so that what uses it gets that id.",
            ),
            Operation::Create => Diagnostic::warning(Code::NotConverged, AFFECTED, "It was gone, and was made again."),
            _ => Diagnostic::warning(Code::NotConverged, AFFECTED, "It was altered, and was changed back."),
        };
        self.locate(active, problem, None)
    }
}
