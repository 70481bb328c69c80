//! Saves what a job's plugins and commands leave behind: their files and their log.

use super::job::PreparedJob;
use crate::domain::FileChanges;
use crate::engine::{StrayCause, StrayFile, WrittenFiles};
use crate::model::{Code, Diagnostic, Diagnostics};
use crate::service::handle::Service;
use crate::store::{Lease, StoreError};

/// The host limits what one job writes. These limit what gathers over many applies.
const MAX_FILES: usize = 50_000;
const MAX_MEBIBYTES: usize = 512;

impl PreparedJob {
    pub(in crate::service) fn log(&self) -> String {
        self.environment.plugins.job.as_ref().map(|job| job.log(&self.secrets)).unwrap_or_default()
    }

    /// How the folder differs from the upload by now, or why that cannot be kept.
    pub(in crate::service) async fn file_changes(&self) -> Result<FileChanges, String> {
        let written = match &self.environment.plugins.job {
            Some(job) => job.written_files().await.map_err(|error| error.message)?,
            None => WrittenFiles::new(),
        };
        let changes = self.initial.followed_by(written, &self.upload);
        if changes.files.len() > MAX_FILES || changes.size() > MAX_MEBIBYTES << 20 {
            return Err(format!(
                "With those of earlier applies, they pass the limit of {MAX_FILES} files or {MAX_MEBIBYTES} MiB. \
                 `trueup files clear` forgets the earlier ones."
            ));
        }
        Ok(changes)
    }

    /// An error for each kind of file that was written where nothing can keep it.
    pub(in crate::service) async fn stray_files(&self) -> Diagnostics {
        let Some(job) = &self.environment.plugins.job else { return Diagnostics::default() };
        match job.stray_files().await {
            Ok(strays) => strays.chunk_by(|a, b| a.cause == b.cause).filter_map(stray_error).collect(),
            Err(error) => Diagnostic::error(Code::Invalid, "Cannot list the written files", error.message).into(),
        }
    }
}

/// All of `strays` have one cause.
fn stray_error(strays: &[StrayFile]) -> Option<Diagnostic> {
    let (StrayFile { cause, path }, others) = strays.split_first()?;
    let (summary, advice) = match cause {
        StrayCause::BesideUpload => {
            ("A file was written outside the upload", "Upload the folder that it belongs in too, with --include DIR.")
        }
        StrayCause::InHome => (
            "A file was written for a home folder",
            "A job cannot reach your home folder. Write the file under path.module, or make its content an output.",
        ),
        StrayCause::Misnamed => (
            "A file was written under a name that cannot be kept",
            "Its path must be UTF-8, without a backslash or a control character.",
        ),
    };
    let more = if others.is_empty() { String::new() } else { format!(", and there are {} more", others.len()) };
    let path = path.escape_debug();
    Some(Diagnostic::error(
        Code::Invalid,
        summary,
        format!("It is {path}{more}. It would be lost with the job. {advice}"),
    ))
}

impl Service {
    /// Stores the apply's files and log where they have changed since the last call. It stores nothing once the lease
    /// is another's. Gives an error if the files cannot be kept.
    pub(in crate::service) async fn save_apply_results(
        &self,
        lease: &Lease,
        job: &PreparedJob,
    ) -> Result<Diagnostics, StoreError> {
        let mut saved = job.saved.lock().await;
        // Looking at the files may add to the log.
        let changes = job.file_changes().await;
        let log = job.log();
        if log != saved.log {
            self.store.save_apply_log(lease, &log).await?;
            saved.log = log;
        }
        let changes = match changes {
            Ok(changes) => changes,
            Err(cause) => {
                let summary = "The files that the apply has written cannot be kept";
                return Ok(Diagnostic::error(Code::LimitExceeded, summary, cause).into());
            }
        };
        if saved.files.as_ref() != Some(&changes) {
            let id = self.store.put_files(lease.workspace, &changes).await?;
            if self.store.save_apply_files(lease, id).await? {
                saved.files = Some(changes);
            }
        }
        Ok(Diagnostics::default())
    }
}
