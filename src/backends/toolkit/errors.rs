//! The classes of the failures that all systems have. A backend adds what is particular to its own.

use std::fmt::Display;

use reqwest::Method;

use crate::engine::{BackendError, ErrorClass};
use crate::model::Path;
use crate::net::{Answer, SendOutcome, TransportError};

/// Whether a request can change the system. Without an answer, a read can be repeated, but a write is in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// Connecting and logging in count as reads.
    Read,
    Write,
}

impl RequestKind {
    pub fn of(method: &Method) -> Self {
        if method == Method::GET { Self::Read } else { Self::Write }
    }

    /// The class of a request that was sent, and whose answer was lost, late or garbled.
    pub fn interrupted(self) -> ErrorClass {
        match self {
            Self::Read => ErrorClass::Transient,
            Self::Write => ErrorClass::OutcomeUnknown,
        }
    }

    pub fn class_of_transport(self, error: &TransportError) -> ErrorClass {
        match error.outcome {
            SendOutcome::Refused => ErrorClass::Rejected,
            SendOutcome::NeverSent => ErrorClass::Transient,
            SendOutcome::Unknown => self.interrupted(),
        }
    }

    /// The class of an HTTP answer that is not a success.
    ///
    /// It is never `Absent` or `Conflict`. Any proxy can answer 404, and to believe that would make every object
    /// look deleted. So a backend first looks for its own system's 404 and 409.
    pub fn class_of_status(self, answer: &Answer) -> ErrorClass {
        match answer.status.as_u16() {
            401 | 403 => ErrorClass::Denied,
            429 => ErrorClass::Throttled { retry_after: answer.retry_after() },
            408 | 500.. => self.interrupted(),
            _ => ErrorClass::Rejected,
        }
    }
}

/// Refuses an attribute or a setting. `complaint` continues its name, as in "port must be a number".
pub fn invalid(attribute: &str, complaint: impl Display) -> BackendError {
    BackendError::rejected(format!("{attribute} {complaint}")).at(Path::ROOT.attribute(attribute))
}

/// Whether the engine tries again after this error.
pub fn is_retryable(error: &BackendError) -> bool {
    matches!(error.class, ErrorClass::Throttled { .. } | ErrorClass::Transient | ErrorClass::OutcomeUnknown)
}

/// Gives `None` in place of the error that says that the object, or its parent, is not there.
pub fn unless_absent<T>(result: Result<T, BackendError>) -> Result<Option<T>, BackendError> {
    match result {
        Err(error) if error.class == ErrorClass::Absent => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use reqwest::header::RETRY_AFTER;

    use super::*;

    #[test]
    fn only_an_interrupted_request_is_classed_by_its_kind() {
        use ErrorClass::{Denied, OutcomeUnknown, Rejected, Throttled, Transient};
        let throttled = Throttled { retry_after: Some(Duration::from_secs(2)) };
        for (statuses, of_a_read, of_a_write) in [
            (&[401_u16, 403][..], Denied, Denied),
            (&[429], throttled, throttled),
            (&[408, 500, 503], Transient, OutcomeUnknown),
            (&[302, 400, 404, 409], Rejected, Rejected),
        ] {
            for &status in statuses {
                let headers = [(RETRY_AFTER, 2.into())].into_iter().collect();
                let answer = Answer { status: status.try_into().unwrap(), headers, body: Vec::new() };
                assert_eq!(RequestKind::of(&Method::GET).class_of_status(&answer), of_a_read, "{status}");
                assert_eq!(RequestKind::of(&Method::PUT).class_of_status(&answer), of_a_write, "{status}");
            }
        }
    }
}
