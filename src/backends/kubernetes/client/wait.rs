//! Waits, with a deadline, for the cluster's controllers to do their part.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use reqwest::Method;
use serde_json::{Value as Json, json};
use tokio::time::Instant;

use super::http::Client;
use super::objects::{cannot, describe, object_path};
use crate::backends::kubernetes::names::{Kind, Name};
use crate::backends::toolkit::is_retryable;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Path, Quoted, Value};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub enum Readiness<T> {
    Ready(T),
    /// It holds a description of what is still missing.
    Pending(String),
}

impl Client {
    /// Calls `ask` until it is ready. No error from here is worth a retry, because the time-out is already spent.
    pub async fn poll<T, Answer>(&self, timeout: Duration, mut ask: impl FnMut() -> Answer) -> Result<T, BackendError>
    where
        Answer: Future<Output = Result<Readiness<T>, BackendError>>,
    {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let missing = match ask().await {
                Ok(Readiness::Ready(answer)) => return Ok(answer),
                Ok(Readiness::Pending(missing)) => missing,
                Err(error) if is_retryable(&error) => error.message,
                Err(error) => return Err(error),
            };
            if started.elapsed() >= timeout {
                return Err(BackendError::rejected(format!("timed out after {timeout:?}: {missing}")));
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 3 / 2).min(LONGEST_PAUSE);
        }
    }

    /// Reads an object until `lacks` finds nothing missing from it.
    pub async fn await_object(
        &self,
        kind: &Kind,
        name: &Name,
        timeout: Duration,
        lacks: impl Fn(&Json) -> Option<String>,
    ) -> Result<Json, BackendError> {
        self.poll(timeout, || async {
            let deleted =
                || BackendError::rejected(format!("{} was deleted before it was ready", describe(kind, name)));
            let object = self.get(kind, name).await?.ok_or_else(deleted)?;
            Ok(match lacks(&object) {
                Some(missing) => Readiness::Pending(format!("{} is not ready: {missing}", describe(kind, name))),
                None => Readiness::Ready(object),
            })
        })
        .await
    }

    /// Deletes the object with this `uid`, and waits until it is gone.
    pub async fn delete(&self, kind: &Kind, name: &Name, uid: &str, timeout: Duration) -> Result<(), BackendError> {
        let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background"});
        match self.call::<Json>(Method::DELETE, &object_path(kind, name), |request| request.json(&options)).await {
            Ok(answer) if answer["kind"] == "Status" => Ok(()),
            Err(error) if error.class == ErrorClass::Absent => Ok(()),
            // A conflict means that another object has the name, or that a deletion is already under way.
            Err(error) if error.class != ErrorClass::Conflict => Err(error.context(cannot("delete", kind, name))),
            _ => self.await_deletion(kind, name, uid, timeout).await,
        }
    }

    async fn await_deletion(&self, kind: &Kind, name: &Name, uid: &str, timeout: Duration) -> Result<(), BackendError> {
        self.poll(timeout, || async {
            Ok(match self.get(kind, name).await?.filter(|object| object["metadata"]["uid"] == uid) {
                Some(object) => {
                    Readiness::Pending(format!("{} is still there{}", describe(kind, name), describe_blockers(&object)))
                }
                None => Readiness::Ready(()),
            })
        })
        .await
    }
}

/// Describes the finalizers and conditions that keep a deleted object from going.
fn describe_blockers(object: &Json) -> String {
    let finalizers = object["metadata"]["finalizers"].as_array().into_iter().flatten();
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    let remaining = conditions
        .filter(|it| it["status"] == "True" && it["type"].as_str().is_some_and(|it| it.starts_with("Namespace")));
    (finalizers.map(|name| format!("; the finalizer {name} holds it")))
        .chain(remaining.map(|condition| format!("; {}", condition["message"])))
        .collect()
}

/// One operation's entry in the body of a `timeouts` block.
pub fn timeout_attribute(timeouts: &Value, operation: &str, default: Duration) -> Result<Duration, BackendError> {
    timeouts.get(operation).as_str().map_or(Ok(default), |text| {
        parse_duration(text).ok_or_else(|| {
            let message = format!("timeouts.{operation} is {}, not a duration like \"90s\" or \"1h30m\"", Quoted(text));
            BackendError::rejected(message).at(Path::ROOT.attribute("timeouts"))
        })
    })
}

/// Reads a duration as Go writes them.
fn parse_duration(text: &str) -> Option<Duration> {
    static PART: LazyLock<Regex> = LazyLock::new(|| Regex::new("([0-9.]+)(ms|s|m|h)").expect("a valid pattern"));
    let (mut seconds, mut length) = (0.0, 0);
    for part in PART.captures_iter(text) {
        let (whole, [amount, unit]) = part.extract();
        let unit = match unit {
            "ms" => 0.001,
            "s" => 1.0,
            "m" => 60.0,
            _ => 3600.0,
        };
        seconds += amount.parse::<f64>().ok()? * unit;
        length += whole.len();
    }
    if text.is_empty() || length != text.len() {
        return None;
    }
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_go_writes_them() {
        for (text, milliseconds) in [("1h30m", Some(5_400_000)), ("1.5s", Some(1500)), ("250ms", Some(250))]
            .into_iter()
            .chain(["", "10", "5 m", "-1s", "1.2.3s", "3days"].map(|text| (text, None)))
        {
            assert_eq!(parse_duration(text), milliseconds.map(Duration::from_millis), "{text}");
        }
    }
}
