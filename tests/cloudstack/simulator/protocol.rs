//! Parameters, signatures, throttling and envelopes.

use std::collections::BTreeMap;
use std::ops::Index;

use aws_lc_rs::hmac;
use axum::http::Method;
use axum::http::request::Parts;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, Utc};
use serde_json::json;

use super::{API_KEY, Cloud, Job, Outcome, Refusal, SECRET_KEY, commands, new_id, refuse};
use crate::support::simulator::{Model, Reply};

const OF_THE_PROTOCOL: [&str; 6] = ["apikey", "command", "expires", "response", "signature", "signatureversion"];
const UNAUTHORIZED: &str = "unable to verify user credentials and/or request signature";

/// A command's parameters, by their names in lower case.
#[derive(Clone, Default)]
pub struct Request(pub BTreeMap<String, String>);

impl Request {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).unwrap_or_default().split(',').filter(|item| !item.is_empty()).collect()
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>, Refusal> {
        self.get(name).map(|text| text.parse().or_else(|_| refuse(431, format!("{name} is not a number")))).transpose()
    }

    /// Two fields of each entry of a map parameter, such as `tags[0].key` and `tags[0].value`.
    pub fn entries(&self, name: &str, fields: [&str; 2]) -> Vec<[Option<&str>; 2]> {
        let entry = |at| fields.map(|field| self.get(&format!("{name}[{at}].{field}")));
        (0..).map(entry).take_while(|entry: &[Option<&str>; 2]| *entry != [None, None]).collect()
    }
}

impl Index<&str> for Request {
    type Output = String;

    fn index(&self, name: &str) -> &String {
        &self.0[name]
    }
}

/// The request's parameters, with their names as they were sent.
fn parameters(request: &Parts, body: &str) -> BTreeMap<String, String> {
    let is_a_form = request.headers.get("content-type").is_some_and(|it| it == "application/x-www-form-urlencoded");
    let query = format!("{}&{}", request.uri.query().unwrap_or_default(), if is_a_form { body } else { "" });
    let url = reqwest::Url::parse(&format!("form:?{query}")).expect("a URL");
    url.query_pairs().into_owned().collect()
}

fn signature(parameters: &BTreeMap<String, String>) -> String {
    let mut text = String::new();
    for (name, value) in parameters.iter().filter(|(name, _)| *name != "signature") {
        text += &format!("&{name}=");
        for byte in value.bytes() {
            let is_spared = byte.is_ascii_alphanumeric() || b".-_*".contains(&byte);
            text += &if is_spared { char::from(byte).to_string() } else { format!("%{byte:02x}") };
        }
    }
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, SECRET_KEY.as_bytes());
    STANDARD.encode(hmac::sign(&key, text.trim_start_matches('&').to_lowercase().as_bytes()))
}

fn authenticate(sent: &BTreeMap<String, String>) -> Result<Request, Refusal> {
    let mut request = Request(sent.iter().map(|(name, value)| (name.to_lowercase(), value.clone())).collect());
    let expires = request.get("expires").and_then(|text| DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M:%S%z").ok());
    let is_valid = request.get("apikey") == Some(API_KEY)
        && request.get("signature") == Some(&signature(sent))
        && request.get("signatureversion") == Some("3")
        && expires.is_some_and(|expires| expires > Utc::now());
    if !is_valid {
        return refuse(401, UNAUTHORIZED);
    }
    if request.get("response") != Some("json") {
        return refuse(431, "this server does not speak XML");
    }
    request.0.retain(|name, _| !OF_THE_PROTOCOL.contains(&name.as_str()));
    Ok(request)
}

impl Model for Cloud {
    fn name_of(request: &Parts, body: &str) -> String {
        parameters(request, body).remove("command").unwrap_or_default()
    }

    fn answer(&mut self, request: &Parts, body: &str) -> Reply {
        if request.uri.path() != "/client/api" {
            return Reply::text(404, "<h1>Not Found</h1>");
        }
        self.tick();
        let name = Self::name_of(request, body);
        let envelope = name.to_lowercase() + if name.starts_with("revoke") { "" } else { "response" };
        match self.serve(&name, &request.method, &parameters(request, body)) {
            Ok(body) => Reply::json(200, &json!({envelope: body})),
            Err(Refusal { code, text }) => {
                Reply::json(code, &json!({envelope: {"uuidList": [], "errorcode": code, "errortext": text}}))
            }
        }
    }
}

impl Cloud {
    fn serve(&mut self, name: &str, method: &Method, sent: &BTreeMap<String, String>) -> Outcome {
        let mut request = authenticate(sent)?;
        let Some(command) = commands::named(name).filter(|_| self.forbids != Some(name)) else {
            return refuse(401, UNAUTHORIZED);
        };
        if self.burst.is_some_and(|burst| self.clock.is_multiple_of(burst + 1)) {
            return refuse(429, "The given user has reached his/her account api limit, please retry after 5 ms.");
        }
        if command.writes() && method != Method::POST && !self.accepts_writes_by_get {
            return refuse(432, "The given command needs to be sent as a POST request");
        }
        let mut accepted = self.accept(command, &mut request)?;
        if !command.is_a_job {
            return (command.run)(self, &request);
        }
        let id = new_id();
        accepted["jobid"] = json!(id);
        self.jobs.insert(id, Job::Running { command, request, ends_at: self.clock + 2 });
        Ok(accepted)
    }
}
