//! Verifies OIDC tokens: those that forges give their pipelines, and those of people who sign in.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::{Method, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::calls::{parse, send};
use super::error::{ForgeError, ForgeErrorKind, Result};
use crate::net::{Client, Tls, is_loopback};

/// How long keys are cached, and so how long a withdrawn key may still be accepted.
const KEY_CACHE_TIME: Duration = Duration::from_secs(600);
/// The shortest time between two fetches. Anyone can name an unknown key, which must not flood the issuer with
/// requests.
const REFETCH_INTERVAL: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);

/// The keys of each issuer that has been asked.
#[derive(Default)]
pub struct Issuers(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Fetched>>>>>);

struct Fetched {
    at: Instant,
    /// The keys by their ids, or why they could not be fetched.
    keys: std::result::Result<HashMap<String, DecodingKey>, String>,
}

pub struct IdToken {
    pub claims: Claims,
    pub expires_at: DateTime<Utc>,
}

#[derive(Deserialize)]
pub struct Claims(pub(super) BTreeMap<String, Json>);

/// What an issuer says of itself. One that only signs for pipelines has no endpoints.
#[derive(Deserialize)]
pub(super) struct Discovery {
    issuer: String,
    jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub userinfo_endpoint: Option<String>,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl Claims {
    /// A claim that is a string, a number or a boolean.
    pub fn text(&self, name: &str) -> Option<String> {
        match self.0.get(name)? {
            Json::String(text) => Some(text.clone()),
            value @ (Json::Number(_) | Json::Bool(_)) => Some(value.to_string()),
            _ => None,
        }
    }
}

/// Requires HTTPS, except on loopback, as keys that came over plain HTTP could be anyone's.
pub fn check_issuer(url: &str) -> Result<Url> {
    let url = if url.contains(char::is_control) { None } else { Url::parse(url).ok() };
    let url = url.filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)));
    url.ok_or_else(|| ForgeError::refused("an issuer and its keys are at URLs that start with https://"))
}

impl Issuers {
    pub async fn verify(&self, issuer: &str, audience: &str, token: &str) -> Result<IdToken> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| ForgeError::refused("it is not a JWT"))?;
        let key = self.key(issuer, &header.kid.unwrap_or_default()).await?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.validate_nbf = true;
        let decoded = jsonwebtoken::decode::<BTreeMap<String, Json>>(token, &key, &validation).map_err(|error| {
            ForgeError::refused(match error.kind() {
                ErrorKind::ExpiredSignature => "it has expired",
                ErrorKind::ImmatureSignature => "it is not valid yet",
                ErrorKind::InvalidIssuer => "it names another issuer",
                ErrorKind::InvalidAudience => "it is for another audience",
                ErrorKind::MissingRequiredClaim(_) => "it lacks iss, aud or exp",
                _ => "its signature is wrong",
            })
        })?;
        let expires_at = decoded.claims.get("exp").and_then(|end| DateTime::from_timestamp(end.as_f64()? as i64, 0));
        Ok(IdToken {
            expires_at: expires_at.ok_or_else(|| ForgeError::refused("its exp is no time"))?,
            claims: Claims(decoded.claims),
        })
    }

    async fn key(&self, issuer: &str, id: &str) -> Result<DecodingKey> {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(issuer.to_owned()).or_default().clone();
        let mut slot = slot.lock().await;
        let is_fresh = |fetched: &Fetched| {
            let has_key = fetched.keys.as_ref().is_ok_and(|keys| keys.contains_key(id));
            fetched.at.elapsed() < if has_key { KEY_CACHE_TIME } else { REFETCH_INTERVAL }
        };
        let fetched = match slot.take().filter(is_fresh) {
            Some(fetched) => fetched,
            None => Fetched { keys: fetch_keys(issuer).await.map_err(|error| error.cause), at: Instant::now() },
        };
        match &slot.insert(fetched).keys {
            Ok(keys) => keys.get(id).cloned().ok_or_else(|| ForgeError::refused("its issuer has no key of that id")),
            Err(cause) => Err(ForgeError::new(ForgeErrorKind::Transient { retry_after: None }, cause)),
        }
    }
}

pub(super) async fn discover(issuer: &str) -> Result<Discovery> {
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let discovery: Discovery = get("read the issuer's settings", &url).await?;
    if discovery.issuer != issuer {
        return Err(ForgeError::refused(format!("the issuer calls itself {:?}", discovery.issuer)));
    }
    Ok(discovery)
}

async fn fetch_keys(issuer: &str) -> Result<HashMap<String, DecodingKey>> {
    #[derive(Deserialize)]
    struct Keys {
        keys: Vec<Json>,
    }
    let Keys { keys } = get("read the issuer's keys", &discover(issuer).await?.jwks_uri).await?;
    let usable = |key: Json| {
        let id = key["kid"].as_str().unwrap_or_default().to_owned();
        let key = DecodingKey::from_jwk(&serde_json::from_value(key).ok()?).ok()?;
        // A shared secret that is published lets anyone sign.
        (key.family() != AlgorithmFamily::Hmac).then_some((id, key))
    };
    Ok(keys.into_iter().filter_map(usable).collect())
}

async fn get<T: DeserializeOwned>(purpose: &str, url: &str) -> Result<T> {
    parse(purpose, &send(purpose, request(Method::GET, url)?).await?)
}

pub(super) fn request(method: Method, url: &str) -> Result<RequestBuilder> {
    let client = Client::new(check_issuer(url)?, &Tls::default(), None);
    Ok(client.map_err(|error| ForgeError::refused(error.to_string()))?.request_endpoint(method).timeout(TIMEOUT))
}
