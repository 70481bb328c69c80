//! The small system behind the lab plugin's boxes, items, tickets and leases. It keeps every call, and can hold
//! back an answer. `lab/desk.go` is its client.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::lab::document;
use crate::support::receiver::host;
use crate::support::{eventually, unique};

const LEASE_PREFIX: &str = "lease-";

pub struct Desk {
    pub url: String,
    books: watch::Sender<Books>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Call {
    pub action: String,
    /// A new ticket has none.
    pub key: String,
    pub text: String,
    /// A write-only argument, or the lease that is renewed or closed.
    pub secret: String,
    pub identity: String,
    /// The provider's setting.
    pub token: String,
}

#[derive(Default)]
struct Books {
    objects: BTreeMap<String, String>,
    calls: Vec<Call>,
    /// Every lease that was issued, and whether it is still open.
    leases: BTreeMap<String, bool>,
    held: BTreeSet<String>,
}

impl Desk {
    pub async fn start() -> Self {
        let books = watch::Sender::new(Books::default());
        let router = Router::new().route("/", post(answer)).route("/say/{*words}", get(hear)).with_state(books.clone());
        Self { url: host(|_| router).await, books }
    }

    /// These blocks, with a provider that calls this desk.
    pub fn document(&self, blocks: &str) -> String {
        document(&format!(r#"provider "lab" {{ url = "{}" }};{blocks};"#, self.url))
    }

    pub fn put(&self, key: &str, text: &str) {
        self.books.send_modify(|books| drop(books.objects.insert(key.into(), text.into())));
    }

    pub fn remove(&self, key: &str) {
        self.books.send_modify(|books| drop(books.objects.remove(key)));
    }

    /// The text of each object, by its key.
    pub fn objects(&self) -> Value {
        json!(self.books.borrow().objects)
    }

    pub fn calls(&self, action: &str) -> Vec<Call> {
        self.books.borrow().calls.iter().filter(|call| call.action == action).cloned().collect()
    }

    /// The calls of these actions so far, such as "create a/b".
    pub fn log(&self, actions: &[&str]) -> Vec<String> {
        self.books.borrow().calls.iter().filter(|call| actions.contains(&&*call.action)).map(Call::line).collect()
    }

    pub fn forget_calls(&self) {
        self.books.send_modify(|books| books.calls.clear());
    }

    pub fn leases(&self) -> Vec<String> {
        self.books.borrow().leases.keys().cloned().collect()
    }

    pub fn open_leases(&self) -> usize {
        self.books.borrow().leases.values().filter(|is_open| **is_open).count()
    }

    /// Such a call takes effect, and its answer waits for [`Self::release`].
    pub fn hold(&self, line: &str) {
        self.books.send_modify(|books| _ = books.held.insert(line.into()));
    }

    pub fn release(&self) {
        self.books.send_modify(|books| books.held.clear());
    }

    pub async fn reached(&self, line: &str) {
        eventually(line, async || self.books.borrow().calls.iter().any(|call| call.line() == line).then_some(())).await;
    }
}

impl Call {
    fn line(&self) -> String {
        format!("{} {}", self.action, if self.key.is_empty() { &self.text } else { &self.key })
    }
}

impl Books {
    fn carry_out(&mut self, call: &Call) -> Result<Value, &'static str> {
        self.calls.push(call.clone());
        let has_ended = |token: &String| token.starts_with(LEASE_PREFIX) && self.leases.get(token) != Some(&true);
        if has_ended(&call.token) || has_ended(&call.secret) {
            return Err("the lease has ended");
        }
        let mut key = call.key.clone();
        match &*call.action {
            "create" if self.objects.contains_key(&key) => return Err("it exists already"),
            "create" | "update" => {
                if key.is_empty() {
                    key = unique("ticket-");
                }
                self.objects.insert(key.clone(), call.text.clone());
            }
            "delete" => drop(self.objects.remove(&key)),
            "list" => return Ok(self.objects.iter().map(|(key, text)| json!({"key": key, "text": text})).collect()),
            "open" if key == "refused" => return Err("no such lease is given"),
            "open" => {
                let token = unique(LEASE_PREFIX);
                self.leases.insert(token.clone(), true);
                return Ok(json!([{"key": key, "text": token}]));
            }
            "close" => drop(self.leases.insert(call.secret.clone(), false)),
            _ => {}
        }
        Ok(self.objects.get(&key).map(|text| json!({"key": key, "text": text})).into_iter().collect())
    }
}

async fn answer(
    State(books): State<watch::Sender<Books>>,
    Json(call): Json<Call>,
) -> Result<Json<Value>, (StatusCode, &'static str)> {
    let mut outcome = Ok(Value::Null);
    books.send_modify(|books| outcome = books.carry_out(&call));
    books.subscribe().wait_for(|books| !books.held.contains(&call.line())).await.expect("a sender");
    outcome.map(Json).map_err(|refusal| (StatusCode::CONFLICT, refusal))
}

/// A command says that it has run.
async fn hear(books: State<watch::Sender<Books>>, Path(key): Path<String>) {
    drop(answer(books, Json(Call { action: "say".into(), key, ..Call::default() })).await);
}
