//! Signing in at an OpenID Connect issuer, and asking it from time to time whether each person is still there.

use std::ops::RangeInclusive;

use uuid::Uuid;

use super::caller::Caller;
use super::sessions::random_secret;
use crate::domain::{Actor, ErrorCode, PrincipalId, Role, SignInRecord, SignInSettings};
use crate::forge::{Attempt, ForgeError, ForgeErrorKind, usual_scopes};
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::StoreError;

const CHECK_SECONDS: RangeInclusive<i32> = 1..=24 * 3600;
pub(super) const EVERYWHERE: &str = "People's access reaches every workspace";

impl Service {
    /// With `has_scopes` false, the scopes are the usual ones that the issuer has.
    pub async fn put_sign_in(
        &self,
        caller: &Caller,
        mut settings: SignInSettings,
        has_scopes: bool,
    ) -> Result<SignInRecord> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        let invalid = |detail: String| Error::invalid(ErrorCode::InvalidSignIn, detail);
        let names = [&settings.client_id, &settings.name_claim, &settings.groups_claim];
        if names.into_iter().chain(&settings.scopes).any(|name| name.is_empty() || name.contains(char::is_control)) {
            return Err(invalid("The client's id, a claim or a scope is empty, or has a control character.".into()));
        } else if !CHECK_SECONDS.contains(&settings.check_seconds) {
            return Err(invalid("`check_interval` is from 1s to 24h.".into()));
        }
        let usual = usual_scopes(&settings.issuer).await;
        let usual = usual.map_err(|error| invalid(format!("The issuer cannot be used: {error}.")))?;
        self.redirect_uri()?;
        if !has_scopes {
            settings.scopes = usual;
        }
        self.store.put_sign_in(&settings, &caller.actor).await?;
        self.sign_in_settings().await
    }

    pub async fn read_sign_in(&self, caller: &Caller) -> Result<SignInRecord> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        self.sign_in_settings().await
    }

    pub async fn delete_sign_in(&self, caller: &Caller) -> Result<()> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        if self.store.delete_sign_in(&caller.actor).await? { Ok(()) } else { Err(no_issuer()) }
    }

    pub async fn has_issuer(&self) -> Result<bool> {
        Ok(self.store.sign_in().await?.is_some())
    }

    /// Where the issuer sends a browser back to.
    pub fn redirect_uri(&self) -> Result<String> {
        let detail = "The issuer sends people back to the server's --public-url, and this server has none.";
        self.link("sign-in", "callback").ok_or_else(|| Error::invalid(ErrorCode::NoPublicUrl, detail))
    }

    /// Gives the issuer's page, and a secret that the browser must keep until it is back.
    pub async fn begin_sign_in(&self) -> Result<(String, String)> {
        let (settings, secret) = (self.sign_in_settings().await?.settings, random_secret());
        let url = Attempt { secret: &secret, redirect_uri: self.redirect_uri()? }.url(&settings).await;
        Ok((url.map_err(|error| refused("The sign-in", error))?, secret))
    }

    pub async fn finish_sign_in(&self, secret: &str, state: &str, code: &str, request_id: Uuid) -> Result<Caller> {
        let settings = self.sign_in_settings().await?.settings;
        let attempt = Attempt { secret, redirect_uri: self.redirect_uri()? };
        let profile = self.issuers.finish(&settings, &attempt, state, code).await;
        let profile = profile.map_err(|error| refused("The sign-in", error))?;
        let mut caller = self.person_as_caller(self.store.put_person(&settings, &profile).await?).await?;
        caller.actor.request_id = Some(request_id);
        Ok(caller)
    }

    pub(in crate::service) async fn check_person(&self, id: PrincipalId) -> Result<(), StoreError> {
        let (Some(person), Some(SignInRecord { settings, .. })) =
            tokio::try_join!(self.store.person(id), self.store.sign_in())?
        else {
            return Ok(());
        };
        let Some(token) = self.store.refresh_token(&person).await? else { return Ok(()) };
        match self.issuers.refresh(&settings, &person.subject, token).await {
            Ok(profile) => self.store.renew_person(&person, &settings, &profile).await,
            Err(error @ ForgeError { kind: ForgeErrorKind::Transient { .. }, .. }) => {
                tracing::warn!(person = person.name, %error, "cannot check a person at the issuer");
                self.store.note_unchecked(&person, &error.to_string()).await
            }
            Err(error) => {
                let actor = Actor::without_token("trueup", "sign-in check");
                self.store.sign_out_person(&person, &error.to_string(), &actor).await.map(drop)
            }
        }
    }

    pub(super) async fn sign_in_settings(&self) -> Result<SignInRecord> {
        self.store.sign_in().await?.ok_or_else(no_issuer)
    }
}

/// The answer to an OIDC token that was not accepted. `what` starts the sentence.
pub(super) fn refused(what: &str, error: ForgeError) -> Error {
    match error.kind {
        ForgeErrorKind::Transient { .. } => {
            Error::unavailable(ErrorCode::IssuerUnavailable, format!("The server {error}."))
        }
        _ => Error::unauthenticated(format!("{what} is refused: {error}.")),
    }
}

fn no_issuer() -> Error {
    let detail = "This server has no issuer to sign in at. An admin sets one with `trueup sign-in set`.";
    Error::not_found(ErrorCode::SignInNotFound, detail)
}
