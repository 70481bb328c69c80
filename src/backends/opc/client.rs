//! The Compute Classic REST API, as one logged-in user.

use reqwest::header::{ACCEPT, CONTENT_TYPE, COOKIE};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use tokio::sync::Mutex;

use super::cookie::Cookie;
use super::names::{FullName, Owner};
use crate::backends::toolkit::{RequestKind, endpoint_of, invalid, unless_absent};
use crate::engine::{BackendError, ErrorClass};
use crate::model::Str;
use crate::net::{self, Answer, Tls, Trust};

const MEDIA_TYPE: &str = "application/oracle-compute-v3+json";

/// An object as the service has it.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Body(pub Map<String, Json>);

impl Body {
    pub fn name(&self) -> Option<&str> {
        self.0.get("name")?.as_str()
    }
}

pub struct Access {
    pub endpoint: Url,
    pub user: Owner,
    pub password: String,
    pub insecure: bool,
}

pub struct Client {
    http: net::Client,
    access: Access,
    /// The lock is held during a renewal, so that many calls share one login.
    cookie: Mutex<Option<Cookie>>,
}

struct Call<'a> {
    method: Method,
    /// An empty last segment is the slash that ends a container.
    segments: Vec<&'a str>,
    body: Option<&'a Body>,
}

#[derive(Deserialize)]
struct Container {
    result: Vec<Body>,
}

#[derive(Deserialize)]
struct Refusal {
    message: Json,
    reference: Option<String>,
}

impl Client {
    pub async fn log_in(access: Access) -> Result<Self, BackendError> {
        let tls = Tls { trust: if access.insecure { Trust::Anyone } else { Trust::SystemRoots }, ..Tls::default() };
        let http = net::Client::new(access.endpoint.clone(), &tls, None);
        let http = http.map_err(|error| invalid("endpoint", format!("cannot be used: {error}")))?;
        let client = Self { http, access, cookie: Mutex::default() };
        client.cookie(None).await?;
        Ok(client)
    }

    pub fn user(&self) -> &Owner {
        &self.access.user
    }

    /// The endpoint is the same for every user of a domain.
    pub fn endpoint(&self) -> Str {
        format!("{}/{}", endpoint_of(&self.access.endpoint), self.user().domain()).into()
    }

    pub async fn get(&self, root: &str, name: &FullName) -> Result<Option<Body>, BackendError> {
        unless_absent(self.fetch(Call::to(Method::GET, root, name.segments())).await)
    }

    pub async fn list(&self, root: &str, owner: &Owner) -> Result<Vec<Body>, BackendError> {
        let container = Call::to(Method::GET, root, owner.segments().into_iter().chain([""]));
        Ok(self.fetch::<Container>(container).await?.result)
    }

    pub async fn post(&self, root: &str, body: &Body) -> Result<Body, BackendError> {
        self.fetch(Call { body: Some(body), ..Call::to(Method::POST, root, [""]) }).await
    }

    pub async fn put(&self, root: &str, name: &FullName, body: &Body) -> Result<Body, BackendError> {
        self.fetch(Call { body: Some(body), ..Call::to(Method::PUT, root, name.segments()) }).await
    }

    pub async fn delete(&self, root: &str, name: &FullName) -> Result<(), BackendError> {
        self.call(&Call::to(Method::DELETE, root, name.segments())).await.map(drop)
    }

    async fn fetch<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, BackendError> {
        let answer = self.call(&call).await?;
        serde_json::from_slice(&answer.body)
            .map_err(|_| call.failure(call.kind().interrupted(), "the answer is not that of Compute Classic"))
    }

    /// A 401 means an expired cookie or a missing role, and only a new login tells which.
    async fn call(&self, call: &Call<'_>) -> Result<Answer, BackendError> {
        let cookie = self.cookie(None).await?;
        let mut answer = self.send(call, Some(&cookie)).await?;
        if answer.status == StatusCode::UNAUTHORIZED {
            answer = self.send(call, Some(&self.cookie(Some(&cookie)).await?)).await?;
        }
        if answer.status.is_success() { Ok(answer) } else { Err(call.refused(&answer)) }
    }

    /// A cookie that is not about to expire, and is not the `refused` one.
    async fn cookie(&self, refused: Option<&Cookie>) -> Result<Cookie, BackendError> {
        let mut current = self.cookie.lock().await;
        let usable = match current.take().filter(|cookie| Some(cookie) != refused) {
            // The service refuses a refresh three hours after the login, and a new login then follows.
            Some(cookie) if cookie.is_due() => {
                self.obtain(Call::to(Method::GET, "refresh", [""]), Some(&cookie)).await.ok()
            }
            usable => usable,
        };
        let cookie = match usable {
            Some(cookie) => cookie,
            None => self.authenticate().await?,
        };
        Ok(current.insert(cookie).clone())
    }

    async fn authenticate(&self) -> Result<Cookie, BackendError> {
        let credentials = [("user", json!(self.user().to_string())), ("password", json!(self.access.password))];
        let body = Body(credentials.into_iter().map(|(name, value)| (name.into(), value)).collect());
        let cookie =
            self.obtain(Call { body: Some(&body), ..Call::to(Method::POST, "authenticate", [""]) }, None).await;
        cookie.map_err(|error| {
            // Whatever went wrong with a login says nothing of the object that the call was about.
            let class = match error.class {
                ErrorClass::Absent | ErrorClass::Conflict => ErrorClass::Rejected,
                ErrorClass::OutcomeUnknown => ErrorClass::Transient,
                class => class,
            };
            let message = error.message.replace(&self.access.password, "(sensitive)");
            BackendError::new(class, format!("cannot log in as {}: {message}", self.user()))
        })
    }

    async fn obtain(&self, call: Call<'_>, cookie: Option<&Cookie>) -> Result<Cookie, BackendError> {
        let answer = self.send(&call, cookie).await?;
        if !answer.status.is_success() {
            return Err(call.refused(&answer));
        }
        Cookie::set_by(&answer.headers).ok_or_else(|| call.failure(ErrorClass::Rejected, "the answer has no cookie"))
    }

    async fn send(&self, call: &Call<'_>, cookie: Option<&Cookie>) -> Result<Answer, BackendError> {
        let mut request: RequestBuilder =
            self.http.request(call.method.clone(), &call.segments).header(ACCEPT, MEDIA_TYPE);
        if let Some(cookie) = cookie {
            request = request.header(COOKIE, &cookie.header);
        }
        if let Some(Body(body)) = call.body {
            request = request.header(CONTENT_TYPE, MEDIA_TYPE).json(body);
        }
        net::send(request)
            .await
            .map_err(|error| call.failure(call.kind().class_of_transport(&error), &error.to_string()))
    }
}

impl<'a> Call<'a> {
    fn to(method: Method, root: &'a str, rest: impl IntoIterator<Item = &'a str>) -> Self {
        Self { method, segments: root.split('/').chain(rest).collect(), body: None }
    }

    fn kind(&self) -> RequestKind {
        RequestKind::of(&self.method)
    }

    fn refused(&self, answer: &Answer) -> BackendError {
        let refusal = serde_json::from_slice::<Refusal>(&answer.body).ok();
        let class = match answer.status.as_u16() {
            // Any web server says 404, and to believe it would make every object look deleted.
            404 if refusal.is_some() && self.method != Method::POST => ErrorClass::Absent,
            // A 409 to a delete means that the object is in use, which another attempt does not change.
            409 if self.method == Method::POST => ErrorClass::Conflict,
            _ => self.kind().class_of_status(answer),
        };
        let said = refusal.map(|Refusal { message, reference }| {
            let message = message.as_str().map_or_else(|| message.to_string(), str::to_owned);
            let reference = reference.map(|code| format!(" (reference {code})")).unwrap_or_default();
            format!(": {message}{reference}").replace(char::is_control, " ")
        });
        self.failure(class, &format!("{}{}", answer.status, said.unwrap_or_default()))
    }

    fn failure(&self, class: ErrorClass, cause: &str) -> BackendError {
        BackendError::new(class, format!("{} /{}: {cause}", self.method, self.segments.join("/")))
    }
}
