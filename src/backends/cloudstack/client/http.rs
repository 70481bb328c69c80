//! Sends signed commands to CloudStack's HTTP API.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use chrono::Utc;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};
use serde_json::Value as Json;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::answer::{self, CatalogEntry};
use super::command::{self, Command, Keys};
use crate::backends::toolkit::{endpoint_of, invalid};
use crate::engine::{BackendError, ErrorClass};
use crate::model::Str;
use crate::net::{self, Tls};

const SIGNATURE_LIFETIME: Duration = Duration::from_mins(15);
/// The server's default limit. A server with a lower one names it when it refuses a page.
const PAGE_SIZE: usize = 500;
const LONGEST_THROTTLE_WAIT: Duration = Duration::from_mins(1);
pub(super) const SHORTEST_PAUSE: Duration = Duration::from_millis(20);

pub struct Access {
    pub url: Url,
    pub keys: Keys,
    pub get_only: bool,
    pub job_timeout: Duration,
}

#[derive(Clone)]
pub struct Client {
    pub(super) shared: Arc<Shared>,
    waits_out_throttling: bool,
}

/// What all copies of a client share.
pub(super) struct Shared {
    pub access: Access,
    http: net::Client,
    pub page_size: AtomicUsize,
    /// The items of each catalogue, by its list command, which is sent only once in a plan or an apply.
    pub catalogs: Mutex<HashMap<Command, Arc<[CatalogEntry]>>>,
}

impl Client {
    pub fn new(access: Access) -> Result<Self, BackendError> {
        let http = net::Client::new(access.url.clone(), &Tls::default(), None)
            .map_err(|error| invalid("api_url", format!("cannot be used: {error}")))?;
        let shared = Shared { access, http, page_size: PAGE_SIZE.into(), catalogs: Default::default() };
        Ok(Self { shared: Arc::new(shared), waits_out_throttling: false })
    }

    pub fn endpoint(&self) -> Str {
        endpoint_of(&self.shared.access.url).into()
    }

    /// A client that waits when it is throttled, for an operation of several requests. The engine can only restart a
    /// throttled operation, so one that needs more requests than the server allows in a row would never end.
    pub fn with_throttle_wait(&self) -> Self {
        Self { waits_out_throttling: true, ..self.clone() }
    }

    /// Sends a command, and gives the body of its answer.
    pub async fn call(&self, command: &Command) -> Result<Json, BackendError> {
        let started = Instant::now();
        loop {
            let result = self.send(command).await;
            let pause = match result.as_ref().map_err(|error| error.class) {
                Err(ErrorClass::Throttled { retry_after }) if self.waits_out_throttling => {
                    retry_after.unwrap_or(Duration::from_secs(1)).max(SHORTEST_PAUSE)
                }
                _ => return result,
            };
            if started.elapsed().saturating_add(pause) > LONGEST_THROTTLE_WAIT {
                return result;
            }
            sleep(pause).await;
        }
    }

    async fn send(&self, command: &Command) -> Result<Json, BackendError> {
        let Shared { access, http, .. } = &*self.shared;
        let parameters = command.signed(&access.keys, Utc::now() + SIGNATURE_LIFETIME);
        let request = |method| http.request(method, [""; 0]);
        let request = if command.writes() && !access.get_only {
            let form = command::form(&parameters);
            request(Method::POST).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
        } else {
            request(Method::GET).query(&parameters)
        };
        let answer = net::send(request).await.map_err(|error| answer::unanswered(command, &error))?;
        answer::unwrap_envelope(command, &answer)
    }
}
