//! The plan or apply that expressions are evaluated for.

use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};

use super::functions::ProviderFunctions;
use super::working_files::WorkingFiles;
use crate::model::Str;

/// What expressions can see of the plan or apply that evaluates them.
#[derive(Clone)]
pub struct Run {
    pub workspace: Str,
    /// Whether this is the apply. In a plan, `timestamp`, `uuid` and `bcrypt` are unknown.
    pub applying: bool,
    /// The result of `plantimestamp`, in RFC 3339.
    pub planned_at: Str,
    /// This machine's home folder, where the documents may use its files.
    pub home: Option<Str>,
    pub functions: ProviderFunctions,
    /// The job's folder, where the file functions find what plugins and commands have written.
    pub folder: Option<Arc<dyn WorkingFiles>>,
}

impl Run {
    /// `time` in the form of [`Self::planned_at`].
    pub fn timestamp(time: DateTime<Utc>) -> Str {
        time.to_rfc3339_opts(SecondsFormat::Secs, true).into()
    }
}
