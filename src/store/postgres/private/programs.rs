//! Finds the installed Postgres, and an account that it agrees to run as.

use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{Uid, User};

use super::error::PrivatePostgresError as Error;

/// Where packages keep a folder for each version, off the `PATH`: its parent, and how its name starts.
const VERSIONED_FOLDERS: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

/// The folder with `initdb` and `postgres`: of the major version `wanted`, or else the newest.
pub(super) fn find(wanted: Option<u32>) -> Result<PathBuf, Error> {
    let on_path = std::env::var_os("PATH").map(|path| std::env::split_paths(&path).collect::<Vec<_>>());
    let packaged = VERSIONED_FOLDERS.iter().flat_map(|(parent, prefix)| {
        let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(*prefix))
            .map(|entry| entry.path().join("bin"))
    });
    on_path
        .into_iter()
        .flatten()
        .chain(packaged)
        .filter(|folder| folder.is_absolute() && folder.join("initdb").is_file())
        .filter_map(|folder| Some((major_version(&folder)?, folder)))
        .filter(|(version, _)| wanted.is_none_or(|wanted| wanted == *version))
        .max_by_key(|(version, _)| *version)
        .map(|(_, folder)| folder)
        .ok_or(wanted.map_or(Error::NotInstalled, Error::VersionNotInstalled))
}

/// Reads the 15 out of "postgres (PostgreSQL) 15.8 (Debian 15.8-1)".
fn major_version(folder: &Path) -> Option<u32> {
    let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
    String::from_utf8_lossy(&output.stdout).split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// Postgres refuses to run as root, so root lends it another account. Anyone else runs it themselves.
pub(super) fn account() -> Result<Option<User>, Error> {
    if !Uid::effective().is_root() {
        return Ok(None);
    }
    let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
    user.map(Some).ok_or(Error::NoAccount)
}
