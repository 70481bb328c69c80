//! Plugins that are started for a workspace's next job when its last one ends. Each is used once, as a provider may
//! cache what it has read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use super::host::{HostSettings, Profile, Workplace};
use super::process::{Process, Program};

const IDLE_TIME: Duration = Duration::from_secs(600);

pub struct Spares {
    /// How many processes may wait in all.
    limit: usize,
    /// From the oldest.
    sets: Mutex<VecDeque<SpareSet>>,
}

/// A folder with no files yet, and the processes that wait in it.
struct SpareSet {
    profile: Profile,
    workplace: Arc<Workplace>,
    processes: Vec<SpareProcess>,
    _expiry: AbortOnDropHandle<()>,
}

pub struct SpareProcess {
    pub program: Program,
    starting: AbortOnDropHandle<Option<Process>>,
}

impl SpareProcess {
    /// `None` if it did not start or has ended. The job then starts its own, and sees any error for itself.
    pub async fn ready(self) -> Option<Process> {
        self.starting.await.ok().flatten().filter(|process| !process.has_ended())
    }
}

impl Spares {
    pub fn new(limit: usize) -> Self {
        Self { limit, sets: Mutex::default() }
    }

    pub fn take(&self, profile: &Profile) -> Option<(Arc<Workplace>, Vec<SpareProcess>)> {
        let mut sets = self.lock();
        let position = sets.iter().position(|set| set.profile == *profile)?;
        // A cleaner of temporary files may have been there.
        let set = sets.remove(position).filter(|set| set.workplace.folder.working_path().is_dir())?;
        Some((set.workplace, set.processes))
    }

    /// Starts `programs`, in place of the workspace's earlier spares and, past the limit, of the oldest ones.
    pub fn prepare(self: &Arc<Self>, settings: &Arc<HostSettings>, profile: Profile, mut programs: Vec<Program>) {
        programs.truncate(self.limit);
        let Some(runtime) = Handle::try_current().ok().filter(|_| !programs.is_empty()) else { return };
        let workplace = match Workplace::new(settings.clone(), &profile) {
            Ok(workplace) => Arc::new(workplace),
            Err(error) => return tracing::warn!(%error, "no folder could be made for spare plugins"),
        };
        let start = |program: Program| {
            let (own, workplace) = (program.clone(), workplace.clone());
            let starting = runtime.spawn(async move { Process::start(&own, workplace).await.ok() });
            SpareProcess { program, starting: AbortOnDropHandle::new(starting) }
        };
        let processes = programs.into_iter().map(start).collect();
        let expiry = AbortOnDropHandle::new(runtime.spawn(expire(Arc::downgrade(self), Arc::downgrade(&workplace))));
        let mut sets = self.lock();
        sets.retain(|set| set.profile.workspace != profile.workspace);
        sets.push_back(SpareSet { profile, workplace, processes, _expiry: expiry });
        while sets.iter().map(|set| set.processes.len()).sum::<usize>() > self.limit {
            sets.pop_front();
        }
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<SpareSet>> {
        self.sets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn expire(spares: Weak<Spares>, workplace: Weak<Workplace>) {
    tokio::time::sleep(IDLE_TIME).await;
    if let Some(spares) = spares.upgrade() {
        spares.lock().retain(|set| Arc::as_ptr(&set.workplace) != workplace.as_ptr());
    }
}
