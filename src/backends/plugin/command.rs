//! A provisioner's command, which runs in its job's folder and is confined like a plugin.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::host::{Invocation, Sandbox, Workplace};
use super::output::{Output, Speaker};
use super::supervisor::Ending;
use crate::engine::{BackendError, LocalCommand};
use crate::model::Value;

/// How long an interrupted command has to end by itself.
const GRACE: Duration = Duration::from_secs(5);
/// How long its last output is waited for. A process that it left in the background may keep the pipe open.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);

/// Holds what a job's commands have left running, such as a tunnel for later steps. Dropping it ends that.
#[derive(Default)]
pub struct Commands(Mutex<Vec<Sandbox>>);

impl Commands {
    pub async fn run(
        &self,
        command: &LocalCommand,
        workplace: &Workplace,
        stop: &CancellationToken,
    ) -> Result<(), BackendError> {
        let (invocation, output) = (invocation(command)?, Arc::new(announce(command, workplace)));
        let failure = |how: &str| BackendError::rejected(output.after(&format!("The command {how}")));
        if stop.is_cancelled() {
            return Err(failure("was not started, as the job was stopped"));
        }
        let started = workplace.start(invocation, output.clone()).await;
        let (mut sandbox, [printed, _]) = started.map_err(|error| failure(&format!("could not be run: {error}")))?;
        let printing = tokio::spawn(output.clone().drain(printed));
        let ending = match stop.run_until_cancelled(sandbox.ending()).await {
            Some(ending) => Some(ending),
            None => {
                sandbox.interrupt().await;
                timeout(GRACE, sandbox.ending()).await.ok().filter(Ending::is_success)
            }
        };
        let sandbox = ending.is_some().then_some(sandbox);
        _ = timeout(OUTPUT_TIMEOUT, printing).await;
        let mut left = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        left.extend(sandbox);
        left.retain(Sandbox::is_occupied);
        match ending {
            Some(ending) if ending.is_success() => Ok(()),
            Some(Ending::NotStarted(_)) if is_secret(command) => Err(failure("could not be run")),
            Some(ending) => Err(failure(&ending.to_string())),
            None => Err(failure("was interrupted, as the job was stopped")),
        }
    }
}

fn texts(command: &LocalCommand) -> impl Iterator<Item = &Value> {
    command.words.iter().chain(&command.folder).chain(command.variables.values())
}

fn is_secret(command: &LocalCommand) -> bool {
    texts(command).any(Value::has_hidden)
}

/// Logs what is about to run, and gives the place for its output.
fn announce(command: &LocalCommand, workplace: &Workplace) -> Output {
    let (LocalCommand { label, words, is_quiet, .. }, log) = (command, workplace.transcript.clone());
    texts(command).for_each(|text| log.note_secrets(text));
    if is_secret(command) {
        log.add(format!("{label}: (output suppressed, as the command holds a sensitive or ephemeral value)"));
        return Output::new(Speaker::SecretCommand, log);
    }
    if !is_quiet {
        let quoted = words.iter().filter_map(Value::as_str).map(|word| serde_json::Value::from(word).to_string());
        log.add(format!("{label}: Executing: [{}]", Vec::from_iter(quoted).join(" ")));
    }
    Output::new(Speaker::Command(label.clone()), log)
}

fn invocation(command: &LocalCommand) -> Result<Invocation, BackendError> {
    let text = |value: &Value| {
        let text = value.as_text().filter(|text| !text.contains('\0'));
        text.ok_or_else(|| {
            BackendError::rejected("A part of the command is null, not known, or holds a NUL character.")
        })
    };
    let (program, arguments) =
        command.words.split_first().ok_or_else(|| BackendError::rejected("The command names no program."))?;
    let variables = command.variables.iter().map(|(name, value)| Ok((name.clone(), text(value)?)));
    Ok(Invocation {
        program: text(program)?.as_str().into(),
        arguments: arguments.iter().map(text).collect::<Result<_, _>>()?,
        folder: command.folder.as_ref().filter(|folder| !folder.is_null()).map(text).transpose()?.unwrap_or_default(),
        variables: variables.collect::<Result<_, BackendError>>()?,
        package: None,
    })
}
