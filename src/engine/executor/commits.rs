//! Groups the journal entries of concurrent steps, so that many share one wait for the disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{RwLock, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::active::lock;
use crate::engine::journal::{Entry, Intent, IntentId, Journal, JournalError};

/// Bounds one transaction when thousands of steps are skipped at once.
const MAX_REQUESTS_IN_A_COMMIT: usize = 1024;

type Request = (Vec<Entry>, oneshot::Sender<()>);

pub(super) struct Commits {
    sender: mpsc::UnboundedSender<Request>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    has_failed: CancellationToken,
    /// Each write in flight holds this for reading.
    in_flight: RwLock<()>,
    /// The creates that have ended, and whose objects are in no commit yet.
    unrecorded: Mutex<HashMap<IntentId, Intent>>,
}

/// The handle for steps, and the future that does the writing until that handle is dropped.
///
/// After a failed commit the future lets the writes in flight end, leaves what they made with the journal, and fails.
pub(super) fn grouped(journal: &dyn Journal) -> (Commits, impl Future<Output = Result<(), JournalError>>) {
    let (sender, mut receiver) = mpsc::unbounded_channel::<Request>();
    let shared = Arc::new(Shared::default());
    let commits = Commits { sender, shared: shared.clone() };
    let writer = async move {
        let mut requests = Vec::new();
        while receiver.recv_many(&mut requests, MAX_REQUESTS_IN_A_COMMIT).await > 0 {
            let (entries, waiting): (Vec<_>, Vec<_>) = requests.drain(..).unzip();
            let entries = Vec::from_iter(entries.into_iter().flatten());
            if let Err(error) = journal.commit(&entries).await {
                return shared.wind_down(journal).await.and(Err(error));
            }
            let settled =
                entries.iter().filter_map(|entry| if let Entry::Settled(id) = entry { Some(id) } else { None });
            settled.for_each(|id| drop(lock(&shared.unrecorded).remove(id)));
            for step in waiting {
                // A step that did not ask to wait has dropped its end.
                let _ = step.send(());
            }
        }
        Ok(())
    };
    (commits, writer)
}

impl Shared {
    async fn wind_down(&self, journal: &dyn Journal) -> Result<(), JournalError> {
        self.has_failed.cancel();
        let _idle = self.in_flight.write().await;
        let unrecorded = std::mem::take(&mut *lock(&self.unrecorded));
        for intent in unrecorded.values() {
            journal.leave(intent).await?;
        }
        Ok(())
    }
}

impl Commits {
    /// Queues `entries` behind all earlier ones. The future ends once they are durable, and never if
    /// the journal fails: nothing may go on then, and the writer's error ends the apply.
    pub fn submit(&self, entries: Vec<Entry>) -> impl Future<Output = ()> + use<> {
        let (done, durable) = oneshot::channel();
        let _ = self.sender.send((entries, done));
        async {
            if durable.await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// As [`Commits::submit`], for a write in flight, which has to end. Says whether `entries` are durable.
    pub async fn try_submit(&self, entries: Vec<Entry>) -> bool {
        self.shared.has_failed.run_until_cancelled(self.submit(entries)).await.is_some()
    }

    /// Keeps the apply alive, whatever happens to the journal, until the result is dropped.
    pub async fn in_flight(&self) -> impl Sized + '_ {
        self.shared.in_flight.read().await
    }

    /// Notes a create that has [`made`](Intent::made) an object, until its intent is settled.
    pub fn note_made(&self, intent: Intent) {
        lock(&self.shared.unrecorded).insert(intent.id, intent);
    }
}
