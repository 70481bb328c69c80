//! Runs the body of a job apart from other tasks, and decides which failures are worth another try.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::forge::{ForgeError, ForgeErrorKind};
use crate::model::{Code, Diagnostic};
use crate::service::error::Result;
use crate::store::{Next, StoreError};

/// A job that was started this often without getting anywhere is probably what kills its workers.
const MAX_STARTS: i32 = 5;

/// Queues the job again at once, for any worker.
pub const HANDED_OVER: Next = Next::Again { after: Duration::ZERO };

/// The pause before another call of a system that has failed this often in a row: up to a second at first, and
/// up to an hour in the end.
pub fn pause_after(failures: i32, asked_for: Option<Duration>) -> Duration {
    const LONGEST: Duration = Duration::from_secs(3600);
    let grown = Duration::from_secs(1 << failures.clamp(0, 12)).mul_f64(rand::random_range(0.5..=1.0));
    grown.max(asked_for.unwrap_or_default()).min(LONGEST)
}

/// When to try again after a forge's error. `None` gives up, which for a transient error takes about a day.
pub fn retry_forge(error: &ForgeError, failures: i32) -> Option<Next> {
    const MAX_FAILURES: i32 = 40;
    let ForgeErrorKind::Transient { retry_after } = error.kind else { return None };
    (failures < MAX_FAILURES).then(|| Next::Again { after: pause_after(failures, retry_after) })
}

/// How the body of a job has ended, where trying it again would not help.
#[derive(Debug)]
pub enum Attempt<T> {
    Done(T),
    Failed(Diagnostic),
}

/// Runs the body of a job. An error is one that may pass, so the queue tries the job again.
pub async fn attempt<T: Send + 'static>(
    starts: i32,
    work: impl AsyncFnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<Attempt<T>, StoreError> {
    if starts > MAX_STARTS {
        let detail = format!(
            "It was started {MAX_STARTS} times, and each time its worker died or lost the database. The workers' \
             logs may say why; one cause is too little memory."
        );
        return Ok(Attempt::Failed(Diagnostic::error(Code::Internal, "The job keeps being interrupted", detail)));
    }
    let ended = match isolated(work).await {
        Ok(ended) => ended,
        Err(panic) => return Ok(Attempt::Failed(panic)),
    };
    match ended {
        Ok(done) => Ok(Attempt::Done(done)),
        Err(error) if error.is_transient() => Err(error),
        Err(error) => {
            Ok(Attempt::Failed(Diagnostic::error(Code::Internal, "Stored data is unusable", error.to_string())))
        }
    }
}

/// Runs `work` on a thread of its own, where its long computations hold up no request or heartbeat,
/// and its panic harms nothing else. Dropping the future drops the work at its next await.
pub async fn isolated<T: Send + 'static>(work: impl AsyncFnOnce() -> T + Send + 'static) -> Result<T, Diagnostic> {
    let dropped = CancellationToken::new();
    let _on_drop = dropped.clone().drop_guard();
    let (runtime, span) = (tokio::runtime::Handle::current(), tracing::Span::current());
    let thread = tokio::task::spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                biased;
                () = dropped.cancelled() => None,
                done = work().instrument(span) => Some(done),
            }
        })
    });
    let detail = "This is a bug in trueup. The server's log has the place.";
    thread.await.ok().flatten().ok_or_else(|| Diagnostic::error(Code::Internal, "The job panicked", detail))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure_of(attempt: Result<Attempt<()>, StoreError>) -> Diagnostic {
        let Ok(Attempt::Failed(failure)) = attempt else { panic!("{attempt:?}") };
        failure
    }

    #[tokio::test]
    async fn a_panic_fails_its_job_without_repeating_its_message() {
        let failure = failure_of(attempt::<()>(1, async || panic!("hunter2")).await);
        assert_eq!(failure.to_string(), "The job panicked. This is a bug in trueup. The server's log has the place.");
    }

    #[tokio::test]
    async fn only_an_error_that_may_pass_is_tried_again() {
        assert!(attempt::<()>(1, async || Err(sqlx::Error::PoolTimedOut.into())).await.is_err());
        let damaged = async || Err(StoreError::Payload { record: "plan", cause: "it is missing" });
        assert_eq!(failure_of(attempt::<()>(1, damaged).await).summary, "Stored data is unusable");
    }

    /// The test's runtime has one thread, so this would never end if the work held it.
    #[tokio::test]
    async fn work_that_never_yields_holds_up_no_other_task() {
        let (started, has_started) = tokio::sync::oneshot::channel();
        let (release, released) = std::sync::mpsc::channel();
        let work = isolated(async move || started.send(()).is_ok() && released.recv().is_ok());
        let (ended, _) = tokio::join!(work, async { has_started.await.map(|()| release.send(())) });
        assert_eq!(ended, Ok(true));
    }

    #[tokio::test]
    async fn dropping_the_caller_drops_the_work() {
        let (started, has_started) = tokio::sync::oneshot::channel();
        let (held, released) = tokio::sync::oneshot::channel::<()>();
        let work = isolated(async move || {
            let _held = held;
            started.send(()).unwrap();
            std::future::pending::<()>().await;
        });
        tokio::select! {
            _ = work => unreachable!("the work never ends"),
            _ = has_started => {}
        }
        assert!(released.await.is_err());
    }
}
