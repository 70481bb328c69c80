//! What a supervisor does on Linux.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;

use super::messages::{Reporter, Spec};
use super::role::stop_signals;

pub struct Launch(PathBuf);

pub struct Meter;

impl Launch {
    pub fn prepare(spec: &Spec) -> io::Result<Self> {
        Ok(Self(spec.program.clone()))
    }

    pub fn program(&self) -> &Path {
        &self.0
    }

    pub fn spawn(self, mut command: Command, _: &Spec, _: &Arc<Reporter>) -> io::Result<Child> {
        stop_signals().thread_unblock()?;
        let child = command.spawn();
        stop_signals().thread_block()?;
        child
    }
}

impl Meter {
    pub fn new(_: &Spec) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn wait_for_excess(&self) -> String {
        loop {
            std::thread::park();
        }
    }

    pub fn excess_on_disk(&self) -> Option<String> {
        None
    }
}

/// Only the program's process group can be found here.
pub fn kill_descendants() {}
