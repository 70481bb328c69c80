//! Requests that show a signature in place of a token.
//!
//! A wrong signature, a workspace with no secret and a name that does not exist all get the same answer.

use crate::domain::{Actor, BindingRecord, Delivery, DeliveryCause, Forge, Notice, RefName, WorkspaceName};
use crate::forge::{Hook, Signed, Subject};
use crate::service::access::authentication::hash;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::Job;

impl Service {
    /// Stores a delivery for each binding that follows the hook's subject and has the secret that signed it.
    pub async fn receive_hook(&self, forge: Forge, request: Signed<'_>) -> Result<Vec<(BindingRecord, Delivery)>> {
        let unreadable =
            "The body is not a JSON payload that names a repository. Set the webhook's content type to JSON.";
        let hook = tokio::task::block_in_place(|| Hook::read(forge, request))
            .ok_or_else(|| Error::unauthenticated(unreadable))?;
        let (mut is_signed, mut deliveries) = (false, Vec::new());
        for bound in self.store.bindings_to(forge, &hook.repository, hook.repository_id).await? {
            if !self.store.binding_secret(bound.id).await?.is_some_and(|secret| hook.is_signed_with(&secret)) {
                continue;
            }
            is_signed = true;
            // The poll runs first, and finds the repository's new name.
            if !bound.binding.repository.eq_ignore_ascii_case(&hook.repository) {
                self.store.queue(Job::Poll(bound.id)).await?;
            }
            if let Some(notice) = notice_of(&hook, &bound.binding.branch) {
                let delivery = self.store.receive_delivery(bound.id, &notice, Some(&hook.identity())).await?;
                deliveries.push((bound, delivery));
            }
        }
        let refusal = "The request is not signed with the webhook secret of a binding to its repository.";
        if is_signed { Ok(deliveries) } else { Err(Error::unauthenticated(refusal)) }
    }

    /// Gives a caller that may plan in the workspace, and the key that makes a repeated delivery the same plan.
    pub async fn verify_pipeline(&self, name: &WorkspaceName, request: Signed<'_>) -> Result<(Caller, String)> {
        let secret = match self.store.workspace_named(name).await? {
            Some(workspace) => self.store.webhook_secret(workspace.id).await?,
            None => None,
        };
        // An empty secret verifies nothing, so a missing one is refused like a wrong signature.
        let id = request.standard_id(&secret.unwrap_or_default());
        let id = id.map_err(|cause| Error::unauthenticated(format!("The request is refused: {cause}.")))?;
        let key = format!("webhook {}", hex::encode(hash(id)));
        Ok((Caller::planner(Actor::without_token("ci", "webhook"), name), key))
    }
}

fn notice_of(hook: &Hook, branch: &str) -> Option<Notice> {
    let (cause, subject, stacks) = match hook.subject.as_ref()? {
        Subject::Branch(name) => (DeliveryCause::Webhook, RefName::of_branch(name, branch)?, Vec::new()),
        Subject::PullRequest(number) => (DeliveryCause::Webhook, RefName::PullRequest(*number), Vec::new()),
        Subject::Comment { pull_request, stacks } => {
            (DeliveryCause::Comment, RefName::PullRequest(*pull_request), stacks.clone())
        }
    };
    Some(Notice {
        stacks,
        outdated: hook.outdated.as_ref().map(ToString::to_string),
        ..Notice::new(cause, subject, &hook.sender)
    })
}
