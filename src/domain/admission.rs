//! The rule that admits a ready plan to an apply, and the rule that says whose approval counts.

use chrono::{DateTime, Utc};

use super::error_code::ErrorCode;
use super::ids::{ApplyId, PlanId, TokenId};
use super::plans::PlanRecord;
use super::terraform::Manager;
use crate::model::Serial;

/// All that decides whether a ready plan may be applied.
pub struct AdmissionFacts {
    /// The apply that has already used the plan.
    pub apply_id: Option<ApplyId>,
    pub pull_request: Option<i64>,
    /// Whether the plan's branch has a later plan, or is no longer bound.
    pub is_superseded: bool,
    /// Whether Terraform manages the workspace, or has locked it to begin with that.
    pub is_terraforms: bool,
    /// The serial that the plan was made from.
    pub base_serial: Serial,
    /// The workspace's serial now.
    pub serial: Serial,
    /// The current revision of the policies, if the plan was last evaluated against an earlier one.
    pub due_revision: Option<i64>,
    pub denied: bool,
    pub approvals: i64,
    /// It is 0 for a plan that changes nothing.
    pub required_approvals: i64,
}

/// Why a ready plan cannot be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Used { by: ApplyId },
    PullRequest(i64),
    Superseded,
    ManagedByTerraform,
    Stale { base: Serial, serial: Serial },
    PoliciesChanged { revision: i64 },
    Denied,
    Unapproved { given: i64, required: i64 },
}

#[derive(Clone, Debug)]
pub struct Approval {
    pub approved_by: String,
    pub approved_at: DateTime<Utc>,
}

/// One token of the chain that leads from an approver's token through those that issued it.
pub struct TokenInChain {
    pub id: TokenId,
    pub name: String,
    /// The trust under which a pipeline got it.
    pub trust: Option<String>,
    pub created_at: DateTime<Utc>,
}

impl AdmissionFacts {
    /// `None` admits the apply. Permanent obstacles come first, so nobody is asked to approve a hopeless plan.
    pub fn obstacle(&self) -> Option<Obstacle> {
        if let Some(by) = self.apply_id {
            Some(Obstacle::Used { by })
        } else if let Some(number) = self.pull_request {
            Some(Obstacle::PullRequest(number))
        } else if self.is_superseded {
            Some(Obstacle::Superseded)
        } else if self.is_terraforms {
            Some(Obstacle::ManagedByTerraform)
        } else if self.base_serial != self.serial {
            Some(Obstacle::Stale { base: self.base_serial, serial: self.serial })
        } else if let Some(revision) = self.due_revision {
            Some(Obstacle::PoliciesChanged { revision })
        } else if self.denied {
            Some(Obstacle::Denied)
        } else if self.approvals < self.required_approvals {
            Some(Obstacle::Unapproved { given: self.approvals, required: self.required_approvals })
        } else {
            None
        }
    }
}

impl Obstacle {
    pub fn code(self) -> ErrorCode {
        match self {
            Self::Used { .. } => ErrorCode::PlanUsed,
            Self::PullRequest(_) => ErrorCode::PlanSpeculative,
            Self::Superseded => ErrorCode::PlanSuperseded,
            Self::ManagedByTerraform => ErrorCode::ManagedByTerraform,
            Self::Stale { .. } => ErrorCode::PlanStale,
            Self::PoliciesChanged { .. } => ErrorCode::PlanNotReady,
            Self::Denied => ErrorCode::PolicyDenied,
            Self::Unapproved { .. } => ErrorCode::ApprovalRequired,
        }
    }

    /// What a user is told when the apply of `plan` is refused.
    pub fn explain(self, plan: PlanId) -> String {
        match self {
            Self::Used { by } => format!("Apply {by} has already used this plan. Plan again."),
            Self::PullRequest(number) => {
                format!("This is a plan of pull request {number}. Merge that, and apply its new plan.")
            }
            Self::Superseded => "The branch has been planned again since, or is no longer bound.".to_owned(),
            Self::ManagedByTerraform => Manager::TERRAFORM_ONLY.to_owned(),
            Self::Stale { base, serial } => {
                format!(
                    "The plan was made from serial {base} of the state, which is now at serial {serial}. Plan again."
                )
            }
            Self::PoliciesChanged { .. } => "The policies have just changed. Try again.".to_owned(),
            Self::Denied => format!("A policy denies plan {plan}. Its rulings say why."),
            Self::Unapproved { given, required } => {
                format!("Plan {plan} waits for approval: it has {given} of {required}.")
            }
        }
    }
}

/// The token that an approval counts for, or why it cannot count. `chain` starts with the approver's token.
///
/// A token that is newer than the plan may have been issued just to approve it, so it counts for its issuer.
/// The server's own token is the issuer of all, so its plans can be approved by any older token.
pub fn approving_token(chain: &[TokenInChain], plan: &PlanRecord) -> Result<TokenId, &'static str> {
    if chain.iter().any(|token| token.trust.is_some()) {
        return Err("A pipeline's token approves no plan.");
    }
    let older = chain.iter().find(|token| token.created_at <= plan.created_at);
    let counts_for = older.map_or(TokenId::SERVER_ADMIN, |token| token.id);
    let is_author = |token: &TokenInChain| {
        let login = plan.provenance.author.as_ref();
        plan.requester_token == Some(token.id) || login.is_some_and(|login| login.eq_ignore_ascii_case(&token.name))
    };
    if plan.requester_token == Some(counts_for) || chain.iter().any(is_author) {
        return Err("A plan is not approved by its author, nor with a token that its author has issued.");
    }
    Ok(counts_for)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn obstacles_are_named_one_by_one_until_none_is_left() {
        let by = ApplyId(uuid::Uuid::nil());
        let mut facts = AdmissionFacts {
            apply_id: Some(by),
            pull_request: Some(7),
            is_superseded: true,
            is_terraforms: true,
            base_serial: Serial(1),
            serial: Serial(2),
            due_revision: Some(3),
            denied: true,
            approvals: 1,
            required_approvals: 2,
        };
        let mut clear = |expected, remove: fn(&mut AdmissionFacts)| {
            assert_eq!(facts.obstacle(), Some(expected));
            remove(&mut facts);
        };
        clear(Obstacle::Used { by }, |facts| facts.apply_id = None);
        clear(Obstacle::PullRequest(7), |facts| facts.pull_request = None);
        clear(Obstacle::Superseded, |facts| facts.is_superseded = false);
        clear(Obstacle::ManagedByTerraform, |facts| facts.is_terraforms = false);
        clear(Obstacle::Stale { base: Serial(1), serial: Serial(2) }, |facts| facts.serial = Serial(1));
        clear(Obstacle::PoliciesChanged { revision: 3 }, |facts| facts.due_revision = None);
        clear(Obstacle::Denied, |facts| facts.denied = false);
        clear(Obstacle::Unapproved { given: 1, required: 2 }, |facts| facts.approvals = 2);
        assert_eq!(facts.obstacle(), None);
    }
}
