//! When a failed call is made again, and after how long.

use std::time::Duration;

use tokio::time::Instant;

use crate::engine::backend::{BackendError, ErrorClass};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// No attempt starts later than this after the first.
const DEADLINE: Duration = Duration::from_secs(120);

/// The attempts at one call.
pub(in crate::engine) struct Backoff {
    started: Instant,
    pauses: u32,
    most_pauses: u32,
}

impl Backoff {
    /// Someone waits for a read, so a system that is down is reported within a second or two.
    pub fn for_read() -> Self {
        Self { started: Instant::now(), pauses: 0, most_pauses: 3 }
    }

    pub fn for_write() -> Self {
        Self { most_pauses: 7, ..Self::for_read() }
    }

    /// How long to wait before trying again, or `None` to give up. A system that throttles is
    /// working, so only the deadline ends those attempts.
    pub fn pause_after(&mut self, class: ErrorClass) -> Option<Duration> {
        let grown = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.pauses)).min(LONGEST_PAUSE);
        let jittered = grown.mul_f64(rand::random_range(0.5..=1.0));
        let pause = match class {
            ErrorClass::Throttled { retry_after } => retry_after.unwrap_or_default().max(jittered),
            ErrorClass::Transient | ErrorClass::OutcomeUnknown if self.pauses < self.most_pauses => jittered,
            _ => return None,
        };
        self.pauses += 1;
        (self.started.elapsed().saturating_add(pause) < DEADLINE).then_some(pause)
    }
}

/// Repeats a call that changes nothing.
pub(super) async fn read<T, Call>(mut call: impl FnMut() -> Call) -> Result<T, BackendError>
where
    Call: Future<Output = Result<T, BackendError>>,
{
    let mut backoff = Backoff::for_read();
    loop {
        let result = call().await;
        match result.as_ref().err().and_then(|error| backoff.pause_after(error.class)) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => return result,
        }
    }
}
