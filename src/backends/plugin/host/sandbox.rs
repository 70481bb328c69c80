//! The server's end of a supervisor.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::Receiver;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, Command};
use tokio::sync::watch;

use crate::backends::plugin::output::Output;
use crate::backends::plugin::supervisor::{Ending, Report, Role, Spec};

/// Dropping it ends the program, and all that the program has started.
pub struct Sandbox {
    orders: OwnedWriteHalf,
    ending: watch::Receiver<Option<Ending>>,
}

impl Sandbox {
    /// Gives the program's standard output and error too.
    pub async fn start(spec: &Spec, output: Arc<Output>) -> io::Result<(Self, [Receiver; 2])> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let ((printed, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?);
        let stderr = if spec.package.is_some() { stderr } else { stdout.try_clone()? };
        let supervisor = Command::from(Role::Supervisor.command()?)
            .stdin(OwnedFd::from(theirs))
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        ours.set_nonblocking(true)?;
        let (reports, mut orders) = UnixStream::from_std(ours)?.into_split();
        let (ended, ending) = watch::channel(None);
        tokio::spawn(listen(reports, supervisor, output, ended));
        // Other users can read a process's arguments, so all of it goes this way.
        let mut line = serde_json::to_vec(spec)?;
        line.push(b'\n');
        orders.write_all(&line).await?;
        Ok((
            Self { orders, ending },
            [Receiver::from_owned_fd(printed.into())?, Receiver::from_owned_fd(errors.into())?],
        ))
    }

    /// Waits until the program itself has ended. What it has started may go on.
    pub async fn ending(&mut self) -> Ending {
        let reported = self.ending.wait_for(Option::is_some).await.ok().and_then(|ending| ending.clone());
        reported.unwrap_or_else(|| Ending::Killed("its supervisor has ended".into()))
    }

    /// Whether any of its processes still runs.
    pub fn is_occupied(&self) -> bool {
        self.ending.has_changed().is_ok()
    }

    pub async fn interrupt(&mut self) {
        // If the supervisor has gone, so has the program.
        _ = self.orders.write_all(b"\n").await;
    }
}

async fn listen(
    reports: OwnedReadHalf,
    mut supervisor: Child,
    output: Arc<Output>,
    ended: watch::Sender<Option<Ending>>,
) {
    let mut lines = BufReader::new(reports).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        match serde_json::from_str(&line) {
            Ok(Report::Refused(attempt)) => output.note_refusal(attempt),
            Ok(Report::Ended(ending)) if ended.borrow().is_none() => drop(ended.send_replace(Some(ending))),
            Ok(Report::Ended(ending)) => tracing::debug!("what a program left running {ending}"),
            Err(error) => tracing::error!(%error, "a supervisor's report is malformed"),
        }
    }
    _ = supervisor.wait().await;
}
