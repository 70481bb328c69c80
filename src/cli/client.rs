//! Calls to the API. A call that is safe to repeat is retried while the server restarts.

use std::cell::Cell;
use std::time::{Duration, Instant};

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{ClientBuilder, Method, Request, RequestBuilder, Response, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::logins::Logins;
use super::{Failure, Result};
use crate::api::LocalServer;
use crate::api::types::{Page, PageQuery, Problem, WaitQuery};
use crate::cli::failure::FailureCode;
use crate::domain::ErrorCode;
use crate::net::{is_loopback, root_cause};

const IDEMPOTENCY_KEY: &str = "idempotency-key";
/// How long one poll waits. Proxies commonly hang up after a minute.
const WAIT: WaitQuery = WaitQuery { wait: Some(30) };
const LONGEST_PAGE: u32 = 1000;
const LONGEST_OUTAGE: Duration = Duration::from_secs(60);
pub const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Client {
    base: Url,
    http: reqwest::Client,
    has_token: bool,
    /// Calls are only retried once the server has answered. Before that, its address is more likely wrong.
    has_answered: Cell<bool>,
}

impl Client {
    pub fn new(url: Option<&str>) -> Result<Self> {
        let local = LocalServer::discover(None);
        let base = Self::base(url, local.as_ref())?;
        // The local server's token goes to no other server.
        let local_token =
            local.filter(|local| Url::parse(&local.url).as_ref() == Ok(&base)).and_then(|local| local.token);
        let token = match std::env::var("TRUEUP_TOKEN").ok().filter(|token| !token.trim().is_empty()) {
            None => Logins::read()?.tokens.remove(base.as_str()).or(local_token),
            given => given,
        };
        let token = token.ok_or_else(|| Failure::new(FailureCode::NoToken, how_to_sign_in(&base)))?;
        Self::at(base, Some(&token))
    }

    pub fn without_token(url: Option<&str>) -> Result<Self> {
        Self::at(Self::base(url, LocalServer::discover(None).as_ref())?, None)
    }

    pub fn at(base: Url, token: Option<&str>) -> Result<Self> {
        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
                Failure::new(ErrorCode::InvalidToken, "TRUEUP_TOKEN holds a character that no token has.")
            })?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let http = http_builder(&base).redirect(reqwest::redirect::Policy::none()).default_headers(headers).build();
        let http = http.map_err(|error| Failure::system("set up HTTP", root_cause(&error)))?;
        Ok(Self { base, http, has_token: token.is_some(), has_answered: Cell::new(false) })
    }

    fn base(url: Option<&str>, local: Option<&LocalServer>) -> Result<Url> {
        let url = match url.or(local.map(|local| local.url.as_str())) {
            None => Logins::read()?.latest,
            Some(url) => Some(url.to_owned()),
        };
        let url = url.ok_or_else(|| {
            Failure::new(FailureCode::NoServer, "No server has been started on this machine.").with_advice(
                "Start one with `trueup serve`, run `trueup login URL`, or set TRUEUP_URL and TRUEUP_TOKEN. \
                 For a server with --data-dir, set TRUEUP_DATA_DIR.",
            )
        })?;
        Url::parse(&url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.username().is_empty())
            .ok_or_else(|| {
                Failure::new(FailureCode::InvalidUrl, "The server's URL is not like https://trueup.example.com.")
            })
    }

    pub fn url(&self) -> &Url {
        &self.base
    }

    /// A request for a path below the server's URL. Each segment is escaped.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        self.http.request(method, url)
    }

    pub fn get(&self, segments: &[&str]) -> RequestBuilder {
        self.request(Method::GET, segments)
    }

    /// Starts one job, however often the request has to be sent.
    pub async fn submit<Job: DeserializeOwned>(&self, segments: &[&str], body: &impl Serialize) -> Result<Job> {
        self.json(self.request(Method::POST, segments).header(IDEMPOTENCY_KEY, Uuid::new_v4().to_string()).json(body))
            .await
    }

    /// Reads the job at `segments` until it has ended.
    pub async fn await_end<Job: DeserializeOwned>(
        &self,
        segments: &[&str],
        has_ended: fn(&Job) -> bool,
    ) -> Result<Job> {
        loop {
            let job = self.json(self.get(segments).query(&WAIT)).await?;
            if has_ended(&job) {
                return Ok(job);
            }
        }
    }

    /// The first `most` items of a list, however many pages that takes.
    pub async fn list<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder, most: u32) -> Result<Vec<T>> {
        let (mut all, mut cursor, mut wanted) = (Vec::new(), None, most);
        loop {
            let limit = wanted.min(LONGEST_PAGE);
            let Page::<T> { items, next } =
                self.json(request().query(&PageQuery { cursor, limit: Some(limit) })).await?;
            all.extend(items);
            (wanted, cursor) = (wanted - limit, next);
            if wanted == 0 || cursor.is_none() {
                return Ok(all);
            }
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        serde_json::from_str(&self.text(request).await?).map_err(|error| {
            Failure::new(FailureCode::UnexpectedAnswer, format!("The answer of {} cannot be read: {error}.", self.base))
                .with_advice("Check that it is a trueup server, of the same version as this command.")
        })
    }

    pub async fn text(&self, request: RequestBuilder) -> Result<String> {
        self.send(request).await?.text().await.map_err(|error| self.unreachable(&error))
    }

    /// Any answer but a success is a failure.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let request = request.build().map_err(|error| Failure::system("make its request", root_cause(&error)))?;
        let response = self.execute_with_retries(request).await.map_err(|error| self.unreachable(&error))?;
        self.has_answered.set(true);
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match response.json::<Problem>().await {
            Ok(problem) if status == StatusCode::UNAUTHORIZED && self.has_token => {
                Failure::from(problem).with_advice(how_to_sign_in(&self.base))
            }
            Ok(problem) => problem.into(),
            Err(_) => Failure::new(FailureCode::UnexpectedAnswer, format!("{} answered {status}.", self.base))
                .with_advice("That answer is not trueup's. Check TRUEUP_URL, and any proxy in between."),
        })
    }

    async fn execute_with_retries(&self, request: Request) -> reqwest::Result<Response> {
        let can_repeat = request.method() == Method::GET || request.headers().contains_key(IDEMPOTENCY_KEY);
        if !can_repeat || !self.has_answered.get() {
            return self.http.execute(request).await;
        }
        let mut outage = None;
        while let Some(attempt) = request.try_clone() {
            let answer = self.http.execute(attempt).await;
            let is_down = answer.as_ref().map_or(true, |answer| matches!(answer.status().as_u16(), 429 | 502..=504));
            if !is_down || outage.get_or_insert_with(Instant::now).elapsed() > LONGEST_OUTAGE {
                return answer;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        self.http.execute(request).await
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        Failure::new(
            FailureCode::Unreachable,
            format!("Cannot reach the server at {}: {}.", self.base, root_cause(error)),
        )
        .with_advice("Start it with `trueup serve`, or set TRUEUP_URL to the right one.")
    }
}

fn how_to_sign_in(server: &Url) -> String {
    format!("Set TRUEUP_TOKEN to a token for {server}, or run `trueup login`.")
}

/// The client settings for calls to `url`. Loopback bypasses any proxy, which could not reach it.
pub fn http_builder(url: &Url) -> ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("trueup/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(Duration::from_secs(300));
    if is_loopback(url) { builder.no_proxy() } else { builder }
}
