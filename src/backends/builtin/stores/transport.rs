//! Sends the requests of `object_store` through `net`, so that the outbound rules hold for them too.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::path::Path;
use object_store::{ClientOptions, GetOptions, GetResult, ObjectStore, RetryConfig};
use reqwest::{StatusCode, Url};

use super::config::misconfigured;
use crate::backends::toolkit::{RequestKind, unless_absent};
use crate::engine::{BackendError, ErrorClass};
use crate::model::Quoted;
use crate::net::{self, Answer, Client, Tls};

#[derive(Clone)]
pub struct Transport {
    tls: Tls,
    /// Why the last request failed. The library's own errors may quote a signed URL or the body of an answer.
    failure: Arc<Mutex<Option<BackendError>>>,
}

impl Transport {
    pub fn new(tls: Tls) -> Self {
        Self { tls, failure: Arc::default() }
    }

    /// The engine retries a read by itself.
    pub fn without_retries() -> RetryConfig {
        RetryConfig { max_retries: 0, ..RetryConfig::default() }
    }

    /// Makes one request, and fails unless the answer is a success.
    pub async fn send(&self, request: HttpRequest) -> Result<Answer, BackendError> {
        let (head, body) = request.into_parts();
        let url: Url = head.uri.to_string().parse().map_err(|_| misconfigured("gives a malformed URL"))?;
        let host = url.host_str().unwrap_or_default().to_owned();
        let client = Client::new(url, &self.tls, None).map_err(|error| BackendError::rejected(error.to_string()))?;
        let mut request = client.request_endpoint(head.method).headers(head.headers);
        if let Some(bytes) = body.as_bytes().filter(|bytes| !bytes.is_empty()) {
            request = request.body(bytes.clone());
        }
        let answer = net::send(request).await.map_err(|error| {
            BackendError::new(RequestKind::Read.class_of_transport(&error), format!("cannot reach {host}: {error}"))
        })?;
        let (class, advice) = match answer.status {
            status if status.is_success() => return Ok(answer),
            StatusCode::NOT_FOUND => (ErrorClass::Absent, ""),
            status if status.is_redirection() => (ErrorClass::Rejected, ". Check the region or the address"),
            _ => (RequestKind::Read.class_of_status(&answer), ""),
        };
        Err(BackendError::new(class, format!("{host} answered {}{advice}", answer.status)))
    }

    /// The objects of a store that was built with this transport.
    pub fn into_objects(self, store: object_store::Result<impl ObjectStore>) -> Result<Objects, BackendError> {
        let store = store.map_err(|_| misconfigured("has a key, a token or an address that is malformed"))?;
        Ok(Objects { store: Box::new(store), transport: self })
    }
}

/// A bucket, for reading.
pub struct Objects {
    store: Box<dyn ObjectStore>,
    pub transport: Transport,
}

impl Objects {
    pub async fn get(&self, key: &str, version: Option<String>) -> Result<Vec<u8>, BackendError> {
        let found = self.ask(key, GetOptions { version, ..GetOptions::default() }).await?;
        found.bytes().await.map(Vec::from).map_err(|_| self.failure(key))
    }

    pub async fn get_if_present(&self, key: &str) -> Result<Option<Vec<u8>>, BackendError> {
        unless_absent(self.get(key, None).await)
    }

    pub async fn head(&self, key: &str) -> Result<GetResult, BackendError> {
        self.ask(key, GetOptions { head: true, ..GetOptions::default() }).await
    }

    async fn ask(&self, key: &str, options: GetOptions) -> Result<GetResult, BackendError> {
        let path = Path::parse(key).map_err(|_| misconfigured(format!("names {}, which is no key", Quoted(key))))?;
        self.store.get_opts(&path, options).await.map_err(|_| self.failure(key))
    }

    fn failure(&self, key: &str) -> BackendError {
        let failure = self.transport.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        let error = failure.unwrap_or_else(|| BackendError::rejected("the answer is not that of an object store"));
        BackendError { message: format!("cannot read {}: {}", Quoted(key), error.message), ..error }
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let Answer { status, mut headers, body } = self.send(request).await.map_err(|error| {
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error.clone());
            HttpError::new(HttpErrorKind::Unknown, error)
        })?;
        // The library requires a length, which an answer in chunks lacks.
        headers.insert(http::header::CONTENT_LENGTH, body.len().into());
        let mut response = HttpResponse::new(body.into());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}
