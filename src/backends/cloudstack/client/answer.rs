//! Unwraps an answer's envelope, and turns a failure into an error that has a class.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value as Json};

use super::command::Command;
use crate::engine::{BackendError, ErrorClass};
use crate::net::{Answer, TransportError};

/// A UUID or, from an old server, a number.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Id(pub String);

/// A project, a zone, an offering or a template.
#[derive(Clone, Deserialize)]
pub struct CatalogEntry {
    pub id: Id,
    pub(super) name: String,
    /// Whether the networks of a network offering must be given a range of addresses.
    #[serde(default)]
    pub specifyipranges: bool,
    /// The account that owns a project's objects.
    pub projectaccountname: Option<String>,
}

/// The body of a refused command, or the result of a failed job.
#[derive(Deserialize)]
pub(super) struct ErrorBody {
    errorcode: u16,
    #[serde(default)]
    errortext: String,
}

/// The body inside the envelope. The envelope's key follows no one rule, so it is not checked.
pub(super) fn unwrap_envelope(command: &Command, answer: &Answer) -> Result<Json, BackendError> {
    let envelope = serde_json::from_slice::<Map<String, Json>>(&answer.body).ok().filter(|it| it.len() == 1);
    let body = envelope.and_then(|envelope| envelope.into_values().next()).filter(Json::is_object);
    if let Some(refusal) = body.as_ref().and_then(|body| ErrorBody::deserialize(body).ok()) {
        return Err(failure(command, refusal.class(command), refusal));
    }
    let status = answer.status;
    let class = match (status.as_u16(), body) {
        (200, Some(body)) => return Ok(body),
        (200, None) => {
            return Err(failure(command, command.kind().interrupted(), "the answer is not that of CloudStack's API"));
        }
        _ => command.kind().class_of_status(answer),
    };
    // The body is left out, because a document must not be able to read what another server says.
    Err(failure(command, class, format!("the server answered {status}, and not as CloudStack's API does")))
}

pub fn decode<T: DeserializeOwned>(command: &Command, body: &Json) -> Result<T, BackendError> {
    let class = if command.writes() { ErrorClass::OutcomeUnknown } else { ErrorClass::Rejected };
    T::deserialize(body).map_err(|error| failure(command, class, format!("the answer cannot be read: {error}")))
}

pub(super) fn unanswered(command: &Command, error: &TransportError) -> BackendError {
    failure(command, command.kind().class_of_transport(error), error)
}

pub(super) fn failure(command: &Command, class: ErrorClass, cause: impl fmt::Display) -> BackendError {
    BackendError::new(class, format!("{}: {cause}", command.name))
}

impl ErrorBody {
    fn class(&self, command: &Command) -> ErrorClass {
        let says = |words| self.errortext.contains(words);
        match self.errorcode {
            401 | 432 | 531 => ErrorClass::Denied,
            429 => ErrorClass::Throttled { retry_after: self.pause() },
            // The same message about another parameter, such as the project, does not mean that the object is gone.
            431 if says("Invalid parameter id value=") || says("Invalid parameter jobid value=") => ErrorClass::Absent,
            431 if command.name == "deleteSSHKeyPair" && says("does not exist for account") => ErrorClass::Absent,
            431 if says("already exists") => ErrorClass::Conflict,
            530 if !command.writes() => ErrorClass::Transient,
            _ => ErrorClass::Rejected,
        }
    }

    fn pause(&self) -> Option<Duration> {
        static PAUSE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"retry after \[?(\d+)").expect("a pattern"));
        PAUSE.captures(&self.errortext)?[1].parse().ok().map(Duration::from_millis)
    }
}

impl fmt::Display for ErrorBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (error {})", self.errortext.replace(char::is_control, " "), self.errorcode)?;
        if self.errorcode == 401 {
            f.write_str(". Check the keys, this server's clock, and that the account's role allows the command")?;
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::String(text) => Ok(Self(text)),
            Json::Number(number) => Ok(Self(number.to_string())),
            _ => Err(D::Error::custom("an id is neither a string nor a number")),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn opened(command: &'static str, status: u16, body: impl ToString) -> Result<Json, BackendError> {
        let (status, body) = (status.try_into().unwrap(), body.to_string().into_bytes());
        unwrap_envelope(&Command::new(command), &Answer { status, headers: Default::default(), body })
    }

    #[test]
    fn only_the_objects_own_vanished_id_is_absence() {
        let pause = |ms| ErrorClass::Throttled { retry_after: Some(Duration::from_millis(ms)) };
        for (command, code, text, class) in [
            ("listSecurityGroups", 431, "Invalid parameter id value=7 due to", ErrorClass::Absent),
            ("listSecurityGroups", 431, "Invalid parameter projectid value=7 due to", ErrorClass::Rejected),
            ("listSecurityGroups", 401, "unable to verify user credentials", ErrorClass::Denied),
            ("listSecurityGroups", 429, "please retry after 250 ms.", pause(250)),
            ("createNetwork", 429, "please retry after [40] ms.", pause(40)),
            ("createSecurityGroup", 431, "a group with name a already exists.", ErrorClass::Conflict),
            ("deleteSSHKeyPair", 431, "A key pair with name 'a' does not exist for account b", ErrorClass::Absent),
            (
                "deployVirtualMachine",
                431,
                "A key pair with name 'a' does not exist for account b",
                ErrorClass::Rejected,
            ),
            ("listNetworks", 530, "Internal error", ErrorClass::Transient),
        ] {
            let error = opened(command, code, json!({"r": {"errorcode": code, "errortext": text}})).unwrap_err();
            assert_eq!(error.class, class, "{text}");
            assert!(error.message.contains(text));
        }
    }

    #[test]
    fn another_servers_answer_is_neither_believed_nor_repeated() {
        for (command, status, body, class) in [
            ("listNetworks", 404, "<h1>Hello</h1>", ErrorClass::Rejected),
            ("listNetworks", 200, "<h1>Hello</h1>", ErrorClass::Transient),
            ("listNetworks", 200, "{}", ErrorClass::Transient),
            ("createNetwork", 504, "<h1>Hello</h1>", ErrorClass::OutcomeUnknown),
        ] {
            let error = opened(command, status, body).unwrap_err();
            assert_eq!(error.class, class, "{status} {body}");
            assert!(!error.message.contains("Hello"));
        }
    }

    #[test]
    fn an_envelope_may_have_any_key_and_an_id_may_be_a_number() {
        let body = opened("revokeSecurityGroupIngress", 200, json!({"revokesecuritygroupingress": {"jobid": 41}}));
        assert_eq!(Id::deserialize(&body.unwrap()["jobid"]).unwrap().0, "41");
    }
}
