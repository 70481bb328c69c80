//! Signing in to the web page. A session stands for a token, and can do no more and last no longer than that.

use std::time::Duration;

use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::caller::{Access, Caller};
use crate::domain::TokenId;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

impl Service {
    /// Gives the new session's secret.
    pub async fn open_session(&self, access: &Access, token: &str, request_id: Option<Uuid>) -> Result<String> {
        let caller = self.authenticate(access, token, request_id).await?;
        access.check_rate_limit(&caller)?;
        let secret = hex::encode(rand::random::<[u8; 32]>());
        self.store.open_session(&session_hash(access, &secret), SESSION_LIFETIME, &caller.actor).await?;
        Ok(secret)
    }

    pub async fn resume_session(&self, access: &Access, secret: &str, request_id: Option<Uuid>) -> Result<Caller> {
        match self.store.session_token(&session_hash(access, secret)).await? {
            None => Err(Error::unauthenticated("The session has ended.")),
            Some(TokenId::SERVER_ADMIN) => Ok(Caller::server_admin(request_id)),
            Some(token) => Caller::with_token(self.store.token(token).await?, request_id),
        }
    }

    pub async fn close_session(&self, access: &Access, secret: &str) -> Result<()> {
        Ok(self.store.close_session(&session_hash(access, secret)).await?)
    }
}

/// The server's own token has no row to revoke. It is part of the hash, so replacing it ends all sessions.
fn session_hash(access: &Access, secret: &str) -> [u8; 32] {
    Sha256::new_with_prefix(access.admin_token_hash).chain_update(secret).finalize().into()
}
