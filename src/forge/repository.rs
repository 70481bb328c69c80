//! Calls about one repository.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::{ForgeError, ForgeErrorKind, Result};
use crate::domain::{Binding, Forge};
use crate::net::{self, Answer, Client, SendOutcome, Tls};

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_MESSAGE: usize = 200;

pub struct Repository {
    pub(super) forge: Forge,
    client: Client,
    /// The path segments from the API's root to the repository.
    prefix: Vec<String>,
    credentials: (HeaderName, HeaderValue),
    token: String,
    /// The name that the CLI gives a clone of this repository.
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

impl Repository {
    pub fn open(binding: &Binding) -> Result<Self> {
        let Binding { forge, server, repository, token, .. } = binding;
        let server = Url::parse(server).ok().filter(|url| {
            let is_bare = url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none();
            matches!(url.scheme(), "http" | "https") && is_bare
        });
        let mut server = server.ok_or_else(|| ForgeError::refused("the server is not like https://git.example.com"))?;
        let parts: Vec<&str> = repository.split('/').collect();
        let is_plain = |part: &&str| {
            part.contains(char::is_alphanumeric)
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.+".contains(it))
        };
        if !parts.iter().all(is_plain) || parts.len() < 2 || (parts.len() > 2 && *forge != Forge::GitLab) {
            return Err(ForgeError::refused("the repository is not like OWNER/NAME"));
        }
        let name =
            format!("{}{}/{repository}", server.host_str().unwrap_or_default(), server.path().trim_end_matches('/'));
        let (prefix, header, scheme) = match forge {
            Forge::GitHub if server.host_str() == Some("github.com") => {
                server.set_host(Some("api.github.com")).map_err(|error| ForgeError::refused(error.to_string()))?;
                ([&["repos"], &*parts].concat(), AUTHORIZATION, "Bearer ")
            }
            Forge::GitHub => ([&["api", "v3", "repos"], &*parts].concat(), AUTHORIZATION, "Bearer "),
            Forge::Gitea => ([&["api", "v1", "repos"], &*parts].concat(), AUTHORIZATION, "token "),
            Forge::GitLab => (vec!["api", "v4", "projects", repository], HeaderName::from_static("private-token"), ""),
        };
        let value = if token.is_empty() { None } else { HeaderValue::try_from(format!("{scheme}{token}")).ok() };
        let mut value =
            value.ok_or_else(|| ForgeError::refused("the token is empty, or has a character that no token has"))?;
        value.set_sensitive(true);
        let client =
            Client::new(server, &Tls::default(), None).map_err(|error| ForgeError::refused(error.to_string()))?;
        let prefix = prefix.into_iter().map(str::to_owned).collect();
        Ok(Self { forge: *forge, client, prefix, credentials: (header, value), token: token.clone(), name })
    }

    /// A request for a path below the repository. Each segment is escaped.
    pub(super) fn request(&self, method: Method, below: &[&str]) -> RequestBuilder {
        let segments = self.prefix.iter().map(String::as_str).chain(below.iter().copied());
        let (name, value) = self.credentials.clone();
        self.client.request(method, segments).header(name, value).timeout(TIMEOUT)
    }

    pub(super) fn get(&self, below: &[&str]) -> RequestBuilder {
        self.request(Method::GET, below)
    }

    /// Sends a request and parses its answer. `purpose` completes "cannot ..." in errors, as in "read the branch".
    pub(super) async fn json<T: DeserializeOwned>(&self, purpose: &str, request: RequestBuilder) -> Result<T> {
        parse(purpose, &self.send(purpose, request).await?)
    }

    pub(super) async fn send(&self, purpose: &str, request: RequestBuilder) -> Result<Answer> {
        send(purpose, request)
            .await
            .map_err(|error| ForgeError { cause: error.cause.replace(&self.token, "(token)"), ..error })
    }
}

/// Any answer but a success is an error.
pub(super) async fn send(purpose: &str, request: RequestBuilder) -> Result<Answer> {
    let answer = net::send(request).await.map_err(|error| {
        let kind = if error.outcome == SendOutcome::Refused {
            ForgeErrorKind::Refused
        } else {
            ForgeErrorKind::Transient { retry_after: None }
        };
        ForgeError::new(kind, format!("cannot {purpose}: {error}"))
    })?;
    let retry_after = answer.retry_after();
    // GitHub also answers 403 when the rate limit is used up.
    let is_throttled =
        retry_after.is_some() || answer.headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0");
    let kind = match answer.status {
        status if status.is_success() => return Ok(answer),
        StatusCode::NOT_FOUND => ForgeErrorKind::Absent,
        StatusCode::FORBIDDEN if is_throttled => ForgeErrorKind::Transient { retry_after },
        StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS => {
            ForgeErrorKind::Transient { retry_after }
        }
        status if status.is_server_error() => ForgeErrorKind::Transient { retry_after },
        _ => ForgeErrorKind::Refused,
    };
    Err(ForgeError::new(
        kind,
        format!("cannot {purpose}: the server answered {}{}", answer.status, error_message(&answer)),
    ))
}

pub(super) fn parse<T: DeserializeOwned>(purpose: &str, answer: &Answer) -> Result<T> {
    serde_json::from_slice(&answer.body).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        ForgeError::refused(format!("cannot {purpose}: the answer is not in the API's form, at {line}:{column}"))
    })
}

fn error_message(answer: &Answer) -> String {
    #[derive(Deserialize)]
    struct ErrorBody {
        message: String,
    }
    let message =
        serde_json::from_slice(&answer.body).map(|ErrorBody { message }| message.replace(char::is_control, " "));
    message.map(|message| format!(" ({message:.LONGEST_MESSAGE$})")).unwrap_or_default()
}
