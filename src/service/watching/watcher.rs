//! The worker that holds the watches: it reads the workspaces that change, and queues the checks that feeds ask for.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until, timeout};

use super::registry::{Registry, Subscription};
use crate::domain::{Hint, Workspace, WorkspaceId};
use crate::engine;
use crate::model::{Code, Diagnostic, Diagnostics, Slot, State};
use crate::service::handle::Service;
use crate::service::jobs::attempts::{Attempt, attempt};
use crate::store::{StoreError, Topic, Watcher};

const READS_AT_ONCE: i64 = 4;
/// A credential command or an ephemeral resource that hangs must not hold up the other workspaces.
const LONGEST_READ: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long a check waits to learn whether the watches of a new state have started.
const LONGEST_START: Duration = Duration::from_secs(2);
const NEWS_AT_ONCE: usize = 1024;

impl Service {
    /// Holds the watches whenever no other worker does, until the shutdown.
    pub(in crate::service) async fn keep_watching(&self) {
        let watcher = Watcher::random();
        let contend = async {
            loop {
                if let Ok(true) = self.store.hold_watches(watcher).await {
                    tracing::debug!("took over the watches");
                    tokio::select! {
                        () = self.keep_lease_on_watches(watcher) => {}
                        never = self.watch_all(watcher) => match never {},
                    }
                }
                sleep(Watcher::RENEWAL).await;
            }
        };
        self.shutdown.run_until_cancelled(contend).await;
        _ = timeout(RETRY_PAUSE, self.store.release_watches(watcher)).await;
    }

    /// The warnings about what is not watched in a workspace with this state.
    pub(in crate::service) async fn watch_problems(
        &self,
        workspace: &Workspace,
        state: &State,
    ) -> Result<Diagnostics, StoreError> {
        if workspace.drift_interval == 0 || !self.can_watch(state) {
            return Ok(Diagnostics::default());
        }
        let mut signals = self.store.watch(Topic::Ended(workspace.id.0));
        let settled = async {
            loop {
                match self.store.watch_problems(workspace.id).await? {
                    Some(problems) => return Ok(problems),
                    None => signals.signalled().await,
                }
            }
        };
        timeout(LONGEST_START, settled).await.unwrap_or_else(|_| Ok(Diagnostics::default()))
    }

    /// Returns once the lease is another's. An outage of Postgres ends no watch.
    async fn keep_lease_on_watches(&self, watcher: Watcher) {
        while !matches!(self.store.hold_watches(watcher).await, Ok(false)) {
            sleep(Watcher::RENEWAL).await;
        }
    }

    async fn watch_all(&self, watcher: Watcher) -> Infallible {
        let (subscribe, mut subscriptions) = mpsc::channel(READS_AT_ONCE as usize);
        let (announce, mut news) = mpsc::channel(NEWS_AT_ONCE);
        let (mut registry, mut batch) = (Registry::new(announce), Vec::new());
        let dispatch = async {
            loop {
                tokio::select! {
                    Some((workspace, subscription)) = subscriptions.recv() => registry.subscribe(workspace, subscription),
                    _ = news.recv_many(&mut batch, NEWS_AT_ONCE) => {}
                    Some(()) = OptionFuture::from(registry.next_due().map(sleep_until)) => {}
                }
                let mut outdated = registry.take_retries();
                outdated.extend(batch.drain(..).flat_map(|(feed, news)| registry.take_in(&feed, news)));
                for workspace in outdated {
                    persistently(|| self.store.renew_watches(workspace)).await;
                }
                for (workspace, problems) in registry.take_settled() {
                    persistently(|| self.store.settle_watches(workspace, &problems)).await;
                }
                for (workspace, slots) in registry.take_due() {
                    persistently(|| self.queue_changed(workspace, &slots)).await;
                }
            }
        };
        tokio::select! {
            never = dispatch => never,
            never = self.read_changes(watcher, subscribe) => never,
        }
    }

    /// An apply's own writes are announced too. When it has ended, every object is compared with its new baseline.
    async fn queue_changed(&self, workspace: WorkspaceId, slots: &[Slot]) -> Result<(), StoreError> {
        if self.store.will_renew_watches(workspace).await? {
            return Ok(());
        }
        let hints = Vec::from_iter(slots.iter().map(|slot| Hint::new(slot.clone(), None)));
        self.store.queue_hints(workspace, &hints, Duration::ZERO).await
    }

    async fn read_changes(&self, watcher: Watcher, sender: mpsc::Sender<(WorkspaceId, Subscription)>) -> Infallible {
        let mut signals = self.store.watch(Topic::Watches);
        persistently(|| self.store.renew_all_watches()).await;
        // For each workspace that is being read, whether it has changed again since.
        let (mut reads, mut outdated) = (JoinSet::new(), HashMap::new());
        let read = |workspace| {
            let (service, sender) = (self.clone(), sender.clone());
            async move {
                _ = sender.send((workspace, persistently(|| service.subscription(workspace)).await)).await;
                workspace
            }
        };
        loop {
            let room = READS_AT_ONCE - reads.len() as i64;
            let changed = persistently(|| self.store.take_watch_changes(watcher, room)).await;
            for workspace in &changed {
                outdated.entry(*workspace).and_modify(|again| *again = true).or_insert_with(|| {
                    reads.spawn(read(*workspace));
                    false
                });
            }
            if !changed.is_empty() && (reads.len() as i64) < READS_AT_ONCE {
                continue;
            }
            tokio::select! {
                Some(Ok(workspace)) = reads.join_next() => if outdated.remove(&workspace) == Some(true) {
                    outdated.insert(workspace, false);
                    reads.spawn(read(workspace));
                },
                () = signals.signalled() => {}
            }
        }
    }

    async fn subscription(&self, id: WorkspaceId) -> Result<Subscription, StoreError> {
        let service = self.clone();
        let read = attempt(1, async move || {
            let Some(workspace) = service.store.workspace_to_watch(id).await? else { return Ok(Default::default()) };
            let state = service.store.state(id, workspace.serial).await?;
            if !service.can_watch(&state) {
                return Ok(Default::default());
            }
            let job = service.prepare_check(&workspace, &state).await?;
            Ok(engine::watched_objects(&job.environment, &state, &job.documents).await)
        });
        let too_slow = || Diagnostic::error(Code::Incomplete, "No credentials", "Getting them takes too long.");
        let (objects, problems) = match timeout(LONGEST_READ, read).await.unwrap_or(Ok(Attempt::Failed(too_slow())))? {
            Attempt::Done(read) => read,
            Attempt::Failed(problem) => (Vec::new(), problem.into()),
        };
        let warning = |problem: &Diagnostic| Diagnostic {
            summary: "Cannot watch a provider's objects".to_owned(),
            detail: format!("{problem} Changes to them are found by the scheduled checks."),
            ..problem.clone().into_warning()
        };
        Ok(Subscription { objects, problems: problems.iter().filter(|it| it.is_error()).map(warning).collect() })
    }

    fn can_watch(&self, state: &State) -> bool {
        state.objects.iter().any(|(slot, record)| engine::watched(&self.backends, slot, record).is_some())
    }
}

/// Repeats a call until Postgres answers. A hint that was dropped would leave an edit to the schedule.
async fn persistently<T, Call: Future<Output = Result<T, StoreError>>>(call: impl Fn() -> Call) -> T {
    loop {
        match call().await {
            Ok(answer) => return answer,
            Err(error) => tracing::warn!(%error, "cannot keep the watches up to date"),
        }
        sleep(RETRY_PAUSE).await;
    }
}
