//! Ctrl-C and SIGTERM. They end a command at once, unless an apply intercepts the next one.

use std::cell::RefCell;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{Failure, Outcome, Result};

#[derive(Default)]
pub struct Interrupts {
    interceptor: RefCell<Option<CancellationToken>>,
}

/// While it lives, the next interrupt only cancels `token`.
pub struct Interception<'a> {
    pub token: CancellationToken,
    interrupts: &'a Interrupts,
}

impl Interrupts {
    /// An interrupted command is dropped, which removes its temporary folders and ends its `git`.
    pub async fn supervise(&self, command: impl Future<Output = Result<Outcome>>) -> Result<Outcome> {
        let listen = |kind| signal(kind).map_err(|error| Failure::system("listen for signals", error));
        let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        tokio::pin!(command);
        loop {
            tokio::select! {
                outcome = &mut command => return outcome,
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            match self.interceptor.take() {
                Some(token) => token.cancel(),
                None => return Ok(Outcome::Interrupted),
            }
        }
    }

    pub fn intercept(&self) -> Interception<'_> {
        let token = CancellationToken::new();
        self.interceptor.replace(Some(token.clone()));
        Interception { token, interrupts: self }
    }
}

impl Drop for Interception<'_> {
    fn drop(&mut self) {
        self.interrupts.interceptor.take();
    }
}
