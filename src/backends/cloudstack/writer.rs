//! Runs the requests and jobs of one write, and journals its progress so that another worker can resume it.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::attributes::text;
use super::client::{Client, Command, Id, JobOutcome, Locator, decode};
use super::lookup::read_one;
use super::object::{PendingStart, PrivateData};
use crate::backends::toolkit::{Found, ResourceType, finish_write, half_done};
use crate::engine::{BackendError, ErrorClass, JobLog, Write};
use crate::model::{Object, ResourceSchema, Value};

/// How far a write has come. The journal stores it as the write's job.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    /// The jobs that may still be running.
    pub jobs: Vec<Id>,
    /// The locator of the object that a create has made. A network has no unique name to be found by.
    #[serde(rename = "made")]
    pub created: Option<String>,
    /// The locator of an instance that was stopped for a change, and is to run again.
    pub stopped: Option<String>,
}

impl Progress {
    /// Reads the progress of an interrupted write, and waits for its jobs. How they ended shows in the object:
    /// a failed deployment, for example, leaves an instance behind.
    pub async fn await_jobs(client: &Client, journaled: &str) -> Result<Self, BackendError> {
        let progress: Self = serde_json::from_str(journaled)
            .map_err(|error| BackendError::rejected(format!("the journal's note of a job cannot be read: {error}")))?;
        for job in &progress.jobs {
            client.await_job(job).await?;
        }
        Ok(progress)
    }

    /// Reads the object that the write has created, if it has created one.
    pub async fn read_created(
        &self,
        resource: &dyn ResourceType<Client>,
        client: &Client,
        schema: &ResourceSchema,
        sent: &Value,
    ) -> Found {
        match &self.created {
            Some(locator) => read_one(resource, client, schema, locator, sent).await,
            None => Ok(None),
        }
    }
}

pub struct Writer<'a> {
    pub client: Client,
    /// Where the object is, once that is known.
    pub locator: Option<Locator>,
    /// The attributes to read the result against, which decide its spelling and what it owns.
    pub known: Value,
    pub progress: Progress,
    /// Goes into the state with the result, so that the next plan starts the instance.
    pub pending_start: Option<PendingStart>,
    schema: &'a ResourceSchema,
    log: &'a dyn JobLog,
    /// Whether the server has accepted any request.
    has_effect: bool,
}

impl<'a> Writer<'a> {
    fn new(client: &Client, schema: &'a ResourceSchema, log: &'a dyn JobLog, known: &Value) -> Self {
        Self {
            client: client.with_throttle_wait(),
            locator: None,
            known: known.clone(),
            progress: Progress::default(),
            pending_start: None,
            schema,
            log,
            has_effect: false,
        }
    }

    pub fn for_create(client: &Client, write: Write<'a>) -> Self {
        Self::new(client, write.schema, write.jobs, write.planned)
    }

    pub fn for_update(client: &Client, live: &Object, write: Write<'a>) -> Self {
        let (locator, pending_start) = (Some(Locator::parse(&live.id)), PrivateData::of(live).pending_start);
        Self { locator, pending_start, ..Self::for_create(client, write) }
    }

    pub fn for_delete(client: &Client, schema: &'a ResourceSchema, live: &Object, log: &'a dyn JobLog) -> Self {
        Self { locator: Some(Locator::parse(&live.id)), ..Self::new(client, schema, log, &live.attributes) }
    }

    /// Ends a create or an update whose commands ended in `sent`, and reads what they have left.
    pub async fn finish(
        self,
        resource: &dyn ResourceType<Client>,
        sent: Result<(), BackendError>,
    ) -> Result<Object, BackendError> {
        match sent {
            Err(error) if !self.has_effect => Err(error),
            sent => finish_write(sent, self.read_back(resource)).await,
        }
    }

    pub fn finish_delete<T>(self, sent: Result<T, BackendError>) -> Result<(), BackendError> {
        sent.map(drop).map_err(|error| if self.has_effect { half_done(error, None) } else { error })
    }

    async fn read_back(&self, resource: &dyn ResourceType<Client>) -> Found {
        let Some(locator) = &self.locator else { return Ok(None) };
        let found = read_one(resource, &self.client, self.schema, &locator.to_string(), &self.known).await?;
        Ok(found.map(|object| {
            let mut private = PrivateData::of(&object);
            private.pending_start = self.pending_start;
            Object { private: private.to_bytes(), ..object }
        }))
    }

    /// Records that an earlier attempt has left something that belongs in the state.
    pub fn mark_effect(&mut self) {
        self.has_effect = true;
    }

    /// Adds the object's project to a command.
    pub async fn in_project(&self, command: Command) -> Result<Command, BackendError> {
        let stored = self.locator.as_ref().and_then(|locator| locator.project.as_deref());
        Ok(command.maybe("projectid", self.client.project_id(stored.or(text(&self.known, "project"))).await?))
    }

    /// Sends a command and, if it starts a job, waits for that. Gives the first answer.
    pub async fn run(&mut self, command: Command) -> Result<Json, BackendError> {
        let (answer, job) = self.send(&command).await?;
        if let Some(job) = job {
            self.record().await;
            self.await_job(&command, job).await?;
        }
        Ok(answer)
    }

    /// Runs the command that makes the object, which its answer calls `item`.
    pub async fn create_object(&mut self, command: Command, item: &str) -> Result<(), BackendError> {
        let command = self.in_project(command).await?;
        let project = self.client.project_id(text(&self.known, "project")).await?;
        let (answer, job) = self.send(&command).await?;
        let Id(id) = decode(&command, &answer.get(item).unwrap_or(&answer)["id"])?;
        let locator = self.locator.insert(Locator { project, id });
        self.progress.created = Some(locator.to_string());
        self.record().await;
        match job {
            Some(job) => self.await_job(&command, job).await,
            None => Ok(()),
        }
    }

    /// Runs commands with up to `at_once` jobs at a time. A command whose object has vanished is skipped.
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
            // The jobs are awaited even after a failure, or else what they create would be missing from the state.
            for (command, job) in running {
                outcome = outcome.and(self.await_job(command, job).await);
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
        self.progress.jobs.extend(job.clone());
        Ok((answer, job))
    }

    pub async fn record(&self) {
        self.log.record(serde_json::to_string(&self.progress).expect("progress is plain JSON").into()).await;
    }

    async fn await_job(&mut self, command: &Command, job: Id) -> Result<(), BackendError> {
        let name = command.name;
        let outcome = self.client.await_job(&job).await;
        let outcome = outcome.map_err(|error| BackendError::new(error.class, format!("{name}: {error}")))?;
        self.progress.jobs.retain(|running| *running != job);
        match outcome {
            JobOutcome::Succeeded => Ok(()),
            JobOutcome::Failed(reason) => Err(BackendError::rejected(format!("{name}: job {job} failed: {reason}"))),
            JobOutcome::Forgotten => {
                Err(BackendError::new(ErrorClass::OutcomeUnknown, format!("{name}: the server has lost job {job}")))
            }
        }
    }
}
