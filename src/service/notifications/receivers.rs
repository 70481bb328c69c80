//! Setting up where notifications go.

use chrono::Utc;
use uuid::Uuid;

use crate::domain::{
    Destination, ErrorCode, Message, MessageFormat, MessageId, NotificationEvent, Owner, Receiver, ReceiverRecord,
    Role, WorkspacePattern,
};
use crate::notify::{self, Secret};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::names::check_name;

const MAX_RECEIVERS: usize = 20;

pub struct ReceiverParams {
    pub name: String,
    pub url: String,
    pub format: MessageFormat,
    pub events: Vec<NotificationEvent>,
    /// Without one, the receiver keeps the secret that it has, or gets a new one.
    pub secret: Option<String>,
}

impl Service {
    /// Also gives the signing secret, if it was generated just now.
    pub async fn put_receiver(
        &self,
        caller: &Caller,
        workspace: &WorkspacePattern,
        params: ReceiverParams,
    ) -> Result<(ReceiverRecord, Option<String>)> {
        caller.require_in(workspace, Role::Admin)?;
        let ReceiverParams { name, url, format, events, secret } = params;
        check_name(ErrorCode::InvalidNotification, &name)?;
        let invalid = |cause: &str| {
            Error::invalid(ErrorCode::InvalidNotification, format!("The endpoint cannot be used: {cause}."))
        };
        notify::check_url(url.trim()).map_err(|cause| invalid(&cause))?;
        secret.as_deref().map(str::parse::<Secret>).transpose().map_err(invalid)?;
        if events.is_empty() {
            return Err(invalid("it wants no event. Leave `events` out for all"));
        }
        let owner = self.ensure_owner(caller, workspace).await?;
        let mut others = self.store.receivers(&owner.name).await?;
        others.retain(|record| record.owner == owner.name);
        let earlier = others.extract_if(.., |record| record.receiver.name == name).next();
        if others.len() >= MAX_RECEIVERS {
            return Err(invalid(&format!("a workspace has at most {MAX_RECEIVERS}")));
        }
        let known = secret.or(earlier.map(|record| record.receiver.destination.secret));
        let (is_new, secret) = (known.is_none(), known.unwrap_or_else(|| Secret::generate().reveal()));
        let receiver =
            Receiver { name, format, events, destination: Destination { url: url.trim().to_owned(), secret } };
        self.store.put_receiver(&owner, &receiver, &caller.actor).await?;
        Ok((self.own_receiver(&owner, &receiver.name).await?, is_new.then_some(receiver.destination.secret)))
    }

    pub async fn receivers(&self, caller: &Caller, workspace: &WorkspacePattern) -> Result<Vec<ReceiverRecord>> {
        self.require_owner(caller, workspace, Role::Viewer).await?;
        Ok(self.store.receivers(workspace).await?)
    }

    pub async fn delete_receiver(&self, caller: &Caller, workspace: &WorkspacePattern, name: &str) -> Result<()> {
        let owner = self.owner(caller, workspace).await?;
        Ok(self.store.delete_receiver(&owner, &self.own_receiver(&owner, name).await?, &caller.actor).await?)
    }

    /// Sends a test message at once, without the outbox.
    pub async fn test_receiver(&self, caller: &Caller, workspace: &WorkspacePattern, name: &str) -> Result<()> {
        let record = self.own_receiver(&self.owner(caller, workspace).await?, name).await?;
        let message = Message {
            event: NotificationEvent::Test,
            at: Utc::now(),
            workspace: workspace.to_string(),
            id: Uuid::now_v7(),
            status: "test".to_owned(),
            summary: format!("This is a test of the notifications of {workspace}."),
            details: Vec::new(),
            url: workspace.name().and_then(|name| self.link("workspaces", name)),
        };
        let sent = notify::send(&record.receiver, MessageId(message.id), &message).await;
        sent.map_err(|cause| {
            Error::invalid(ErrorCode::NotificationFailed, format!("The message did not arrive: {cause}."))
        })
    }

    async fn own_receiver(&self, owner: &Owner, name: &str) -> Result<ReceiverRecord> {
        let record = self
            .store
            .receivers(&owner.name)
            .await?
            .into_iter()
            .find(|record| record.receiver.name == name && record.owner == owner.name);
        let missing = || {
            Error::not_found(
                ErrorCode::NotificationNotFound,
                format!("\"{}\" has no endpoint of its own with that name.", owner.name),
            )
        };
        record.ok_or_else(missing)
    }
}
