//! Signs in to an API server, and sends requests to it.

use reqwest::{Method, RequestBuilder};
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

pub struct Client {
    access: Access,
    transport: Mutex<Transport>,
    pub(super) discovered: DiscoveryCache,
}

/// An HTTP client, and the credentials that an exec command issued for it.
struct Transport {
    http: net::Client,
    issued: Option<ExecCredentials>,
}

/// The answer to `GET /api`. Its shape shows that the server is a Kubernetes API server.
#[derive(Deserialize)]
struct Versions {
    #[serde(rename = "versions")]
    _versions: Vec<Str>,
}

impl Transport {
    async fn open(access: &Access) -> Result<Self, BackendError> {
        let issued = match &access.login {
            Login::Exec(exec) => Some(exec.run().await?),
            _ => None,
        };
        let identity = issued.as_ref().and_then(ExecCredentials::identity).or_else(|| access.tls.identity.clone());
        let tls = net::Tls { identity, ..access.tls.clone() };
        let http = net::Client::new(access.endpoint.clone(), &tls, access.proxy.clone());
        Ok(Self { http: http.map_err(|error| BackendError::rejected(error.to_string()))?, issued })
    }
}

impl Client {
    /// Signs in, so that wrong settings are reported once rather than for every object.
    pub async fn connect(access: Access) -> Result<Self, BackendError> {
        let client =
            Self { transport: Mutex::new(Transport::open(&access).await?), access, discovered: Default::default() };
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
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, ApiError> {
        let request_kind = RequestKind::of(&method);
        let request = complete(self.signed(method, path).await?);
        let answer = net::send(request).await.map_err(|error| ApiError::unanswered(&error, request_kind))?;
        if !answer.status.is_success() {
            return Err(ApiError::refused(&answer, request_kind));
        }
        serde_json::from_slice(&answer.body).map_err(|_| ApiError::unexpected_answer(request_kind))
    }

    async fn signed(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, BackendError> {
        let mut transport = self.transport.lock().await;
        if transport.issued.as_ref().is_some_and(ExecCredentials::is_expiring) {
            *transport = Transport::open(&self.access).await?;
        }
        let request = transport.http.request(method, path);
        Ok(match (&self.access.login, transport.issued.as_ref().and_then(|issued| issued.token.as_ref())) {
            // A token from `file()` ends with a newline.
            (Login::Token(token), _) | (_, Some(token)) => request.bearer_auth(token.trim()),
            (Login::Password { username, password }, _) => request.basic_auth(username, Some(password)),
            _ => request,
        })
    }
}
