//! Gets a job its workplace and its plugins' processes, from among the spares where it can.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::OnceCell;

use super::host::{HostSettings, Profile, Workplace, blocking};
use super::process::{Process, Program};
use super::spares::{SpareProcess, Spares};
use crate::engine::{BackendError, JobSetup, Upload};
use crate::model::Str;

pub struct Launcher {
    pub settings: Arc<HostSettings>,
    pub setup: JobSetup,
    /// `None` outside a job.
    spares: Option<Arc<Spares>>,
    workplace: OnceCell<Arc<Workplace>>,
    /// What the workplace was made for, as that of the workspace's next job will be.
    profile: Mutex<Option<Profile>>,
    /// The spare processes that came with the workplace, and are still unused.
    waiting: Mutex<Vec<SpareProcess>>,
    /// One entry for each process that the job has needed, as the workspace's next job will.
    needed: Mutex<Vec<Program>>,
    /// Whether the state holds paths under `/upload`, which the documents may no longer mention.
    has_stored_paths: AtomicBool,
}

impl Launcher {
    pub fn for_job(settings: Arc<HostSettings>, setup: JobSetup, spares: Arc<Spares>) -> Self {
        Self::new(settings, setup, Some(spares))
    }

    /// Each of its processes has a folder of its own, and no variables.
    pub fn outside_jobs(settings: Arc<HostSettings>) -> Self {
        Self::new(settings, bare_setup(Upload::default()), None)
    }

    fn new(settings: Arc<HostSettings>, setup: JobSetup, spares: Option<Arc<Spares>>) -> Self {
        Self {
            settings,
            setup,
            spares,
            workplace: OnceCell::new(),
            profile: Mutex::default(),
            waiting: Mutex::default(),
            needed: Mutex::default(),
            has_stored_paths: AtomicBool::new(false),
        }
    }

    pub fn expect_absolute_paths(&self) {
        self.has_stored_paths.store(true, Ordering::SeqCst);
    }

    pub fn workplace_so_far(&self) -> Option<&Arc<Workplace>> {
        self.workplace.get()
    }

    pub async fn workplace(&self) -> Result<Arc<Workplace>, BackendError> {
        self.workplace.get_or_try_init(|| self.furnish(self.setup.clone())).await.cloned()
    }

    /// The files of `upload` fill in what the folder lacks.
    pub async fn start(&self, program: &Program, upload: Upload) -> Result<Process, BackendError> {
        if self.spares.is_none() {
            return Process::start(program, self.furnish(bare_setup(upload)).await?).await;
        }
        let workplace = self.workplace().await?;
        let own = workplace.clone();
        blocking(move || own.folder.fill_in(&upload.files)).await.map_err(no_folder)?;
        let spare = lock(&self.waiting).extract_if(.., |spare| spare.program == *program).next();
        let process = match spare {
            Some(spare) => spare.ready().await,
            None => None,
        };
        let process = match process {
            Some(process) => process,
            None => Process::start(program, workplace).await?,
        };
        lock(&self.needed).push(program.clone());
        Ok(process)
    }

    async fn furnish(&self, setup: JobSetup) -> Result<Arc<Workplace>, BackendError> {
        let (settings, mut profile) = (self.settings.clone(), Profile::of(&setup));
        profile.uses_absolute_paths |= self.has_stored_paths.load(Ordering::SeqCst);
        let spare = self.spares.as_ref().and_then(|spares| spares.take(&profile));
        let (workplace, processes) = match spare {
            Some(spare) => spare,
            None => (Arc::new(Workplace::new(settings, &profile).map_err(no_folder)?), Vec::new()),
        };
        let own = workplace.clone();
        blocking(move || own.folder.furnish(&setup)).await.map_err(no_folder)?;
        *lock(&self.waiting) = processes;
        *lock(&self.profile) = Some(profile);
        Ok(workplace)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if let Some((spares, profile)) = self.spares.as_ref().zip(lock(&self.profile).take()) {
            spares.prepare(&self.settings, profile, std::mem::take(&mut lock(&self.needed)));
        }
    }
}

fn bare_setup(Upload { files, root }: Upload) -> JobSetup {
    let (modes, times, variables) = Default::default();
    JobSetup {
        workspace: Str::default(),
        files,
        modes,
        times,
        root,
        variables,
        host_credentials: false,
        log_level: None,
    }
}

fn no_folder(error: io::Error) -> BackendError {
    BackendError::rejected(format!("The job's folder cannot be prepared: {error}."))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
