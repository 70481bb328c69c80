//! What the server and a supervisor tell each other, as lines of JSON. After the spec, any line asks for an interrupt.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::backends::plugin::tree::Account;
use crate::model::Str;
use crate::net::OutboundRules;

/// How the name of every job's folder starts, whichever process of trueup has made it.
pub const FOLDER_PREFIX: &str = "trueup-job.";
/// The folder in a job's folder that stands for `/upload`, where the absolute paths of a configuration start.
pub const UPLOAD_FOLDER: &str = "upload";

#[derive(Serialize, Deserialize)]
pub struct Spec {
    pub program: PathBuf,
    pub arguments: Vec<Str>,
    pub environment: BTreeMap<Str, Str>,
    pub working_folder: PathBuf,
    /// It has no link in it.
    pub job_folder: PathBuf,
    /// Whether the program may be given a path under `/upload`.
    pub uses_absolute_paths: bool,
    /// The folder of the program's package, if it is a plugin.
    pub package: Option<PathBuf>,
    /// Whom to become.
    pub account: Option<Account>,
    pub limits: Limits,
    pub confinement: Option<Confinement>,
}

/// In bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub memory: u64,
    pub disk: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Confinement {
    /// What may be read besides the system's files.
    pub readable: Vec<PathBuf>,
    /// What may not be read, even inside those.
    pub closed: Vec<PathBuf>,
    pub outbound: OutboundRules,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// What the program tried, and why it may not.
    Refused(String),
    /// Only the first one counts.
    Ended(Ending),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Ending {
    NotStarted(String),
    /// With the status as `wait` gives it.
    Exited(i32),
    /// With the reason.
    Killed(String),
}

impl Ending {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Exited(0))
    }
}

/// Continues a sentence that starts with the program.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotStarted(cause) => write!(f, "could not be run: {cause}"),
            Self::Exited(status) => write!(f, "has ended ({})", ExitStatus::from_raw(*status)),
            Self::Killed(reason) => write!(f, "was killed, as {reason}"),
        }
    }
}

/// The supervisor's end of the socket.
pub struct Reporter(pub Mutex<UnixStream>);

impl Reporter {
    /// It cannot fail while the server is there to care.
    pub fn send(&self, report: &Report) {
        let line = serde_json::to_string(report).unwrap_or_default() + "\n";
        _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes());
    }
}
