//! Follows an apply step by step, and cancels it on an interrupt.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;

use chrono::{DateTime, Utc};
use reqwest::Method;
use tokio_util::sync::CancellationToken;

use crate::api::types::{Apply, ApplyEvent, ApplyStatus, ApplyStep, StepStatus};
use crate::cli::client::{Client, RETRY_PAUSE};
use crate::cli::{Console, Context, Result};
use crate::engine::Operation;
use crate::render::Tone;

/// Shows an apply's progress, and gives the apply once it has ended.
pub async fn follow(context: &Context, client: &Client, apply: &Apply, interrupt: &CancellationToken) -> Result<Apply> {
    let (console, id) = (&context.console, apply.summary.id.to_string());
    let total = apply.steps.iter().filter(|step| step.operation != Operation::Wait).count();
    let progress = RefCell::new(Progress { status: ApplyStatus::Queued, total, ended: 0, running: BTreeMap::new() });
    let watching = async {
        tokio::select! {
            streamed = stream(client, &id, |event| progress.borrow_mut().handle(console, event)) => streamed,
            never = cancel_on(interrupt, context, client, &id) => match never {},
        }
    };
    console.during(|| progress.borrow().status_line(), watching).await?;
    client.await_end(&["applies", &id], |apply: &Apply| apply.summary.status.has_ended()).await
}

/// The first interrupt lets calls in flight finish, and the second asks them to stop. A third ends the command.
async fn cancel_on(interrupt: &CancellationToken, context: &Context, client: &Client, id: &str) -> Infallible {
    let cancel = async |message: &str| match client.send(client.request(Method::POST, &["applies", id, "cancel"])).await
    {
        Ok(_) => context.console.note(Tone::Caution, message),
        Err(failure) => {
            context.console.note(Tone::Danger, format_args!("The apply was not cancelled. {}", failure.detail));
        }
    };
    interrupt.cancelled().await;
    let second = context.interrupts.intercept();
    cancel("Cancelling: calls in flight will finish. Interrupt again to stop them.").await;
    second.token.cancelled().await;
    cancel("Asking the calls in flight to stop. Interrupt again to stop watching.").await;
    std::future::pending().await
}

/// Reads server-sent events up to the apply's last, and resumes wherever the stream breaks off.
async fn stream(client: &Client, id: &str, mut handle: impl FnMut(ApplyEvent)) -> Result<()> {
    let mut last_id = "0".to_owned();
    loop {
        let mut response =
            client.send(client.get(&["applies", id, "events"]).header("last-event-id", &last_id)).await?;
        let mut unread = Vec::new();
        while let Ok(Some(chunk)) = response.chunk().await {
            unread.extend_from_slice(&chunk);
            let whole = unread.windows(2).rposition(|pair| pair == b"\n\n").map_or(0, |at| at + 2);
            for line in String::from_utf8_lossy(unread.drain(..whole).as_slice()).lines() {
                match line.split_once(':') {
                    Some(("id", id)) => last_id = id.trim().to_owned(),
                    Some(("data", data)) => match serde_json::from_str(data) {
                        Ok(ApplyEvent::Status { status, .. }) if status.has_ended() => return Ok(()),
                        // A newer server may have more kinds of event.
                        event => event.into_iter().for_each(&mut handle),
                    },
                    _ => {}
                }
            }
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

struct Progress {
    status: ApplyStatus,
    total: usize,
    ended: usize,
    /// The running steps by index, each with its address and the time when it began.
    running: BTreeMap<usize, (String, DateTime<Utc>)>,
}

impl Progress {
    fn handle(&mut self, console: &Console, event: ApplyEvent) {
        match event {
            ApplyEvent::Status { status, .. } => self.status = status,
            ApplyEvent::Step { at, step } => self.step(console, at, step),
        }
    }

    fn step(
        &mut self,
        console: &Console,
        at: DateTime<Utc>,
        ApplyStep { index, address, operation, status, .. }: ApplyStep,
    ) {
        let done = match operation {
            Operation::Wait => return,
            Operation::Check => "checked",
            Operation::Read => "read",
            Operation::Detach => "detached",
            Operation::Create => "created",
            Operation::Update => "updated",
            Operation::Delete => "destroyed",
        };
        let (tone, outcome) = match status {
            StepStatus::Pending => return,
            StepStatus::Running => return drop(self.running.insert(index, (address, at))),
            StepStatus::Done => (Tone::Plain, done.to_owned()),
            StepStatus::Failed => (Tone::Danger, format!("{} failed", operation.as_str())),
            StepStatus::Skipped => (Tone::Quiet, format!("{} skipped", operation.as_str())),
        };
        self.ended += 1;
        let seconds =
            self.running.remove(&index).map(|(_, began)| (at - began).num_seconds()).filter(|seconds| *seconds > 0);
        let took = seconds.map(|seconds| format!(" after {seconds}s")).unwrap_or_default();
        console.note(tone, format_args!("[{}/{}] {address}: {outcome}{took}", self.ended, self.total));
    }

    fn status_line(&self) -> String {
        match self.running.values().next() {
            _ if self.status == ApplyStatus::Queued => "Waiting for a worker, or for an earlier apply".to_owned(),
            Some((address, _)) if self.running.len() > 1 => {
                format!("Applying {address} and {} more", self.running.len() - 1)
            }
            Some((address, _)) => format!("Applying {address}"),
            None => "Applying".to_owned(),
        }
    }
}
