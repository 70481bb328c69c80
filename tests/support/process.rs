//! A running `trueup serve` or `trueup worker`.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

/// A child process, which is killed when this is dropped. If the test is failing, its log is shown.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

/// The binary, in an environment that holds none of the developer's own settings.
pub fn trueup() -> Command {
    let mut command = Command::new(PathBuf::from(env!("CARGO_BIN_EXE_trueup")));
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).stdin(Stdio::null());
    command
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().expect("a log file");
        let sink = || log.as_file().try_clone().expect("the log file");
        Self { child: command.stdout(sink()).stderr(sink()).spawn().expect("trueup starts"), log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).expect("the log")
    }

    /// Waits for a line of the log, and gives what follows `words` in it.
    pub async fn logged(&mut self, words: &str) -> String {
        super::eventually(&format!("\"{words}\" in the log"), async || {
            let ended = self.child.try_wait().expect("a child");
            let rest = self.log().split_once(words).and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            assert!(rest.is_some() || ended.is_none(), "trueup ended before it logged \"{words}\"");
            rest
        })
        .await
    }

    /// Waits until a server is up, and gives its URL.
    pub async fn url(&mut self) -> String {
        self.logged("serving ").await.split(',').next().expect("a URL").to_owned()
    }

    pub fn signal(&mut self, signal: Signal) {
        if let Ok(None) = self.child.try_wait() {
            kill(Pid::from_raw(self.child.id().cast_signed()), signal).expect("a child that can be signalled");
        }
    }

    pub async fn ended(&mut self) -> ExitStatus {
        super::eventually("trueup to end", async || self.child.try_wait().expect("a child")).await
    }

    /// Stops the process with SIGTERM. It must exit with success.
    pub async fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        assert!(self.ended().await.success());
    }

    pub fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.child.wait().expect("a child");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines = Vec::from_iter(log.lines());
            eprintln!("The end of its log:\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}
