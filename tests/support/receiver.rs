//! An endpoint on loopback that keeps the notifications that it is sent.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tokio::net::TcpListener;

use super::service::Workspace;

pub const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    inner: Arc<Mutex<(Vec<Attempt>, VecDeque<u16>)>>,
}

#[derive(Clone)]
pub struct Attempt {
    pub id: String,
    pub is_signed: bool,
    pub status: u16,
    pub body: Value,
}

/// Serves `router` on loopback until the test ends, and gives its URL.
pub async fn host(router: impl FnOnce(&str) -> axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let url = format!("http://{}", listener.local_addr().expect("an address"));
    tokio::spawn(axum::serve(listener, router(&url)).into_future());
    url
}

pub fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<Sha256>::new_from_slice(key).expect("any key").chain_update(text).finalize().into_bytes().to_vec()
}

/// The signature that the Standard Webhooks specification defines.
pub fn signature(secret: &str, id: &str, timestamp: &str, body: &str) -> String {
    let key = STANDARD.decode(secret.trim_start_matches("whsec_")).expect("Base64");
    format!("v1,{}", STANDARD.encode(hmac(&key, &format!("{id}.{timestamp}.{body}"))))
}

impl Receiver {
    pub async fn start() -> Self {
        let inner = Arc::default();
        let state = Self { url: String::new(), inner: Arc::clone(&inner) };
        Self { url: host(|_| axum::Router::new().fallback(receive).with_state(state)).await, inner }
    }

    /// Starts a receiver that gets these events of `workspace`, signed with [`SECRET`].
    pub async fn of(workspace: &Workspace, events: &[&str]) -> Self {
        let receiver = Self::start().await;
        workspace
            .put("/notifications/hook", json!({"url": receiver.url, "secret": SECRET, "events": events}))
            .await
            .ok();
        receiver
    }

    /// The statuses of its next answers. After those it answers 200.
    pub fn answer_with(&self, statuses: &[u16]) {
        self.inner.lock().expect("no panic").1.extend(statuses);
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        self.inner.lock().expect("no panic").0.clone()
    }

    /// Waits until it has taken at least `count` messages, and gives the bodies of all.
    pub async fn taken(&self, count: usize) -> Vec<Value> {
        super::eventually("a notification", async || {
            let taken = Vec::from_iter(self.attempts().into_iter().filter(|it| it.status == 200).map(|it| it.body));
            (taken.len() >= count).then_some(taken)
        })
        .await
    }

    pub async fn types(&self, count: usize) -> Vec<String> {
        super::service::each(&self.taken(count).await.into(), &["type"])
    }
}

async fn receive(State(receiver): State<Receiver>, headers: HeaderMap, body: String) -> StatusCode {
    let header = |name: &str| headers[name].to_str().expect("text").to_owned();
    let is_signed =
        header("webhook-signature") == signature(SECRET, &header("webhook-id"), &header("webhook-timestamp"), &body);
    let (attempts, answers) = &mut *receiver.inner.lock().expect("no panic");
    let status = answers.pop_front().unwrap_or(200);
    attempts.push(Attempt {
        id: header("webhook-id"),
        is_signed,
        status,
        body: serde_json::from_str(&body).expect("JSON"),
    });
    StatusCode::from_u16(status).expect("a status")
}
