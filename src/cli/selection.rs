//! Which of Terraform's workspaces the user means.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Failure, Result};
use crate::cli::failure::FailureCode;

/// The workspace that Terraform uses until another is selected.
pub const DEFAULT: &str = "default";

#[derive(Clone)]
pub struct Selection {
    pub name: String,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    Variable,
    /// The file in which `terraform workspace select` leaves its choice.
    Choice(PathBuf),
    /// A file of the local backend, whose folder has the workspace's name.
    StateFile(PathBuf),
}

impl Selection {
    /// The workspace that Terraform would select in `folder`.
    pub fn in_folder(folder: &Path) -> Result<Option<Self>> {
        if let Some(name) = variable("TF_WORKSPACE") {
            return Ok(Some(Self { name: name.to_string_lossy().into_owned(), source: Source::Variable }));
        }
        let path = choice_file(folder);
        match std::fs::read_to_string(&path) {
            Ok(name) if name.trim().is_empty() => Ok(None),
            Ok(name) => Ok(Some(Self { name: name.trim().to_owned(), source: Source::Choice(path) })),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(Failure::file("read", &path, error)),
        }
    }

    /// The workspace whose state `file` is. A path such as `terraform.tfstate.d/prod/terraform.tfstate` says so itself.
    pub fn of_state(file: &Path, folder: &Path) -> Result<Option<Self>> {
        let selected = Self::in_folder(folder)?;
        let home = file.parent().filter(|home| home.parent().is_some_and(|all| all.ends_with("terraform.tfstate.d")));
        let Some(name) = home.and_then(|home| home.file_name()?.to_str()) else { return Ok(selected) };
        match selected {
            Some(Self { name: other, source: Source::Variable }) if other != name => {
                let detail = format!("{} is the state of {name:?}, and TF_WORKSPACE is {other:?}.", file.display());
                Err(Failure::new(FailureCode::OtherWorkspace, detail))
            }
            _ => Ok(Some(Self { name: name.to_owned(), source: Source::StateFile(file.to_owned()) })),
        }
    }

    /// A choice for the current folder, as `workspace select` makes it.
    pub fn chosen(name: String) -> Result<Self> {
        if variable("TF_WORKSPACE").is_some_and(|selected| selected != *name) {
            let failure = Failure::new(FailureCode::OtherWorkspace, "TF_WORKSPACE selects another workspace.");
            return Err(failure.with_advice("Unset it first, as it overrules this command."));
        }
        Ok(Self::named(name))
    }

    /// One of the current folder's, whichever is selected.
    pub fn named(name: String) -> Self {
        Self { name, source: Source::Choice(choice_file(Path::new("."))) }
    }

    /// Saves it as the choice of the current folder, where Terraform finds it too.
    pub fn save(&self) -> Result<()> {
        let path = choice_file(Path::new("."));
        let saved =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, &self.name));
        saved.map_err(|error| Failure::file("write", &path, error))
    }

    pub fn is_default(&self) -> bool {
        self.name == DEFAULT
    }

    /// The name of its trueup workspace, for a folder called `folder`.
    pub fn workspace_name(&self, folder: &str) -> String {
        if self.is_default() { folder.to_owned() } else { format!("{folder}.{}", self.name) }
    }

    /// Such as `TF_WORKSPACE selects "prod"`.
    pub fn describe(&self) -> String {
        match &self.source {
            Source::Variable => format!("TF_WORKSPACE selects {:?}", self.name),
            Source::Choice(path) => format!("{} selects {:?}", path.display(), self.name),
            Source::StateFile(path) => format!("{} is the state of {:?}", path.display(), self.name),
        }
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Where `terraform init` leaves its files.
pub fn data_folder(folder: &Path) -> PathBuf {
    folder.join(variable("TF_DATA_DIR").unwrap_or(".terraform".into()))
}

fn choice_file(folder: &Path) -> PathBuf {
    data_folder(folder).join("environment")
}
