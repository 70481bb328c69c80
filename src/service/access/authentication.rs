//! From a token or a session to the principal behind it, with the rights that it has now.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use chrono::Utc;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::caller::{Caller, Proof};
use super::throttle::Throttle;
use crate::domain::{
    Actor, ErrorCode, Grant, PrincipalId, PrincipalKind, Rights, Role, Scope, SessionHolder, TokenRecord,
};
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

/// What the tokens of `trueup login` start with. They are sessions, and not issued tokens.
pub const LOGIN_PREFIX: &str = "trueup_login_";

#[derive(Clone)]
pub struct Access {
    pub(super) admin_token_hash: [u8; 32],
    throttle: Arc<Throttle>,
}

impl Access {
    /// `rate_limit` is in requests a second, for each token and for each person.
    pub fn new(admin_token: &str, rate_limit: NonZeroU32) -> Self {
        Self { admin_token_hash: hash(admin_token), throttle: Arc::new(Throttle::new(rate_limit)) }
    }

    /// Counts a request, and refuses it if its sender is over the rate.
    pub fn check_rate_limit(&self, Caller { actor, .. }: &Caller) -> Result<()> {
        let sender = actor.token_id.map(Uuid::from).or(actor.principal.map(Uuid::from));
        if self.throttle.admits(sender, Instant::now()) {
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
        let mut caller = if hash.ct_eq(&access.admin_token_hash).into() {
            first_admin()
        } else if token.starts_with(LOGIN_PREFIX) {
            self.holder_of_session(hash).await?
        } else {
            self.holder_of_token(self.store.present_token(&hash).await?).await?
        };
        caller.actor.request_id = request_id;
        Ok(caller)
    }

    /// Checks a long request's caller again, who may have lost their access or a role since it began.
    pub(in crate::service) async fn require_still_valid(&self, caller: &Caller) -> Result<()> {
        let now = match caller.proof {
            Proof::Lasting => return Ok(()),
            Proof::Token(id) => self.holder_of_token(self.store.token(id).await?).await?,
            Proof::Session(hash) => self.holder_of_session(hash).await?,
        };
        if now.rights.covers(&caller.rights) { Ok(()) } else { Err(Error::unauthenticated("Your roles have changed.")) }
    }

    pub(super) async fn holder_of_session(&self, hash: [u8; 32]) -> Result<Caller> {
        let session = self.store.session(&hash).await?;
        let (holder, end) = session.ok_or_else(|| Error::unauthenticated("The session has ended."))?;
        let caller = match holder {
            SessionHolder::FirstAdmin => first_admin(),
            SessionHolder::Person(id) => Caller { expires_at: Some(end), ..self.person_as_caller(id).await? },
            SessionHolder::Token(id) => self.holder_of_token(self.store.token(id).await?).await?,
        };
        Ok(Caller { proof: Proof::Session(hash), ..caller })
    }

    pub(super) async fn person_as_caller(&self, id: PrincipalId) -> Result<Caller> {
        let person = self.store.person(id).await?.ok_or_else(|| Error::unauthenticated("There is no such person."))?;
        let name = &person.name;
        if !person.has_access {
            return Err(Error::unauthenticated(format!("The sign-in of {name} has ended. They must sign in again.")));
        }
        let rights = self.store.rights_of(&person.groups).await?;
        if rights.highest_role().is_none() {
            let groups = if person.groups.is_empty() { "none".to_owned() } else { person.groups.join(", ") };
            return Err(Error::unauthenticated(format!(
                "No group of {name} has a role here. The issuer names these groups: {groups}. An admin gives a group a \
                 role with `trueup group grant`."
            )));
        }
        let (actor, kind) = (person.actor(), PrincipalKind::Person);
        Ok(Caller { actor, kind, rights, person: Some(person), expires_at: None, proof: Proof::Lasting })
    }

    async fn holder_of_token(&self, token: Option<TokenRecord>) -> Result<Caller> {
        let token = match token {
            None => return Err(Error::unauthenticated("The token is not valid.")),
            Some(TokenRecord { revoked_at: Some(_), .. }) => {
                return Err(Error::unauthenticated("The token was revoked."));
            }
            Some(TokenRecord { expires_at: Some(end), .. }) if end <= Utc::now() => {
                return Err(Error::unauthenticated(format!("The token expired at {}.", end.format("%F %T UTC"))));
            }
            Some(token) => token,
        };
        let (kind, principal) = token.principal();
        let TokenRecord { id, name, role, scope, expires_at, person_id, .. } = token;
        let (rights, person) = match person_id {
            None => (Rights::of(role, scope), None),
            Some(person) => {
                let issuer = self.person_as_caller(person).await?;
                (issuer.rights.within(&Grant { role, scope }), issuer.person)
            }
        };
        if rights.highest_role().is_none() {
            return Err(Error::unauthenticated("Whoever has issued the token has no role in its workspaces now."));
        }
        let actor = Actor { name, principal: Some(principal), token_id: Some(id), request_id: None };
        Ok(Caller { actor, kind, rights, person, expires_at, proof: Proof::Token(id) })
    }
}

fn first_admin() -> Caller {
    let (name, principal) = (Actor::FIRST_ADMIN.to_owned(), Some(PrincipalId::FIRST_ADMIN));
    Caller {
        actor: Actor { name, principal, token_id: None, request_id: None },
        kind: PrincipalKind::FirstAdmin,
        rights: Rights::of(Role::Admin, Scope::All),
        person: None,
        expires_at: None,
        proof: Proof::Lasting,
    }
}
