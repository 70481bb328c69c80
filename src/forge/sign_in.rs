//! trueup as the client of an OpenID Connect issuer: the authorization code flow with PKCE, and refresh tokens.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::calls::{parse, send};
use super::error::{ForgeError, Result};
use super::oidc::{Claims, Discovery, Issuers, check_issuer, discover, request};
use super::refs::login;
use crate::domain::{Profile, SignInSettings, group_name};

/// The scopes that are asked for where the issuer has them. Without `offline_access`, some give no refresh token.
const USUAL_SCOPES: [&str; 3] = ["profile", "groups", "offline_access"];

/// One browser's attempt to sign in. Its state, nonce and PKCE verifier all follow from a secret in that browser's
/// cookie, so the server stores nothing for a stranger.
pub struct Attempt<'a> {
    pub secret: &'a str,
    pub redirect_uri: String,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: Option<String>,
    access_token: String,
    refresh_token: Option<String>,
}

/// Checks that people can sign in at the issuer, and gives the scopes to ask it for.
pub async fn usual_scopes(issuer: &str) -> Result<Vec<String>> {
    let discovery = discover(issuer).await?;
    endpoint(&discovery.authorization_endpoint)?;
    Ok(discovery.scopes_supported.into_iter().filter(|scope| USUAL_SCOPES.contains(&scope.as_str())).collect())
}

impl Attempt<'_> {
    /// The issuer's page at which the person signs in.
    pub async fn url(&self, settings: &SignInSettings) -> Result<String> {
        let mut url = check_issuer(endpoint(&discover(&settings.issuer).await?.authorization_endpoint)?)?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &settings.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", format!("openid {}", settings.scopes.join(" ")).trim_end()),
            ("state", &self.derived("state")),
            ("nonce", &self.derived("nonce")),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(self.derived("verifier")))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    fn derived(&self, purpose: &str) -> String {
        URL_SAFE_NO_PAD.encode(Sha256::new_with_prefix(purpose).chain_update(self.secret).finalize())
    }

    fn has(&self, purpose: &str, given: &str) -> bool {
        !self.secret.is_empty() && bool::from(self.derived(purpose).as_bytes().ct_eq(given.as_bytes()))
    }
}

impl Issuers {
    /// Exchanges the code that the browser has brought back.
    pub async fn finish(
        &self,
        settings: &SignInSettings,
        attempt: &Attempt<'_>,
        state: &str,
        code: &str,
    ) -> Result<Profile> {
        if !attempt.has("state", state) {
            return Err(ForgeError::refused("its state is not that of this browser's latest attempt"));
        }
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &attempt.redirect_uri),
            ("code_verifier", &attempt.derived("verifier")),
        ];
        let tokens = grant_tokens(settings, &discover(&settings.issuer).await?, &grant).await?;
        let claims = self.claims(settings, &tokens.id_token.unwrap_or_default()).await?;
        if !attempt.has("nonce", &claims.text("nonce").unwrap_or_default()) {
            return Err(ForgeError::refused("its nonce is not that of this browser's attempt"));
        }
        profile(settings, &claims, tokens.refresh_token)
    }

    /// What the issuer says of a person now. It refuses for one who has left.
    pub async fn refresh(&self, settings: &SignInSettings, subject: &str, token: String) -> Result<Profile> {
        const PURPOSE: &str = "read the person's profile";
        let discovery = discover(&settings.issuer).await.map_err(ForgeError::into_transient)?;
        let grant = [("grant_type", "refresh_token"), ("refresh_token", &token)];
        let tokens = grant_tokens(settings, &discovery, &grant).await?;
        let claims = match &tokens.id_token {
            Some(id_token) => self.claims(settings, id_token).await?,
            // An issuer need not send an ID token again.
            None => {
                let asking = request(Method::GET, endpoint(&discovery.userinfo_endpoint)?)?;
                parse(PURPOSE, &send(PURPOSE, asking.bearer_auth(&tokens.access_token)).await?)?
            }
        };
        let profile = profile(settings, &claims, tokens.refresh_token.or(Some(token)))?;
        if profile.subject == subject { Ok(profile) } else { Err(ForgeError::refused("the token is someone else's")) }
    }

    async fn claims(&self, settings: &SignInSettings, id_token: &str) -> Result<Claims> {
        let claims = self.verify(&settings.issuer, &settings.client_id, id_token).await?.claims;
        if claims.text("azp").is_some_and(|client| client != settings.client_id) {
            return Err(ForgeError::refused("it was issued to another client"));
        }
        Ok(claims)
    }
}

async fn grant_tokens(settings: &SignInSettings, discovery: &Discovery, grant: &[(&str, &str)]) -> Result<Tokens> {
    const PURPOSE: &str = "get the person's token";
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let methods = discovery.token_endpoint_auth_methods_supported.as_ref();
    let takes_basic = methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
    let (mut request, mut form) = (request(Method::POST, endpoint(&discovery.token_endpoint)?)?, grant.to_vec());
    match &settings.client_secret {
        Some(secret) if takes_basic => {
            let [id, secret] = [&settings.client_id, secret].map(|text| utf8_percent_encode(text, RESERVED));
            request = request.basic_auth(id, Some(secret));
        }
        Some(secret) => form.extend([("client_id", settings.client_id.as_str()), ("client_secret", secret)]),
        None => form.push(("client_id", &settings.client_id)),
    }
    parse(PURPOSE, &send(PURPOSE, request.form(&form)).await?)
}

fn profile(settings: &SignInSettings, claims: &Claims, refresh_token: Option<String>) -> Result<Profile> {
    let required = |name: &str| {
        let text = claims.text(name).filter(|text| !text.is_empty() && !text.contains(char::is_control));
        text.ok_or_else(|| ForgeError::refused(format!("it has no claim {name:?}")))
    };
    let groups = match claims.0.get(&settings.groups_claim) {
        Some(Json::Array(groups)) => groups.as_slice(),
        Some(one) => std::slice::from_ref(one),
        None => &[],
    };
    let groups = BTreeSet::from_iter(groups.iter().filter_map(Json::as_str).map(group_name)).into_iter().collect();
    Ok(Profile { subject: required("sub")?, name: login(&required(&settings.name_claim)?), groups, refresh_token })
}

fn endpoint(url: &Option<String>) -> Result<&str> {
    url.as_deref().ok_or_else(|| ForgeError::refused("the issuer has no endpoints at which people sign in"))
}
