//! Groups the journal entries of concurrent steps, so that many share one wait for the disk.

use tokio::sync::{mpsc, oneshot};

use crate::engine::journal::{Entry, Journal, JournalError};

/// Bounds one transaction when thousands of steps are skipped at once.
const MAX_REQUESTS_IN_A_COMMIT: usize = 1024;

type Request = (Vec<Entry>, oneshot::Sender<()>);

pub(super) struct Commits(mpsc::UnboundedSender<Request>);

/// The handle for steps, and the future that does the writing until that handle is dropped.
pub(super) fn grouped(journal: &dyn Journal) -> (Commits, impl Future<Output = Result<(), JournalError>>) {
    let (sender, mut receiver) = mpsc::unbounded_channel::<Request>();
    let writer = async move {
        let mut requests = Vec::new();
        while receiver.recv_many(&mut requests, MAX_REQUESTS_IN_A_COMMIT).await > 0 {
            let (entries, waiting): (Vec<_>, Vec<_>) = requests.drain(..).unzip();
            journal.commit(&entries.into_iter().flatten().collect::<Vec<_>>()).await?;
            for step in waiting {
                // A step that did not ask to wait has dropped its end.
                let _ = step.send(());
            }
        }
        Ok(())
    };
    (Commits(sender), writer)
}

impl Commits {
    /// Queues `entries` behind all earlier ones. The future ends once they are durable, and never if
    /// the journal fails: nothing may go on then, and the writer's error ends the apply.
    pub fn submit(&self, entries: Vec<Entry>) -> impl Future<Output = ()> + use<> {
        let (done, durable) = oneshot::channel();
        let _ = self.0.send((entries, done));
        async {
            if durable.await.is_err() {
                std::future::pending().await
            }
        }
    }
}
