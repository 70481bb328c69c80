//! Calls to a Terraform module registry: discovery, tokens and JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use reqwest::{Response, StatusCode, Url};
use serde::de::DeserializeOwned;

use super::client::http_builder;
use super::failure::root_cause;
use super::{Failure, Result};
use crate::backends::plugin::token_variable;
use crate::cli::failure::FailureCode;
use crate::lang::registry_token;
use crate::model::FilePath;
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
        let answer = self.get(&discovery).await?;
        // A relative address starts where the answer came from, after any redirect.
        let discovery = answer.url().clone();
        let services: BTreeMap<String, serde_json::Value> = self.read(answer).await?;
        let base = services.get(&format!("{}s.v1", self.kind)).and_then(|base| base.as_str());
        let base = base.ok_or_else(|| failed(format!("{} has no {} registry.", self.host, self.kind)))?;
        discovery.join(&format!("{}/{name}/", base.trim_end_matches('/'))).map_err(failed)
    }

    pub async fn get(&self, url: &Url) -> Result<Response> {
        let variable = token_variable(self.host);
        let token = if url.scheme() == "https" || is_loopback(url) { token_for(self.host)? } else { None };
        let answer = get(url, token.as_deref()).await?;
        let refusal = failed(format!("The registry answered {} for {}.", answer.status(), url.path()));
        match answer.status() {
            status if status.is_success() => Ok(answer),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                Err(refusal.with_advice(format_args!(
                    "Check the name. A private {} needs a token in {variable}, or one from `terraform login`.",
                    self.kind
                )))
            }
            _ => Err(refusal),
        }
    }

    pub async fn read<T: DeserializeOwned>(&self, answer: Response) -> Result<T> {
        let path = answer.url().path().to_owned();
        serde_json::from_slice(&answer.bytes().await.map_err(broke_off)?)
            .map_err(|error| failed(format!("The answer for {path} is not that of a {} registry: {error}.", self.kind)))
    }
}

/// The token for a registry: from the environment, or else from the files of Terraform or OpenTofu.
pub fn token_for(host: &str) -> Result<Option<String>> {
    if let Ok(token) = std::env::var(token_variable(host)) {
        return Ok(Some(token));
    }
    for path in configuration_files() {
        let content = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            content => content.map_err(|error| Failure::file("read", &path, error))?,
        };
        let name = FilePath::new(&path.file_name().unwrap_or_default().to_string_lossy()).unwrap_or(FilePath::ROOT);
        // Terraform reads these in an older and laxer syntax, so one that fails here must not stop a public module.
        if let Ok(Some(token)) = registry_token(&name, &content, host) {
            return Ok(Some(token.into()));
        }
    }
    Ok(None)
}

/// A file that the environment names takes the place of all others.
fn configuration_files() -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(named) = variable("TF_CLI_CONFIG_FILE") {
        return vec![named];
    }
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let shared = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    let in_home = [".tofurc", ".terraformrc", ".terraform.d/credentials.tfrc.json"].map(|name| home.join(name));
    in_home
        .into_iter()
        .chain(["opentofu/tofurc", "opentofu/credentials.tfrc.json"].map(|name| shared.join(name)))
        .collect()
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
