//! Plans the stacks that have changed on the bound branch.

use std::collections::BTreeSet;

use super::reading::{Inspection, Outcome, Reading, Setback};
use crate::domain::{DeliveryCause, Head, RefName, StackRecord};
use crate::forge::{CommitId, Merge};
use crate::model::FilePath;
use crate::store::{HeadMove, RefMove};

impl Reading<'_> {
    /// Also gives the pull request whose merge the branch's commit is, if it has planned anything.
    pub async fn follow_branch(&self) -> Result<(Outcome, Option<i64>), Setback> {
        let (store, notice) = (&self.service.store, &self.delivery.notice);
        // The ref is read before the forge is asked, so that nothing older can be written over something newer.
        let branch = store.ensure_ref(self.bound.id, &RefName::Branch).await?;
        let heads = store.heads(branch.id).await?;
        let commit = self.repository.branch_head(&self.bound.binding.branch).await?;
        let is_own = notice.subject == RefName::Branch;
        let is_asked_for = is_own && matches!(notice.cause, DeliveryCause::Sync | DeliveryCause::Outputs);
        if is_own {
            self.require_current(&commit)?;
        }
        let has_failed = branch.problem.is_some() || heads.iter().any(|head| head.problem.is_some());
        if branch.commit.as_deref() == Some(commit.as_str()) && !is_asked_for && !has_failed {
            self.note_late_pusher(&heads, &commit).await?;
            return Ok((Outcome::skipped(Some(&commit), "the commit has been seen before"), None));
        }
        let base = branch.base.clone().and_then(|base| CommitId::try_from(base).ok());
        let changed = match &base {
            Some(base) => self.repository.changed_files(base, &commit).await?,
            None => None,
        };
        let mut to = self.move_to(&commit);
        if let Some(settings) = &self.bound.stacks
            && (is_asked_for || has_failed || changed.as_ref().is_none_or(|files| files.contains(&settings.file)))
        {
            match self.read_own_file(settings, &commit).await? {
                Ok(file) => {
                    let (stacks, refusals) =
                        self.service.sort_stacks(Some(self.bound.id), settings, &file, false).await?;
                    store.put_stacks(self.bound.id, &stacks, &to.requester.actor).await?;
                    to.problem = (!refusals.is_empty()).then(|| refusals.join("\n"));
                }
                // The file may have been meant to move a folder, so nothing is planned until it is mended.
                Err(problem) => {
                    let to = RefMove { is_base: false, problem: Some(problem), ..to };
                    return Ok((self.finish(&branch, &commit, to).await?, None));
                }
            }
        }
        let mut merge = None;
        for record in store.stacks(self.bound.id).await? {
            let head = heads.iter().find(|head| head.workspace_id == record.workspace_id);
            let is_named = is_asked_for && notice.stacks.contains(&record.workspace);
            let is_due = is_named
                || (is_asked_for && notice.stacks.is_empty())
                || record.is_changed
                || head.is_some_and(|head| head.problem.is_some());
            let changed = changed.as_ref().filter(|_| !is_due);
            if changed.is_some_and(|files| !record.may_depend_on(files)) {
                continue;
            }
            let workspace = store.workspace(record.workspace_id).await?;
            let Inspection { paths, documents } = self.inspect(&workspace, &record.stack, &commit, changed).await?;
            store.put_paths(record.workspace_id, &paths).await?;
            let Some(documents) = documents else { continue };
            if to.heads.is_empty() {
                merge = self.repository.merge_of(&commit).await?;
            }
            let author = self.author(merge.as_ref());
            let mut authors = self.earlier_authors(&record, head, base.as_ref(), &commit, &paths).await?;
            authors.extend(author.clone());
            let plan = self.new_plan(workspace, documents, &commit, author).await?;
            let skips_order = is_named && notice.cause == DeliveryCause::Sync;
            to.heads.push(HeadMove { workspace: record.workspace_id, plan, authors, skips_order, is_preview: false });
        }
        Ok((self.finish(&branch, &commit, to).await?, merge.map(|merge| merge.pull_request)))
    }

    /// The author of the merged pull request, or else whoever has pushed. Whoever asks for a sync has pushed nothing.
    fn author(&self, merge: Option<&Merge>) -> Option<String> {
        let notice = &self.delivery.notice;
        let is_push = notice.cause == DeliveryCause::Webhook && notice.subject == RefName::Branch;
        merge.and_then(|merge| merge.author.clone()).or_else(|| is_push.then(|| notice.sender.clone()))
    }

    /// Only a push's webhook names whoever has pushed, and a poll or a sync may have found the commit before it.
    async fn note_late_pusher(&self, heads: &[Head], commit: &CommitId) -> Result<(), Setback> {
        let Some(pusher) = self.author(None) else { return Ok(()) };
        let plans =
            Vec::from_iter(heads.iter().filter(|head| head.commit == commit.as_str()).filter_map(|head| head.plan_id));
        if !plans.is_empty() && self.repository.merge_of(commit).await?.is_none() {
            for plan in plans {
                self.service.store.note_late_author(plan, &pusher).await?;
            }
        }
        Ok(())
    }

    /// Who wrote the stack's changes since the branch was last read.
    async fn earlier_authors(
        &self,
        record: &StackRecord,
        head: Option<&Head>,
        base: Option<&CommitId>,
        commit: &CommitId,
        paths: &[FilePath],
    ) -> Result<BTreeSet<String>, Setback> {
        // What was merged between the last apply and the binding is unapplied too.
        let applied =
            if head.is_none() { self.service.store.last_applied_commit(record.workspace_id).await? } else { None };
        let applied = applied.and_then(|commit| CommitId::try_from(commit.trim_end_matches("-dirty").to_owned()).ok());
        for base in applied.iter().chain(base) {
            if let Some(found) = self.repository.authors_since(base, commit, paths).await? {
                return Ok(found);
            }
        }
        Ok(BTreeSet::new())
    }
}
