//! Makes one write, however many attempts that takes. One whose outcome is unknown is looked up
//! before it is sent again.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::active::{ActiveChange, lock};
use super::commits::Commits;
use super::execution::Execution;
use super::precheck::{changed_since_plan, deleted_since_plan};
use crate::engine::backend::{BackendError, ErrorClass, JobLog, Write, forget_volatile};
use crate::engine::compare::{departures, diff, drift, fill_unknowns, take_paths};
use crate::engine::journal::{Entry, Intent};
use crate::engine::plan::{Desired, Operation};
use crate::engine::providers::{Backoff, ProviderClient};
use crate::engine::settle::{Settlement, already_exists, outcome_unknown, settle_create};
use crate::model::{Diagnostic, Difference, Object, PlannedBy, ResourceSchema, Str, Value};

pub(super) struct WriteOutcome {
    /// The object as it is afterwards, which is `None` after a delete.
    pub result: Result<Option<Object>, Failure>,
    /// An attempt may have taken effect unseen, or may still do so.
    pub in_doubt: bool,
}

pub(super) enum Failure {
    Backend(BackendError),
    /// The engine will not make the write.
    Refused(Diagnostic),
    /// The apply is stopping, between two attempts.
    Stopped,
}

impl From<BackendError> for Failure {
    fn from(error: BackendError) -> Self {
        Self::Backend(error)
    }
}

pub(super) struct Writer<'a> {
    client: &'a ProviderClient,
    schema: &'a ResourceSchema,
    intent: &'a Intent,
    commits: &'a Commits,
    stop: &'a CancellationToken,
    /// The last job that the system started for this write.
    job: Mutex<Option<Str>>,
    backoff: Backoff,
    in_doubt: bool,
}

impl<'a> Writer<'a> {
    pub fn new(execution: &'a Execution, active: &'a ActiveChange, intent: &'a Intent, resumed: bool) -> Self {
        Self {
            client: &active.client,
            schema: &active.schema,
            intent,
            commits: &execution.commits,
            stop: &execution.stop,
            job: Mutex::new(intent.job.clone()),
            backoff: Backoff::for_write(),
            in_doubt: resumed,
        }
    }

    /// `live` is the object as last read, and `seen` as the plan read it.
    pub async fn write(mut self, live: Option<Object>, seen: Option<&Object>) -> WriteOutcome {
        let result = self.attempt(live, seen).await;
        WriteOutcome { result, in_doubt: self.in_doubt }
    }

    async fn attempt(&mut self, mut live: Option<Object>, seen: Option<&Object>) -> Result<Option<Object>, Failure> {
        let desired = self.intent.desired.as_ref();
        if let (Operation::Create, Some(desired)) = (self.intent.operation, desired) {
            return self.create(desired).await.map(Some);
        }
        if let (Some(_), Some(object)) = (&self.intent.job, &live) {
            live = self.read_again(object).await?;
        }
        match (desired, live) {
            (None, live) => self.delete(live).await.map(|()| None),
            (Some(desired), Some(live)) => self.update(desired, live, seen).await.map(Some),
            (Some(_), None) => Err(Failure::Refused(deleted_since_plan())),
        }
    }

    async fn create(&mut self, desired: &Desired) -> Result<Object, Failure> {
        let (address, mut cause) = (&self.intent.address, String::new());
        loop {
            if self.in_doubt {
                let job = lock(&self.job).clone();
                match settle_create(self.client, self.schema, &desired.attributes, job.as_deref()).await? {
                    Settlement::Made(object) => return self.finish_create(desired, object).await,
                    Settlement::NotMade => {}
                    Settlement::Taken(holder) => return Err(Failure::Refused(already_exists(address, &holder))),
                    Settlement::Unknowable => {
                        let doubt = outcome_unknown(address);
                        return Err(Failure::Refused(Diagnostic { detail: cause + &doubt.detail, ..doubt }));
                    }
                }
            }
            let error = match self.client.create(self.request(desired, &desired.attributes)).await {
                Ok(object) => return Ok(object),
                Err(error) => error,
            };
            if error.class == ErrorClass::Conflict && !self.in_doubt {
                let is_named = !(self.schema.keys)(&desired.attributes).is_empty();
                let holder =
                    if is_named { self.client.find_one(self.schema, &desired.attributes).await? } else { None };
                return Err(holder.map_or(error.into(), |holder| Failure::Refused(already_exists(address, &holder))));
            }
            cause = format!("{error}\n");
            self.pause(error).await?;
        }
    }

    /// Writes what an interrupted create did not get to.
    async fn finish_create(&mut self, desired: &Desired, made: Object) -> Result<Object, Failure> {
        let attributes = forget_volatile(&self.schema.block, &fill_unknowns(&desired.attributes, &made.attributes));
        self.update(&Desired { attributes, ..desired.clone() }, made, None).await
    }

    async fn update(&mut self, desired: &Desired, mut live: Object, seen: Option<&Object>) -> Result<Object, Failure> {
        let block = &self.schema.block;
        // After a crash, the object may hold the write already, or a change by someone else.
        let mut expected = if self.in_doubt { seen.unwrap_or(&live) } else { &live }.attributes.clone();
        loop {
            // Others may have changed what is ignored since the plan read it, and that must stay. A backend that
            // plans its own values sees to that itself, when it is given the object that it planned from.
            let (prior, planned) = match block.planned_by {
                PlannedBy::Backend if self.in_doubt => (&live, desired.attributes.clone()),
                PlannedBy::Backend => (seen.unwrap_or(&live), desired.attributes.clone()),
                PlannedBy::Schema => {
                    (&live, take_paths(block, &desired.attributes, &live.attributes, &desired.ignored))
                }
            };
            if self.in_doubt && !self.schema.state_only && departures(block, &planned, &live.attributes).is_empty() {
                return Ok(self
                    .client
                    .await_ready(self.intent.operation, live, self.request(desired, &planned))
                    .await?);
            }
            let mut changes = drift(block, &expected, &live.attributes, &desired.ignored);
            if self.in_doubt {
                let intended = diff(Some(block), &expected, &planned);
                changes.retain(|change| !intended.iter().any(|intended| is_part_of(change, intended)));
            }
            if !changes.is_empty() {
                return Err(Failure::Refused(changed_since_plan(&changes)));
            }
            match self.client.update(prior, &live, self.request(desired, &planned)).await {
                Ok(object) => return Ok(object),
                Err(error) => self.pause(error).await?,
            }
            expected = live.attributes.clone();
            live = self.read_again(&live).await?.ok_or(Failure::Refused(deleted_since_plan()))?;
        }
    }

    /// Another object under the same name reads as absent, so it is left alone.
    async fn delete(&mut self, mut live: Option<Object>) -> Result<(), Failure> {
        while let Some(object) = live {
            match self.client.delete(self.schema, &object, self).await {
                Err(error) if error.class != ErrorClass::Absent => self.pause(error).await?,
                _ => break,
            }
            live = self.read_again(&object).await?;
        }
        Ok(())
    }

    /// The object, once the system is done with the last attempt.
    async fn read_again(&self, object: &Object) -> Result<Option<Object>, BackendError> {
        let job = lock(&self.job).take();
        self.client.await_job(self.schema, job.as_deref(), &object.attributes).await?;
        self.client.read_one(self.schema, object).await
    }

    fn request<'w>(&'w self, desired: &'w Desired, planned: &'w Value) -> Write<'w> {
        Write { schema: self.schema, arguments: &desired.arguments, planned, private: &desired.private, jobs: self }
    }

    /// Waits for the next attempt, or gives up with `error`. A conflict is worth a fresh look.
    async fn pause(&mut self, error: BackendError) -> Result<(), Failure> {
        self.in_doubt |= error.class == ErrorClass::OutcomeUnknown;
        let class = if error.class == ErrorClass::Conflict { ErrorClass::Transient } else { error.class };
        if error.written.is_some() {
            return Err(error.into());
        }
        let pause = self.backoff.pause_after(class).ok_or(error)?;
        self.stop.run_until_cancelled(tokio::time::sleep(pause)).await.ok_or(Failure::Stopped)
    }
}

#[async_trait]
impl JobLog for Writer<'_> {
    async fn record(&self, job: Str) {
        *lock(&self.job) = Some(job.clone());
        let intent = Intent { job: Some(job), ..self.intent.clone() };
        self.commits.submit(vec![Entry::Intended(Arc::new(intent))]).await;
    }
}

/// Whether an unfinished write explains `change`. Some systems change a value by removing it first.
fn is_part_of(change: &Difference, intended: &Difference) -> bool {
    change.path == intended.path
        && change.before == intended.before
        && (change.after == intended.after || change.after.is_null())
}
