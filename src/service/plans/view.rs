//! A plan as its readers see it, and the refusals for one that cannot be applied.

use crate::domain::{Approval, ErrorCode, Obstacle, PlanId, PlanOutcome, PlanRecord};
use crate::engine::Plan;
use crate::policy::{Level, Ruling};
use crate::render::ReviewOutline;
use crate::service::error::{Error, Result};

pub struct PlanView {
    pub record: PlanRecord,
    /// It is `None` until the plan has ended.
    pub outcome: Option<PlanOutcome>,
    pub review: Review,
}

/// Whether a plan may be applied. It is empty for a plan that is not ready.
#[derive(Default)]
pub struct Review {
    pub rulings: Vec<Ruling>,
    pub approvals: Vec<Approval>,
    pub required_approvals: i64,
    /// `None` where a ready plan can be applied now.
    pub obstacle: Option<Obstacle>,
}

impl PlanView {
    /// The plan itself, if it is ready.
    pub fn ready(&self) -> Result<&Plan> {
        self.outcome.as_ref().and_then(PlanOutcome::plan).ok_or_else(|| not_ready(&self.record))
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

pub fn not_ready(plan: &PlanRecord) -> Error {
    let why = if plan.status.has_ended() {
        "has failed: its diagnostics say why"
    } else {
        "is still being made, or waits for a workspace that it depends on"
    };
    Error::conflict(ErrorCode::PlanNotReady, format!("Plan {} {why}.", plan.id))
}

pub fn refusal(plan: PlanId, obstacle: Obstacle) -> Error {
    Error::conflict(obstacle.code(), obstacle.explain(plan))
}
