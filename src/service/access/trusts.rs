//! Short-lived tokens for pipelines, in exchange for their OIDC tokens.

use std::ops::RangeInclusive;
use std::time::Duration;

use globset::Glob;

use super::authentication::hash;
use super::caller::Caller;
use super::sign_in;
use super::tokens::{TokenParams, new_secret};
use crate::domain::{Actor, ErrorCode, Role, TokenRecord, Trust, TrustRecord};
use crate::forge::{IdToken, check_issuer};
use crate::model::Quoted;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::names::check_name;
use crate::store::SpentIdToken;

/// How long a trust's tokens may last, in seconds.
const LIFETIMES: RangeInclusive<i32> = 60..=12 * 3600;
const EVERYWHERE: &str = "A trust issues tokens with no end of its own";

impl Service {
    pub async fn put_trust(&self, caller: &Caller, trust: Trust) -> Result<TrustRecord> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        check_name(ErrorCode::InvalidTrust, &trust.name)?;
        check(&trust).map_err(|detail| Error::invalid(ErrorCode::InvalidTrust, detail))?;
        Ok(self.store.put_trust(&trust, &caller.actor).await?)
    }

    pub async fn trusts(&self, caller: &Caller) -> Result<Vec<TrustRecord>> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        Ok(self.store.trusts().await?)
    }

    pub async fn delete_trust(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        check_name(ErrorCode::InvalidTrust, name)?;
        if self.store.delete_trust(name, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(ErrorCode::TrustNotFound, format!("There is no trust {}.", Quoted(name))))
    }

    /// Each OIDC token works once for each trust. Gives the new token itself too.
    pub async fn exchange(&self, name: &str, id_token: &str) -> Result<(TokenRecord, String)> {
        let refused = |cause: &str| Error::unauthenticated(format!("The OIDC token is refused: {cause}."));
        check_name(ErrorCode::InvalidTrust, name)?;
        let record = self.store.trust(name).await?.ok_or_else(|| refused("there is no trust of that name"))?;
        let trust = &record.trust;
        if trust.problem().is_some() {
            return Err(refused("the trust does not say whose pipeline it is for, and an admin must store it again"));
        }
        let verified = self.issuers.verify(&trust.issuer, &trust.audience, id_token).await;
        let IdToken { claims, expires_at } = verified.map_err(|error| sign_in::refused("The OIDC token", error))?;
        for (claim, pattern) in &trust.claims {
            let matcher = Glob::new(pattern).map(|glob| glob.compile_matcher());
            if !claims.text(claim).is_some_and(|value| matcher.is_ok_and(|matcher| matcher.is_match(value))) {
                return Err(refused(&format!("its claim {} is not what the trust asks for", Quoted(claim))));
            }
        }
        let token = token_params(trust).checked().map_err(|detail| Error::invalid(ErrorCode::InvalidTrust, detail))?;
        let subject = claims.text("sub").unwrap_or_default().replace(char::is_control, "");
        let (actor, secret) = (Actor::without_token(&format!("{subject:.200}"), "oidc"), new_secret());
        // Some signatures can be altered and stay valid, so only what is signed counts.
        let signed = id_token.rsplit_once('.').map_or(id_token, |(signed, _)| signed);
        let spent = SpentIdToken { hash: hash(signed), expires_at };
        let issued = self.store.exchange(&record, &spent, &hash(&secret), &token, &actor).await?;
        Ok((issued.ok_or_else(|| refused("it has been used before"))?, secret))
    }
}

fn token_params(Trust { name, role, scope, seconds, .. }: &Trust) -> TokenParams {
    let lifetime = Some(Duration::from_secs(seconds.unsigned_abs().into()));
    TokenParams { name: name.clone(), role: *role, scope: scope.clone(), lifetime }
}

fn check(trust: &Trust) -> Result<(), String> {
    check_issuer(&trust.issuer).map_err(|error| format!("`issuer` is wrong: {error}."))?;
    let mut texts = trust.claims.iter().flat_map(|(claim, pattern)| [claim, pattern]).chain([&trust.audience]);
    if texts.any(|text| text.is_empty() || text.contains(char::is_control)) {
        return Err("Neither `audience` nor a claim is empty, or has a control character.".to_owned());
    }
    for pattern in trust.claims.values() {
        Glob::new(pattern).map_err(|error| format!("{}: {}.", Quoted(pattern), error.kind()))?;
    }
    if let Some(problem) = trust.problem() {
        return Err(problem.to_owned());
    }
    if !LIFETIMES.contains(&trust.seconds) {
        return Err("`expires_in` is from 1min to 12h.".to_owned());
    }
    if trust.role == Role::Admin {
        return Err("A pipeline is a viewer, a planner or an applier.".to_owned());
    }
    token_params(trust).checked().map(drop)
}
