//! Keeps one feed open.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep};

use crate::engine::{BackendError, Credential, ErrorClass, Feed, Listener, Notice};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Repeated refusals may lock an account, or fill an audit log.
const LONGEST_PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(900);
/// A feed that has lasted this long has worked, whatever ends it.
const WORKED_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FeedKey {
    pub credential: Credential,
    pub feed: Feed,
}

pub(super) enum News {
    Notice(Notice),
    Failed { error: BackendError, has_worked: bool },
}

/// Sends the feed's news, and opens it again after each error, for as long as anyone receives them.
pub(super) async fn follow(listener: Arc<Listener>, key: FeedKey, sender: Sender<(FeedKey, News)>) {
    let (mut pause, mut last_class) = (FIRST_PAUSE, None);
    loop {
        let (mut notices, mut started) = (listener.clone().open(key.feed.clone()), None);
        let error = loop {
            match notices.next().await {
                Some(Ok(notice)) => {
                    started.get_or_insert_with(Instant::now);
                    if sender.send((key.clone(), News::Notice(notice))).await.is_err() {
                        return;
                    }
                }
                Some(Err(error)) => break error,
                None => break BackendError::new(ErrorClass::Transient, "it has ended"),
            }
        };
        drop(notices);
        tracing::debug!(feed = %key.feed.name, %error, "a watch has ended");
        let has_worked = started.is_some_and(|started| started.elapsed() >= WORKED_AFTER);
        if last_class.replace(error.class) != Some(error.class) {
            pause = FIRST_PAUSE;
        }
        pause = match error.class {
            _ if has_worked => FIRST_PAUSE,
            ErrorClass::Denied | ErrorClass::Rejected => (pause * 8).min(LONGEST_PAUSE_AFTER_REFUSAL),
            _ => (pause * 2).min(LONGEST_PAUSE),
        };
        if sender.send((key.clone(), News::Failed { error, has_worked })).await.is_err() {
            return;
        }
        sleep(pause.mul_f64(rand::random_range(0.75..=1.0))).await;
    }
}
