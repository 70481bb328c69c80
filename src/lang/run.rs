//! The plan or apply that expressions are evaluated for.

use std::sync::Arc;

use super::functions::ProviderFunctions;
use crate::model::{FilePath, Str};

/// The files of a job's folder as they are now, after plugins and commands may have written there.
pub trait WorkingFiles: Send + Sync {
    /// Whether any process has been started in the folder. Until then, it holds just the uploaded files.
    fn may_have_changed(&self) -> bool;

    /// The content of a plain file. It is `None` where there is none.
    fn read(&self, path: &FilePath) -> std::io::Result<Option<Arc<[u8]>>>;

    /// The plain files in a folder, at any depth.
    fn list(&self, folder: &FilePath) -> std::io::Result<Vec<FilePath>>;
}

/// What expressions can see of the plan or apply that evaluates them.
#[derive(Clone)]
pub struct Run {
    pub workspace: Str,
    /// Whether this is the apply. In a plan, `timestamp`, `uuid` and `bcrypt` are unknown.
    pub applying: bool,
    /// The result of `plantimestamp`, in RFC 3339.
    pub planned_at: Str,
    pub functions: ProviderFunctions,
}
