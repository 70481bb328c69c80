//! Requests that show a signature in place of a token.
//!
//! A wrong signature, a workspace with no secret and a name that does not exist all get the same answer.

use crate::domain::{Actor, Delivery, Forge, NewDelivery, WorkspaceName};
use crate::forge::{Hook, Signed, Subject};
use crate::service::access::caller::{Caller, hash};
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

impl Service {
    /// Stores a delivery for each workspace that follows the hook's subject and has the secret that signed it.
    pub async fn receive_hook(&self, forge: Forge, request: Signed<'_>) -> Result<Vec<(WorkspaceName, Delivery)>> {
        let unreadable =
            "The body is not a JSON payload that names a repository. Set the webhook's content type to JSON.";
        let hook = tokio::task::block_in_place(|| Hook::read(forge, request))
            .ok_or_else(|| Error::unauthenticated(unreadable))?;
        let (mut is_signed, mut deliveries) = (false, Vec::new());
        for bound in self.store.bindings_to(forge, &hook.repository).await? {
            if !self.store.webhook_secret(bound.workspace_id).await?.is_some_and(|secret| hook.is_signed_with(&secret))
            {
                continue;
            }
            is_signed = true;
            let pull_request = match &hook.subject {
                Some(Subject::PullRequest(number)) => Some(*number),
                Some(Subject::Branch(branch)) if *branch == bound.binding.branch => None,
                _ => continue,
            };
            let delivery = NewDelivery { identity: Some(&hook.identity()), pull_request, sender: &hook.sender };
            deliveries.push((bound.workspace, self.store.receive_delivery(bound.workspace_id, &delivery).await?));
        }
        let refusal =
            "The request is not signed with the webhook secret of a workspace that is bound to its repository.";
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
