//! Calls to a Terraform module registry: discovery, tokens and JSON.

use std::collections::BTreeMap;

use reqwest::{Response, StatusCode, Url};
use serde::de::DeserializeOwned;

use super::client::http_builder;
use super::failure::root_cause;
use super::{Failure, Result};
use crate::backends::plugin::token_variable;
use crate::cli::failure::FailureCode;
use crate::net::is_loopback;

pub struct Registry<'a> {
    pub host: &'a str,
    /// The kind of registry, such as `module`.
    pub kind: &'static str,
}

impl Registry<'_> {
    /// The URL under which the registry keeps `name`, with a slash at its end.
    pub async fn folder_of(&self, name: &str) -> Result<Url> {
        let mut discovery = Url::parse(&format!("https://{}/.well-known/terraform.json", self.host)).map_err(failed)?;
        if is_loopback(&discovery) {
            _ = discovery.set_scheme("http");
        }
        let services: BTreeMap<String, serde_json::Value> = self.read(self.get(&discovery).await?).await?;
        let base = services.get(&format!("{}s.v1", self.kind)).and_then(|base| base.as_str());
        let base = base.ok_or_else(|| failed(format!("{} has no {} registry.", self.host, self.kind)))?;
        discovery.join(&format!("{}/{name}/", base.trim_end_matches('/'))).map_err(failed)
    }

    pub async fn get(&self, url: &Url) -> Result<Response> {
        let variable = token_variable(self.host);
        let token = if url.scheme() == "https" || is_loopback(url) { std::env::var(&variable).ok() } else { None };
        let answer = get(url, token.as_deref()).await?;
        let refusal = failed(format!("The registry answered {} for {}.", answer.status(), url.path()));
        match answer.status() {
            status if status.is_success() => Ok(answer),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Err(refusal
                .with_advice(format_args!("Check the name. A private {} needs a token in {variable}.", self.kind))),
            _ => Err(refusal),
        }
    }

    pub async fn read<T: DeserializeOwned>(&self, answer: Response) -> Result<T> {
        let path = answer.url().path().to_owned();
        serde_json::from_slice(&answer.bytes().await.map_err(broke_off)?)
            .map_err(|error| failed(format!("The answer for {path} is not that of a {} registry: {error}.", self.kind)))
    }
}

/// The token does not follow a redirect to another host.
pub async fn get(url: &Url, token: Option<&str>) -> Result<Response> {
    let unreachable = |error: reqwest::Error| {
        failed(format!("Cannot reach {}: {}.", url.host_str().unwrap_or_default(), root_cause(&error.without_url())))
    };
    let mut request = http_builder(url).build().map_err(unreachable)?.get(url.clone());
    if let Some(token) = token {
        request = request.bearer_auth(token.trim());
    }
    request.send().await.map_err(unreachable)
}

pub fn broke_off(error: reqwest::Error) -> Failure {
    failed(format!("A download broke off: {}.", root_cause(&error.without_url())))
}

pub fn failed(detail: impl ToString) -> Failure {
    Failure::new(FailureCode::Download, detail.to_string())
}
