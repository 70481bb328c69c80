//! The cluster that `scripts/test` starts, as Kafka's own admin client sees it (`Witness.java`).
//!
//! `TRUEUP_TEST_KAFKA` names a folder with:
//!
//! | File | Holds |
//! |---|---|
//! | `port` | The port of broker 1's first [`Listener`]. The others follow it, and broker 2's are ten higher. |
//! | `witness.url` | Where the admin client listens |
//! | `ca.crt` | The CA of the brokers and of `client.crt` |
//! | `client.crt`, `client.key` | A super user's |
//! | `stranger.crt`, `stranger.key` | With the same name, but self-signed |
//! | `admin.password` | That of the super user `admin`, for SASL PLAIN |
//!
//! A change "by hand" returns once broker 1, which trueup reads from, shows it.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{eventually, provided};

#[derive(Clone, Copy)]
pub enum Listener {
    Plaintext,
    Tls,
    MutualTls,
    Sasl,
    SaslOverTls,
}

pub struct Kafka {
    folder: PathBuf,
    http: reqwest::Client,
}

/// An ACL's seven fields, in the order of its id.
pub type Acl<'a> = [&'a str; 7];

pub const ACL_ATTRIBUTES: Acl = [
    "acl_principal",
    "acl_host",
    "acl_operation",
    "acl_permission_type",
    "resource_type",
    "resource_name",
    "resource_pattern_type_filter",
];

impl Kafka {
    pub fn connect() -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
        Self { folder: provided("TRUEUP_TEST_KAFKA").into(), http }
    }

    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).expect("a file of the cluster").trim_end().to_owned()
    }

    pub fn port(&self, listener: Listener) -> u16 {
        self.file("port").parse::<u16>().expect("a port") + listener as u16
    }

    /// A `provider` block for a super user.
    pub fn provider(&self) -> String {
        provider(self.port(Listener::Plaintext), "tls_enabled = false")
    }

    async fn ask(&self, verb: &str, about: Value) -> Value {
        let request = self.http.post(format!("{}/{verb}", self.file("witness.url"))).json(&about);
        let response = request.send().await.expect("the witness answers");
        let (status, answer) = (response.status(), response.json().await.expect("the witness answers in JSON"));
        assert!(status.is_success(), "{verb} {about}: {answer}");
        answer
    }

    async fn change(&self, verb: &str, about: Value, shows: impl AsyncFn() -> bool) {
        self.ask(verb, about).await;
        eventually(verb, async || shows().await.then_some(())).await;
    }

    /// Its `id`, its own `config`, and the numbers of `replicas` and of those `in_sync` by partition. Null if absent.
    pub async fn topic(&self, name: &str) -> Value {
        self.ask("topic", json!({"name": name})).await
    }

    pub async fn create_topic(&self, name: &str) {
        self.change("create-topic", json!({"name": name}), async || !self.topic(name).await.is_null()).await;
    }

    pub async fn grow_topic(&self, name: &str, partitions: usize) {
        let has_grown = async || !self.topic(name).await["replicas"][partitions - 1].is_null();
        self.change("grow-topic", json!({"name": name, "partitions": partitions}), has_grown).await;
    }

    /// Puts every partition on broker 1, or on both brokers.
    pub async fn reassign(&self, name: &str, replicas: u64) {
        let has_moved = async || {
            let topic = self.topic(name).await;
            let is_right = |counts: &Value| counts.as_array().expect("counts").iter().all(|count| count == replicas);
            is_right(&topic["replicas"]) && is_right(&topic["in_sync"])
        };
        self.change("reassign", json!({"name": name, "replicas": replicas}), has_moved).await;
    }

    /// A null `value` removes the setting.
    pub async fn configure_topic(&self, name: &str, key: &str, value: Value) {
        let is_set = async || self.topic(name).await["config"][key] == value;
        self.change("alter-topic", json!({"name": name, "key": key, "value": value}), is_set).await;
    }

    pub async fn delete_topic(&self, name: &str) {
        self.change("delete-topic", json!({"name": name}), async || self.topic(name).await.is_null()).await;
    }

    /// The ids that contain `text`, sorted.
    pub async fn acls(&self, text: &str) -> Vec<String> {
        serde_json::from_value(self.ask("acls", json!({"name": text})).await).expect("ids")
    }

    pub async fn has_acl(&self, acl: Acl<'_>) -> bool {
        self.acls(&acl.join("|")).await.contains(&acl.join("|"))
    }

    pub async fn create_acl(&self, acl: Acl<'_>) {
        self.change("create-acl", json!(acl), async || self.has_acl(acl).await).await;
    }

    pub async fn delete_acl(&self, acl: Acl<'_>) {
        self.change("delete-acl", json!(acl), async || !self.has_acl(acl).await).await;
    }

    /// The limits as floats, or null. An entity is like `{"user": "alice"}`, with null for the default.
    pub async fn quota(&self, entity: &Value) -> Value {
        let limits = self.ask("quota", json!({"entity": entity})).await;
        let floats =
            |limits: &serde_json::Map<String, Value>| limits.iter().map(|(k, v)| (k, json!(v.as_f64()))).collect();
        limits.as_object().filter(|limits| !limits.is_empty()).map_or(Value::Null, floats)
    }

    /// Leaves the entity with just these limits, as floats; with null, none.
    pub async fn set_quota(&self, entity: &Value, limits: Value) {
        let mut config = limits.as_object().cloned().unwrap_or_default();
        for key in self.quota(entity).await.as_object().into_iter().flat_map(|old| old.keys()) {
            config.entry(key).or_insert(Value::Null);
        }
        let is_set = async || self.quota(entity).await == limits;
        self.change("alter-quota", json!({"entity": entity, "config": config}), is_set).await;
    }

    /// The iterations of a credential, or `None` if it is absent.
    pub async fn iterations(&self, user: &str, mechanism: &str) -> Option<u64> {
        self.ask("credentials", json!({"name": user})).await[mechanism].as_u64()
    }

    pub async fn set_credential(&self, user: &str, mechanism: &str, password: &str, iterations: u64) {
        let about = json!({"name": user, "mechanism": mechanism, "password": password, "iterations": iterations});
        self.change("set-credential", about, async || self.iterations(user, mechanism).await == Some(iterations)).await;
    }

    pub async fn delete_credential(&self, user: &str, mechanism: &str) {
        let is_gone = async || self.iterations(user, mechanism).await.is_none();
        self.change("delete-credential", json!({"name": user, "mechanism": mechanism}), is_gone).await;
    }

    pub async fn logs_in(&self, user: &str, mechanism: &str, password: &str) -> bool {
        self.ask("log-in", json!({"name": user, "mechanism": mechanism, "password": password})).await == true
    }
}

/// A `provider` block for a port on loopback, with further arguments.
pub fn provider(port: u16, arguments: &str) -> String {
    format!("provider \"kafka\" {{\n  bootstrap_servers = [\"127.0.0.1:{port}\"]\n{arguments}\n}}\n")
}
