//! What every request to the server has in common.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, Url};

use crate::net;

/// A base URL of the server, with the headers and the time-out of each request to it.
#[derive(Clone)]
pub struct Transport {
    pub url: Url,
    pub http: net::Client,
    pub headers: HeaderMap,
    pub timeout: Option<Duration>,
}

impl Transport {
    pub(super) fn request(
        &self,
        method: Method,
        segments: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> RequestBuilder {
        let request = self.http.request(method, segments).headers(self.headers.clone());
        match self.timeout {
            Some(timeout) => request.timeout(timeout),
            None => request,
        }
    }
}
