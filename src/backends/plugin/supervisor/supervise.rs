//! A supervisor's life: it starts the program, waits for it and its descendants, and kills them when told to.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::fs::fchown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Gid, Pid, Uid};
use rustix::io::Errno;
use rustix::process::{WaitOptions, wait};

#[cfg(target_os = "linux")]
use super::linux::{Launch, Meter, kill_descendants, link_upload};
use super::messages::{Ending, Report, Reporter, Spec};
#[cfg(not(target_os = "linux"))]
use super::portable::{Launch, Meter, kill_descendants, link_upload};
use super::role::stop_signals;
use crate::backends::plugin::tree::Account;

const KILL_PAUSE: Duration = Duration::from_millis(10);

/// Once the program has been waited for, the id of its process group may become another's.
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub fn run() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let reporter = Arc::new(Reporter(Mutex::new(socket.try_clone()?)));
    let mut orders = BufReader::new(socket).lines();
    let Some(spec) = orders.next().transpose()? else { return Ok(()) };
    let spec: Spec = serde_json::from_str(&spec)?;
    let folder = File::open(&spec.job_folder)?;
    folder.lock_shared()?;
    let (program, meter) = match start(&spec, &reporter) {
        Ok(started) => started,
        Err(error) => {
            reporter.send(&Report::Ended(Ending::NotStarted(error.to_string())));
            return Ok(());
        }
    };
    thread::spawn(move || {
        orders.map_while(Result::ok).for_each(|_| signal_group(program, Signal::SIGINT));
        kill_all(program)
    });
    let (meter, own_reporter) = (Arc::new(meter), reporter.clone());
    let own_meter = meter.clone();
    thread::spawn(move || {
        own_reporter.send(&Report::Ended(Ending::Killed(own_meter.wait_for_excess())));
        kill_all(program)
    });
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended.as_raw_nonzero().get() == program.as_raw() => {
                HAS_ENDED.store(true, Ordering::SeqCst);
                // A short program can fill the folder between two looks.
                let ending = meter.excess_on_disk().map_or(Ending::Exited(status.as_raw()), Ending::Killed);
                reporter.send(&Report::Ended(ending));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return Ok(()),
        }
    }
}

fn start(spec: &Spec, reporter: &Arc<Reporter>) -> io::Result<(Pid, Meter)> {
    let launch = Launch::prepare(spec)?;
    spec.account.map(take_on).transpose()?;
    if spec.uses_absolute_paths {
        link_upload(&spec.job_folder, reporter)?;
    }
    if !spec.working_folder.is_dir() {
        let name = spec.working_folder.file_name().unwrap_or_default();
        return Err(io::Error::other(format!(
            "its working folder {name:?} does not exist. An empty one is not uploaded"
        )));
    }
    let meter = Meter::new(spec)?;
    let mut command = launch.command(spec)?;
    command.arg0(&spec.program).args(&spec.arguments).env_clear().envs(&spec.environment);
    command.current_dir(&spec.working_folder).stdin(Stdio::null()).process_group(0);
    stop_signals().thread_block()?;
    let child = launch.spawn(command, spec, reporter).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::other(format!("{}: {error}", spec.program.display())),
        _ => error,
    })?;
    Ok((Pid::from_raw(child.id().cast_signed()), meter))
}

fn take_on(Account { user, group }: Account) -> io::Result<()> {
    // A script that writes to /dev/stderr opens the pipe anew.
    fchown(io::stdout(), Some(user), Some(group))?;
    fchown(io::stderr(), Some(user), Some(group))?;
    #[cfg(target_os = "linux")]
    nix::unistd::setgroups(&[])?;
    nix::unistd::setgid(Gid::from_raw(group))?;
    Ok(nix::unistd::setuid(Uid::from_raw(user))?)
}

fn signal_group(program: Pid, signal: Signal) {
    if !HAS_ENDED.load(Ordering::SeqCst) {
        _ = killpg(program, signal);
    }
}

/// Goes on until the main thread finds no child left, and ends the process.
fn kill_all(program: Pid) -> ! {
    signal_group(program, Signal::SIGKILL);
    loop {
        kill_descendants();
        thread::sleep(KILL_PAUSE);
    }
}
