//! A supervisor on a system other than Linux, where it can neither confine nor measure.

use std::io;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;

use super::messages::{Report, Reporter, Spec};
use super::role::stop_signals;

pub struct Launch;

pub struct Meter;

impl Launch {
    pub fn prepare(spec: &Spec) -> io::Result<Self> {
        match spec.confinement {
            Some(_) => Err(io::Error::other("only Linux can confine it. The operator can pass --unconfined-plugins")),
            None => Ok(Self),
        }
    }

    pub fn command(&self, spec: &Spec) -> io::Result<Command> {
        Ok(Command::new(&spec.program))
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

pub fn link_upload(_: &Path, reporter: &Reporter) -> io::Result<()> {
    reporter.send(&Report::Refused("the paths that `abspath` and `path.cwd` give, which need Linux".into()));
    Ok(())
}

/// Only the program's process group can be found here.
pub fn kill_descendants() {}
