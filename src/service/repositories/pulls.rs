//! Plans the stacks that a pull request changes, and follows it through its merge.
//!
//! Which workspaces are planned, and whose outputs each may read, is what the branch says. A pull request's own stacks
//! file only says which files make up a stack, and its author could change those files anyway.

use std::collections::{BTreeMap, BTreeSet};

use super::reading::{Outcome, Reading, Setback, may_lag, read_stacks_file};
use crate::domain::{
    DeliveryCause, Ref, RefName, Reviewers, Role, Stack, StackRecord, StacksFile, StacksSettings, Standing,
    WorkspaceName,
};
use crate::forge::{CommitId, ForgeError, ForgeErrorKind, Proposal, PullRequest};
use crate::store::{HeadMove, RefMove};

const FORK: &str = "the pull request is from a fork";

impl Reading<'_> {
    pub async fn follow_pull(&self, number: i64) -> Result<Outcome, Setback> {
        let store = &self.service.store;
        let own = store.ensure_ref(self.bound.id, &RefName::PullRequest(number)).await?;
        let pull = self.repository.pull_request(number).await?;
        let reason = if pull.target_branch != self.bound.binding.branch {
            "the pull request is to another branch"
        } else if pull.merge_commit.is_some() && own.commit.is_some() {
            if !own.is_merged {
                self.follow_branch().await?;
                self.follow_merge(&own, &pull).await?;
            }
            return Ok(Outcome::skipped(Some(&pull.commit), "the pull request is merged"));
        } else if pull.is_open {
            self.require_current(&pull.commit)?;
            return self.plan_proposal(&own, &pull.commit, Some(&pull)).await;
        } else {
            "the pull request is closed"
        };
        store.forget_ref(own.id).await?;
        Ok(Outcome::skipped(None, reason))
    }

    pub async fn follow_queue_entry(&self, name: &RefName, branch: &str) -> Result<Outcome, Setback> {
        let own = self.service.store.ensure_ref(self.bound.id, name).await?;
        match self.repository.branch_head(branch).await {
            Ok(commit) => self.plan_proposal(&own, &commit, None).await,
            Err(ForgeError { kind: ForgeErrorKind::Absent, .. }) if own.commit.is_some() || !may_lag(self.delivery) => {
                self.service.store.forget_ref(own.id).await?;
                Ok(Outcome::skipped(None, "the pull request has left the merge queue"))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Takes note of the merge that a push has just shown, so that its reviews count before anyone is asked to approve.
    pub async fn follow_known_merge(&self, number: i64) -> Result<(), Setback> {
        let refs = self.service.store.refs(self.bound.id).await?;
        let Some(own) = refs.iter().find(|it| it.name == RefName::PullRequest(number) && !it.is_merged) else {
            return Ok(());
        };
        self.follow_merge(own, &self.repository.pull_request(number).await?).await
    }

    /// The branch must just have been read.
    async fn follow_merge(&self, own: &Ref, pull: &PullRequest) -> Result<(), Setback> {
        let Some(merge) = &pull.merge_commit else { return Ok(()) };
        let (store, reviews) = (&self.service.store, self.bound.binding.reviews);
        if store.heads(own.id).await?.is_empty() {
            return Ok(store.forget_ref(own.id).await?);
        }
        // Otherwise the result of an earlier plan would pass for that of the merge.
        let is_planned = match store.ensure_ref(self.bound.id, &RefName::Branch).await?.base.map(CommitId::try_from) {
            Some(Ok(base)) => self.repository.contains(&base, merge).await?,
            _ => false,
        };
        if !is_planned {
            let lag = || Setback::Wait("the branch does not show the merge yet".to_owned());
            return if may_lag(self.delivery) { Err(lag()) } else { Ok(()) };
        }
        // A review says nothing of a plan if the last commit was merged before it had one.
        let reviewers = if reviews != Reviewers::None && own.commit.as_deref() == Some(pull.commit.as_str()) {
            self.repository.approvers(pull, reviews == Reviewers::Writers).await?
        } else {
            Vec::new()
        };
        Ok(store.note_merged(own, &reviewers).await?)
    }

    async fn plan_proposal(
        &self,
        own: &Ref,
        commit: &CommitId,
        pull: Option<&PullRequest>,
    ) -> Result<Outcome, Setback> {
        let (store, target) = (&self.service.store, &self.bound.binding.branch);
        let mut stacks = store.stacks(self.bound.id).await?;
        let is_asked_for = matches!(self.delivery.notice.cause, DeliveryCause::Sync | DeliveryCause::Comment);
        let has_moved = own.commit.as_deref() != Some(commit.as_str());
        let wanted = match self.wanted_stacks(own, &stacks).await? {
            // The new commit's plans may change other outputs.
            Ok(_) if has_moved && self.delivery.notice.cause == DeliveryCause::Outputs => Vec::new(),
            Ok(wanted) => wanted,
            Err(refusal) => return Ok(Outcome::skipped(Some(commit), refusal)),
        };
        if !has_moved && !is_asked_for && wanted.is_empty() {
            return Ok(Outcome::skipped(Some(commit), "the commit has been seen before"));
        }
        if stacks.iter().any(|stack| stack.paths.is_none()) {
            self.service
                .learn_paths(&self.repository, &self.repository.branch_head(target).await?, &mut stacks)
                .await?;
        }
        let Proposal { base, files } = self.repository.proposal(target, commit, pull).await?;
        let has_file = |files: &BTreeSet<_>| self.bound.stacks.as_ref().is_some_and(|it| files.contains(&it.file));
        let touches_any =
            |files: &BTreeSet<_>| has_file(files) || stacks.iter().any(|stack| stack.may_depend_on(files));
        // Most pull requests end here, before any tree is listed.
        let changed = match (files, &base) {
            (Some(files), _) if !touches_any(&files) => Some(BTreeSet::new()),
            (_, Some(base)) => self.repository.changed_files(base, commit).await?,
            (_, None) => None,
        };
        let mut to = self.move_to(commit);
        if pull.is_some_and(|pull| pull.is_from_fork) {
            let problem = "A pull request from a fork is not planned. Push its commits to a branch of this repository.";
            to.problem = changed.as_ref().is_none_or(touches_any).then(|| problem.to_owned());
            return self.finish(own, commit, to).await.map(|_| Outcome::skipped(Some(commit), FORK));
        }
        let mut redefined = BTreeMap::new();
        if let Some(settings) = self.bound.stacks.as_ref().filter(|_| changed.as_ref().is_none_or(has_file)) {
            redefined = self.read_proposed_file(settings, &stacks, base.as_ref(), commit, &mut to).await?;
        }
        for record in &stacks {
            let (stack, is_redefined) = match redefined.get(&record.workspace) {
                Some(None) => continue,
                Some(Some(stack)) => (stack, true),
                None => (&record.stack, false),
            };
            let is_wanted = wanted.contains(&record.workspace);
            let changed = changed.as_ref().filter(|_| !is_wanted && !is_redefined);
            if !(is_wanted || has_moved) || changed.is_some_and(|files| !record.may_depend_on(files)) {
                continue;
            }
            let workspace = store.workspace(record.workspace_id).await?;
            let Some(documents) = self.inspect(&workspace, stack, commit, changed).await?.documents else { continue };
            let mut plan = self.new_plan(workspace, documents, commit, pull.and_then(|it| it.author.clone())).await?;
            plan.iter_mut().for_each(|plan| plan.provenance.pull_request = own.name.pull_request());
            to.heads.push(HeadMove {
                workspace: record.workspace_id,
                plan,
                authors: BTreeSet::new(),
                skips_order: false,
                is_preview: !has_moved,
            });
        }
        self.finish(own, commit, to).await
    }

    /// The stacks to plan whether or not their files have changed, or why a comment is not followed.
    async fn wanted_stacks(
        &self,
        own: &Ref,
        stacks: &[StackRecord],
    ) -> Result<Result<Vec<WorkspaceName>, &'static str>, Setback> {
        let (notice, mut heads) = (&self.delivery.notice, self.service.store.heads(own.id).await?);
        if matches!(notice.cause, DeliveryCause::Webhook | DeliveryCause::Poll) {
            return Ok(Ok(Vec::new()));
        }
        heads.retain(|_| notice.stacks.is_empty());
        let mut wanted = Vec::from_iter(heads.into_iter().map(|head| head.workspace).chain(notice.stacks.clone()));
        wanted.retain(|name| stacks.iter().any(|stack| stack.workspace == *name));
        if wanted.is_empty() && !notice.stacks.is_empty() {
            return Ok(Err("the request names no stack of this binding"));
        }
        // Whoever may push a branch may plan every stack.
        if notice.cause != DeliveryCause::Comment || self.repository.may_write(&notice.sender).await? {
            return Ok(Ok(wanted));
        }
        let mut allowed = Vec::new();
        for name in wanted {
            if self.service.login_has_role(&notice.sender, &name, Role::Planner).await? {
                allowed.push(name);
            }
        }
        Ok(if allowed.is_empty() { Err("the comment's author may not plan") } else { Ok(allowed) })
    }

    /// The stacks whose files the pull request defines anew, with `None` for one that it removes. What else it does to
    /// the file goes into the problem and the notes of `to`.
    async fn read_proposed_file(
        &self,
        settings: &StacksSettings,
        current: &[StackRecord],
        base: Option<&CommitId>,
        commit: &CommitId,
        to: &mut RefMove,
    ) -> Result<BTreeMap<WorkspaceName, Option<Stack>>, Setback> {
        let file = match self.read_own_file(settings, commit).await? {
            Ok(file) => file,
            Err(problem) => {
                to.problem = Some(problem);
                return Ok(BTreeMap::new());
            }
        };
        let earlier = match base {
            Some(base) => read_stacks_file(&self.repository, base, &settings.file).await?.ok(),
            None => None,
        };
        // A pull request that mends the file is compared with the last one that could be read.
        let earlier = earlier
            .unwrap_or_else(|| StacksFile(current.iter().map(|it| (it.workspace.clone(), it.stack.clone())).collect()));
        let (stacks, refusals) = self.service.sort_stacks(Some(self.bound.id), settings, &file, false).await?;
        to.problem = (!refusals.is_empty()).then(|| refusals.join("\n"));
        let mut redefined = BTreeMap::new();
        for new in stacks {
            let (name, before) = (new.name, earlier.0.get(new.name));
            if new.standing != Standing::Own {
                to.notes.push(format!("\"{name}\" is a new stack. It is planned on the branch after the merge."));
                continue;
            }
            for source in new.stack.depends_on.iter().filter(|it| before.is_none_or(|old| !old.depends_on.contains(it)))
            {
                to.notes.push(format!("\"{name}\" can read the outputs of \"{source}\" once this is merged."));
            }
            if before.is_none_or(|old| !old.has_same_files(new.stack)) {
                redefined.insert(name.clone(), Some(new.stack.clone()));
            }
        }
        for name in earlier.0.keys().filter(|name| !file.0.contains_key(name)) {
            to.notes.push(format!("\"{name}\" is no longer a stack. Its workspace and its objects stay."));
            redefined.insert(name.clone(), None);
        }
        Ok(redefined)
    }
}
