//! The helper processes of the plugin host. Each is trueup's own program, in another role.
//!
//! A supervisor runs one plugin or command. Its standard input is a socket, over which it gets a `Spec` and sends
//! `Report`s. It confines the program, holds it to the limits, and kills all that descends from it when the socket
//! closes, as that does even if the server is killed. A janitor removes a job's folder in the same way.

mod janitor;
mod messages;
mod role;
mod supervise;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

use std::process::ExitCode;

pub use messages::{Confinement, Ending, FOLDER_PREFIX, Limits, Report, Spec, UPLOAD_FOLDER};
pub use role::Role;

/// Takes on the role of a helper process, if this one was started as such.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let done = match Role::named(&words.next()?)? {
        Role::Supervisor => supervise::run(),
        Role::Janitor => janitor::run(words.next()?.as_ref()),
    };
    Some(done.map_or_else(
        |error| {
            eprintln!("trueup's plugin host: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}
