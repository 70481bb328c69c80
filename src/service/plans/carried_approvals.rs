//! The approvals that a plan gets from elsewhere: from the stale plan that it replaces, and from a forge's reviews.

use uuid::Uuid;

use crate::domain::{Actor, Head, PlanId, PlanRecord, PlanStatus, PrincipalId, Reviewers, Role, Voice};
use crate::engine::Plan;
use crate::service::handle::Service;
use crate::store::{Job, StoreError};

impl Service {
    pub(super) async fn carry_approvals(&self, plan: &PlanRecord) -> Result<(), StoreError> {
        if plan.status != PlanStatus::Ready {
            return Ok(());
        }
        if let Some(earlier) = plan.replaces
            && !self.store.approvals(earlier).await?.is_empty()
            && self.compare_plans(plan, earlier, Plan::has_same_changes).await?
        {
            self.store.copy_approvals(earlier, plan.id).await?;
        }
        if plan.head_id.is_none() {
            return Ok(());
        }
        // A pull request's own plan may end after the plan of its merge.
        for head in self.store.heads_of(plan.workspace_id).await? {
            match head.merge_plan_id {
                Some(merge) if merge == plan.id => self.count_reviews(&head, plan).await?,
                Some(merge) if head.plan_id == Some(plan.id) => self.store.queue(Job::FollowPlan(merge)).await?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Counts the reviews of a merged pull request, if the branch's plan does only what the reviewers were shown.
    async fn count_reviews(&self, reviewed: &Head, plan: &PlanRecord) -> Result<(), StoreError> {
        let (Some(pull), Some(shown)) = (self.store.find_ref(reviewed.ref_id).await?, reviewed.plan_id) else {
            return Ok(());
        };
        let Some(bound) = self.store.binding(pull.binding_id).await? else { return Ok(()) };
        if pull.reviewers.is_empty()
            || !plan.has_changes
            || !self.compare_plans(plan, shown, Plan::is_covered_by).await?
        {
            return Ok(());
        }
        let mut authors = self.store.unapplied_authors(plan.workspace_id).await?;
        authors.extend(self.store.existing_plan(shown).await?.provenance.author);
        for login in
            pull.reviewers.iter().filter(|login| !authors.iter().any(|author| author.eq_ignore_ascii_case(login)))
        {
            let counts = match bound.binding.reviews {
                Reviewers::None => false,
                Reviewers::Writers => true,
                Reviewers::Appliers => self.login_has_role(login, &plan.workspace, Role::Applier).await?,
            };
            if counts {
                let principal = PrincipalId(Uuid::new_v5(&bound.id.0, login.as_bytes()));
                let voice = Voice { principal, login: Some(login.clone()) };
                self.store.approve(plan, &voice, &Actor::without_token(login, bound.binding.forge)).await?;
            }
        }
        Ok(())
    }

    /// `holds` gets both plans, and whether their documents are the same. It is false unless both are ready.
    async fn compare_plans(
        &self,
        plan: &PlanRecord,
        other: PlanId,
        holds: fn(&Plan, &Plan, bool) -> bool,
    ) -> Result<bool, StoreError> {
        let Some(other) = self.store.plan(other).await?.filter(|other| other.status == PlanStatus::Ready) else {
            return Ok(false);
        };
        let (own, others) = tokio::try_join!(self.store.plan_outcome(plan.id), self.store.plan_outcome(other.id))?;
        Ok(own
            .plan()
            .zip(others.plan())
            .is_some_and(|(own, others)| holds(own, others, plan.documents == other.documents)))
    }
}
