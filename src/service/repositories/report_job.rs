//! Reports on a ref to the forge: one status on each commit and, for a pull request, one comment.

use std::collections::{BTreeMap, BTreeSet};

use super::progress::{Progress, Stage, status_of};
use crate::domain::{BindingRecord, DeliveryCause, DeliveryStatus, Head, Notice, Ref, RefId, RefName};
use crate::forge::{CommitStatus, ForgeError, Repository, Verdict};
use crate::render::{Comment, LinkedResult, StackSection};
use crate::service::handle::Service;
use crate::service::jobs::attempts::retry_forge;
use crate::store::{Next, StoreError};

struct StackReport {
    head: Head,
    progress: Progress,
    after_merge: Option<Progress>,
}

impl Service {
    pub(in crate::service) async fn report_ref(&self, id: RefId) -> Result<Next, StoreError> {
        let Some(mut own) = self.store.find_ref(id).await? else { return Ok(Next::Nothing) };
        let (Some(commit), Some(bound)) = (own.commit.clone(), self.store.binding(own.binding_id).await?) else {
            return Ok(Next::Nothing);
        };
        let stacks = self.stack_reports(&own, &commit).await?;
        if self.preview_readers(&own, &stacks).await? {
            return Ok(Next::Nothing);
        }
        let errors = match self.forges.open(&bound.binding).await {
            Ok(repository) => self.send_report(&repository, &bound, &mut own, &commit, &stacks).await,
            Err(error) => vec![error],
        };
        self.store.note_reported(&own, errors.first().map(ToString::to_string)).await?;
        if let Some(error) = errors.first() {
            tracing::warn!(binding = bound.name, %error, "cannot report to the forge");
            return Ok(errors.iter().find_map(|error| retry_forge(error, own.failures)).unwrap_or(Next::Nothing));
        }
        let is_applied = |progress: &&Progress| progress.stage == Stage::Applied;
        if own.is_merged && stacks.iter().flat_map(|stack| &stack.after_merge).all(|it| is_applied(&it)) {
            self.store.forget_ref(id).await?;
        }
        let applied = stacks.iter().map(|stack| &stack.progress).filter(is_applied).filter_map(|it| it.plan_id);
        self.store.note_applies_reported(&Vec::from_iter(applied)).await.map(|()| Next::Nothing)
    }

    /// Has a pull request plan the stacks that read outputs which it changes. Gives whether that is yet to happen, in
    /// which case a later report follows.
    async fn preview_readers(&self, own: &Ref, stacks: &[StackReport]) -> Result<bool, StoreError> {
        let sources =
            Vec::from_iter(stacks.iter().filter(|stack| stack.progress.changes_outputs).map(|stack| &stack.head));
        if sources.is_empty() || own.is_merged || !matches!(own.name, RefName::PullRequest(_)) {
            return Ok(false);
        }
        let mut readers = BTreeSet::new();
        for source in &sources {
            readers.extend(self.store.readers(source.workspace_id).await?.into_iter().map(|(_, name)| name));
        }
        let all = self.store.stacks(own.binding_id).await?.into_iter().map(|stack| stack.workspace);
        let is_missing = |name: &_| readers.contains(name) && stacks.iter().all(|stack| stack.head.workspace != *name);
        let notice = Notice {
            stacks: all.filter(is_missing).collect(),
            ..Notice::new(DeliveryCause::Outputs, own.name.clone(), "trueup")
        };
        if notice.stacks.is_empty() {
            return Ok(false);
        }
        let occasion = format!("{:?}", Vec::from_iter(sources.iter().map(|source| source.plan_id)));
        let delivery = self.store.receive_delivery(own.binding_id, &notice, Some(occasion.as_bytes())).await?;
        Ok(delivery.status == DeliveryStatus::Queued)
    }

    /// It leaves out the branch's earlier commits whose stacks are all applied, as the forge knows.
    async fn stack_reports(&self, own: &Ref, commit: &str) -> Result<Vec<StackReport>, StoreError> {
        let (heads, mut reports) = (self.store.heads(own.id).await?, Vec::new());
        let is_open =
            |head: &&Head| head.commit == commit || heads.iter().any(|it| it.commit == head.commit && !it.is_reported);
        for head in Vec::from_iter(heads.iter().filter(is_open).cloned()) {
            let progress = self.progress(head.plan_id, head.problem.as_ref()).await?;
            let after_merge = if own.is_merged && !head.is_preview {
                Some(self.progress(head.merge_plan_id, None).await?)
            } else {
                None
            };
            reports.push(StackReport { head, progress, after_merge });
        }
        Ok(reports)
    }

    /// Sends what the forge does not have yet, and notes that in `own`. One refusal holds nothing else back.
    async fn send_report(
        &self,
        repository: &Repository,
        bound: &BindingRecord,
        own: &mut Ref,
        commit: &str,
        stacks: &[StackReport],
    ) -> Vec<ForgeError> {
        let (earlier, mut errors) = (std::mem::take(&mut own.reported), Vec::new());
        let statuses = statuses(bound, own, commit, stacks);
        // A new comment mails everyone, so the first is written only when there is something to read.
        let has_news = statuses[commit].verdict != Verdict::Pending && !(stacks.is_empty() && remarks(own).is_empty());
        if let RefName::PullRequest(number) = own.name
            && (has_news || own.comment_id.is_some())
        {
            // Nobody can guess the mark to plant a comment, and a reopened pull request has the same one.
            let mark =
                &format!("<!-- trueup {:.32} -->", hex::encode(self.store.report_hash(own, &number.to_string())));
            let comment = Comment { mark, commit, remarks: remarks(own), stacks: stacks.iter().map(section).collect() };
            let text = comment.to_markdown(repository.longest_comment());
            let hash = self.store.report_hash(own, &text);
            let sent = match earlier.contains(&hash) {
                true => Ok(own.comment_id),
                false => repository.put_comment(number, own.comment_id, mark, &text).await.map(Some),
            };
            match sent {
                Ok(id) => {
                    own.comment_id = id;
                    own.reported.push(hash);
                }
                Err(error) => errors.push(error),
            }
        }
        for (commit, status) in statuses {
            let hash = self.store.report_hash(own, &format!("{commit} {status:?}"));
            match if earlier.contains(&hash) { Ok(()) } else { repository.set_status(commit, &status).await } {
                Ok(()) => own.reported.push(hash),
                Err(error) => errors.push(error),
            }
        }
        errors
    }
}

/// On the branch, each stack's progress goes to the commit that has last changed it.
fn statuses<'a>(
    bound: &BindingRecord,
    own: &Ref,
    commit: &'a str,
    stacks: &'a [StackReport],
) -> BTreeMap<&'a str, CommitStatus> {
    let mut by_commit = BTreeMap::from([(commit, Vec::new())]);
    stacks.iter().for_each(|stack| by_commit.entry(&stack.head.commit).or_default().push(&stack.progress));
    let status = |(at, stacks): (&'a str, Vec<&Progress>)| {
        let status = status_of(bound.status_name(), &stacks, !own.notes.is_empty());
        match own.problem.as_ref().filter(|_| at == commit).and_then(|problem| problem.lines().next()) {
            Some(problem) => {
                (at, CommitStatus { verdict: Verdict::Failure, description: problem.to_owned(), ..status })
            }
            None => (at, status),
        }
    };
    by_commit.into_iter().map(status).collect()
}

fn remarks(own: &Ref) -> Vec<&str> {
    own.problem.iter().chain(&own.notes).map(String::as_str).collect()
}

fn section(StackReport { head, progress, after_merge }: &StackReport) -> StackSection<'_> {
    // A later commit of the branch may have taken the merge's place.
    let on_branch = |Progress { result, commit, .. }: &Progress| {
        let place = commit.as_ref().map(|commit| format!(" (at {commit:.12})")).unwrap_or_default();
        LinkedResult { text: format!("{}{place}", result.text), ..result.clone() }
    };
    let preface = match after_merge {
        Some(Progress { stage: Stage::Failed | Stage::Unapproved, markdown, .. }) => markdown,
        _ if head.is_preview => {
            "None of its files change. The branch plans it again if outputs that it reads change.\n\n"
        }
        _ => "",
    };
    StackSection {
        workspace: head.workspace.as_str(),
        plan: progress.result.clone(),
        after_merge: after_merge.as_ref().map(on_branch),
        body: format!("{preface}{}", progress.markdown),
        whole: head.plan_id.map(|plan| format!("trueup show {plan}")),
    }
}
