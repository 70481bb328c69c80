//! What a backend may use while it connects.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::workspaces::NoWorkspaces;
use super::{BackendError, CredentialCommand, ErrorClass, OtherWorkspaces};
use crate::lang::Documents;
use crate::model::{FilePath, FilePathError, Files, Path, Str, Value};

/// A job's files, and the root module's folder among them.
#[derive(Clone)]
pub struct Upload {
    pub files: Arc<Files>,
    pub root: FilePath,
}

impl Default for Upload {
    fn default() -> Self {
        Self { files: Arc::default(), root: FilePath::ROOT }
    }
}

impl From<&Documents> for Upload {
    fn from(documents: &Documents) -> Self {
        Self { files: documents.files.clone(), root: documents.root.clone() }
    }
}

/// A backend's only way to files and environment variables, so that none can forget the rules.
pub struct ConnectContext {
    uploaded: Arc<Files>,
    /// The root module's folder, where relative paths start.
    root: FilePath,
    used: Mutex<Files>,
    host_credentials: bool,
    /// Whether it stands for the user's own machine, where there is no upload.
    is_local: bool,
    /// The connection's credential command. An admin has stored it, so it needs no `host_credentials`.
    pub command: Option<CredentialCommand>,
    /// The settings of the provider's main connection. They say where it points, and are not for signing in.
    pub main_settings: Option<Value>,
    /// The environment variables that the workspace stores for its plugins.
    pub variables: BTreeMap<Str, Value>,
    /// How many calls the requester wants at once.
    pub parallelism: Option<usize>,
    pub other_workspaces: Arc<dyn OtherWorkspaces>,
}

impl ConnectContext {
    pub fn new(
        uploaded: Arc<Files>,
        root: FilePath,
        host_credentials: bool,
        other_workspaces: Arc<dyn OtherWorkspaces>,
    ) -> Self {
        Self {
            uploaded,
            root,
            used: Mutex::default(),
            host_credentials,
            is_local: false,
            command: None,
            main_settings: None,
            variables: BTreeMap::new(),
            parallelism: None,
            other_workspaces,
        }
    }

    /// For [`Backend::discover`](super::Backend::discover), on the user's own machine.
    pub fn local() -> Self {
        Self { is_local: true, ..Self::new(Arc::default(), FilePath::ROOT, true, Arc::new(NoWorkspaces)) }
    }

    /// A copy for a backend that reads files and variables after it has connected. What it reads is not kept.
    pub fn for_later_use(&self) -> Self {
        let copy =
            Self::new(self.uploaded.clone(), self.root.clone(), self.host_credentials, self.other_workspaces.clone());
        Self { is_local: self.is_local, variables: self.variables.clone(), ..copy }
    }

    /// An uploaded file or, where the workspace allows it, one of the server's.
    pub async fn read_file(&self, path: &str) -> Result<Arc<[u8]>, BackendError> {
        match if self.is_local { Err(FilePathError::Outside) } else { self.root.join(path) } {
            Ok(inside) => {
                let missing = || BackendError::rejected(format!("{path:?} is not among the uploaded files"));
                let content = self.uploaded.get(&inside).ok_or_else(missing)?;
                self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(inside, content.clone());
                Ok(content.clone())
            }
            Err(FilePathError::Outside) => {
                self.require_host(&format!("The file {path:?}"))?;
                let full = match (path.strip_prefix("~/"), std::env::home_dir()) {
                    (Some(rest), Some(home)) => home.join(rest),
                    _ => path.into(),
                };
                let content = tokio::fs::read(full).await;
                Ok(content.map_err(|error| BackendError::rejected(format!("cannot read {path:?}: {error}")))?.into())
            }
            Err(error) => Err(BackendError::rejected(format!("cannot read {path:?}: {error}"))),
        }
    }

    /// The content of a setting that holds either PEM or the path of a file.
    pub async fn pem_or_file(&self, setting: &str, text: &str) -> Result<Vec<u8>, BackendError> {
        const LONGEST_PATH: usize = 255;
        let content = if text.contains("-----BEGIN") {
            Ok(text.into())
        } else if text.len() > LONGEST_PATH || text.contains('\n') {
            // It may be a key in some other form, which an error about a missing file would repeat.
            Err(BackendError::rejected(format!("{setting} is neither PEM, which starts with -----BEGIN, nor a path")))
        } else {
            self.read_file(text).await.map(|content| content.to_vec())
        };
        content.map_err(|error| error.at(Path::ROOT.attribute(setting)))
    }

    /// The upload, for a program that opens files by itself. Those that `settings` name are kept with them.
    pub fn upload_for(&self, settings: &Value) -> Upload {
        self.keep_named(settings);
        Upload { files: self.uploaded.clone(), root: self.root.clone() }
    }

    fn keep_named(&self, setting: &Value) {
        let path = setting.as_str().and_then(|path| self.root.join(path).ok());
        if let Some((path, content)) = path.and_then(|path| self.uploaded.get_key_value(&path)) {
            self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone(), content.clone());
        }
        setting.parts().for_each(|part| self.keep_named(part));
    }

    /// One of the server's environment variables; none unless the workspace allows it.
    pub fn host_variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().filter(|value| self.host_credentials && !value.is_empty())
    }

    /// Refuses, unless the workspace may use what belongs to the server. `what` starts the sentence.
    pub fn require_host(&self, what: &str) -> Result<(), BackendError> {
        if self.host_credentials {
            return Ok(());
        }
        Err(BackendError::new(
            ErrorClass::Denied,
            format!(
                "{what} would come from the trueup server, which is closed to documents. Either store a connection \
                 for this workspace, or have an admin turn on its host_credentials setting"
            ),
        ))
    }

    /// The uploaded files that were read, which are kept with the settings.
    pub(in crate::engine) fn used_files(self) -> Files {
        self.used.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
