//! Whether a ready plan may be applied: what the policies say of it, and who has approved it.

use super::view::{Review, not_ready, refusal};
use crate::domain::{
    ApplyRecord, ApplyStatus, ErrorCode, Obstacle, PlanId, PlanRecord, PlanStatus, Role, TokenId, approving_token,
};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::StoreError;

impl Service {
    /// Approving twice changes nothing. The last approval that the plan of a merge needs also applies it.
    pub async fn approve_plan(&self, caller: &Caller, id: PlanId) -> Result<()> {
        let (plan, counts_for) = self.prepare_approval(caller, id).await?;
        let is_first = self.store.approve(&plan, counts_for, &caller.actor).await?;
        if !is_first && caller.actor.token() != Some(counts_for) {
            let detail =
                "A token that is newer than the plan speaks for its issuer, whose approval is already counted.";
            return Err(Error::conflict(ErrorCode::AlreadyApproved, detail));
        }
        Ok(())
    }

    /// Refuses as [`Self::approve_plan`] would, and changes nothing.
    pub async fn check_approval(&self, caller: &Caller, id: PlanId) -> Result<()> {
        self.prepare_approval(caller, id).await.map(drop)
    }

    async fn prepare_approval(&self, caller: &Caller, id: PlanId) -> Result<(PlanRecord, TokenId)> {
        caller.require(Role::Applier)?;
        let plan = self.plan_record(caller, id).await?;
        if plan.status != PlanStatus::Ready {
            return Err(not_ready(&plan));
        }
        if let Some(obstacle) =
            self.review(&plan).await?.obstacle.filter(|it| !matches!(it, Obstacle::Unapproved { .. }))
        {
            return Err(refusal(plan.id, obstacle));
        }
        let token = caller.actor.token().ok_or_else(|| Error::forbidden("Only a token can approve a plan."))?;
        let chain = self.store.token_chain(token).await?;
        let counts_for = approving_token(&chain, &plan).map_err(Error::forbidden)?;
        // A plan from a clone may hold the branch's changes as well as one from the branch does.
        if plan.provenance.commit.is_some() {
            let authors = self.store.unapplied_authors(plan.workspace_id).await?;
            let has_token = |login: &&String| chain.iter().any(|token| login.eq_ignore_ascii_case(&token.name));
            if let Some(login) = authors.iter().find(has_token) {
                return Err(Error::forbidden(format!(
                    "The branch has a change by {login} that is not applied yet. It is not approved by its author, nor \
                     with a token that its author has issued."
                )));
            }
        }
        Ok((plan, counts_for))
    }

    /// The authors of the branch's changes may approve again once those are applied in full.
    pub(in crate::service) async fn release_authors(
        &self,
        plan: &PlanRecord,
        apply: &ApplyRecord,
    ) -> Result<(), StoreError> {
        if plan.is_from_branch()
            && apply.status == ApplyStatus::Succeeded
            && self.store.plan_outcome(plan.id).await?.plan().is_some_and(|plan| plan.deferred.is_empty())
        {
            self.store.release_authors(plan).await?;
        }
        Ok(())
    }

    /// Reviews a plan by the policies as they are now or, if it was applied, as they were then.
    pub(in crate::service) async fn review(&self, plan: &PlanRecord) -> Result<Review, StoreError> {
        if plan.status != PlanStatus::Ready {
            return Ok(Review::default());
        }
        let mut facts = self.store.admission_facts(plan.id).await?;
        while let Some(revision) = facts.due_revision {
            self.evaluate_policies(plan, revision).await?;
            facts = self.store.admission_facts(plan.id).await?;
        }
        let (rulings, approvals) = tokio::try_join!(self.store.rulings(plan.id), self.store.approvals(plan.id))?;
        let (required_approvals, obstacle) = (facts.required_approvals, facts.obstacle());
        Ok(Review { rulings, approvals, required_approvals, obstacle })
    }
}
