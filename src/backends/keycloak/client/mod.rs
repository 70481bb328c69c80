//! Keycloak's admin API: requests, pages and logins.

mod error;
mod login;
mod path;
mod transport;

use reqwest::header::LOCATION;
use reqwest::{Method, StatusCode};
use serde_json::Value as Json;
use tokio::sync::{Mutex, MutexGuard, Semaphore};

pub use login::{Grant, Login};
pub use path::AdminPath;
pub use transport::Transport;

use crate::backends::toolkit::{RequestKind, unless_absent};
use crate::engine::{BackendError, ErrorClass};
use crate::model::Str;
use crate::net::{self, Answer};

/// How many objects to ask for in a page. The server's default is 100, or 10 for subgroups.
pub const PAGE: usize = 200;
const REQUESTS_AT_ONCE: usize = 16;

pub type Outcome<T> = Result<T, BackendError>;

pub struct Client {
    admin: Transport,
    login: Login,
    /// Bounds the requests in flight, so that a reader may ask for all that it needs at once.
    slots: Semaphore,
    write_lock: Mutex<()>,
}

impl Client {
    pub fn new(admin: Transport, login: Login) -> Self {
        Self { admin, login, slots: Semaphore::new(REQUESTS_AT_ONCE), write_lock: Mutex::default() }
    }

    pub fn endpoint(&self) -> Str {
        self.login.server.url.as_str().trim_end_matches('/').into()
    }

    pub async fn log_in(&self) -> Outcome<()> {
        self.login.token().await.map(drop)
    }

    /// Whether the user with this name and id is the client's own.
    pub async fn is_logged_in_as(&self, name: &str, id: &str) -> bool {
        self.login.is_of(name, id).await
    }

    /// Makes the next request log in again, and so pick up new rights.
    pub async fn forget_token(&self) {
        self.login.forget().await;
    }

    /// The lock for the writes that Keycloak gets wrong when they overlap: those of realms, and those of a
    /// client's two lists of scopes, which it stores as one list.
    pub async fn write_alone(&self) -> MutexGuard<'_, ()> {
        self.write_lock.lock().await
    }

    /// Reads an object. Gives `None` if it or its parent does not exist.
    pub async fn get(&self, path: &AdminPath) -> Outcome<Option<Json>> {
        let Some(answer) = unless_absent(self.send(Method::GET, path, None).await)? else { return Ok(None) };
        if answer.status == StatusCode::NO_CONTENT {
            return Ok(None);
        }
        serde_json::from_slice(&answer.body)
            .ok()
            .filter(Json::is_object)
            .map(Some)
            .ok_or_else(|| error::unexpected_answer(path))
    }

    /// Reads an object that must exist.
    pub async fn require(&self, path: &AdminPath) -> Outcome<Json> {
        self.get(path).await?.ok_or_else(|| BackendError::new(ErrorClass::Absent, format!("{path} is not there.")))
    }

    pub async fn count(&self, path: &AdminPath) -> Outcome<usize> {
        serde_json::from_slice(&self.send(Method::GET, path, None).await?.body)
            .map_err(|_| error::unexpected_answer(path))
    }

    /// Reads a list that the server does not page.
    pub async fn list(&self, path: &AdminPath) -> Outcome<Vec<Json>> {
        let items = serde_json::from_slice::<Vec<Json>>(&self.send(Method::GET, path, None).await?.body);
        items.ok().filter(|items| items.iter().all(Json::is_object)).ok_or_else(|| error::unexpected_answer(path))
    }

    /// Reads every page of a list. Without paging, the server would cut the list off and not say so.
    pub async fn pages(&self, path: &AdminPath) -> Outcome<Vec<Json>> {
        let mut all: Vec<Json> = Vec::new();
        loop {
            let page = self.list(&path.clone().with("first", all.len()).with("max", PAGE)).await?;
            if !page.is_empty() && page.first() == all.first() {
                return Err(BackendError::rejected(format!("{path}: the server gave one page twice.")));
            }
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    /// The server's major and minor version, if it tells them to this account.
    pub async fn version(&self) -> Option<[u32; 2]> {
        let request =
            self.admin.request(Method::GET, ["admin", "serverinfo"]).bearer_auth(self.login.token().await.ok()?);
        let info: Json = serde_json::from_slice(&net::send(request).await.ok()?.body).ok()?;
        let mut numbers = string(&info["systemInfo"]["version"]).split('.').map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??])
    }

    /// Fails unless the server lets us read `path`.
    pub async fn probe(&self, path: &AdminPath) -> Outcome<()> {
        self.send(Method::GET, path, None).await.map(drop)
    }

    /// Creates an object and gives its id, from the answer's body or else from its `Location`.
    pub async fn create(&self, path: &AdminPath, body: &Json) -> Outcome<String> {
        let answer = self.send(Method::POST, path, Some(body)).await?;
        // Most kinds of object are answered with an empty body.
        let created: Json = serde_json::from_slice(&answer.body).unwrap_or_default();
        let location = || answer.headers.get(LOCATION)?.to_str().ok()?.rsplit('/').next();
        match created["id"].as_str().or(created["_id"].as_str()).or_else(location) {
            Some(id) if !id.is_empty() => Ok(id.to_owned()),
            _ => {
                let message = format!("POST {path}: the answer has no id, in its body or in a Location header.");
                Err(BackendError::new(ErrorClass::OutcomeUnknown, message))
            }
        }
    }

    pub async fn post(&self, path: &AdminPath, body: &Json) -> Outcome<()> {
        self.send(Method::POST, path, Some(body)).await.map(drop)
    }

    pub async fn put(&self, path: &AdminPath, body: Option<&Json>) -> Outcome<()> {
        self.send(Method::PUT, path, body).await.map(drop)
    }

    pub async fn delete(&self, path: &AdminPath, body: Option<&Json>) -> Outcome<()> {
        self.send(Method::DELETE, path, body).await.map(drop)
    }

    async fn send(&self, method: Method, path: &AdminPath, body: Option<&Json>) -> Outcome<Answer> {
        if let Some(segment) = path.unusable_segment() {
            return Err(BackendError::rejected(format!("{path}: {segment:?} cannot be a name or an id.")));
        }
        let _slot = self.slots.acquire().await;
        let token = self.login.token().await?;
        let mut answer = self.send_with(&token, &method, path, body).await?;
        if matches!(answer.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            && let Some(token) = self.login.renew_after_refusal(&token, answer.status).await?
        {
            answer = self.send_with(&token, &method, path, body).await?;
        }
        if answer.status.is_success() { Ok(answer) } else { Err(error::refused(&method, path, &answer)) }
    }

    async fn send_with(&self, token: &str, method: &Method, path: &AdminPath, body: Option<&Json>) -> Outcome<Answer> {
        let segments = ["admin", "realms"].into_iter().chain(path.segments.iter().map(String::as_str));
        let mut request = self.admin.request(method.clone(), segments).query(&path.query).bearer_auth(token);
        if let Some(body) = body {
            request = request.json(body);
        }
        let answer = net::send(request).await;
        answer.map_err(|cause| error::unanswered(&format!("{method} {path}"), RequestKind::of(method), &cause))
    }
}

/// Turns a refusal into `None`, for a shortcut that needs more rights than the slower way does.
pub fn unless_denied<T>(outcome: Outcome<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(error) if error.class == ErrorClass::Denied => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// A string that an object in an answer must have, such as its id.
pub fn required<'a>(object: &'a Json, key: &str) -> Outcome<&'a str> {
    let text = object[key].as_str().filter(|text| !text.is_empty());
    text.ok_or_else(|| BackendError::rejected(format!("Keycloak answered with an object that has no {key:?}.")))
}

/// An optional string in an answer. It is empty if the server left it out.
pub fn string(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// An optional list in an answer. It is empty if the server left it out.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}
