//! What the in-process simulators share: a server on loopback, and a script of things that go wrong.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::Value as Json;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// A simulated system.
pub trait Model: Send + 'static {
    /// The name by which a request is logged, and by which faults find it.
    fn name_of(request: &Parts, body: &str) -> String;

    fn answer(&mut self, request: &Parts, body: &str) -> Reply;
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

#[derive(Clone)]
pub enum Fault {
    /// The request has no effect, and gets this answer.
    Answer(Reply),
    /// The request takes effect, and a gateway loses the answer.
    LoseAnswer,
}

/// A running simulator. It stops serving when it is dropped.
pub struct Simulator<M> {
    pub url: String,
    model: Arc<Mutex<M>>,
    script: Arc<Mutex<Script>>,
    server: JoinHandle<()>,
}

#[derive(Default)]
struct Script {
    calls: Vec<String>,
    /// Each fault is for the next request of its name. `None` lets that request through.
    faults: Vec<(String, Option<Fault>)>,
}

impl<M: Model> Simulator<M> {
    pub async fn start(model: M) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let (model, script) = (Arc::new(Mutex::new(model)), Arc::<Mutex<Script>>::default());
        let shared = (model.clone(), script.clone());
        let handle = async move |request: Parts, body: String| {
            let fault = lock(&shared.1).note(M::name_of(&request, &body));
            match fault {
                None => lock(&shared.0).answer(&request, &body),
                Some(Fault::Answer(reply)) => reply,
                Some(Fault::LoseAnswer) => {
                    lock(&shared.0).answer(&request, &body);
                    Reply::text(504, "<h1>Gateway Time-out</h1>")
                }
            }
        };
        let serving = axum::serve(listener, axum::Router::new().fallback(handle));
        Self { url, model, script, server: tokio::spawn(async { serving.await.expect("the simulator serves") }) }
    }

    /// The system itself, for changes by hand.
    pub fn model(&self) -> MutexGuard<'_, M> {
        lock(&self.model)
    }

    /// Scripts the next request of this name that is not scripted yet.
    pub fn next(&self, name: &str, fault: impl Into<Option<Fault>>) {
        lock(&self.script).faults.push((name.to_owned(), fault.into()));
    }

    #[track_caller]
    pub fn assert_faults_were_met(&self) {
        assert_eq!(Vec::from_iter(lock(&self.script).faults.iter().map(|(name, _)| name)), [""; 0]);
    }

    /// The names of the requests since this was last called.
    pub fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.script).calls)
    }

    pub async fn until_called(&self, name: &str) {
        super::eventually(name, async || lock(&self.script).calls.iter().any(|call| call == name).then_some(())).await;
    }
}

impl Script {
    fn note(&mut self, name: String) -> Option<Fault> {
        let scripted = self.faults.iter().position(|(wanted, _)| *wanted == name);
        self.calls.push(name);
        self.faults.remove(scripted?).1
    }
}

impl Reply {
    pub fn text(status: u16, body: &str) -> Self {
        Self { status, headers: HeaderMap::new(), body: body.to_owned() }
    }

    pub fn json(status: u16, body: &Json) -> Self {
        let mut reply = Self::text(status, &body.to_string());
        reply.headers.insert("content-type", "application/json".parse().expect("a header"));
        reply
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        (StatusCode::from_u16(self.status).expect("a status"), self.headers, self.body).into_response()
    }
}

impl<M> Drop for Simulator<M> {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
