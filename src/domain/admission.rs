//! The rule that admits a ready plan to an apply, and the rule that says whose approval counts.

use chrono::{DateTime, Utc};

use super::error_code::ErrorCode;
use super::ids::{ApplyId, PlanId, PrincipalId};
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
    /// Whether the workspace is applied from its repository alone, and the plan is from elsewhere.
    pub is_from_elsewhere: bool,
    /// The plan that was made in its place when it went stale.
    pub replaced_by: Option<PlanId>,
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
    RepositoryOnly,
    Replaced { by: PlanId },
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

/// An approver or, behind a token that is no person's, one of the tokens that have issued it.
pub struct Signatory {
    pub id: PrincipalId,
    /// A person's login at the forge, or a token's name.
    pub login: String,
    pub is_pipeline: bool,
    /// When the token was issued. A person cannot be made up to approve a plan, and so has no such time.
    pub issued_at: Option<DateTime<Utc>>,
}

/// Whom an approval counts for. Each principal counts once, and so does each login.
pub struct Voice {
    pub principal: PrincipalId,
    pub login: Option<String>,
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
        } else if self.is_from_elsewhere {
            Some(Obstacle::RepositoryOnly)
        } else if let Some(by) = self.replaced_by {
            Some(Obstacle::Replaced { by })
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
            Self::RepositoryOnly => ErrorCode::RepositoryOnly,
            Self::Replaced { .. } | Self::Stale { .. } => ErrorCode::PlanStale,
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
            Self::RepositoryOnly => {
                "The workspace is applied from its repository alone. Make the change in a pull request, or have an admin \
                 run `trueup workspace set --repository-only false`.".to_owned()
            }
            Self::Replaced { by } => format!("The state has changed since. Plan {by} was made in this one's place."),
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

impl Voice {
    /// Whom an approval counts for, or why it cannot count. `chain` starts with the approver, and is empty for the
    /// first admin.
    ///
    /// A token that is newer than the plan may have been issued just to approve it, so it counts for its issuer. The
    /// first admin is the issuer of all, so its plans can be approved by any older token.
    pub fn of(chain: &[Signatory], plan: &PlanRecord) -> Result<Self, &'static str> {
        if chain.iter().any(|signatory| signatory.is_pipeline) {
            return Err("A pipeline's token approves no plan.");
        }
        let older = chain.iter().find(|signatory| signatory.issued_at.is_none_or(|time| time <= plan.asked_at));
        let principal = older.map_or(PrincipalId::FIRST_ADMIN, |signatory| signatory.id);
        let is_author = |Signatory { id, login, issued_at, .. }: &Signatory| {
            let has_token_of_that_name = issued_at.is_none() && login.eq_ignore_ascii_case(&plan.requested_by);
            let has_written_it = plan.provenance.author.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(login));
            plan.requester_id == Some(*id) || has_written_it || has_token_of_that_name
        };
        if plan.requester_id == Some(principal) || chain.iter().any(is_author) {
            return Err("A plan is not approved by its author, nor with a token that its author has issued.");
        }
        Ok(Self { principal, login: older.map(|signatory| signatory.login.clone()) })
    }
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
            is_from_elsewhere: true,
            replaced_by: Some(PlanId(by.0)),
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
        clear(Obstacle::RepositoryOnly, |facts| facts.is_from_elsewhere = false);
        clear(Obstacle::Replaced { by: PlanId(by.0) }, |facts| facts.replaced_by = None);
        clear(Obstacle::Stale { base: Serial(1), serial: Serial(2) }, |facts| facts.serial = Serial(1));
        clear(Obstacle::PoliciesChanged { revision: 3 }, |facts| facts.due_revision = None);
        clear(Obstacle::Denied, |facts| facts.denied = false);
        clear(Obstacle::Unapproved { given: 1, required: 2 }, |facts| facts.approvals = 2);
        assert_eq!(facts.obstacle(), None);
    }
}
