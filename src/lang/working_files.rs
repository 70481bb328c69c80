//! What the file functions see of a job's folder.

use std::sync::Arc;

use crate::model::FilePath;

/// The files of a job's folder as they are now, after plugins and commands may have written there.
pub trait WorkingFiles: Send + Sync {
    /// Whether any process has been started in the folder. Until then, it holds just the uploaded files.
    fn may_have_changed(&self) -> bool;

    /// The content of a plain file. It is `None` where there is none.
    fn read(&self, path: &FilePath) -> std::io::Result<Option<Arc<[u8]>>>;

    /// The plain files in a folder, at any depth.
    fn list(&self, folder: &FilePath) -> std::io::Result<Vec<FilePath>>;
}
