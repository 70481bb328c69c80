//! Stops an apply at its worst moment: the cluster has made an object, and the worker has not heard of it.

use std::sync::{Arc, Mutex};

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::documents::config_map;
use crate::support::cluster::Cluster;

/// A proxy on loopback in front of the test cluster. It holds back the answer to the create of `second`.
#[derive(Clone)]
pub struct Gate {
    pub namespace: String,
    url: String,
    cluster: Arc<Cluster>,
    http: reqwest::Client,
    creates: Arc<Mutex<Vec<String>>>,
    holds_updates: CancellationToken,
    reached: CancellationToken,
    opened: CancellationToken,
}

impl Gate {
    pub async fn start() -> Self {
        let cluster = Arc::new(Cluster::connect());
        let authority = reqwest::Certificate::from_pem(cluster.file("ca.crt").as_bytes()).expect("a certificate");
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let gate = Self {
            namespace: cluster.namespace().await,
            url: format!("http://{}", listener.local_addr().expect("an address")),
            cluster,
            http: reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build().expect("a client"),
            creates: Arc::default(),
            holds_updates: CancellationToken::new(),
            reached: CancellationToken::new(),
            opened: CancellationToken::new(),
        };
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(forward).with_state(gate.clone())).into_future(),
        );
        gate
    }

    /// The config maps `first`, `second` and `third`, each waiting for the one before.
    pub fn document(&self) -> String {
        [
            format!("provider \"kubernetes\" {{\n  host = {:?}\n  token = {:?}\n}}\n", self.url, self.cluster.token),
            config_map("first", &self.namespace, ""),
            config_map("second", &self.namespace, "depends_on = [kubernetes_config_map.first]"),
            config_map("third", &self.namespace, "depends_on = [kubernetes_config_map.second]"),
        ]
        .concat()
    }

    pub async fn reached(&self) {
        crate::support::eventually("the gate to be reached", async || self.reached.is_cancelled().then_some(())).await;
    }

    /// From now on it holds back the answer to every update too.
    pub fn hold_updates(&self) {
        self.holds_updates.cancel();
    }

    pub fn open(&self) {
        self.opened.cancel();
    }

    /// The name in each create that was sent, in order.
    pub fn creates(&self) -> Vec<String> {
        self.creates.lock().expect("no panic").clone()
    }
}

async fn forward(State(gate): State<Gate>, request: Request) -> (StatusCode, Vec<u8>) {
    let (mut head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.expect("a whole request");
    let sent: Value = serde_json::from_slice(&body).unwrap_or_default();
    let created = sent["metadata"]["name"].as_str().filter(|_| head.method == "POST");
    gate.creates.lock().expect("no panic").extend(created.map(str::to_owned));

    let is_held = created == Some("second") || (head.method == "PATCH" && gate.holds_updates.is_cancelled());
    head.headers.remove(header::HOST);
    let onward = gate.http.request(head.method, format!("{}{}", gate.cluster.url, head.uri));
    let answer = onward.headers(head.headers).body(body).send().await.expect("the cluster answers");
    let answer = (answer.status(), answer.bytes().await.expect("the cluster answers in full").into());
    if is_held {
        gate.reached.cancel();
        gate.opened.cancelled().await;
    }
    answer
}
