//! Whether a ready plan may be applied: what the policies say of it, and who has approved it.

use super::view::{Review, not_ready, refusal};
use crate::domain::{
    ApplyRecord, ApplyStatus, ErrorCode, Obstacle, PlanId, PlanRecord, PlanStatus, Role, Signatory, Voice,
};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::StoreError;

impl Service {
    /// Approving twice changes nothing. The last approval that the plan of a merge needs also applies it.
    pub async fn approve_plan(&self, caller: &Caller, id: PlanId) -> Result<()> {
        let (plan, voice) = self.prepare_approval(caller, id).await?;
        if self.store.approve(&plan, &voice, &caller.actor).await? {
            return Ok(());
        }
        let detail = if caller.actor.principal != Some(voice.principal) {
            "A token that is newer than the plan speaks for its issuer, whose approval is already counted."
        } else if self.store.has_approved(id, voice.principal).await? {
            return Ok(());
        } else {
            "An approval under the same login, by a token, a sign-in or a review, is already counted."
        };
        Err(Error::conflict(ErrorCode::AlreadyApproved, detail))
    }

    /// Refuses as [`Self::approve_plan`] would, and changes nothing.
    pub async fn check_approval(&self, caller: &Caller, id: PlanId) -> Result<()> {
        self.prepare_approval(caller, id).await.map(drop)
    }

    async fn prepare_approval(&self, caller: &Caller, id: PlanId) -> Result<(PlanRecord, Voice)> {
        let plan = self.plan_for(caller, id, Role::Applier).await?;
        if plan.status != PlanStatus::Ready {
            return Err(not_ready(&plan));
        }
        if let Some(obstacle) =
            self.review(&plan).await?.obstacle.filter(|it| !matches!(it, Obstacle::Unapproved { .. }))
        {
            return Err(refusal(plan.id, obstacle));
        }
        let chain = match (&caller.person, caller.actor.token_id) {
            (Some(person), _) => {
                vec![Signatory {
                    id: person.id,
                    login: person.forge_login.clone(),
                    is_pipeline: false,
                    issued_at: None,
                }]
            }
            (None, Some(token)) => self.store.token_chain(token).await?,
            (None, None) => Vec::new(),
        };
        let voice = Voice::of(&chain, &plan).map_err(Error::forbidden)?;
        // A plan from a clone may hold the branch's changes as well as one from the branch does.
        if plan.provenance.commit.is_some() {
            let authors = self.store.unapplied_authors(plan.workspace_id).await?;
            let is_signing = |login: &&String| chain.iter().any(|it| login.eq_ignore_ascii_case(&it.login));
            if let Some(login) = authors.iter().find(is_signing) {
                return Err(Error::forbidden(format!(
                    "The branch has a change by {login} that is not applied yet. It is not approved by its author, nor \
                     with a token that its author has issued."
                )));
            }
        }
        if let Some(person) = &caller.person
            && let Some(login) = self.store.possible_alias(person, plan.id).await?
        {
            return Err(Error::forbidden(format!(
                "{login} has written or reviewed this change, and trueup cannot tell whether that is you. An admin can \
                 record your login at the forge with `trueup person set {} --forge-login LOGIN`.",
                person.name
            )));
        }
        Ok((plan, voice))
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
