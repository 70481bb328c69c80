//! Whether a ready plan may be applied: what the policies say of it, and who has approved it.

use uuid::Uuid;

use super::applies::staleness;
use super::plans::not_ready;
use super::{Caller, Error, Result, Service};
use crate::policy::{Level, Ruling};
use crate::render::ReviewOutline;
use crate::store::{
    Actor, ApplyRecord, ApplyStatus, Approval, Forebear, Obstacle, PlanRecord, PlanStatus, Role, StoreError,
};

/// All empty for a plan that is not ready.
#[derive(Default)]
pub struct Review {
    pub rulings: Vec<Ruling>,
    pub approvals: Vec<Approval>,
    pub required_approvals: i64,
    /// `None` where a ready plan can be applied now.
    pub obstacle: Option<Obstacle>,
}

impl Service {
    /// Doing it twice changes nothing. The last approval that the plan of a merge needs also applies it.
    pub async fn approve_plan(&self, caller: &Caller, id: Uuid) -> Result<()> {
        let (plan, voice) = self.prepare_approval(caller, id).await?;
        let is_first = self.store.approve(&plan, voice, &caller.actor).await?;
        if !is_first && caller.actor.token() != Some(voice) {
            let detail =
                "A token that is newer than the plan speaks for its issuer, whose approval is already counted.";
            return Err(Error::conflict("already_approved", detail));
        }
        Ok(())
    }

    /// Refuses as [`Self::approve_plan`] would, and changes nothing.
    pub async fn check_approval(&self, caller: &Caller, id: Uuid) -> Result<()> {
        self.prepare_approval(caller, id).await.map(drop)
    }

    async fn prepare_approval(&self, caller: &Caller, id: Uuid) -> Result<(PlanRecord, Uuid)> {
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
        let chain = self.store.forebears(token).await?;
        let voice = voice(&chain, &plan).map_err(Error::forbidden)?;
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
        Ok((plan, voice))
    }

    /// The authors of the branch's changes may approve again once those are applied in full.
    pub(super) async fn release_authors(
        &self,
        plan: &PlanRecord,
        apply: &ApplyRecord,
    ) -> std::result::Result<(), StoreError> {
        if plan.is_from_branch()
            && apply.status == ApplyStatus::Succeeded
            && self.store.plan_outcome(plan.id).await?.is_ok_and(|plan| plan.deferred.is_empty())
        {
            self.store.release_authors(plan).await?;
        }
        Ok(())
    }

    /// By the policies as they are now or, for a plan that was applied, as they were then.
    pub(super) async fn review(&self, plan: &PlanRecord) -> std::result::Result<Review, StoreError> {
        if plan.status != PlanStatus::Ready {
            return Ok(Review::default());
        }
        let mut standing = self.store.standing(plan.id).await?;
        while let Some(revision) = standing.due_revision {
            self.judge(plan, revision).await?;
            standing = self.store.standing(plan.id).await?;
        }
        let (rulings, approvals) = tokio::try_join!(self.store.rulings(plan.id), self.store.approvals(plan.id))?;
        let (required_approvals, obstacle) = (standing.required_approvals, standing.obstacle());
        Ok(Review { rulings, approvals, required_approvals, obstacle })
    }
}

impl Review {
    pub fn is_denied(&self) -> bool {
        self.rulings.iter().any(|ruling| ruling.level == Level::Deny)
    }

    pub fn outline(&self) -> ReviewOutline<'_> {
        ReviewOutline {
            rulings: &self.rulings,
            approvers: self.approvals.iter().map(|approval| approval.approved_by.as_str()).collect(),
            required_approvals: self.required_approvals,
        }
    }
}

/// The token that an approval counts for, or why it cannot count.
///
/// A token that is newer than the plan may have been issued to approve it, so it speaks for its issuer.
/// The server's own token is the issuer of all, so its plans can be approved by any older token.
fn voice(chain: &[Forebear], plan: &PlanRecord) -> std::result::Result<Uuid, &'static str> {
    if chain.iter().any(|token| token.trust.is_some()) {
        return Err("A pipeline's token approves no plan.");
    }
    let voice = chain.iter().find(|token| token.created_at <= plan.created_at).map_or(Actor::FIRST_TOKEN, |it| it.id);
    let is_author = |token: &Forebear| {
        let login = plan.provenance.author.as_ref();
        plan.requester_token == Some(token.id) || login.is_some_and(|login| login.eq_ignore_ascii_case(&token.name))
    };
    if plan.requester_token == Some(voice) || chain.iter().any(is_author) {
        return Err("A plan is not approved by its author, nor with a token that its author has issued.");
    }
    Ok(voice)
}

/// The code and the detail with which an apply is refused.
pub fn explain(plan: Uuid, obstacle: Obstacle) -> (&'static str, String) {
    match obstacle {
        Obstacle::Used { by } => ("plan_used", format!("Apply {by} has already used this plan. Plan again.")),
        Obstacle::PullRequest(number) => (
            "plan_speculative",
            format!("This is a plan of pull request {number}. Merge that, and apply its new plan."),
        ),
        Obstacle::Superseded => {
            ("plan_superseded", "The branch has been planned again since, or is no longer bound.".to_owned())
        }
        Obstacle::Stale { base, serial } => ("plan_stale", staleness(base, serial)),
        Obstacle::Unjudged { .. } => ("plan_not_ready", "The policies have just changed. Try again.".to_owned()),
        Obstacle::Denied => ("policy_denied", format!("A policy denies plan {plan}. Its rulings say why.")),
        Obstacle::Unapproved { given, required } => {
            ("approval_required", format!("Plan {plan} waits for approval: it has {given} of {required}."))
        }
    }
}

pub(super) fn refusal(plan: Uuid, obstacle: Obstacle) -> Error {
    let (code, detail) = explain(plan, obstacle);
    Error::conflict(code, detail)
}
