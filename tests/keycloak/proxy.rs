//! A proxy between trueup and the real server, which counts requests, adds a base path and injects faults.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
}

struct Shared {
    server: String,
    base_path: &'static str,
    http: reqwest::Client,
    script: Mutex<Script>,
}

#[derive(Default)]
pub struct Script {
    /// Each request, as "200 GET /path?query".
    pub log: Vec<String>,
    /// What to do, once, about the first request whose "METHOD /path?query" matches the pattern.
    pub faults: Vec<(&'static str, Fault)>,
}

pub enum Fault {
    Answer(u16, &'static str),
    /// The server gets the request, and its answer becomes a 502.
    LoseAnswer,
    Delay(Duration),
}

impl Proxy {
    pub async fn to(server: &str, base_path: &'static str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let http = reqwest::Client::builder().no_proxy().build().expect("a client");
        let shared = Arc::new(Shared { server: server.to_owned(), base_path, http, script: Mutex::default() });
        let router = axum::Router::new().fallback(pass_on).with_state(shared.clone());
        tokio::spawn(async { axum::serve(listener, router).await.expect("the proxy runs") });
        Self { url, shared }
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.shared.script()
    }

    /// The requests since the last call.
    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.script().log)
    }
}

impl Shared {
    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().expect("nothing panics with the script locked")
    }

    fn take_fault(&self, request: &str) -> Option<Fault> {
        let faults = &mut self.script().faults;
        let at = faults.iter().position(|(it, _)| regex::Regex::new(it).expect("a pattern").is_match(request))?;
        Some(faults.remove(at).1)
    }
}

async fn pass_on(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (line, target) = (format!("{method} {uri}"), uri.to_string());
    let Some(path) = target.strip_prefix(shared.base_path) else { return StatusCode::NOT_FOUND.into_response() };
    let fault = shared.take_fault(&line);
    if let Some(Fault::Answer(status, body)) = fault {
        return (StatusCode::from_u16(status).expect("a status"), body).into_response();
    }
    headers.remove("host");
    let request = shared.http.request(method, format!("{}{path}", shared.server)).headers(headers).body(body);
    let answer = request.send().await.expect("an answer");
    shared.script().log.push(format!("{} {line}", answer.status().as_u16()));
    match fault {
        Some(Fault::LoseAnswer) => return StatusCode::BAD_GATEWAY.into_response(),
        Some(Fault::Delay(pause)) => tokio::time::sleep(pause).await,
        _ => {}
    }
    let location = answer.headers().get("location").map(|it| [("location", it.clone())]);
    (answer.status(), location, answer.bytes().await.expect("a body")).into_response()
}
