//! Fetches the remote modules of a plan that the server starts. It uses only the credentials that it is given.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use percent_encoding::percent_decode_str;
use reqwest::{Response, Url};

use super::bucket::StoredObject;
use super::error::{ModuleError, ModuleErrorKind, Result, failed, unsupported};
use super::fetcher::Fetcher;
use super::git_http::{Login, Remote};
use super::git_pack::{archive_of, commit_of};
use super::source::source_name;
use super::transport::Transport;
use super::unpack::untar;
use super::walk::Collector;
use crate::backends::plugin::token_variable;
use crate::domain::mark_modes;
use crate::lang::{Documents, ModuleManifest, Needs};
use crate::net::{ContentCache, Downloader, is_loopback};

const MAX_MODULES: usize = 200;
const TIME_LIMIT: Duration = Duration::from_secs(300);
/// GitHub wants this name beside a token, and the other forges take any.
const TOKEN_USER: &str = "x-access-token";

pub struct ServerTransport {
    pub forge: ForgeLogin,
    /// The workspace's environment variables, which may hold tokens as `TF_TOKEN_host`.
    pub variables: BTreeMap<String, String>,
    pub cache: Arc<ContentCache>,
}

/// The bound forge, whose token also reads the modules that it hosts.
pub struct ForgeLogin {
    pub server: Url,
    pub token: String,
}

impl ServerTransport {
    /// Adds each remote module that the documents call, as the CLI would. It blocks its thread while it unpacks.
    pub async fn add_modules(&self, documents: Documents) -> Result<Documents> {
        let late = |_| failed(format!("The remote modules were not fetched within {} seconds.", TIME_LIMIT.as_secs()));
        tokio::time::timeout(TIME_LIMIT, self.follow_calls(documents)).await.map_err(late)?
    }

    async fn follow_calls(&self, mut documents: Documents) -> Result<Documents> {
        let mut collector = Collector::starting_with((*documents.files).clone());
        let (mut fetcher, mut manifest) = (Fetcher::default(), ModuleManifest::default());
        // Each round may find modules that call further ones.
        while let missing = Needs::of(&documents, &manifest).remote
            && !missing.is_empty()
        {
            if manifest.0.len() + missing.len() > MAX_MODULES {
                return Err(failed(format!("The documents call more than the limit of {MAX_MODULES} remote modules.")));
            }
            for (call, place) in missing {
                let name = source_name(&call.source);
                let explain = |ModuleError { kind, detail }| {
                    kind.saying(format!("{place}: Cannot fetch the module {name}. {detail}"))
                };
                let fetched = fetcher.fetch(&call, &documents.root, &mut collector, self).await.map_err(explain)?;
                if let Some(problem) = collector.problems.iter().find(|problem| problem.is_error()) {
                    return Err(explain(failed(format!(
                        "One of its configuration files is left out. {}",
                        problem.detail
                    ))));
                }
                manifest.0.push(fetched);
            }
            documents.files = Arc::new(collector.files.clone());
        }
        if !manifest.0.is_empty() {
            let (files, path) = (Arc::make_mut(&mut documents.files), documents.root.join(ModuleManifest::PATH));
            files.insert(path.map_err(failed)?, serde_json::json!(manifest).to_string().into_bytes().into());
            mark_modes(files, &documents.root, collector.modes);
        }
        Ok(documents)
    }

    /// The server has no SSH key, so it reads such a remote from the same host over HTTP.
    fn over_http(&self, remote: &str) -> Result<(Url, Option<Login>)> {
        let as_url =
            if remote.contains("://") { remote.to_owned() } else { format!("ssh://{}", remote.replacen(':', "/", 1)) };
        let (written, forge) = (Url::parse(&as_url).map_err(failed)?, &self.forge.server);
        let (host, path) = (written.host_str().unwrap_or_default(), written.path().trim_start_matches('/'));
        let mut url = match written.scheme() {
            "ssh" | "git" if Some(host) == forge.host_str() => {
                Url::parse(&format!("{}/{path}", forge.as_str().trim_end_matches('/'))).map_err(failed)?
            }
            "ssh" | "git" => Url::parse(&format!("https://{host}/{path}")).map_err(failed)?,
            "https" => written.clone(),
            "http" if is_loopback(&written) || written.origin() == forge.origin() => written.clone(),
            _ => return Err(unsupported("The server fetches from git over HTTPS alone.")),
        };
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let own = (!url.username().is_empty())
            .then(|| (decoded(url.username()), decoded(url.password().unwrap_or_default())));
        _ = (url.set_username(""), url.set_password(None));
        let is_on_forge = url.as_str().starts_with(&format!("{}/", forge.as_str().trim_end_matches('/')));
        let of_forge = is_on_forge.then(|| self.forge.token.clone());
        let token = self.registry_token(url.authority())?.or(of_forge).map(|token| (TOKEN_USER.to_owned(), token));
        Ok((url, own.clone().filter(|(_, password)| !password.is_empty()).or(token).or(own)))
    }
}

#[async_trait]
impl Transport for ServerTransport {
    async fn get(&self, url: &Url, token: Option<&str>) -> Result<Response> {
        let answer = Downloader::starting_at(url).map_err(failed)?.get(url, token).await;
        answer.map_err(|cause| ModuleErrorKind::Unavailable.saying(format!("Cannot reach {cause}.")))
    }

    fn registry_token(&self, host: &str) -> Result<Option<String>> {
        Ok(self.variables.get(&token_variable(host)).cloned())
    }

    fn place_of_token(&self, host: &str) -> String {
        format!("on the server, from `trueup env set {}`", token_variable(host))
    }

    async fn check_out(&self, remote: &str, reference: &str, folder: &Path) -> Result<String> {
        let (url, login) = self.over_http(remote)?;
        let advice = format!(
            " Check the address. A private repository must be open to the forge's token, or have one {}.",
            self.place_of_token(url.authority())
        );
        let remote = Remote::open(url, login, &advice).await?;
        let commit = remote.resolve(reference)?;
        let fetch = async { archive_of(&remote.pack_with(&commit).await?, &commit) };
        let archive = self.cache.get_or_fetch(&format!("{} {commit}", remote.url()), fetch).await?;
        untar(&*archive, folder)?;
        commit_of(&archive)
    }

    async fn read_object(&self, _: &StoredObject) -> Result<Vec<u8>> {
        Err(unsupported("The server has no credentials for a bucket. Plan from a pipeline, or use git or a registry."))
    }

    fn cache(&self) -> Option<&ContentCache> {
        Some(&self.cache)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_token_goes_to_its_own_host_alone() {
        let transport = ServerTransport {
            forge: ForgeLogin { server: "https://forge.example:3000/git".parse().unwrap(), token: "bound".into() },
            variables: [("TF_TOKEN_other_example".to_owned(), "stored".to_owned())].into(),
            cache: Arc::default(),
        };
        for (remote, url, password) in [
            ("git@forge.example:ops/m.git", "https://forge.example:3000/git/ops/m.git", Some("bound")),
            ("ssh://git@forge.example:2222/ops/m", "https://forge.example:3000/git/ops/m", Some("bound")),
            ("https://forge.example/ops/m", "https://forge.example/ops/m", None),
            ("https://forge.example:3000/git/../gitter/m", "https://forge.example:3000/gitter/m", None),
            ("https://forge.example:3000@third.example/m", "https://third.example/m", Some("3000")),
            ("git@other.example:ops/m", "https://other.example/ops/m", Some("stored")),
        ] {
            let (found, login) = transport.over_http(remote).unwrap();
            assert_eq!((found.as_str(), login.as_ref().map(|(_, password)| password.as_str())), (url, password));
        }
        for remote in ["file:///srv/m", "http://other.example/m"] {
            assert_eq!(transport.over_http(remote).unwrap_err().kind, ModuleErrorKind::Unsupported);
        }
    }
}
