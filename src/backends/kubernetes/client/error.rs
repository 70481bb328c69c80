//! Turns a failed request into an error whose class tells the engine whether to try again.

use std::fmt::Display;

use serde::Deserialize;

use crate::backends::toolkit::RequestKind;
use crate::engine::{BackendError, ErrorClass};
use crate::net::{Answer, TransportError};

/// How the API server starts its complaint about a value that has the right type and cannot be decoded.
const UNCONVERTIBLE: &str = "failed to convert new object";

#[derive(Debug)]
pub struct ApiError {
    pub class: ErrorClass,
    message: String,
    /// The HTTP status, where the API server itself refused.
    code: Option<u16>,
    causes: Vec<Cause>,
}

#[derive(Deserialize)]
struct Status {
    kind: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Vec<Cause>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Cause {
    reason: String,
    message: String,
}

impl ApiError {
    fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), code: None, causes: Vec::new() }
    }

    pub(super) fn unanswered(error: &TransportError, request: RequestKind) -> Self {
        let hint = if error.is_untrusted { "; check cluster_ca_certificate and tls_server_name" } else { "" };
        Self::new(request.class_of_transport(error), format!("{error}{hint}"))
    }

    pub(super) fn unexpected_answer(request: RequestKind) -> Self {
        Self::new(request.interrupted(), "the answer is not that of a Kubernetes API server")
    }

    pub(super) fn refused(answer: &Answer, request: RequestKind) -> Self {
        let code = answer.status.as_u16();
        let status = serde_json::from_slice(&answer.body).ok().filter(|status: &Status| status.kind == "Status");
        let said = status.as_ref().map_or("", |status| &status.message);
        let class = match code {
            // Any web server says 404, and to believe it would make every object look deleted.
            404 if status.is_some() => ErrorClass::Absent,
            409 => ErrorClass::Conflict,
            // The API server reports these as its own failures, though it stored nothing.
            500 if said.starts_with("failed to create typed") || said.starts_with(UNCONVERTIBLE) => {
                ErrorClass::Rejected
            }
            500 if said.contains("failed calling webhook") => ErrorClass::Transient,
            _ => request.class_of_status(answer),
        };
        let message = match code {
            401 => "the API server does not accept the credentials (401 Unauthorized)".to_owned(),
            300..=399 => format!("the server answered {}, and trueup follows no redirect", answer.status),
            // The body is left out, because a document must not be able to read what another server says.
            _ if said.is_empty() => format!("the server answered {}", answer.status),
            _ => said.replace(char::is_control, " "),
        };
        let code = status.is_some().then_some(code);
        Self { class, message, code, causes: status.map(|status| status.details.causes).unwrap_or_default() }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == Some(403)
    }

    /// Whether the list that a page belongs to is no longer kept.
    pub fn is_expired(&self) -> bool {
        self.code == Some(410)
    }

    /// Whether the object of a server-side apply does not fit its kind's schema, whatever else the cluster holds.
    pub fn is_misfit(&self) -> bool {
        ["failed to create typed patch object", UNCONVERTIBLE].iter().any(|start| self.message.starts_with(start))
    }

    /// Whether that is because of a field that the kind does not have.
    pub fn is_unknown_field(&self) -> bool {
        self.is_misfit() && self.message.contains("field not declared in schema")
    }

    /// Whether a server-side apply met fields that others have set.
    pub fn is_field_conflict(&self) -> bool {
        self.causes.iter().any(|cause| cause.reason == "FieldManagerConflict")
    }

    /// Whether one of those others uses server-side apply. For a plain edit the message goes on, as in `conflict with
    /// "x" using v1`.
    pub fn conflicts_with_an_applier(&self) -> bool {
        self.causes.iter().any(|cause| cause.message.ends_with('"'))
    }

    /// Converts the error, and starts its message with what was attempted.
    pub fn context(self, attempt: impl Display) -> BackendError {
        BackendError::new(self.class, format!("{attempt}: {}", self.message))
    }
}

impl From<BackendError> for ApiError {
    fn from(error: BackendError) -> Self {
        Self::new(error.class, error.message)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_refusal_is_classed_by_what_it_leaves_behind() {
        let status = |message: &str| format!(r#"{{"kind": "Status", "message": "{message}"}}"#);
        let throttled = ErrorClass::Throttled { retry_after: Some(Duration::from_secs(2)) };
        for (code, body, request, class) in [
            (404, status("not found"), RequestKind::Read, ErrorClass::Absent),
            (404, "<h1>Not Found</h1>".into(), RequestKind::Read, ErrorClass::Rejected),
            (403, status("forbidden"), RequestKind::Read, ErrorClass::Denied),
            (429, "Too many requests".into(), RequestKind::Write, throttled),
            (504, status("timeout"), RequestKind::Read, ErrorClass::Transient),
            (504, status("timeout"), RequestKind::Write, ErrorClass::OutcomeUnknown),
            (500, status("Internal error occurred: failed calling webhook"), RequestKind::Write, ErrorClass::Transient),
        ] {
            let headers = [(reqwest::header::RETRY_AFTER, 2.into())].into_iter().collect();
            let answer = Answer { status: code.try_into().unwrap(), headers, body: body.into_bytes() };
            let error = ApiError::refused(&answer, request);
            assert_eq!(error.class, class, "{code}");
            assert!(!error.message.contains("<h1>"));
        }
    }
}
