//! Turns a failed request into an error that has a class and quotes the server's reason.

use reqwest::{Method, StatusCode};
use serde_json::Value as Json;

use super::path::AdminPath;
use crate::backends::toolkit::RequestKind;
use crate::engine::{BackendError, ErrorClass};
use crate::net::{Answer, TransportError};

pub fn unanswered(attempt: &str, request: RequestKind, error: &TransportError) -> BackendError {
    BackendError::new(request.class_of_transport(error), format!("{attempt} got no answer: {error}"))
}

pub fn refused(method: &Method, path: &AdminPath, answer: &Answer) -> BackendError {
    // A proxy's 404 says nothing about the object. Keycloak's own is JSON or, in a resource server, empty.
    let is_keycloaks = reason(answer).is_some() || (answer.body.is_empty() && path.is_in_a_resource_server());
    let class = match answer.status {
        StatusCode::NOT_FOUND if is_keycloaks => ErrorClass::Absent,
        StatusCode::CONFLICT => ErrorClass::Conflict,
        _ => class_of(answer, RequestKind::of(method)),
    };
    let hint =
        if answer.status == StatusCode::NOT_FOUND && !is_keycloaks { " Check admin_url and base_path." } else { "" };
    BackendError::new(class, format!("{method} {path}: {}{hint}", describe_answer(answer)))
}

/// The class of an answer that is not about one object. A 408 is final.
pub fn class_of(answer: &Answer, request: RequestKind) -> ErrorClass {
    if answer.status == StatusCode::REQUEST_TIMEOUT { ErrorClass::Rejected } else { request.class_of_status(answer) }
}

pub fn describe_answer(answer: &Answer) -> String {
    match reason(answer).filter(|reason| !reason.starts_with("HTTP ")) {
        Some(reason) => format!("the server answered {}: {}.", answer.status, reason.trim_end_matches('.')),
        None => format!("the server answered {}.", answer.status),
    }
}

pub fn unexpected_answer(path: &AdminPath) -> BackendError {
    BackendError::rejected(format!("{path}: the answer is not Keycloak's. Check url and base_path."))
}

fn reason(answer: &Answer) -> Option<String> {
    fn one(error: &Json) -> Option<String> {
        let text = ["errorMessage", "error_description", "error"].iter().find_map(|key| error[key].as_str())?;
        Some(error["field"].as_str().map_or_else(|| text.to_owned(), |field| format!("{field}: {text}")))
    }
    let body: Json = serde_json::from_slice(&answer.body).ok()?;
    match body["errors"].as_array() {
        Some(errors) => Some(errors.iter().filter_map(one).collect::<Vec<_>>().join(", ")),
        None => one(&body),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(method: Method, path: &'static str, status: u16, body: &str) -> BackendError {
        let answer = Answer { status: status.try_into().unwrap(), headers: Default::default(), body: body.into() };
        refused(&method, &AdminPath::default().under(path), &answer)
    }

    #[test]
    fn only_keycloaks_own_404_means_absent() {
        let class = |path, body| refusal(Method::GET, path, 404, body).class;
        assert_eq!(class("r/users/1", r#"{"error":"User not found"}"#), ErrorClass::Absent);
        assert_eq!(class("r/clients/1/authz/resource-server/scope/2", ""), ErrorClass::Absent);
        assert_eq!(class("r/users/1", ""), ErrorClass::Rejected);
        assert_eq!(class("r/clients/1/authz/resource-server/scope/2", "<h1>Not Found</h1>"), ErrorClass::Rejected);
    }

    #[test]
    fn a_server_error_leaves_only_a_write_in_doubt() {
        assert_eq!(refusal(Method::GET, "r", 502, "").class, ErrorClass::Transient);
        assert_eq!(refusal(Method::PUT, "r", 502, "").class, ErrorClass::OutcomeUnknown);
    }

    #[test]
    fn every_refused_field_is_named() {
        let body =
            r#"{"errors":[{"field":"email","errorMessage":"invalid"},{"field":"username","errorMessage":"short"}]}"#;
        assert_eq!(
            refusal(Method::POST, "r/users", 400, body).message,
            "POST /admin/realms/r/users: the server answered 400 Bad Request: email: invalid, username: short."
        );
    }
}
