//! The rule for a write that fails after one of its requests has taken effect.
//!
//! Such a failure must not look as if nothing had happened. Where trying again may help, it becomes
//! `OutcomeUnknown`, so the engine reads the object and has the rest written. Otherwise it stays final and
//! carries the object, so the state records what is there.

use super::errors::is_retryable;
use super::types::Found;
use crate::engine::{BackendError, ErrorClass};
use crate::model::Object;

/// Has the engine look the object up before it writes again.
pub fn in_doubt(error: BackendError) -> BackendError {
    BackendError { class: ErrorClass::OutcomeUnknown, ..error }
}

/// Applies the rule to the failure of a later request. `written` is what the earlier ones have left, if anything.
pub fn half_done(error: BackendError, written: Option<Object>) -> BackendError {
    if is_retryable(&error) { in_doubt(error) } else { BackendError { written: written.map(Box::new), ..error } }
}

/// Ends a write whose first request has taken effect. `later_requests` is the result of the others, and
/// `read_back` is awaited only where the object is needed.
pub async fn finish_write(
    later_requests: Result<(), BackendError>,
    read_back: impl Future<Output = Found>,
) -> Result<Object, BackendError> {
    match later_requests {
        Ok(()) => read_back
            .await
            .map_err(in_doubt)?
            .ok_or_else(|| BackendError::new(ErrorClass::OutcomeUnknown, "the object has gone since it was written")),
        Err(error) if is_retryable(&error) => Err(in_doubt(error)),
        Err(error) => match read_back.await {
            Ok(written) => Err(half_done(error, written)),
            Err(_) => Err(in_doubt(error)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Value;

    #[tokio::test]
    async fn a_later_failure_is_in_doubt_or_final_with_the_object() {
        use ErrorClass::{Denied, OutcomeUnknown, Rejected, Throttled, Transient};
        let error = |class| BackendError::new(class, "failed");
        let object = Object::new("a".into(), Value::NULL, 0);
        let there = || Ok(Some(object.clone()));
        assert_eq!(finish_write(Ok(()), async { there() }).await.unwrap().id, object.id);
        for (later_requests, read_back, class, carries_the_object) in [
            (Err(error(Rejected)), there(), Rejected, true),
            (Err(error(Rejected)), Ok(None), Rejected, false),
            (Err(error(Rejected)), Err(error(Denied)), OutcomeUnknown, false),
            (Err(error(Transient)), there(), OutcomeUnknown, false),
            (Err(error(Throttled { retry_after: None })), there(), OutcomeUnknown, false),
            (Ok(()), Ok(None), OutcomeUnknown, false),
            (Ok(()), Err(error(Denied)), OutcomeUnknown, false),
        ] {
            let failure = finish_write(later_requests, async { read_back }).await.unwrap_err();
            assert_eq!((failure.class, failure.written.is_some()), (class, carries_the_object));
        }
    }
}
