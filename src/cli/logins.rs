//! The tokens that `trueup login` has got, in a file that only their user can read.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Failure, Result};

#[derive(Default, Serialize, Deserialize)]
pub struct Logins {
    /// The server of the latest login.
    pub latest: Option<String>,
    /// The tokens, by their servers' URLs.
    pub tokens: BTreeMap<String, String>,
}

impl Logins {
    pub fn read() -> Result<Self> {
        let Some(path) = path() else { return Ok(Self::default()) };
        match std::fs::read(&path) {
            Ok(content) => serde_json::from_slice(&content).map_err(|error| {
                let cause = format!("it is damaged at line {}. Delete it, and log in again", error.line());
                Failure::file("read", &path, cause)
            }),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::default()),
            Err(error) => Err(Failure::file("read", &path, error)),
        }
    }

    pub fn save(&self) -> Result<()> {
        let path = path().ok_or_else(|| Failure::system("keep the token", "there is no home folder"))?;
        let write = || {
            let folder = path.parent().unwrap_or(&path);
            std::fs::create_dir_all(folder)?;
            // A temporary file is its owner's alone from the start.
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(serde_json::json!(self).to_string().as_bytes())?;
            file.persist(&path).map(drop).map_err(|error| error.error)
        };
        write().map_err(|error| Failure::file("write", &path, error))
    }
}

/// `$XDG_CONFIG_HOME`, or else `~/.config`.
pub fn configuration_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")))
}

fn path() -> Option<PathBuf> {
    Some(configuration_folder()?.join("trueup/logins.json"))
}
