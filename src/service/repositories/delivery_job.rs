//! Asks the forge where a branch or a pull request stands, and plans that commit if the workspace's files changed.
//!
//! The commit is never taken from a webhook. So a webhook that is late, repeated or out of order still finds the newest
//! commit.

use std::collections::BTreeSet;

use crate::domain::{Actor, Binding, Delivery, DeliveryId, DeliveryStatus, Head, Provenance, Requester, WorkspaceId};
use crate::engine::PlanOptions;
use crate::forge::{CommitId, ForgeError, ForgeErrorKind, Repository, folders};
use crate::lang::Documents;
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{HANDED_OVER, retry_forge};
use crate::store::{HeadMove, Next, StoreError};

/// What the forge says of a head, compared with its last planned commit.
enum HeadState {
    /// The pull request does not concern this workspace, for this reason.
    Irrelevant(&'static str),
    Unchanged(CommitId, &'static str),
    Changed(Box<Change>),
}

struct Change {
    commit: CommitId,
    provenance: Provenance,
    /// The commit's documents, or why its files cannot be used.
    documents: Result<Documents, String>,
    /// Who wrote what is new on the branch. It is empty for a pull request, whose plan is never approved.
    authors: BTreeSet<String>,
}

impl Service {
    pub(in crate::service) async fn run_delivery(
        &self,
        workspace: WorkspaceId,
        id: DeliveryId,
    ) -> Result<Next, StoreError> {
        let delivery = self.store.delivery(id).await?.filter(|delivery| delivery.status == DeliveryStatus::Queued);
        let (Some(mut delivery), Some(bound)) = (delivery, self.store.binding(workspace).await?) else {
            return Ok(Next::Nothing);
        };
        // The head is read before the forge is asked, so that nothing older can be written over something newer.
        let head = self.store.head(workspace, delivery.pull_request).await?;
        // What was merged between the last apply and the binding is unapplied too.
        let applied = if head.is_unmoved() { self.store.last_applied_commit(workspace).await? } else { None };
        let applied = applied.and_then(|commit| commit.trim_end_matches("-dirty").to_owned().try_into().ok());
        let mut next = Next::Nothing;
        (delivery.status, delivery.detail) = match inspect(&bound.binding, &head, applied, &delivery).await {
            Ok(HeadState::Irrelevant(reason)) => {
                self.store.forget_head(&head).await?;
                (DeliveryStatus::Skipped, Some(reason.to_owned()))
            }
            Ok(HeadState::Unchanged(commit, reason)) => {
                delivery.commit = Some(commit.to_string());
                (DeliveryStatus::Skipped, Some(reason.to_owned()))
            }
            Ok(HeadState::Changed(change)) => {
                let actor = if delivery.is_forced {
                    Actor::without_token(&delivery.sender, "sync")
                } else {
                    Actor::without_token(&delivery.sender, bound.binding.forge)
                };
                let Some(moved) = self.plan_head(&head, *change, actor).await? else {
                    return Ok(HANDED_OVER);
                };
                (delivery.commit, delivery.plan_id) = (moved.commit, moved.plan_id);
                (if moved.plan_id.is_some() { DeliveryStatus::Planned } else { DeliveryStatus::Failed }, moved.problem)
            }
            Err(error) => {
                tracing::warn!(workspace = %bound.workspace, %error, "cannot read the repository");
                next = retry_forge(&error, delivery.failures).unwrap_or(Next::Nothing);
                delivery.failures += 1;
                (
                    if next == Next::Nothing { DeliveryStatus::Failed } else { DeliveryStatus::Queued },
                    Some(error.to_string()),
                )
            }
        };
        self.store.update_delivery(&delivery).await?;
        Ok(next)
    }

    async fn plan_head(
        &self,
        head: &Head,
        Change { commit, provenance, documents, authors }: Change,
        actor: Actor,
    ) -> Result<Option<Head>, StoreError> {
        let to = match documents {
            Ok(documents) => {
                let workspace = self.store.workspace(head.workspace_id).await?;
                let documents = self.with_settled_paths(&workspace, documents).await?;
                let documents = self.with_stored_variables(&workspace, documents).await?;
                let plan = self.new_plan(workspace, documents, PlanOptions::default(), provenance).await?;
                HeadMove::Plan(plan.into(), Requester { actor, idempotency_key: None })
            }
            Err(problem) => HeadMove::Problem(problem),
        };
        self.store.advance_head(head, commit.as_str(), &to, &authors).await
    }
}

async fn inspect(
    binding: &Binding,
    head: &Head,
    applied: Option<CommitId>,
    delivery: &Delivery,
) -> Result<HeadState, ForgeError> {
    let repository = Repository::open(binding)?;
    let pull = match delivery.pull_request {
        Some(number) => Some(repository.pull_request(number).await?),
        None => None,
    };
    let commit = match &pull {
        Some(pull) if !pull.is_open => return Ok(HeadState::Irrelevant("the pull request is closed")),
        Some(pull) if pull.is_from_fork => return Ok(HeadState::Irrelevant("the pull request is from a fork")),
        Some(pull) if pull.target_branch != binding.branch => {
            return Ok(HeadState::Irrelevant("the pull request is to another branch"));
        }
        Some(pull) => pull.commit.clone(),
        None => repository.branch_head(&binding.branch).await?,
    };
    let last = head.commit.clone().and_then(|commit| CommitId::try_from(commit).ok());
    // Without a base to compare it with, the commit is planned whatever it has changed.
    let base = match &pull {
        _ if delivery.is_forced => None,
        _ if last.as_ref() == Some(&commit) && head.problem.is_none() => {
            return Ok(HeadState::Unchanged(commit, "the commit has been seen before"));
        }
        // The comment about an earlier commit must be replaced, even if no file has changed.
        Some(_) if last.is_some() => None,
        Some(pull) => repository.merge_base(pull).await?,
        None if head.problem.is_none() => last.clone(),
        None => None,
    };
    let (root, include) = folders(binding)?;
    let mut paths = [std::slice::from_ref(&root), &include].concat();
    let fetch = async {
        let checkout = repository.check_out(&commit, &root, &include).await?;
        paths = checkout.paths();
        match base {
            Some(base) if !checkout.differs_from(&base).await? => Ok(None),
            _ => checkout.into_documents().await.map(Some),
        }
    };
    let documents = match fetch.await {
        Ok(Some(documents)) => Ok(documents),
        Ok(None) => return Ok(HeadState::Unchanged(commit, "none of the workspace's files has changed")),
        Err(error @ ForgeError { kind: ForgeErrorKind::Content, .. }) => Err(error.to_string()),
        Err(error) => return Err(error),
    };
    let (author, authors) = match pull {
        Some(pull) => (pull.author, BTreeSet::new()),
        None => {
            let merged = repository.author_of_merge(&commit).await?;
            // Whoever asks for a sync has pushed nothing.
            let pusher = (!delivery.is_forced).then(|| delivery.sender.clone());
            let mut authors = BTreeSet::from_iter(merged.clone().or(pusher));
            for base in applied.iter().chain(&last) {
                if let Some(found) = repository.authors_since(base, &commit, &paths).await? {
                    authors.extend(found);
                    break;
                }
            }
            (merged.or_else(|| Some(delivery.sender.clone())), authors)
        }
    };
    let origin =
        if binding.folder.is_empty() { repository.name } else { format!("{}//{}", repository.name, binding.folder) };
    let provenance = Provenance {
        commit: Some(commit.to_string()),
        origin: Some(origin),
        pull_request: delivery.pull_request,
        author,
    };
    Ok(HeadState::Changed(Change { commit, provenance, documents, authors }.into()))
}
