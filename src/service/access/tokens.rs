//! Issuing and revoking tokens. None can give more than its issuer has.

use std::time::Duration;

use chrono::{Datelike, TimeDelta, Utc};

use super::authentication::hash;
use super::caller::Caller;
use super::sessions::random_secret;
use crate::domain::{Actor, ErrorCode, Listing, NewToken, Revocation, Role, Scope, TokenId, TokenRecord, Window};
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

const LONGEST_NAME: usize = 100;
const MAX_WORKSPACES: usize = 1000;

pub struct TokenParams {
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    /// A token without a lifetime never expires.
    pub lifetime: Option<Duration>,
}

impl Service {
    /// Gives the record and the token itself, which is not stored.
    pub async fn create_token(&self, caller: &Caller, params: TokenParams) -> Result<(TokenRecord, String)> {
        let own = caller.require_somewhere(Role::Admin)?;
        if !own.covers(&params.scope) {
            return Err(Error::forbidden(format!("An admin of {own} issues tokens for no other workspace.")));
        }
        let mut token = params.checked().map_err(|detail| Error::invalid(ErrorCode::InvalidToken, detail))?;
        token.expires_at = token.expires_at.into_iter().chain(caller.expires_at).min();
        token.person_id = caller.person.as_ref().map(|person| person.id);
        let secret = new_secret();
        let record = self.store.create_token(&hash(&secret), &token, &caller.actor).await?;
        Ok((record.ok_or_else(|| Error::unauthenticated("The token was revoked."))?, secret))
    }

    pub async fn tokens(&self, caller: &Caller, window: Window) -> Result<Listing<TokenRecord>> {
        Ok(self.store.tokens(&caller.require_somewhere(Role::Admin)?, window).await?)
    }

    /// Any token may revoke itself. Only an admin's token can have issued others, so it may choose to spare them.
    pub async fn revoke_token(&self, caller: &Caller, id: TokenId, reach: Revocation) -> Result<()> {
        let scope =
            if caller.actor.token_id == Some(id) { Scope::All } else { caller.require_somewhere(Role::Admin)? };
        let token = self.store.token(id).await?.filter(|token| scope.covers(&token.scope));
        let token =
            token.ok_or_else(|| Error::not_found(ErrorCode::TokenNotFound, format!("There is no token {id}.")))?;
        Ok(self.store.revoke_token(&token, reach, &caller.actor).await?)
    }
}

pub fn new_secret() -> String {
    format!("trueup_{}", random_secret())
}

pub fn check_scope(scope: &Scope) -> Result<(), String> {
    if scope.patterns().is_some_and(|patterns| !(1..=MAX_WORKSPACES).contains(&patterns.len())) {
        return Err(format!("Name from 1 to {MAX_WORKSPACES} workspaces, or leave `workspaces` out for all."));
    }
    Ok(())
}

impl TokenParams {
    pub(in crate::service) fn checked(self) -> Result<NewToken, String> {
        let Self { name, role, scope, lifetime } = self;
        let allowed = |character: char| character.is_alphanumeric() || " -_.@/:+".contains(character);
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) || !name.chars().all(allowed) || name.trim() != name {
            return Err(format!("A token's name has up to {LONGEST_NAME} letters, digits, inner spaces and -_.@/:+."));
        }
        if name == Actor::FIRST_ADMIN {
            return Err(format!("\"{name}\" names the server's own token. Choose another name."));
        }
        check_scope(&scope)?;
        let end = |lifetime| {
            Utc::now().checked_add_signed(TimeDelta::from_std(lifetime).ok()?).filter(|end| end.year() <= 9999)
        };
        let expires_at = lifetime.map(|lifetime| end(lifetime).ok_or("That is too long. Say `never` instead."));
        Ok(NewToken { name, role, scope, expires_at: expires_at.transpose()?, person_id: None })
    }
}
