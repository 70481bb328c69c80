//! Reports on a head to the forge: a status on its commit and, for a pull request, one comment.

use crate::domain::{ApplyStatus, Head, HeadId, Obstacle, PlanOutcome};
use crate::forge::{CommitStatus, ForgeError, Repository, Verdict};
use crate::render::{self, Comment};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::retry_forge;
use crate::service::plans::view::PlanView;
use crate::store::{Next, StoreError};

/// What the forge is told about a head.
struct HeadReport {
    verdict: Verdict,
    /// It holds no text that a user chose.
    description: String,
    markdown: String,
}

impl Service {
    pub(in crate::service) async fn report_head(&self, id: HeadId) -> Result<Next, StoreError> {
        let Some(head) = self.store.head_by_id(id).await? else { return Ok(Next::Nothing) };
        let (Some(commit), Some(bound)) = (&head.commit, self.store.binding(head.workspace_id).await?) else {
            return Ok(Next::Nothing);
        };
        let Some(HeadReport { verdict, description, markdown }) = self.head_report(&head).await? else {
            return Ok(Next::Nothing);
        };
        let (workspace, url) = (bound.workspace.as_str(), head.plan_id.and_then(|plan| self.link("plans", plan)));
        let status = CommitStatus { name: format!("trueup/{workspace}"), verdict, description, url };
        let report = format!("{commit} {status:?} {markdown}");
        if self.store.was_reported(&head, &report) {
            return Ok(Next::Nothing);
        }
        let send = async {
            let (repository, mut comment_id) = (Repository::open(&bound.binding)?, head.comment_id);
            // A new comment mails everyone, so the first is written only when there is something to read.
            if let Some(number) = head.pull_request
                && (verdict != Verdict::Pending || comment_id.is_some())
            {
                let (mark, whole) =
                    (&format!("<!-- trueup {id} -->"), head.plan_id.map(|plan| format!("trueup show {plan}")));
                let comment = Comment { mark, workspace, commit, body: markdown, url: status.url.as_deref(), whole };
                let text = comment.to_markdown(repository.longest_comment());
                comment_id = Some(repository.put_comment(number, comment_id, mark, &text).await?);
            }
            repository.set_status(commit, &status).await?;
            Ok::<_, ForgeError>(comment_id)
        };
        match send.await {
            Ok(comment) => self.store.note_reported(&head, &report, comment).await.map(|()| Next::Nothing),
            Err(error) => {
                tracing::warn!(workspace, %error, "cannot report to the forge");
                self.store.note_unreported(&head, &error.to_string()).await?;
                Ok(retry_forge(&error, head.failures).unwrap_or(Next::Nothing))
            }
        }
    }

    async fn head_report(&self, head: &Head) -> Result<Option<HeadReport>, StoreError> {
        let failed = |markdown| HeadReport {
            verdict: Verdict::Failure,
            description: "The plan has failed".to_owned(),
            markdown,
        };
        let Some(plan) = head.plan_id else {
            return Ok(head.problem.clone().map(|cause| failed(Comment::failure([cause]))));
        };
        let PlanView { outcome, review, record } = self.view_of(self.store.existing_plan(plan).await?).await?;
        let plan = match outcome {
            Some(PlanOutcome::Ready(plan)) => plan,
            Some(PlanOutcome::Failed(problems)) => {
                return Ok(Some(failed(Comment::failure(problems.iter().map(ToString::to_string)))));
            }
            None => {
                let (description, markdown) = ("Planning".to_owned(), "Planning...\n".to_owned());
                return Ok(Some(HeadReport { verdict: Verdict::Pending, description, markdown }));
            }
        };
        let (verdict, status_text) = match review.obstacle {
            Some(Obstacle::Used { by }) => match self.store.apply(by).await?.map(|apply| apply.status) {
                Some(ApplyStatus::Succeeded) => (Verdict::Success, "Applied. "),
                Some(ApplyStatus::Failed) => (Verdict::Failure, "The apply has failed. "),
                Some(ApplyStatus::Cancelled) => (Verdict::Failure, "The apply was cancelled. "),
                _ => (Verdict::Pending, "Applying. "),
            },
            _ if review.is_denied() => (Verdict::Failure, "Denied by a policy. "),
            Some(Obstacle::PullRequest(_)) => (Verdict::Success, ""),
            Some(Obstacle::ManagedByTerraform) => (Verdict::Success, "Terraform applies it. "),
            _ => (Verdict::Pending, "Waits for approval. "),
        };
        let markdown = match record.provenance.pull_request {
            Some(_) => tokio::task::block_in_place(|| review.outline().to_markdown() + &render::plan_markdown(&plan)),
            None => String::new(),
        };
        Ok(Some(HeadReport { verdict, description: format!("{status_text}{}", render::plan_summary(&plan)), markdown }))
    }
}
