//! Joins the items that concurrent callers submit into few requests.
//!
//! There is no background task: callers take turns to send what has gathered, for all of them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::cluster::{Client, lock};
use super::error::missing_answer;
use crate::engine::{BackendError, ErrorClass};

/// This wait is long enough for the steps that one commit releases to arrive together.
const LINGER: Duration = Duration::from_millis(2);
/// Half of the 10,000 metadata records that a KRaft controller takes in one request.
const HEAVIEST_BATCH: usize = 5000;

/// One result for each item, in order, unless the whole request failed.
pub type Outcomes<T> = Result<Vec<Result<T, BackendError>>, BackendError>;

/// One item of a request that takes many.
#[async_trait]
pub trait Batched: Sized + Send + Sync + 'static {
    type Answer: Send;

    /// About how many metadata records it makes.
    fn weight(&self) -> usize {
        1
    }

    /// Items with the same subject cannot share a request.
    fn subject(&self) -> Option<&str> {
        None
    }

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<Self::Answer>;
}

impl Client {
    /// Sends `item` together with the others of its type that are waiting.
    pub async fn submit<T: Batched>(&self, item: T) -> Result<T::Answer, BackendError> {
        self.queue::<T>().submit(self, item).await
    }

    fn queue<T: Batched>(&self) -> Arc<Queue<T>> {
        let mut queues = lock(&self.queues);
        let existing = queues.iter().find_map(|queue| queue.clone().downcast().ok());
        existing.unwrap_or_else(|| {
            let queue = Arc::new(Queue::<T>::new());
            queues.push(queue.clone());
            queue
        })
    }
}

type Reply<T> = oneshot::Sender<Result<<T as Batched>::Answer, BackendError>>;

struct Queue<T: Batched> {
    waiting: Mutex<VecDeque<(T, Reply<T>)>>,
    turn: tokio::sync::Mutex<()>,
}

impl<T: Batched> Queue<T> {
    fn new() -> Self {
        Self { waiting: Mutex::default(), turn: tokio::sync::Mutex::default() }
    }

    async fn submit(&self, client: &Client, item: T) -> Result<T::Answer, BackendError> {
        let (reply, mut answer) = oneshot::channel();
        lock(&self.waiting).push_back((item, reply));
        loop {
            tokio::select! {
                biased;
                answer = &mut answer => return answer.unwrap_or_else(|_| Err(abandoned())),
                _turn = self.turn.lock() => self.send_next(client).await,
            }
        }
    }

    async fn send_next(&self, client: &Client) {
        tokio::time::sleep(LINGER).await;
        let (items, replies) = self.next_batch();
        if items.is_empty() {
            return;
        }
        let mut outcomes = T::send(client, items).await.map(Vec::into_iter);
        for reply in replies {
            let outcome = match &mut outcomes {
                Ok(each) => each.next().unwrap_or_else(|| Err(missing_answer())),
                Err(error) => Err(error.clone()),
            };
            if outcome.as_ref().is_err_and(|error| error.class == ErrorClass::Transient) {
                // The controller may have moved.
                client.forget_brokers();
            }
            // A caller that has gone away needs no answer.
            _ = reply.send(outcome);
        }
    }

    /// The item of a caller that has gone away is not sent: its worker may have lost its lease.
    fn next_batch(&self) -> (Vec<T>, Vec<Reply<T>>) {
        let mut waiting = lock(&self.waiting);
        let (mut batch, mut weight, mut subjects) = (Vec::new(), 0, HashSet::new());
        for (item, reply) in std::mem::take(&mut *waiting).into_iter().filter(|(_, reply)| !reply.is_closed()) {
            let fits = batch.is_empty() || weight + item.weight() <= HEAVIEST_BATCH;
            if fits && item.subject().is_none_or(|subject| subjects.insert(subject.to_owned())) {
                weight += item.weight();
                batch.push((item, reply));
            } else {
                waiting.push_back((item, reply));
            }
        }
        batch.into_iter().unzip()
    }
}

fn abandoned() -> BackendError {
    BackendError::new(ErrorClass::OutcomeUnknown, "the request that carried it was cancelled")
}

/// The result for each of `asked`. Kafka answers by name, in an order of its own.
pub fn in_order<'a, K: Hash + Eq + 'a, T: Clone>(
    asked: impl IntoIterator<Item = &'a K>,
    results: impl IntoIterator<Item = (K, Result<T, BackendError>)>,
) -> Vec<Result<T, BackendError>> {
    let results: HashMap<_, _> = results.into_iter().collect();
    asked.into_iter().map(|key| results.get(key).cloned().unwrap_or_else(|| Err(missing_answer()))).collect()
}
