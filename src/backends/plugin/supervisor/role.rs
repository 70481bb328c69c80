//! How the server starts its own program as a helper.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{SigSet, Signal};

#[derive(Clone, Copy)]
pub enum Role {
    Supervisor,
    Janitor,
}

impl Role {
    pub fn named(word: &OsStr) -> Option<Self> {
        [Self::Supervisor, Self::Janitor].into_iter().find(|role| role.word() == word)
    }

    /// The helper has a process group of its own, so that a Ctrl-C for the server cuts off no call.
    pub fn command(self) -> io::Result<Command> {
        // This is the running program even after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        command.arg0("trueup").arg(self.word()).env_clear().current_dir("/").process_group(0);
        Ok(command)
    }

    fn word(self) -> &'static str {
        match self {
            Self::Supervisor => "plugin-supervisor",
            Self::Janitor => "plugin-janitor",
        }
    }
}

/// A helper blocks these. It ends when the server does, and must still clean up then.
pub fn stop_signals() -> SigSet {
    SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP])
}
