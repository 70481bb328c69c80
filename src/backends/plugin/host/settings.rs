//! What the operator decides for all processes, and what a job decides for its own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::backends::plugin::supervisor::Limits;
use crate::engine::{JobSetup, LogLevel};
use crate::lang::Documents;
use crate::model::{FilePath, Str, Value};

pub struct HostSettings {
    /// How long one call to a plugin may take.
    pub time_limit: Duration,
    /// In bytes, for a process and all that it starts.
    pub memory_limit: u64,
    /// In bytes, for a job's folder.
    pub disk_limit: u64,
    /// How many processes may be started ahead.
    pub spares: usize,
    pub is_confined: bool,
    /// What processes may read besides the system's files.
    pub readable: Vec<PathBuf>,
    /// What no process may read, such as the data folder.
    pub closed: Vec<PathBuf>,
}

/// All of a job's setup that is fixed once a process has started.
#[derive(PartialEq)]
pub struct Profile {
    pub workspace: Str,
    /// The real path of the upload's top folder.
    pub location: FilePath,
    pub root: FilePath,
    pub uses_absolute_paths: bool,
    pub variables: BTreeMap<Str, Value>,
    pub host_credentials: bool,
    pub log_level: Option<LogLevel>,
    /// The names of the variables that are secrets.
    secret: Vec<Str>,
}

impl HostSettings {
    pub(super) fn limits(&self) -> Limits {
        Limits { memory: self.memory_limit, disk: self.disk_limit }
    }
}

impl Profile {
    pub fn of(setup: &JobSetup) -> Self {
        let JobSetup { workspace, files, root, variables, host_credentials, log_level, modes: _, times: _ } =
            setup.clone();
        let secret = variables.iter().filter(|(_, value)| value.has_hidden()).map(|(name, _)| name.clone()).collect();
        let location = Documents::location(&files, &root);
        let uses_absolute_paths = Documents::may_use_absolute_paths(&files);
        Self { workspace, location, root, uses_absolute_paths, variables, host_credentials, log_level, secret }
    }
}
