//! Who is calling, and what they may do.
//!
//! Every use case asks here. A workspace outside the caller's scope is refused by name before it is
//! looked up, and its jobs are answered as missing, so that no answer tells whether it exists.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::throttle::Throttle;
use crate::domain::{Actor, ErrorCode, Requester, Role, Scope, TokenRecord, WorkspaceName};
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

#[derive(Clone)]
pub struct Access {
    pub(in crate::service) admin_token_hash: [u8; 32],
    throttle: Arc<Throttle>,
}

/// Someone who has shown a valid token.
#[derive(Clone, Debug)]
pub struct Caller {
    pub actor: Actor,
    pub role: Role,
    pub scope: Scope,
    pub expires_at: Option<DateTime<Utc>>,
}

impl Access {
    /// `rate_limit` is in requests a second, for each token.
    pub fn new(admin_token: &str, rate_limit: NonZeroU32) -> Self {
        Self { admin_token_hash: hash(admin_token), throttle: Arc::new(Throttle::new(rate_limit)) }
    }

    /// Counts a request, and refuses it if its token is over the rate.
    pub fn check_rate_limit(&self, caller: &Caller) -> Result<()> {
        if self.throttle.admits(caller.actor.token_id, Instant::now()) {
            return Ok(());
        }
        let detail = format!("This token has sent more than the limit of {} requests a second.", self.throttle.rate);
        Err(Error::overloaded(ErrorCode::RateLimited, detail))
    }
}

/// A token is too random to guess, so a fast hash is enough.
pub fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

impl Service {
    /// Compares hashes, so that the time it takes tells nothing of any token, not even its length.
    pub async fn authenticate(&self, access: &Access, token: &str, request_id: Option<Uuid>) -> Result<Caller> {
        let hash = hash(token);
        if hash.ct_eq(&access.admin_token_hash).into() {
            return Ok(Caller::server_admin(request_id));
        }
        Caller::with_token(self.store.present_token(&hash).await?, request_id)
    }

    /// Checks a long request's token again, as it may have been revoked, or have expired, since the request began.
    pub(in crate::service) async fn require_still_valid(&self, caller: &Caller) -> Result<()> {
        match caller.actor.token_id {
            Some(id) => Caller::with_token(self.store.token(id).await?, None).map(drop),
            None => Ok(()),
        }
    }
}

impl Caller {
    pub(in crate::service) fn server_admin(request_id: Option<Uuid>) -> Self {
        let actor = Actor { name: Actor::SERVER_ADMIN.to_owned(), token_id: None, request_id };
        Self { actor, role: Role::Admin, scope: Scope::All, expires_at: None }
    }

    pub(in crate::service) fn with_token(token: Option<TokenRecord>, request_id: Option<Uuid>) -> Result<Self> {
        match token {
            None => Err(Error::unauthenticated("The token is not valid.")),
            Some(TokenRecord { revoked_at: Some(_), .. }) => Err(Error::unauthenticated("The token was revoked.")),
            Some(TokenRecord { expires_at: Some(end), .. }) if end <= Utc::now() => {
                Err(Error::unauthenticated(format!("The token expired at {}.", end.format("%F %T UTC"))))
            }
            Some(TokenRecord { id, name, role, scope, expires_at, .. }) => {
                Ok(Self { actor: Actor { name, token_id: Some(id), request_id }, role, scope, expires_at })
            }
        }
    }

    /// A caller who has shown no token, and may plan in one workspace.
    pub(in crate::service) fn planner(actor: Actor, workspace: &WorkspaceName) -> Self {
        Self { actor, role: Role::Planner, scope: Scope::Only(vec![workspace.clone()]), expires_at: None }
    }

    pub(in crate::service) fn require(&self, role: Role) -> Result<()> {
        if self.role >= role {
            return Ok(());
        }
        Err(Error::forbidden(format!("This needs the role {role}, and the token has the role {}.", self.role)))
    }

    pub(in crate::service) fn require_in(&self, workspace: &WorkspaceName, role: Role) -> Result<()> {
        if self.scope.has(workspace) {
            return self.require(role);
        }
        Err(Error::forbidden(format!("The token is not for the workspace \"{workspace}\". It is for {}.", self.scope)))
    }

    /// Guards an action that reaches beyond any one workspace. `reason` starts the refusal.
    pub(in crate::service) fn require_everywhere(&self, role: Role, reason: &str) -> Result<()> {
        if self.scope == Scope::All {
            return self.require(role);
        }
        Err(Error::forbidden(format!("{reason}, so this needs a token for all workspaces.")))
    }

    pub(in crate::service) fn requesting(&self, idempotency_key: Option<String>) -> Requester {
        Requester { actor: self.actor.clone(), idempotency_key }
    }
}
