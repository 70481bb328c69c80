//! What a job and the plugin host hand each other.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::model::{FilePath, Files, Str, Value};

/// All that the host must know of a job before it starts a process for it.
#[derive(Clone)]
pub struct JobSetup {
    /// The workspace's name. A spare process only serves the workspace that it was started for.
    pub workspace: Str,
    /// The job's folder starts with these files.
    pub files: Arc<Files>,
    /// The permission bits of the files that do not have the usual ones, such as scripts and keys.
    pub modes: BTreeMap<FilePath, u32>,
    /// When each file that an earlier job wrote was last changed.
    pub times: BTreeMap<FilePath, SystemTime>,
    /// The root module's folder among the files, in which processes start.
    pub root: FilePath,
    /// The workspace's environment variables. Each is a string, and a secret one is marked.
    pub variables: BTreeMap<Str, Value>,
    /// Whether processes get the server's own environment, files and cloud identity.
    pub host_credentials: bool,
    /// `None` keeps no provider log.
    pub log_level: Option<LogLevel>,
}

/// The levels of `TF_LOG`, from the least to the most detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

/// A program to run in the job's folder. Any of its texts may be marked as a secret.
#[derive(Clone, Debug)]
pub struct LocalCommand {
    /// Starts each of its lines in the log, such as `terraform_data.build (local-exec)`.
    pub label: String,
    /// The program and its arguments.
    pub words: Vec<Value>,
    /// Where it runs, from the root module's folder.
    pub folder: Option<Value>,
    pub variables: BTreeMap<Str, Value>,
    /// Leaves the command itself out of the log. Its output is still there.
    pub is_quiet: bool,
}

/// The files that a job has written, by their paths in the upload. `None` stands for a deleted file.
pub type WrittenFiles = BTreeMap<FilePath, Option<WrittenFile>>;

/// A file that a job has written where nothing can keep it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct StrayFile {
    pub cause: StrayCause,
    /// From the root module's folder.
    pub path: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum StrayCause {
    BesideUpload,
    /// Its path starts with `~`, so it was meant for a home folder.
    InHome,
    /// No file of an upload can have its name.
    Misnamed,
}

#[derive(Clone, PartialEq, Eq)]
pub struct WrittenFile {
    pub content: Arc<[u8]>,
    /// Its permission bits.
    pub mode: u32,
    /// Build scripts compare this to tell whether their work is done. An uploaded file has none.
    pub modified: Option<SystemTime>,
}

/// Leaves out the content, which may be a secret.
impl fmt::Debug for WrittenFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes with mode {:o}", self.content.len(), self.mode)
    }
}
