//! How far a stack has got with a commit, in the words that the forge is told.

use std::collections::BTreeMap;

use crate::domain::{ApplyId, ApplyStatus, EventKind, Obstacle, PlanId, PlanOutcome, StepStatus};
use crate::forge::{CommitStatus, Verdict};
use crate::render::{self, Comment, LinkedResult};
use crate::service::handle::Service;
use crate::service::plans::view::PlanView;
use crate::store::StoreError;

/// In the order in which a summary names them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Failed,
    Unapproved,
    /// It waits for a stack that it depends on.
    Held,
    Planning,
    Applying,
    Planned,
    Applied,
}

pub struct Progress {
    pub plan_id: Option<PlanId>,
    pub stage: Stage,
    pub result: LinkedResult,
    /// A pull request's plan, or what is to be done about a plan of the branch.
    pub markdown: String,
    pub commit: Option<String>,
    pub changes_outputs: bool,
}

impl Stage {
    fn verdict(self) -> Verdict {
        match self {
            Self::Failed => Verdict::Failure,
            Self::Unapproved | Self::Held | Self::Planning | Self::Applying => Verdict::Pending,
            Self::Planned | Self::Applied => Verdict::Success,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Unapproved => "to approve",
            Self::Held => "waiting for another",
            Self::Planning => "being planned",
            Self::Applying => "being applied",
            Self::Planned => "planned",
            Self::Applied => "applied",
        }
    }
}

/// One status for all stacks of a commit. It links to the plan that most needs someone.
pub fn status_of(name: String, stacks: &[&Progress], changes_file: bool) -> CommitStatus {
    let Some(first) = stacks.iter().min_by_key(|progress| progress.stage) else {
        let description = if changes_file { "The list of stacks changes." } else { "No changes." }.to_owned();
        return CommitStatus { name, verdict: Verdict::Success, description, url: None };
    };
    let mut counts = BTreeMap::new();
    stacks.iter().for_each(|progress| *counts.entry(progress.stage).or_insert(0) += 1);
    let description = if stacks.len() == 1 || first.stage == Stage::Planning {
        first.result.text.clone()
    } else {
        let parts = Vec::from_iter(counts.iter().map(|(stage, count)| format!("{count} {}", stage.words())));
        format!("{} stacks: {}.", stacks.len(), parts.join(", "))
    };
    CommitStatus { name, verdict: first.stage.verdict(), description, url: first.result.url.clone() }
}

impl Service {
    async fn causes_of_failure(&self, id: ApplyId) -> Result<Vec<String>, StoreError> {
        let Some(apply) = self.store.apply(id).await? else { return Ok(Vec::new()) };
        let mut causes = Vec::from_iter(apply.diagnostics.iter().map(ToString::to_string));
        for event in self.store.events(id, 1..=apply.last_event).await? {
            if let EventKind::Step(_, StepStatus::Failed, problems) = event.kind {
                causes.extend(problems.iter().map(ToString::to_string));
            }
        }
        Ok(causes)
    }

    /// `problem` says why there is no plan.
    pub(super) async fn progress(
        &self,
        plan_id: Option<PlanId>,
        problem: Option<&String>,
    ) -> Result<Progress, StoreError> {
        const FAILED: &str = "The plan has failed";
        let progress = |stage, text: &str, markdown| {
            let result = LinkedResult { text: text.to_owned(), url: plan_id.and_then(|id| self.link("plans", id)) };
            Progress { plan_id, stage, result, markdown, commit: None, changes_outputs: false }
        };
        let Some(id) = plan_id else {
            return Ok(progress(Stage::Failed, FAILED, Comment::failure(FAILED, problem.cloned())));
        };
        let PlanView { outcome, review, record } = self.view_of(self.store.existing_plan(id).await?).await?;
        let plan = match outcome {
            Some(PlanOutcome::Ready(plan)) => plan,
            Some(PlanOutcome::Failed(problems)) => {
                return Ok(progress(
                    Stage::Failed,
                    FAILED,
                    Comment::failure(FAILED, problems.iter().map(ToString::to_string)),
                ));
            }
            None => {
                let awaited = if record.is_from_branch() { self.store.awaited_by(id).await? } else { Vec::new() };
                return Ok(match Vec::from_iter(awaited.iter().map(|name| name.as_str())).join(", ") {
                    names if names.is_empty() => {
                        progress(Stage::Planning, CommitStatus::PLANNING, "Planning...\n".into())
                    }
                    names => progress(Stage::Held, &format!("Waits for {names}"), String::new()),
                });
            }
        };
        let (stage, status_text) = match review.obstacle {
            Some(Obstacle::Used { by }) => match self.store.apply(by).await?.map(|apply| apply.status) {
                Some(ApplyStatus::Succeeded) => (Stage::Applied, "Applied. "),
                Some(ApplyStatus::Failed) => (Stage::Failed, "The apply has failed. "),
                Some(ApplyStatus::Cancelled) => (Stage::Failed, "The apply was cancelled. "),
                _ => (Stage::Applying, "Applying. "),
            },
            _ if review.is_denied() => (Stage::Failed, "Denied by a policy. "),
            Some(Obstacle::PullRequest(_)) => (Stage::Planned, ""),
            Some(Obstacle::ManagedByTerraform) => (Stage::Planned, "Terraform applies it. "),
            _ => (Stage::Unapproved, "Waits for approval. "),
        };
        let markdown = match record.provenance.pull_request {
            Some(_) => tokio::task::block_in_place(|| review.outline().to_markdown() + &render::plan_markdown(&plan)),
            None => match (stage, record.apply_id) {
                (Stage::Failed, Some(apply)) => {
                    Comment::failure("The apply has not succeeded", self.causes_of_failure(apply).await?)
                }
                (Stage::Failed, None) => review.outline().to_markdown(),
                (Stage::Unapproved, _) => format!(
                    "**On the branch it waits for `trueup approve {id}`.** A review counts only for changes that \
                     its plan has shown.\n\n"
                ),
                _ => String::new(),
            },
        };
        let (commit, changes_outputs) = (record.provenance.commit, plan.outputs != plan.prior_outputs);
        Ok(Progress {
            commit,
            changes_outputs,
            ..progress(stage, &format!("{status_text}{}", render::plan_summary(&plan)), markdown)
        })
    }
}
