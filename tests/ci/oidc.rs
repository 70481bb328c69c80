//! Pipelines' OIDC tokens, from an issuer on loopback that signs as GitHub's does.

use std::sync::{Arc, Mutex};

use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use axum::Json;
use axum::http::StatusCode;
use axum::routing::get;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::documents::data;
use crate::support::eventually;
use crate::support::project::Project;
use crate::support::receiver::{hmac, host};
use crate::support::service::{Answer, Client, Service};

struct Issuer {
    url: String,
    /// The issuer's public keys. If there are none, it answers 503.
    published: Arc<Mutex<Vec<Value>>>,
}

fn new_key() -> KeyPair {
    KeyPair::generate(KeySize::Rsa2048).expect("a key")
}

impl Issuer {
    /// A new issuer, which the trust `ci` accepts.
    async fn trusted_by(service: &Service) -> Self {
        let published = Arc::<Mutex<Vec<Value>>>::default();
        let keys = published.clone();
        let list_keys = async move || match keys.lock().expect("no panic").clone() {
            keys if keys.is_empty() => Err(StatusCode::SERVICE_UNAVAILABLE),
            keys => Ok(Json(json!({"keys": keys}))),
        };
        let url = host(|url| {
            let discovery = Json(json!({"issuer": url, "jwks_uri": format!("{url}/keys")}));
            axum::Router::new()
                .route("/.well-known/openid-configuration", get(discovery))
                .route("/keys", get(list_keys))
        })
        .await;
        let claims = "--claim repository_id=42 --claim ref=refs/heads/release/*";
        Project::on(service)
            .ok(&format!("trust set ci --issuer {url} --audience trueup {claims} --role applier --workspaces w"))
            .await;
        Self { url, published }
    }

    fn publish(&self, id: &str, key: &KeyPair) {
        let (modulus, exponent) = (key.public_key().modulus(), key.public_key().exponent());
        let [n, e] = [modulus.big_endian_without_leading_zero(), exponent.big_endian_without_leading_zero()]
            .map(|it| BASE64.encode(it));
        self.published
            .lock()
            .expect("no panic")
            .push(json!({"kty": "RSA", "alg": "RS256", "use": "sig", "kid": id, "n": n, "e": e}));
    }

    /// The signed part of a token. `changes` replace claims that the trust would accept.
    fn unsigned(&self, algorithm: &str, id: &str, changes: Value) -> String {
        let now = chrono::Utc::now().timestamp();
        let mut claims = json!({
            "iss": self.url, "aud": "trueup", "sub": "repo:ops/infra", "repository_id": "42", "ref": "refs/heads/release/1",
            "exp": now + 300, "nbf": now - 5, "jti": uuid::Uuid::new_v4(),
        });
        changes.as_object().into_iter().flatten().for_each(|(name, value)| claims[name] = value.clone());
        [json!({"alg": algorithm, "kid": id}), claims].map(|part| BASE64.encode(part.to_string())).join(".")
    }

    fn token(&self, id: &str, key: &KeyPair, changes: Value) -> String {
        let (unsigned, mut signature) = (self.unsigned("RS256", id, changes), vec![0; key.public_modulus_len()]);
        key.sign(&RSA_PKCS1_SHA256, &aws_lc_rs::rand::SystemRandom::new(), unsigned.as_bytes(), &mut signature)
            .expect("a signature");
        format!("{unsigned}.{}", BASE64.encode(signature))
    }
}

async fn exchange(service: &Service, token: &str) -> Answer {
    Answer::to(service.anonymous(Method::POST, "/trusts/ci/tokens").json(&json!({"id_token": token}))).await
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_pipeline_gets_one_scoped_token_that_ends_with_its_trust() {
    let service = Service::start().await;
    let (issuer, key) = (Issuer::trusted_by(&service).await, new_key());
    issuer.publish("1", &key);
    let (id_token, pipeline) =
        (issuer.token("1", &key, json!({})), Project::without_server().with_variable("TRUEUP_URL", &service.url));
    let token = pipeline.run_with_input("trust exchange ci", &id_token).await.exited(0).stdout;
    assert!(exchange(&service, &id_token).await.refused(401, "unauthorized").contains("used before"));

    let client = Client::new(service.url.clone(), token.trim());
    client.workspace("w").apply(data("a", "x")).await;
    client.workspace("other").get("").await.refused(403, "forbidden");
    let plan = service.workspace("w").plan(data("a", "y")).await;
    client.post(&format!("/plans/{}/approvals", plan.id()), json!(null)).await.refused(403, "forbidden");
    assert_eq!(service.database.count("tokens WHERE expires_at - now() BETWEEN '50 min' AND '1 hour'").await, 1);
    assert_eq!(service.get("/audit?action=token_create").await["items"][0]["actor"], "repo:ops/infra (oidc)");
    assert_eq!(service.delete("/trusts/ci").await.status, 204);
    client.get("/tokens/self").await.refused(401, "unauthorized");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn every_other_token_is_refused_with_the_cause() {
    let service = Service::start().await;
    let (issuer, key, now) = (Issuer::trusted_by(&service).await, new_key(), chrono::Utc::now().timestamp());
    issuer.publish("1", &key);
    issuer.published.lock().unwrap().push(json!({"kty": "oct", "kid": "shared", "k": BASE64.encode([7; 32])}));
    let with = |changes| issuer.token("1", &key, changes);
    let symmetric = |id| {
        let unsigned = issuer.unsigned("HS256", id, json!({}));
        format!("{unsigned}.{}", BASE64.encode(hmac(&[7; 32], &unsigned)))
    };
    for (token, cause) in [
        (with(json!({"aud": "other"})), "audience"),
        (with(json!({"aud": null})), "lacks"),
        (with(json!({"iss": "https://other.example.com"})), "issuer"),
        (with(json!({"exp": now - 600})), "expired"),
        (with(json!({"nbf": now + 600})), "not valid yet"),
        (with(json!({"repository_id": "421"})), "repository_id"),
        (with(json!({"ref": null})), "\"ref\""),
        (issuer.token("1", &new_key(), json!({})), "signature"),
        (symmetric("1"), "signature"),
        (symmetric("shared"), "no key"),
        (issuer.unsigned("none", "1", json!({})) + ".", "not a JWT"),
    ] {
        let refusal = exchange(&service, &token).await.refused(401, "unauthorized");
        assert!(refusal.contains(cause), "{cause}: {refusal}");
    }
    assert_eq!(service.database.count("tokens").await, 0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_issuer_that_is_down_is_asked_again_and_so_is_one_with_a_new_key() {
    let service = Service::start().await;
    let (issuer, key) = (Issuer::trusted_by(&service).await, new_key());
    exchange(&service, &issuer.token("1", &key, json!({}))).await.refused(503, "issuer_unavailable");
    for id in ["1", "2"] {
        issuer.publish(id, &key);
        let token = issuer.token(id, &key, json!({}));
        eventually("the key to be seen", async || (exchange(&service, &token).await.status == 201).then_some(())).await;
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_trust_that_any_pipeline_would_pass_is_refused() {
    let service = Service::start().await;
    for (field, value) in [
        ("claims", json!({})),
        ("claims", json!({"ref": "refs/heads/main", "sub": "*"})),
        ("claims", json!({"sub": "repo:*"})),
        ("claims", json!({"ref_protected": "true", "runner_environment": "self-hosted"})),
        ("issuer", json!("http://issuer.example.com")),
        ("role", json!("admin")),
        ("expires_in", json!("2d")),
    ] {
        let mut trust =
            json!({"issuer": "https://issuer.example.com", "audience": "a", "claims": {"sub": "x"}, "role": "planner"});
        assert_eq!(service.put("/trusts/t", trust.clone()).await.status, 200);
        trust[field] = value;
        service.put("/trusts/t", trust).await.refused(400, "invalid_trust");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_stored_trust_that_names_nobody_gives_no_token() {
    let service = Service::start().await;
    let (issuer, key) = (Issuer::trusted_by(&service).await, new_key());
    issuer.publish("1", &key);
    service.database.run(r#"UPDATE trusts SET claims = '{"sub": "repo:*"}'"#).await;
    let refusal = exchange(&service, &issuer.token("1", &key, json!({}))).await.refused(401, "unauthorized");
    assert!(refusal.contains("whose pipeline"), "{refusal}");
    Project::on(&service).run("trust list").await.exited(0).saying(&["ci gives no tokens"]);
}
