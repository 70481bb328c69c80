//! Signs in to an API server, and sends requests to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::cache::DiscoveryCache;
use super::error::ApiError;
use crate::backends::kubernetes::access::{Access, ExecCredentials, Login};
use crate::backends::toolkit::RequestKind;
use crate::engine::BackendError;
use crate::model::Str;
use crate::net;

/// The API server ends a watch within five minutes, as it is asked to.
const LONGEST_WATCH: Duration = Duration::from_secs(320);

pub struct Client {
    access: Access,
    /// Locked while an exec command runs, so that concurrent requests share its credentials.
    transport: Mutex<Arc<Transport>>,
    pub(super) discovered: DiscoveryCache,
}

/// An HTTP client, and the credentials that an exec command issued for it.
struct Transport {
    http: net::Client,
    issued: Option<ExecCredentials>,
    /// Whether they replace refused ones, and have not been accepted yet. Running the command again would not help.
    is_second_try: AtomicBool,
}

/// The answer to `GET /api`. Its shape shows that the server is a Kubernetes API server.
#[derive(Deserialize)]
struct Versions {
    #[serde(rename = "versions")]
    _versions: Vec<Str>,
}

impl Transport {
    async fn open(access: &Access, is_second_try: bool) -> Result<Arc<Self>, BackendError> {
        let issued = match &access.login {
            Login::Exec(exec) => Some(exec.run().await?),
            _ => None,
        };
        let identity = issued.as_ref().and_then(ExecCredentials::identity).or_else(|| access.tls.identity.clone());
        let tls = net::Tls { identity, ..access.tls.clone() };
        let http = net::Client::new(access.endpoint.clone(), &tls, access.proxy.clone());
        let http = http.map_err(|error| BackendError::rejected(error.to_string()))?;
        Ok(Arc::new(Self { http, issued, is_second_try: is_second_try.into() }))
    }
}

impl Client {
    /// Signs in, so that wrong settings are reported once rather than for every object.
    pub async fn connect(access: Access) -> Result<Self, BackendError> {
        let client = Self {
            transport: Mutex::new(Transport::open(&access, false).await?),
            access,
            discovered: Default::default(),
        };
        match client.fetch::<Versions>(&["api"]).await {
            Err(error) if !error.is_forbidden() => Err(error.context(format!("cannot use {}", client.endpoint()))),
            _ => Ok(client),
        }
    }

    pub fn endpoint(&self) -> Str {
        self.access.endpoint.as_str().trim_end_matches('/').into()
    }

    pub(super) async fn fetch<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ApiError> {
        self.call(Method::GET, path, |request| request).await
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        complete: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, ApiError> {
        let request_kind = RequestKind::of(&method);
        let unanswered = |error| ApiError::unanswered(&error, request_kind);
        let mut transport = self.current_transport().await?;
        let mut answer = net::send(complete(self.signed(&transport, &method, path))).await.map_err(unanswered)?;
        if answer.status == StatusCode::UNAUTHORIZED
            && let Some(renewed) = self.renew_after_refusal(&transport).await?
        {
            transport = renewed;
            answer = net::send(complete(self.signed(&transport, &method, path))).await.map_err(unanswered)?;
        }
        if answer.status != StatusCode::UNAUTHORIZED {
            transport.is_second_try.store(false, Ordering::Relaxed);
        }
        if !answer.status.is_success() {
            return Err(ApiError::refused(&answer, request_kind));
        }
        serde_json::from_slice(&answer.body).map_err(|_| ApiError::unexpected_answer(request_kind))
    }

    /// Sends a library's `GET`, and leaves the body of a success unread, as that of a watch goes on for minutes.
    pub async fn stream(&self, head: http::request::Parts) -> Result<http::Response<reqwest::Body>, BackendError> {
        let path = Vec::from_iter(head.uri.path().split('/').skip(1));
        let parameters = Vec::from_iter(head.uri.query().unwrap_or_default().split('&').filter_map(|pair| {
            let (name, value) = pair.split_once('=')?;
            Some((name, percent_decode_str(value).decode_utf8_lossy()))
        }));
        let request = self.signed(&*self.current_transport().await?, &Method::GET, &path);
        let request = request.query(&parameters).headers(head.headers).timeout(LONGEST_WATCH);
        let refusal = match net::send_for_stream(request).await {
            Ok(Ok(response)) => return Ok(response.into()),
            Ok(Err(answer)) => ApiError::refused(&answer, RequestKind::Read),
            Err(error) => ApiError::unanswered(&error, RequestKind::Read),
        };
        Err(refusal.context(format!("cannot use {}", self.endpoint())))
    }

    async fn current_transport(&self) -> Result<Arc<Transport>, BackendError> {
        let mut transport = self.transport.lock().await;
        if transport.issued.as_ref().is_some_and(ExecCredentials::is_expiring) {
            *transport = Transport::open(&self.access, false).await?;
        }
        Ok(transport.clone())
    }

    /// Other credentials with which to repeat a request, if an exec command can give them. It need not say when
    /// its credentials expire, and they may be revoked before that.
    async fn renew_after_refusal(&self, refused: &Arc<Transport>) -> Result<Option<Arc<Transport>>, BackendError> {
        let mut transport = self.transport.lock().await;
        if Arc::ptr_eq(&transport, refused) {
            if refused.issued.is_none() || refused.is_second_try.load(Ordering::Relaxed) {
                return Ok(None);
            }
            *transport = Transport::open(&self.access, true).await?;
        }
        Ok(Some(transport.clone()))
    }

    fn signed(&self, transport: &Transport, method: &Method, path: &[&str]) -> RequestBuilder {
        let request = transport.http.request(method.clone(), path);
        match (&self.access.login, transport.issued.as_ref().and_then(|issued| issued.token.as_ref())) {
            // A token from `file()` ends with a newline.
            (Login::Token(token), _) | (_, Some(token)) => request.bearer_auth(token.trim()),
            (Login::Password { username, password }, _) => request.basic_auth(username, Some(password)),
            _ => request,
        }
    }
}
