//! Keycloak's admin API, reached without any of trueup's code.
//!
//! `TRUEUP_TEST_KEYCLOAK` is a folder with the server's `url`, its `tls.url` and the `ca.crt` for that,
//! and in `admin.secret` the secret of the master realm's service account `admin`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use reqwest::{Method, StatusCode};
use serde_json::{Value as Json, json};
use tokio::sync::{Mutex, MutexGuard};

use crate::support::provided;

/// While a realm is made or deleted, Keycloak may answer 500 to any other admin request. So tests take turns.
static TURN: Mutex<()> = Mutex::const_new(());

pub struct Admin {
    pub url: String,
    folder: PathBuf,
    http: reqwest::Client,
    token: Mutex<Option<(String, Instant)>>,
    _turn: MutexGuard<'static, ()>,
}

impl Admin {
    pub async fn connect() -> Self {
        let folder = PathBuf::from(provided("TRUEUP_TEST_KEYCLOAK"));
        let url = std::fs::read_to_string(folder.join("url")).expect("the server's URL");
        let http = reqwest::Client::builder().no_proxy().build().expect("a client");
        Self { url, folder, http, token: Mutex::default(), _turn: TURN.lock().await }
    }

    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn provider(&self) -> String {
        // Terraform's provider waits 15 seconds, which a busy machine may need to make a realm.
        self.provider_with(&format!("url = {:?}\nclient_timeout = 300", self.url))
    }

    /// A provider block that logs in as the admin.
    pub fn provider_with(&self, arguments: &str) -> String {
        let secret = self.file("admin.secret");
        format!("provider \"keycloak\" {{\n{arguments}\nclient_id = \"admin\"\nclient_secret = {secret:?}\n}}\n")
    }

    /// The token endpoint's answer to a form that is already escaped.
    pub async fn grant(&self, realm: &str, form: String) -> Json {
        let request = self.http.post(format!("{}/realms/{realm}/protocol/openid-connect/token", self.url));
        let answer = request.header("content-type", "application/x-www-form-urlencoded").body(form).send().await;
        answer.expect("an answer").json().await.expect("JSON")
    }

    pub async fn token(&self) -> String {
        let mut held = self.token.lock().await;
        if held.as_ref().is_none_or(|(_, since)| since.elapsed() > Duration::from_secs(20)) {
            let form =
                format!("grant_type=client_credentials&client_id=admin&client_secret={}", self.file("admin.secret"));
            let granted = self.grant("master", form).await;
            *held = Some((granted["access_token"].as_str().expect("a token").to_owned(), Instant::now()));
        }
        held.clone().expect("a token").0
    }

    /// All of these take a path below `/admin/realms`.
    pub async fn get(&self, path: &str) -> Option<Json> {
        let answer = self.send(Method::GET, path, None).await;
        if answer.status() == StatusCode::NOT_FOUND {
            return None;
        }
        Some(Self::accepted(answer).await.json().await.expect("JSON"))
    }

    /// Gives the id of what was made.
    pub async fn post(&self, path: &str, body: Json) -> String {
        let answer = Self::accepted(self.send(Method::POST, path, Some(body)).await).await;
        let location =
            answer.headers().get("location").and_then(|it| Some(it.to_str().ok()?.rsplit('/').next()?.to_owned()));
        let made: Json = answer.json().await.unwrap_or_default();
        made["id"].as_str().or(made["_id"].as_str()).map(str::to_owned).or(location).unwrap_or_default()
    }

    pub async fn put(&self, path: &str, body: Json) {
        Self::accepted(self.send(Method::PUT, path, Some(body)).await).await;
    }

    /// The same, as a user of the `master` realm.
    pub async fn put_as(&self, name: &str, password: &str, path: &str, body: Json) {
        let form = format!("grant_type=password&client_id=admin-cli&username={name}&password={password}");
        let granted = self.grant("master", form).await;
        let request = self.http.put(format!("{}/admin/realms{path}", self.url)).json(&body);
        let request = request.bearer_auth(granted["access_token"].as_str().expect("a token"));
        Self::accepted(request.send().await.expect("an answer")).await;
    }

    pub async fn delete(&self, path: &str, body: Option<Json>) {
        Self::accepted(self.send(Method::DELETE, path, body).await).await;
    }

    pub async fn add_realm(&self, name: &str) {
        self.post("", json!({"realm": name, "enabled": true})).await;
    }

    /// Keycloak answers 500, and rolls back, if another case deletes a realm while it checks our roles.
    async fn send(&self, method: Method, path: &str, body: Option<Json>) -> reqwest::Response {
        let attempt = async || {
            let request = self.http.request(method.clone(), format!("{}/admin/realms{path}", self.url));
            let request = request.bearer_auth(self.token().await);
            body.iter().fold(request, reqwest::RequestBuilder::json).send().await.expect("an answer")
        };
        for _ in 0..5 {
            let answer = attempt().await;
            if !answer.status().is_server_error() {
                return answer;
            }
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
        attempt().await
    }

    async fn accepted(answer: reqwest::Response) -> reqwest::Response {
        let (status, url) = (answer.status(), answer.url().clone());
        assert!(status.is_success(), "{url}: {status} {:?}", answer.text().await);
        answer
    }
}
