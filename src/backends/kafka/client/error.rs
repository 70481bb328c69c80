//! What Kafka's error codes mean for the engine.

use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use crate::engine::{BackendError, ErrorClass};

/// The outcome of a request, or of one item in it, from its code and the broker's own words.
pub fn check(code: i16, message: Option<&StrBytes>) -> Result<(), BackendError> {
    let Some(error) = ResponseError::try_from_code(code) else { return Ok(()) };
    let message = match message.map(|message| message.trim()).filter(|message| !message.is_empty()) {
        // An authorizer's refusal repeats the whole request, with its salts and secret settings.
        Some(message) if !is_unauthorized(error) => format!("Kafka answered {error}: {message}"),
        _ => format!("Kafka answered {error}"),
    };
    Err(BackendError::new(class_of(error), message))
}

fn is_unauthorized(error: ResponseError) -> bool {
    matches!(error, ResponseError::TopicAuthorizationFailed | ResponseError::ClusterAuthorizationFailed)
}

fn class_of(error: ResponseError) -> ErrorClass {
    use ResponseError::*;
    match error {
        UnknownTopicOrPartition | UnknownTopicId | ResourceNotFound => ErrorClass::Absent,
        TopicAlreadyExists => ErrorClass::Conflict,
        SaslAuthenticationFailed | UnsupportedSaslMechanism | SecurityDisabled => ErrorClass::Denied,
        _ if is_unauthorized(error) => ErrorClass::Denied,
        ThrottlingQuotaExceeded => ErrorClass::Throttled { retry_after: Some(Duration::from_secs(1)) },
        RequestTimedOut | NetworkException | UnknownServerError => ErrorClass::OutcomeUnknown,
        ReassignmentInProgress | BrokerNotAvailable => ErrorClass::Transient,
        UnsupportedVersion => ErrorClass::Unsupported,
        _ if error.is_retriable() => ErrorClass::Transient,
        _ => ErrorClass::Rejected,
    }
}

/// The error for an answer that leaves out something that was asked about.
pub fn missing_answer() -> BackendError {
    BackendError::new(ErrorClass::OutcomeUnknown, "Kafka's answer leaves it out")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_classed() {
        assert!(check(0, None).is_ok());
        for (codes, class) in [
            (&[3, 91, 100][..], ErrorClass::Absent),
            (&[29, 31, 33, 54, 58], ErrorClass::Denied),
            (&[5, 41, 60], ErrorClass::Transient),
            (&[-1, 7], ErrorClass::OutcomeUnknown),
            (&[17, 37, 38, 39, 40, 42, 44, 73, 93, 9999], ErrorClass::Rejected),
        ] {
            for &code in codes {
                assert_eq!(check(code, None).unwrap_err().class, class, "{code}");
            }
        }
    }

    #[test]
    fn a_refusal_does_not_repeat_the_request() {
        let error = check(31, Some(&"Request(saltedPassword=[1, 2]) is not authorized".into())).unwrap_err();
        assert_eq!(error.message, "Kafka answered ClusterAuthorizationFailed");
    }
}
