//! The short-lived tokens of a GitHub App's installations.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use chrono::Utc;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::Method;
use reqwest::header::LOCATION;
use rustls_pki_types::PrivatePkcs1KeyDer;
use rustls_pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::calls::{exchange, parse, require_success, send};
use super::error::{ForgeError, Result};
use crate::net::Client;

/// A token lasts an hour, which must leave time for the job that gets it.
const REUSE: Duration = Duration::from_secs(45 * 60);

/// The tokens, by a hash of the repository and of the key that has asked for each.
#[derive(Default)]
pub(super) struct Installations(Mutex<HashMap<[u8; 32], (String, Instant)>>);

impl Installations {
    /// `api` is a client of the API's root, and `path` leads from there to the repository on the server `site`.
    pub async fn token(&self, api: &Client, (site, path): (&str, &[&str]), app: &str, key: &str) -> Result<String> {
        let name = Sha256::digest(json!([site, path, app, key]).to_string()).into();
        let known = {
            let mut tokens = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            tokens.retain(|_, (_, since)| since.elapsed() < REUSE);
            tokens.get(&name).map(|(token, _)| token.clone())
        };
        if let Some(token) = known {
            return Ok(token);
        }
        let token = issue(api, path, &proof_of(app, key)?).await?;
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name, (token.clone(), Instant::now()));
        Ok(token)
    }
}

async fn issue(api: &Client, repository: &[&str], proof: &str) -> Result<String> {
    const FIND: &str = "find the app's installation in the repository";
    const ISSUE: &str = "get the app's token";
    #[derive(Deserialize)]
    struct Installation {
        id: i64,
    }
    #[derive(Deserialize)]
    struct Issued {
        token: String,
    }
    let find =
        |path: &[&str]| exchange(FIND, api.request(Method::GET, [path, &["installation"]].concat()).bearer_auth(proof));
    let mut answer = find(repository).await?;
    // After a rename, GitHub redirects to the repository's id.
    let moved = answer.headers.get(LOCATION).and_then(|to| to.to_str().ok()?.strip_suffix("/installation"));
    if let Some((_, id)) = moved.map(str::to_owned).as_ref().and_then(|to| to.rsplit_once("/repositories/")) {
        answer = find(&["repositories", id]).await?;
    }
    let Installation { id } = parse(FIND, &require_success(FIND, answer)?)?;
    let request = api.request(Method::POST, ["app", "installations", &id.to_string(), "access_tokens"]);
    parse(ISSUE, &send(ISSUE, request.bearer_auth(proof).json(&json!({}))).await?).map(|Issued { token }| token)
}

/// The JWT by which the app shows who it is.
fn proof_of(app: &str, key: &str) -> Result<String> {
    let unusable = || ForgeError::refused("the app's key is not as GitHub gives it, with BEGIN RSA PRIVATE KEY");
    let key =
        PrivatePkcs1KeyDer::from_pem_slice(key.trim_start_matches('\u{feff}').as_bytes()).map_err(|_| unusable())?;
    // The app's id is a number, and its client id a text. GitHub's clock may be a little behind.
    let (issuer, now) = (app.parse::<u64>().map_or_else(|_| Json::from(app), Json::from), Utc::now().timestamp());
    let claims = json!({"iss": issuer, "iat": now - 60, "exp": now + 300});
    let key = EncodingKey::from_rsa_der(key.secret_pkcs1_der());
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).map_err(|_| unusable())
}
