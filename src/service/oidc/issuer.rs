//! Signs the tokens of jobs, and publishes the keys that verify them.

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize, PublicKeyComponents};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::Utc;
use serde_json::json;
use tokio::task::block_in_place;
use uuid::Uuid;

use crate::domain::{ErrorCode, PublicKey, Role, SigningKey, TokenSetting, Workspace};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::links::PublicUrl;
use crate::store::StoreError;

const HOUR: u32 = 3600;
/// A token is valid from this many seconds before it was made, as the clock of whoever checks it may be behind.
const CLOCK_SKEW: i64 = 60;

/// What a job does with the workspace's credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The job gets the read-only credentials, where there are some, and tokens of the phase `plan`.
    Read,
    Write,
}

impl Service {
    /// The issuer of the tokens, which is the server's public URL.
    pub fn issuer(&self) -> Result<&PublicUrl> {
        let detail = "This server issues no OIDC tokens, as it has no --public-url to name as their issuer.";
        self.public_url().ok_or_else(|| Error::not_found(ErrorCode::NoPublicUrl, detail))
    }

    pub async fn public_keys(&self) -> Result<Vec<PublicKey>> {
        self.issuer()?;
        // A cloud reads the keys when it is told to trust the issuer, which is before any job has run.
        self.signing_key().await?;
        Ok(self.store.public_keys().await?)
    }

    /// Signs with a new key from now on. The old one verifies for another day, which no token outlives.
    pub async fn rotate_signing_key(&self, caller: &Caller) -> Result<Vec<PublicKey>> {
        caller.require_everywhere(Role::Admin, "One key signs the tokens of every workspace")?;
        let (public, key) = generate()?;
        self.store.rotate_signing_key(&public, &key, &caller.actor).await?;
        Ok(self.store.public_keys().await?)
    }

    pub(in crate::service) async fn issue_job_token(
        &self,
        workspace: &Workspace,
        purpose: Purpose,
        wanted: &TokenSetting,
    ) -> Result<String, StoreError> {
        let issuer = self.public_url().ok_or(StoreError::Payload {
            record: "connection",
            cause: "it asks for an OIDC token, and this worker has no --public-url to name as the issuer. Give every \
                    worker the same --public-url as the server",
        })?;
        let (phase, usual_lifetime) = match purpose {
            Purpose::Read => ("plan", HOUR),
            Purpose::Write => ("apply", 3 * HOUR),
        };
        let now = Utc::now().timestamp();
        let claims = json!({
            "iss": issuer.as_str(),
            "aud": wanted.audience,
            "sub": format!("workspace:{}:phase:{phase}", workspace.name),
            "workspace": workspace.name.as_str(),
            "workspace_id": workspace.id.to_string(),
            "phase": phase,
            "jti": Uuid::new_v4(),
            "iat": now,
            "nbf": now - CLOCK_SKEW,
            "exp": now + i64::from(wanted.seconds.unwrap_or(usual_lifetime)),
        });
        sign(&self.signing_key().await?, &claims).ok_or_else(|| unusable_key("it does not sign"))
    }

    async fn signing_key(&self) -> Result<SigningKey, StoreError> {
        loop {
            if let Some(key) = self.store.signing_key().await? {
                return Ok(key);
            }
            let (public, key) = generate()?;
            self.store.put_first_signing_key(&public, &key).await?;
        }
    }
}

fn generate() -> Result<(PublicKey, SigningKey), StoreError> {
    let failed = |_| unusable_key("it cannot be generated");
    let pair = block_in_place(|| KeyPair::generate(KeySize::Rsa2048)).map_err(failed)?;
    let pkcs8: Pkcs8V1Der = pair.as_der().map_err(failed)?;
    let (id, PublicKeyComponents { n, e }) = (Uuid::now_v7(), PublicKeyComponents::<Vec<u8>>::from(pair.public_key()));
    let public = PublicKey { id, modulus: URL_SAFE_NO_PAD.encode(n), exponent: URL_SAFE_NO_PAD.encode(e) };
    Ok((public, SigningKey { id, pkcs8: pkcs8.as_ref().to_vec() }))
}

/// `jsonwebtoken` reads only PKCS #1, and the key is generated as PKCS #8.
fn sign(key: &SigningKey, claims: &serde_json::Value) -> Option<String> {
    let header = json!({"alg": "RS256", "typ": "JWT", "kid": key.id});
    let signed = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let pair = KeyPair::from_pkcs8(&key.pkcs8).ok()?;
    let mut signature = vec![0; pair.public_modulus_len()];
    pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).ok()?;
    Some(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

fn unusable_key(cause: &'static str) -> StoreError {
    StoreError::Payload { record: "signing key", cause }
}
