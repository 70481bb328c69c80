//! Puts back an object that the plan keeps, where a replacement of what it uses has deleted or altered it.

use super::intents::changes_nothing;
use super::{Execution, Target, lock};
use crate::engine::compare::{diff, drift};
use crate::engine::propose::forget_volatile;
use crate::engine::{Desired, Operation, PlanRequest};
use crate::model::{Code, Diagnostic, Diagnostics, Object, Path};

const TAKEN_ALONG: &str = "A replacement has affected an object that uses it";

impl Execution<'_> {
    /// Reads the object as the replacement has left it.
    pub(super) async fn read_kept(&self, target: &Target<'_>) -> Result<(), Diagnostic> {
        let Some(before) = &target.change.before else { return Ok(()) };
        let live = target.lane.link.read_one(&target.schema, before).await;
        lock(&target.sight).live =
            live.map_err(|error| self.locate(target, error.diagnose("Cannot read the object"), None))?;
        Ok(())
    }

    /// The write that makes the object again what the plan saw. `None` where it still is.
    pub(super) async fn plan_restore(
        &self,
        target: &Target<'_>,
        live: Option<&Object>,
    ) -> Result<Option<(Operation, Desired)>, Diagnostics> {
        let (Some(before), Some(kept)) = (&target.change.before, &target.change.after) else { return Ok(None) };
        let block = &target.schema.block;
        if live.is_some_and(|live| drift(block, &before.attributes, &live.attributes, &kept.ignored).is_empty()) {
            return Ok(None);
        }
        let request = PlanRequest { live, ..PlanRequest::of_applied(&target.schema, before, &kept.arguments) };
        let proposal = self.propose(target, request).await?;
        let mut desired = Desired { attributes: proposal.attributes, private: proposal.private, ..kept.clone() };
        let Some(live) = live else {
            self.confirm_free(target, &desired.attributes).await?;
            return Ok(Some((Operation::Create, desired)));
        };
        if changes_nothing(block, &live.attributes, &desired.attributes) {
            return Ok(None);
        }
        let changes = diff(Some(block), &live.attributes, &desired.attributes);
        let forces = |path: &Path| proposal.replaces.iter().any(|forcing| path.is_within(forcing));
        if let Some(change) = changes.iter().find(|change| change.forces_replacement || forces(&change.path)) {
            let detail = format!("{} cannot be changed back in place. Plan and apply again.", change.path);
            return Err(self.locate(target, Diagnostic::error(Code::NotConverged, TAKEN_ALONG, detail), None).into());
        }
        desired.attributes = forget_volatile(block, &desired.attributes);
        Ok(Some((Operation::Update, desired)))
    }

    /// Says that `restored` was written, which the plan could not foresee.
    pub(super) fn report_restore(&self, target: &Target<'_>, operation: Operation, restored: &Object) -> Diagnostic {
        let has_new_id = target.change.before.as_ref().is_some_and(|before| before.id != restored.id);
        let problem = match operation {
            Operation::Create if has_new_id => Diagnostic::error(
                Code::NotConverged,
                TAKEN_ALONG,
                "It was made again, and has a new id. Plan and apply again, so that what uses it gets that id.",
            ),
            Operation::Create => {
                Diagnostic::warning(Code::NotConverged, TAKEN_ALONG, "It was gone, and was made again.")
            }
            _ => Diagnostic::warning(Code::NotConverged, TAKEN_ALONG, "It was altered, and was changed back."),
        };
        self.locate(target, problem, None)
    }
}
