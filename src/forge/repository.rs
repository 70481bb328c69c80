//! Calls about one repository.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::calls::{parse, send};
use super::commits::{CommitId, Tree};
use super::error::{ForgeError, Result};
use super::github_app::Installations;
use crate::domain::{Binding, Forge, ForgeCredentials};
use crate::modules::{ForgeLogin, ServerTransport};
use crate::net::{Answer, Client, ContentCache, Tls};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 100;

/// What a process remembers of all forges.
#[derive(Default)]
pub struct Forges {
    installations: Installations,
    cache: Arc<ContentCache>,
}

pub struct Repository {
    pub(super) forge: Forge,
    pub(super) server: Url,
    /// A client of the API's root.
    client: Client,
    /// The path segments from the API's root to the repository.
    prefix: Vec<String>,
    credentials: (HeaderName, HeaderValue),
    token: String,
    /// The name that the CLI gives a clone of this repository.
    pub name: String,
    pub(super) cache: Arc<ContentCache>,
    /// The commits that have been listed. Each stack reads the same ones.
    pub(super) trees: Mutex<HashMap<CommitId, Arc<Tree>>>,
}

/// A repository's id, and its name now.
#[derive(Deserialize)]
pub struct Identity {
    pub id: i64,
    #[serde(rename = "full_name", alias = "path_with_namespace")]
    pub name: String,
}

/// The forge's public server, if it has a single one.
pub fn default_server(forge: Forge) -> Option<&'static str> {
    match forge {
        Forge::GitHub => Some("https://github.com"),
        Forge::GitLab => Some("https://gitlab.com"),
        Forge::Gitea => None,
    }
}

impl Forges {
    pub async fn open(&self, binding: &Binding) -> Result<Repository> {
        let Binding { forge, server, repository, credentials, .. } = binding;
        let server = Url::parse(server).ok().filter(|url| {
            let is_bare = url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none();
            matches!(url.scheme(), "http" | "https") && is_bare
        });
        let server = server.ok_or_else(|| ForgeError::refused("the server is not like https://git.example.com"))?;
        let parts = parts_of(*forge, repository)?;
        let site = server.as_str().trim_end_matches('/');
        let (root, prefix, header, scheme) = match forge {
            Forge::GitHub if server.host_str() == Some("github.com") => {
                ("https://api.github.com".to_owned(), [&["repos"], &*parts].concat(), AUTHORIZATION, "Bearer ")
            }
            Forge::GitHub => (format!("{site}/api/v3"), [&["repos"], &*parts].concat(), AUTHORIZATION, "Bearer "),
            Forge::Gitea => (format!("{site}/api/v1"), [&["repos"], &*parts].concat(), AUTHORIZATION, "token "),
            Forge::GitLab => {
                (format!("{site}/api/v4"), vec!["projects", repository], HeaderName::from_static("private-token"), "")
            }
        };
        let root = Url::parse(&root).map_err(|error| ForgeError::refused(error.to_string()))?;
        let client =
            Client::new(root, &Tls::default(), None).map_err(|error| ForgeError::refused(error.to_string()))?;
        let name =
            format!("{}{}/{repository}", server.host_str().unwrap_or_default(), server.path().trim_end_matches('/'));
        let token = match credentials {
            ForgeCredentials::Token(token) => token.clone(),
            ForgeCredentials::GitHubApp { id, private_key } if *forge == Forge::GitHub => {
                self.installations.token(&client, (site, &prefix), id, private_key).await?
            }
            ForgeCredentials::GitHubApp { .. } => return Err(ForgeError::refused("only GitHub has apps")),
        };
        let value = if token.is_empty() { None } else { HeaderValue::try_from(format!("{scheme}{token}")).ok() };
        let mut value =
            value.ok_or_else(|| ForgeError::refused("the token is empty, or has a character that no token has"))?;
        value.set_sensitive(true);
        Ok(Repository {
            forge: *forge,
            prefix: prefix.into_iter().map(str::to_owned).collect(),
            server,
            client,
            credentials: (header, value),
            token,
            name,
            cache: self.cache.clone(),
            trees: Mutex::default(),
        })
    }
}

impl Repository {
    /// Looks the repository up by its id where that is known, as its old name may be someone else's by now.
    pub async fn identify(&self, id: Option<i64>) -> Result<Identity> {
        let collection = if self.forge == Forge::GitLab { "projects" } else { "repositories" };
        let request = id.map_or_else(|| self.get(&[]), |id| self.at_root(Method::GET, [collection, &id.to_string()]));
        let identity: Identity = self.json("read the repository", request).await?;
        parts_of(self.forge, &identity.name).map(drop).map(|()| identity)
    }

    /// Fetches modules with this repository's token, and with those in a workspace's environment `variables`.
    pub fn module_transport(&self, variables: BTreeMap<String, String>) -> ServerTransport {
        let forge = ForgeLogin { server: self.server.clone(), token: self.token.clone() };
        ServerTransport { forge, variables, cache: self.cache.clone() }
    }

    /// A request for a path below the repository. Each segment is escaped.
    pub(super) fn request(&self, method: Method, below: &[&str]) -> RequestBuilder {
        self.at_root(method, self.prefix.iter().map(String::as_str).chain(below.iter().copied()))
    }

    fn at_root<'a>(&self, method: Method, segments: impl IntoIterator<Item = &'a str>) -> RequestBuilder {
        let (name, value) = self.credentials.clone();
        self.client.request(method, segments).header(name, value).timeout(TIMEOUT)
    }

    pub(super) fn get(&self, below: &[&str]) -> RequestBuilder {
        self.request(Method::GET, below)
    }

    /// Sends a request and parses its answer.
    pub(super) async fn json<T: DeserializeOwned>(&self, purpose: &str, request: RequestBuilder) -> Result<T> {
        parse(purpose, &self.send(purpose, request).await?)
    }

    pub(super) async fn send(&self, purpose: &str, request: RequestBuilder) -> Result<Answer> {
        send(purpose, request)
            .await
            .map_err(|error| ForgeError { cause: error.cause.replace(&self.token, "(token)"), ..error })
    }

    /// All items of a list.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        purpose: &str,
        list: impl Fn() -> RequestBuilder,
    ) -> Result<Vec<T>> {
        self.pages(purpose, list, |page: Vec<T>| page).await
    }

    pub(super) async fn pages<Page: DeserializeOwned, T>(
        &self,
        purpose: &str,
        list: impl Fn() -> RequestBuilder,
        items: fn(Page) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let answer = self.send(purpose, list().query(&[("per_page", 100), ("limit", 50), ("page", page)])).await?;
            let listed = items(parse(purpose, &answer)?);
            let is_empty = listed.is_empty();
            all.extend(listed);
            let header = |name| answer.headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
            // Some of Gitea's lists have a count and no link.
            let has_more = header("link").any(|link| link.contains("rel=\"next\""))
                || header("x-total-count").any(|total| total.parse().is_ok_and(|total: usize| total > all.len()));
            if is_empty || !has_more {
                break;
            }
        }
        Ok(all)
    }
}

fn parts_of(forge: Forge, repository: &str) -> Result<Vec<&str>> {
    let parts: Vec<&str> = repository.split('/').collect();
    let is_plain = |part: &&str| {
        part.contains(char::is_alphanumeric) && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.+".contains(it))
    };
    if !parts.iter().all(is_plain) || parts.len() < 2 || (parts.len() > 2 && forge != Forge::GitLab) {
        return Err(ForgeError::refused("the repository is not like OWNER/NAME"));
    }
    Ok(parts)
}
