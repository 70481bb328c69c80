//! Starts the private Postgres, keeps it running, and stops it.

use std::convert::Infallible;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User};
use tokio::process::Command;
use tokio::time::sleep;

use super::error::PrivatePostgresError as Error;
use super::programs;
use super::socket::{FOLDER, ROLE, Socket, try_lock};

const LOG: &str = "postgres.log";
const SERVER_LOCK: &str = "server.lock";
/// Recovery after a crash can take this long on a slow disk.
const LONGEST_START: Duration = Duration::from_secs(300);
const LONGEST_STOP: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

pub struct PrivatePostgres {
    socket: Socket,
    log: PathBuf,
    account: Option<User>,
    _only_server: File,
}

impl PrivatePostgres {
    /// Starts Postgres, or reuses the one that a killed server left running.
    pub async fn start(data_dir: &Path) -> Result<Self, Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(data_dir.join(FOLDER))?;
        let only_server = try_lock(File::create(data_dir.join(SERVER_LOCK))?)?;
        let postgres = Self {
            _only_server: only_server.ok_or_else(|| Error::InUse(data_dir.to_owned()))?,
            socket: Socket::open(data_dir)?,
            log: data_dir.join(LOG),
            account: programs::account()?,
        };
        postgres.bring_up().await?;
        Ok(postgres)
    }

    pub fn socket(&self) -> &Socket {
        &self.socket
    }

    /// Starts Postgres again whenever it has died.
    pub async fn keep_running(&self) -> Infallible {
        loop {
            sleep(Duration::from_secs(1)).await;
            if matches!(self.socket.lock(), Ok(Some(_))) {
                tracing::warn!("the private Postgres has stopped; starting it again");
                self.bring_up().await.unwrap_or_else(|error| tracing::error!(%error));
            }
        }
    }

    pub async fn stop(&self) -> Result<(), Error> {
        let deadline = Instant::now() + LONGEST_STOP;
        if self.socket.lock()?.is_none() {
            let pid_file = fs::read_to_string(self.socket.folder.join("data/postmaster.pid"))?;
            let pid = pid_file.lines().next().and_then(|line| line.parse().ok()).filter(|pid| *pid > 0);
            // SIGINT is Postgres's "fast" shutdown, which does not wait for clients.
            pid.map_or(Ok(()), |pid| kill(Pid::from_raw(pid), Signal::SIGINT)).map_err(io::Error::from)?;
        }
        while self.socket.lock()?.is_none() {
            if Instant::now() > deadline {
                return Err(self.failed_to("stop"));
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    async fn bring_up(&self) -> Result<(), Error> {
        let deadline = Instant::now() + LONGEST_START;
        let mut launched = false;
        while !self.socket.answers().await {
            match self.socket.lock()? {
                Some(folder) if !launched => {
                    self.launch(folder).await?;
                    launched = true;
                }
                None if Instant::now() < deadline => sleep(POLL).await,
                _ => return Err(self.failed_to("start")),
            }
        }
        Ok(())
    }

    async fn launch(&self, locked: File) -> Result<(), Error> {
        let folder = &self.socket.folder;
        let version = data_version(folder)?;
        let programs = programs::find(version)?;
        if let Some(user) = &self.account {
            if fs::metadata(folder.join("data")).is_ok_and(|data| data.uid() != user.uid.as_raw()) {
                return Err(Error::ForeignData(user.name.clone(), folder.clone()));
            }
            std::os::unix::fs::chown(folder, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        }
        fcntl(&locked, FcntlArg::F_SETFD(FdFlag::empty())).map_err(io::Error::from)?;
        let inside = self.socket.path_through(&locked);
        if version.is_none() {
            self.initialise(&programs, &inside).await?;
        }
        for stale in ["data/postmaster.pid", ".s.PGSQL.5432.lock"] {
            unless_absent(fs::remove_file(folder.join(stale)))?;
        }
        let mut postgres = self.command(&programs.join("postgres"))?;
        postgres.arg("-D").arg(inside.join("data")).arg("-k").arg(&inside);
        postgres.args(["-p", "5432", "-c", "listen_addresses=", "-c", "fsync=on"]).spawn()?;
        Ok(())
    }

    /// Works under another name, so that an interrupted attempt leaves no half-made database.
    async fn initialise(&self, programs: &Path, inside: &Path) -> Result<(), Error> {
        let folder = &self.socket.folder;
        unless_absent(fs::remove_dir_all(folder.join("new")))?;
        let mut initdb = self.command(&programs.join("initdb"))?;
        initdb.arg("-D").arg(inside.join("new")).args(["-U", ROLE, "-A", "trust", "-E", "UTF8", "--locale=C"]);
        if !initdb.status().await?.success() {
            return Err(self.failed_to("initialise"));
        }
        fs::rename(folder.join("new"), folder.join("data"))?;
        Ok(self.socket.handle.sync_all()?)
    }

    /// The program gets a process group of its own, so that Ctrl-C lets the workers hand over before Postgres goes.
    fn command(&self, program: &Path) -> io::Result<Command> {
        let log = File::options().create(true).append(true).open(&self.log)?;
        let mut command = Command::new(program);
        command.env_clear().current_dir("/").process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        if let Some(user) = &self.account {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        Ok(command)
    }

    fn failed_to(&self, verb: &'static str) -> Error {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        Error::Failed(verb, lines[lines.len().saturating_sub(8)..].join("\n"))
    }
}

/// The major version of Postgres that made the data in `folder`, or `None` if there is no data yet.
fn data_version(folder: &Path) -> io::Result<Option<u32>> {
    match fs::read_to_string(folder.join("data/PG_VERSION")) {
        Ok(text) => text.trim().parse().map(Some).map_err(|_| io::Error::other("data/PG_VERSION holds no version")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn unless_absent(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
