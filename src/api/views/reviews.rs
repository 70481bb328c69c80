//! Policies, and the review of a plan.

use super::common::{all, shared_by};
use crate::api::types;
use crate::domain::{Approval, PlanId, PolicyRecord};
use crate::service::Review;

pub(super) fn review(
    plan: PlanId,
    Review { rulings, approvals, required_approvals, obstacle }: Review,
) -> types::Review {
    types::Review {
        rulings,
        approvals: all(approvals),
        required_approvals,
        obstacle: obstacle.map(|obstacle| types::Obstacle { code: obstacle.code(), detail: obstacle.explain(plan) }),
    }
}

impl From<Approval> for types::Approval {
    fn from(Approval { approved_by, approved_at }: Approval) -> Self {
        Self { approved_by, approved_at }
    }
}

impl From<PolicyRecord> for types::Policy {
    fn from(PolicyRecord { owner, name, source, rules, updated_by, updated_at }: PolicyRecord) -> Self {
        Self { name, source, rules, shared_by: shared_by(owner), updated_by, updated_at }
    }
}
