//! Reaches remote modules with the user's own programs and credentials.

use std::path::Path;

use async_trait::async_trait;
use reqwest::{Response, Url};

use crate::backends::plugin::token_variable;
use crate::cli::client::http_builder;
use crate::cli::git;
use crate::cli::registry::token_for;
use crate::modules::{ModuleError, ModuleErrorKind, StoredObject, Transport, without_credentials};
use crate::net::{ContentCache, root_cause};

pub struct UserTransport;

#[async_trait]
impl Transport for UserTransport {
    async fn get(&self, url: &Url, token: Option<&str>) -> Result<Response, ModuleError> {
        let unreachable = |error: reqwest::Error| {
            let (host, cause) = (url.host_str().unwrap_or_default(), root_cause(&error.without_url()));
            ModuleErrorKind::Unavailable.saying(format!("Cannot reach {host}: {cause}."))
        };
        let request = http_builder(url).build().map_err(unreachable)?.get(url.clone());
        token.iter().fold(request, |request, token| request.bearer_auth(token.trim())).send().await.map_err(unreachable)
    }

    fn registry_token(&self, host: &str) -> Result<Option<String>, ModuleError> {
        token_for(host).map_err(|failure| ModuleErrorKind::File.saying(failure.detail))
    }

    fn place_of_token(&self, host: &str) -> String {
        format!("in {}, or one from `terraform login`", token_variable(host))
    }

    async fn check_out(&self, remote: &str, reference: &str, folder: &Path) -> Result<String, ModuleError> {
        let commit = check_out(remote, reference, folder).await;
        commit.map_err(|error| ModuleErrorKind::Failed.saying(without_credentials(&error)))
    }

    async fn read_object(&self, object: &StoredObject) -> Result<Vec<u8>, ModuleError> {
        object.download().await
    }

    fn cache(&self) -> Option<&ContentCache> {
        None
    }
}

async fn check_out(remote: &str, reference: &str, folder: &Path) -> Result<String, String> {
    git::run(folder, &["init", "--quiet"]).await?;
    git::run(folder, &["remote", "add", "--", "origin", remote]).await?;
    let commit = match git::run(folder, &["fetch", "--quiet", "--depth=1", "--", "origin", reference]).await {
        Ok(_) => "FETCH_HEAD",
        // No server resolves an abbreviated commit, so that takes the whole history.
        Err(_) if reference.chars().all(|digit| digit.is_ascii_hexdigit()) => {
            git::run(folder, &["fetch", "--quiet", "--tags", "origin"]).await.map(|_| reference)?
        }
        Err(error) => return Err(error),
    };
    git::run(folder, &["checkout", "--quiet", "--detach", commit, "--"]).await?;
    if folder.join(".gitmodules").exists() {
        git::run(folder, &["submodule", "--quiet", "update", "--init", "--recursive"]).await?;
    }
    git::run(folder, &["rev-parse", "HEAD"]).await
}
