//! Sessions of the web page and of the CLI. A session can do no more than its person or its token can do now.

use std::time::Duration;

use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::authentication::{Access, LOGIN_PREFIX, hash};
use super::caller::{Caller, Proof};
use crate::domain::{ErrorCode, LoginCode};
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);
const LOGIN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
/// A terminal asks every few seconds, so a code that is not taken by then was mistyped.
const CODE_LIFETIME: Duration = Duration::from_secs(60);

impl Service {
    /// Opens a session of the page, and gives its secret.
    pub async fn open_session(&self, access: &Access, caller: &Caller) -> Result<String> {
        access.check_rate_limit(caller)?;
        let secret = random_secret();
        self.store.open_session(&page_hash(access, &secret), SESSION_LIFETIME, &caller.actor, "the page").await?;
        Ok(secret)
    }

    pub async fn resume_session(&self, access: &Access, secret: &str, request_id: Option<Uuid>) -> Result<Caller> {
        let mut caller = self.holder_of_session(page_hash(access, secret)).await?;
        caller.actor.request_id = request_id;
        Ok(caller)
    }

    pub async fn close_session(&self, caller: &Caller) -> Result<()> {
        let Proof::Session(hash) = caller.proof else {
            return Err(Error::invalid(ErrorCode::InvalidToken, "The token is not from `trueup login`. Revoke it."));
        };
        Ok(self.store.close_session(&hash).await?)
    }

    /// Lets the terminal that shows this code sign in as the caller.
    pub async fn confirm_login(&self, caller: &Caller, code: &LoginCode) -> Result<()> {
        // A token that a person has issued may be weaker than they are.
        let Some(person) = caller.person.as_ref().filter(|_| caller.actor.token_id.is_none()) else {
            return Err(Error::forbidden("This session is a token's. Sign out, and sign in at the issuer."));
        };
        Ok(self.store.put_login_code(code, person.id, CODE_LIFETIME).await?)
    }

    /// Gives a terminal its token, once a person has typed the code of its secret.
    pub async fn finish_login(&self, secret: &str, request_id: Option<Uuid>) -> Result<(Caller, String)> {
        let Some(person) = self.store.take_login_code(&LoginCode::of_secret(secret)).await? else {
            self.sign_in_settings().await?;
            return Err(Error::conflict(ErrorCode::LoginPending, "Nobody has typed the code yet."));
        };
        let mut actor = self.person_as_caller(person).await?.actor;
        actor.request_id = request_id;
        let token = format!("{LOGIN_PREFIX}{}", random_secret());
        self.store.open_session(&hash(&token), LOGIN_LIFETIME, &actor, "the CLI").await?;
        Ok((self.holder_of_session(hash(&token)).await?, token))
    }
}

pub fn random_secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// The first admin's token has no row to revoke. It is part of the hash, so replacing it ends the page's sessions.
fn page_hash(access: &Access, secret: &str) -> [u8; 32] {
    Sha256::new_with_prefix(access.admin_token_hash).chain_update(secret).finalize().into()
}
