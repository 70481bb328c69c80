//! Short-lived tokens for pipelines, in exchange for their OIDC tokens.

use std::ops::RangeInclusive;
use std::time::Duration;

use globset::Glob;

use super::access::hash;
use super::claims::{NAMES_NOBODY, name_someone};
use super::tokens::new_secret;
use super::workspaces::check_name;
use super::{Caller, Error, Result, Service, TokenOrder};
use crate::forge::{IdToken, Trouble, check_issuer};
use crate::model::Quoted;
use crate::store::{Actor, Role, TokenRecord, Trust, TrustRecord};

/// In seconds.
const LIFETIMES: RangeInclusive<i32> = 60..=12 * 3600;
const EVERYWHERE: &str = "A trust issues tokens with no end of its own";

impl Service {
    pub async fn put_trust(&self, caller: &Caller, trust: Trust) -> Result<TrustRecord> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        check_name("invalid_trust", &trust.name)?;
        check(&trust).map_err(|detail| Error::invalid("invalid_trust", detail))?;
        Ok(self.store.put_trust(&trust, &caller.actor).await?)
    }

    pub async fn trusts(&self, caller: &Caller) -> Result<Vec<TrustRecord>> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        Ok(self.store.trusts().await?)
    }

    pub async fn delete_trust(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        check_name("invalid_trust", name)?;
        if self.store.delete_trust(name, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found("trust_not_found", format!("There is no trust {}.", Quoted(name))))
    }

    /// Each OIDC token works once for each trust. Gives the new token itself too.
    pub async fn exchange(&self, name: &str, id_token: &str) -> Result<(TokenRecord, String)> {
        let refused = |cause: &str| Error::unauthenticated(format!("The OIDC token is refused: {cause}."));
        check_name("invalid_trust", name)?;
        let record = self.store.trust(name).await?.ok_or_else(|| refused("there is no trust of that name"))?;
        let trust = &record.trust;
        if flaw(trust).is_some() {
            return Err(refused("the trust does not say whose pipeline it is for, and an admin must store it again"));
        }
        let verified = self.issuers.verify(&trust.issuer, &trust.audience, id_token).await;
        let IdToken { claims, expires_at } = verified.map_err(|error| match error.trouble {
            Trouble::Passing { .. } => Error::unavailable("issuer_unavailable", format!("The server {error}.")),
            _ => refused(&error.to_string()),
        })?;
        for (claim, pattern) in &trust.claims {
            let matcher = Glob::new(pattern).map(|glob| glob.compile_matcher());
            if !claims.get(claim).is_some_and(|value| matcher.is_ok_and(|matcher| matcher.is_match(value))) {
                return Err(refused(&format!("its claim {} is not what the trust asks for", Quoted(claim))));
            }
        }
        let token = order(trust).checked().map_err(|detail| Error::invalid("invalid_trust", detail))?;
        let subject = claims.get("sub").map_or("", String::as_str).replace(char::is_control, "");
        let (actor, secret) = (Actor::without_token(&format!("{subject:.200}"), "oidc"), new_secret());
        // Some signatures can be altered and stay valid, so only what is signed counts.
        let spent = hash(id_token.rsplit_once('.').map_or(id_token, |(signed, _)| signed));
        let issued = self.store.exchange(&record, (&spent, expires_at), (&hash(&secret), &token), &actor).await?;
        Ok((issued.ok_or_else(|| refused("it has been used before"))?, secret))
    }
}

/// Why a stored trust gives no tokens.
pub fn flaw(trust: &Trust) -> Option<&'static str> {
    (!name_someone(&trust.claims)).then_some(NAMES_NOBODY)
}

fn order(Trust { name, role, scope, seconds, .. }: &Trust) -> TokenOrder {
    let lifetime = Some(Duration::from_secs(seconds.unsigned_abs().into()));
    TokenOrder { name: name.clone(), role: *role, scope: scope.clone(), lifetime }
}

fn check(trust: &Trust) -> std::result::Result<(), String> {
    check_issuer(&trust.issuer).map_err(|error| format!("`issuer` is wrong: {error}."))?;
    let mut texts = trust.claims.iter().flat_map(|(claim, pattern)| [claim, pattern]).chain([&trust.audience]);
    if texts.any(|text| text.is_empty() || text.contains(char::is_control)) {
        return Err("Neither `audience` nor a claim is empty, or has a control character.".to_owned());
    }
    for pattern in trust.claims.values() {
        Glob::new(pattern).map_err(|error| format!("{}: {}.", Quoted(pattern), error.kind()))?;
    }
    let problem = match trust.role {
        _ if !name_someone(&trust.claims) => NAMES_NOBODY,
        _ if !LIFETIMES.contains(&trust.seconds) => "`expires_in` is from 1min to 12h.",
        Role::Admin => "A pipeline is a viewer, a planner or an applier.",
        _ => return order(trust).checked().map(drop),
    };
    Err(problem.to_owned())
}
