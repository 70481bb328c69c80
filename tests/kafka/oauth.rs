//! Logging in with a token. The tests' brokers take unsigned ones.

use std::collections::HashMap;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Form, Json, Router};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::cluster::{Listener, provider};
use super::{Fixture, assert_says, topic};
use crate::support::receiver::host;

type Fields = Form<HashMap<String, String>>;

/// A token for the brokers' super user, which has expired unless both scopes were asked for.
fn issue(is_known: bool, form: &HashMap<String, String>) -> (StatusCode, Json<Value>) {
    if !is_known || form["grant_type"] != "client_credentials" {
        return (StatusCode::UNAUTHORIZED, Json(json!({"error": "invalid_client"})));
    }
    let expiry: u64 = if form.get("scope").is_some_and(|it| it == "read write") { 4_000_000_000 } else { 1 };
    let parts = [json!({"alg": "none"}), json!({"sub": "admin", "exp": expiry})];
    let token = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()) + ".").concat();
    (StatusCode::OK, Json(json!({"access_token": token, "expires_in": 300})))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_token_is_fetched_in_either_style_and_each_refusal_is_named() {
    let Fixture { kafka, workspace, name, service: _service } = Fixture::new().await;
    let by_header = async |headers: HeaderMap, Form(form): Fields| {
        let expected = format!("Basic {}", BASE64_STANDARD.encode("my-app:s%26cret"));
        issue(headers.get("authorization").is_some_and(|it| *it == expected), &form)
    };
    let by_form = async |Form(form): Fields| issue(form.get("client_secret").is_some_and(|it| it == "s&cret"), &form);
    let issuer = host(|_| Router::new().route("/header", post(by_header)).route("/form", post(by_form))).await;
    let document = |path: &str, secret: &str, scopes: &str, retention: u32| {
        let login = format!(
            "tls_enabled = false\nsasl_mechanism = \"oauthbearer\"\nsasl_token_url = \"{issuer}/{path}\"\n\
             sasl_username = \"my-app\"\nsasl_password = {secret:?}\nsasl_oauth_scopes = {scopes}\n"
        );
        provider(kafka.port(Listener::Sasl), &login)
            + &topic("t", &name, 1, 1, &format!("\"retention.ms\" = {retention}"))
    };
    for (path, retention) in [("header", 1000), ("form", 2000)] {
        workspace.apply(document(path, "s&cret", r#"["read", "write"]"#, retention)).await;
        assert_eq!(kafka.topic(&name).await["config"]["retention.ms"], retention.to_string());
    }
    assert_says(&workspace.try_plan(document("form", "wrong", "[]", 1)).await, "invalid_client");
    assert_says(&workspace.try_plan(document("form", "s&cret", "[]", 1)).await, "has refused the token");
}
