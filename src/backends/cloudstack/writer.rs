//! Sees one write through its requests and jobs, and leaves a trail from which another worker can go on.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::client::{Client, Command, Ending, Id, Locator, decode};
use super::resource::text;
use super::view::OwedStart;
use crate::engine::{BackendError, ErrorClass, JobLog};
use crate::model::Value;

/// What goes into the journal as the write's job.
#[derive(Default, Serialize, Deserialize)]
pub struct Trail {
    /// Those that may still be running.
    pub jobs: Vec<Id>,
    /// The locator of what a create has made. A network has no name that it could be found by.
    pub made: Option<String>,
    /// The locator of an instance that was stopped for a change, and is to run again.
    pub stopped: Option<String>,
}

pub struct Writer<'a> {
    pub client: Client,
    /// Where the object is, once that is known.
    pub locator: Option<Locator>,
    /// The terms in which the result is to be read.
    pub known: Value,
    pub trail: Trail,
    /// Goes into the state with the result, so that the next plan starts the instance.
    pub owed_start: Option<OwedStart>,
    log: &'a dyn JobLog,
    has_effect: bool,
}

impl<'a> Writer<'a> {
    pub fn new(client: &Client, log: &'a dyn JobLog, locator: Option<Locator>, known: &Value) -> Self {
        Self {
            client: client.patient(),
            locator,
            known: known.clone(),
            trail: Trail::default(),
            owed_start: None,
            log,
            has_effect: false,
        }
    }

    /// Whether the server has accepted any request.
    pub fn has_effect(&self) -> bool {
        self.has_effect
    }

    /// An earlier attempt has left something that the state must hear of.
    pub fn note_effect(&mut self) {
        self.has_effect = true;
    }

    /// A command for the object's project.
    pub async fn in_project(&self, command: Command) -> Result<Command, BackendError> {
        let stored = self.locator.as_ref().and_then(|locator| locator.project.as_deref());
        Ok(command.maybe("projectid", self.client.project_id(stored.or(text(&self.known, "project"))).await?))
    }

    /// Sends a command and, if it starts a job, waits for that. Gives the first answer.
    pub async fn run(&mut self, command: Command) -> Result<Json, BackendError> {
        let (answer, job) = self.send(&command).await?;
        if let Some(job) = job {
            self.record().await;
            self.finish(&command, job).await?;
        }
        Ok(answer)
    }

    /// Runs the command that makes the object, which its answer calls `item`.
    pub async fn make(&mut self, command: Command, item: &str) -> Result<(), BackendError> {
        let command = self.in_project(command).await?;
        let project = self.client.project_id(text(&self.known, "project")).await?;
        let (answer, job) = self.send(&command).await?;
        let Id(id) = decode(&command, &answer.get(item).unwrap_or(&answer)["id"])?;
        let locator = self.locator.insert(Locator { project, id });
        self.trail.made = Some(locator.to_string());
        self.record().await;
        match job {
            Some(job) => self.finish(&command, job).await,
            None => Ok(()),
        }
    }

    /// Runs commands with up to `at_once` jobs at a time. What has vanished meanwhile needs no command.
    pub async fn run_all(&mut self, commands: &[Command], at_once: usize) -> Result<(), BackendError> {
        for batch in commands.chunks(at_once.max(1)) {
            let (mut running, mut outcome) = (Vec::new(), Ok(()));
            for command in batch {
                match self.send(command).await {
                    Ok((_, job)) => running.extend(job.map(|job| (command, job))),
                    Err(error) if error.class == ErrorClass::Absent => continue,
                    Err(error) => {
                        outcome = Err(error);
                        break;
                    }
                }
                self.record().await;
            }
            // Even after a failure, or what the others make would not be in the state.
            for (command, job) in running {
                outcome = outcome.and(self.finish(command, job).await);
            }
            outcome?;
        }
        Ok(())
    }

    async fn send(&mut self, command: &Command) -> Result<(Json, Option<Id>), BackendError> {
        let answer = self.client.call(command).await?;
        self.has_effect = true;
        if answer["success"] == false || answer["success"] == "false" {
            return Err(BackendError::rejected(format!("{}: the server reports no success", command.name)));
        }
        let job: Option<Id> = decode(command, &answer["jobid"])?;
        self.trail.jobs.extend(job.clone());
        Ok((answer, job))
    }

    pub async fn record(&self) {
        self.log.record(serde_json::to_string(&self.trail).unwrap_or_default().into()).await;
    }

    async fn finish(&mut self, command: &Command, job: Id) -> Result<(), BackendError> {
        let name = command.name;
        let ending = self.client.await_job(&job).await;
        let ending = ending.map_err(|error| BackendError::new(error.class, format!("{name}: {error}")))?;
        self.trail.jobs.retain(|running| *running != job);
        match ending {
            Ending::Succeeded => Ok(()),
            Ending::Failed(reason) => Err(BackendError::rejected(format!("{name}: job {job} failed: {reason}"))),
            Ending::Forgotten => {
                Err(BackendError::new(ErrorClass::OutcomeUnknown, format!("{name}: the server has lost job {job}")))
            }
        }
    }
}

/// Whether the engine will try again after such an error.
pub fn may_pass(error: &BackendError) -> bool {
    matches!(error.class, ErrorClass::Throttled { .. } | ErrorClass::Transient | ErrorClass::OutcomeUnknown)
}
