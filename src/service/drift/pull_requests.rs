//! Carries an accept or an adoption to the bound repository. A workspace has one such pull request at a time.

use std::collections::BTreeMap;

use crate::domain::{AuditAction, StackRecord, Workspace};
use crate::engine::Finding;
use crate::forge::{ForgeError, OwnPull, Repository};
use crate::lang::Documents;
use crate::model::FilePath;
use crate::service::access::caller::Caller;
use crate::service::error::Result;
use crate::service::handle::Service;

/// The pull request that has the edits, or why there is none.
pub type Proposed = Result<OwnPull, String>;

impl Service {
    /// `edit` gives the new text of each file that it changes. It gets the files of the open pull request, so that
    /// earlier edits and people's own commits stay, or else those of the branch. It also keeps the list of the findings
    /// that the pull request has accepted. Gives `None` if there is no repository.
    pub(super) async fn propose(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        message: &str,
        edit: impl AsyncFnOnce(Documents, &mut Vec<Finding>) -> Result<BTreeMap<FilePath, String>, String>,
    ) -> Result<Option<Proposed>> {
        let Some((bound, stack)) = self.binding_of(workspace.id).await? else { return Ok(None) };
        let proposing = async |accepted: &mut Vec<Finding>| {
            let mut renewed = accepted.clone();
            let repository = self.forges.open(&bound.binding).await.map_err(|error| error.to_string())?;
            let proposed = propose(&repository, &bound.binding.branch, &stack, message, &mut renewed, edit).await;
            proposed.inspect(|_| *accepted = renewed)
        };
        let proposed = self.store.as_only_proposer(workspace.id, proposing).await?;
        let proposed = proposed.unwrap_or_else(|| Err("another request is writing it now".to_owned()));
        if let Ok(pull) = &proposed {
            let entry = caller.actor.audit_entry(AuditAction::DriftPropose, format!("pull request {}", pull.number));
            self.store.audit(entry.about(&workspace.name)).await?;
        }
        Ok(Some(proposed))
    }
}

async fn propose(
    repository: &Repository,
    target: &str,
    StackRecord { workspace: name, stack, .. }: &StackRecord,
    message: &str,
    accepted: &mut Vec<Finding>,
    edit: impl AsyncFnOnce(Documents, &mut Vec<Finding>) -> Result<BTreeMap<FilePath, String>, String>,
) -> Proposed {
    let failed = |error: ForgeError| error.to_string();
    // Git refuses some of the dots that a workspace's name may have.
    let prefix = format!("trueup/drift/{}/", name.as_str().replace('.', "--"));
    // Each pull request has a branch of its own, so people's commits on an earlier one are never lost.
    let (open, branch) = repository.open_pull_from(&prefix).await.map_err(failed)?.unzip();
    let branch = &branch.unwrap_or_else(|| format!("{prefix}{}", chrono::Utc::now().format("%Y%m%d-%H%M%S%3f")));
    let start = if open.is_some() { branch } else { target };
    let parent = repository.branch_head(start).await.map_err(failed)?;
    let documents = async { repository.check_out(&parent, stack).await?.into_documents().await };
    accepted.retain(|_| open.is_some());
    let files = edit(documents.await.map_err(failed)?, accepted).await?;
    if !files.is_empty() {
        repository.commit_files(branch, (start, &parent), &files, message).await.map_err(failed)?;
    }
    match open {
        Some(pull) => Ok(pull),
        None if files.is_empty() => Err(format!("no file of the branch {target} needs an edit")),
        None => {
            let title = format!("Keep the changes made by hand in {name}");
            let text = "trueup has found changes that were made outside these files. This makes the files say what is \
                        live. To undo the changes instead, close it and run `trueup drift revert`.";
            repository.open_pull(branch, target, &title, text).await.map_err(failed)
        }
    }
}
