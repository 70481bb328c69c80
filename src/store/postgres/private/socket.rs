use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection};

use super::error::PrivatePostgresError as Error;

pub(super) const FOLDER: &str = "postgres";
pub(super) const ROLE: &str = "trueup";

/// The folder of a private Postgres, through which a process connects to it.
pub struct Socket {
    pub(super) folder: PathBuf,
    pub(super) handle: File,
}

impl Socket {
    /// Finds the Postgres that a server keeps running in `data_dir`.
    pub async fn find(data_dir: &Path) -> Result<Self, Error> {
        match Self::open(data_dir) {
            Ok(socket) if socket.answers().await => Ok(socket),
            _ => Err(Error::NotRunning(data_dir.to_owned())),
        }
    }

    /// The path of the folder, for another process of the same user.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The settings by which this process logs in, as the `postgresql` provider names them.
    pub fn settings(&self) -> serde_json::Value {
        let host = self.path_through(&self.handle).display().to_string();
        serde_json::json!({"host": host, "port": 5432, "username": ROLE, "database": "postgres"})
    }

    pub async fn execute(&self, statement: &'static str) -> sqlx::Result<()> {
        sqlx::raw_sql(statement).execute(&mut self.options().connect().await?).await.map(drop)
    }

    pub(super) fn open(data_dir: &Path) -> io::Result<Self> {
        let folder = std::path::absolute(data_dir.join(FOLDER))?;
        Ok(Self { handle: File::open(&folder)?, folder })
    }

    /// The folder's path, for any process that has `handle` open.
    pub(super) fn path_through(&self, handle: &File) -> PathBuf {
        if cfg!(target_os = "linux") {
            format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
        } else {
            self.folder.clone()
        }
    }

    pub(in crate::store) fn options(&self) -> PgConnectOptions {
        let options = PgConnectOptions::new_without_pgpass().socket(self.path_through(&self.handle)).port(5432);
        options.username(ROLE).database("postgres").ssl_mode(PgSslMode::Disable)
    }

    pub(super) async fn answers(&self) -> bool {
        match self.options().connect().await {
            Ok(connection) => connection.close().await.is_ok(),
            Err(_) => false,
        }
    }

    /// Locks the folder, unless a process of Postgres still holds it.
    pub(super) fn lock(&self) -> io::Result<Option<File>> {
        try_lock(File::open(&self.folder)?)
    }
}

/// `None` if another process holds the lock.
pub(super) fn try_lock(file: File) -> io::Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}
