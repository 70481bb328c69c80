//! Starts a program under its confinement, and serves the calls that its filter hands over.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread;

use landlock::RulesetCreated;
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{DumpableBehavior, getpid, set_child_subreaper, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::call::Call;
use super::chmod::change_mode;
use super::connect::Connector;
use super::files::{cannot_confine, ruleset};
use super::filter;
use super::kernel::{Listener, prepare_child};
use crate::backends::plugin::supervisor::messages::{Reporter, Spec};

/// What the supervisor opens while it is still the server's user.
pub struct Launch {
    /// A plugin's program, which may lie where its own user cannot go.
    program: Option<File>,
    ruleset: Option<RulesetCreated>,
}

impl Launch {
    pub fn prepare(spec: &Spec) -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        let program = spec.package.as_ref().map(|_| File::open(&spec.program)).transpose()?;
        let ruleset = spec.confinement.as_ref().map(|confinement| ruleset(spec, confinement)).transpose()?;
        Ok(Self { program, ruleset })
    }

    /// Gives up what privileges are left, and says how the program can be reached without them.
    pub fn command(&self, spec: &Spec) -> io::Result<Command> {
        if spec.confinement.is_some() {
            let none = CapabilitySet::empty();
            set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        }
        // A change of user has closed the supervisor's own entries in /proc to it.
        set_dumpable_behavior(DumpableBehavior::Dumpable)?;
        match &self.program {
            Some(program) if !spec.program.exists() => {
                // The interpreter of a script opens it again.
                fcntl_setfd(program, FdFlags::empty())?;
                Ok(Command::new(format!("/proc/self/fd/{}", program.as_raw_fd())))
            }
            _ => Ok(Command::new(&spec.program)),
        }
    }

    pub fn spawn(self, mut command: Command, spec: &Spec, reporter: &Arc<Reporter>) -> io::Result<Child> {
        let only_connected = spec.confinement.as_ref().map(|confinement| confinement.outbound.has_allow_list());
        if only_connected == Some(true) {
            // The C library would otherwise send two queries at once, with a call that the filter refuses.
            let given = spec.environment.get("RES_OPTIONS").map_or("", |options| options);
            command.env("RES_OPTIONS", format!("{given} single-request").trim());
        }
        prepare_child(&mut command, self.ruleset);
        let (done, outcome) = mpsc::channel();
        // A filter binds the thread that installs it. The thread stays, since the program dies with it.
        thread::Builder::new().spawn(move || {
            let listener = only_connected.map(filter::install).transpose().map_err(cannot_confine);
            _ = done.send(listener.and_then(|listener| Ok((command.spawn()?, listener))));
            loop {
                thread::park();
            }
        })?;
        let (child, listener) = outcome.recv().map_err(io::Error::other)??;
        // When the machine runs out of memory, the kernel should take the program before the server.
        _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        if let (Some(listener), Some(confinement)) = (listener, &spec.confinement) {
            let folder = spec.job_folder.clone();
            let connector = Connector::new(confinement.outbound.clone(), folder.clone(), reporter.clone());
            thread::Builder::new().spawn(move || serve(Arc::new(listener), Arc::new(connector), folder))?;
        }
        Ok(child)
    }
}

/// If it ends, the listener closes, and the kernel fails every further call.
fn serve(listener: Arc<Listener>, connector: Arc<Connector>, job_folder: PathBuf) {
    loop {
        let call = match listener.receive() {
            Ok(notice) => Arc::new(Call { listener: listener.clone(), notice }),
            Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::NotFound) => continue,
            Err(error) => return eprintln!("trueup cannot serve the program's system calls: {error}"),
        };
        if libc::c_long::from(call.notice.data.nr) != libc::SYS_connect {
            call.answer(change_mode(&call, &job_folder));
            continue;
        }
        // One connection that takes long must not hold up the others.
        let (own, connector) = (call.clone(), connector.clone());
        if thread::Builder::new().spawn(move || own.answer(connector.connect(&own))).is_err() {
            call.answer(Err(Errno::AGAIN.into()));
        }
    }
}
