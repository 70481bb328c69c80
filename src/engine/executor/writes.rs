//! Makes one write, however many attempts that takes. One whose outcome is unknown is looked up
//! before it is sent again.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::commits::Commits;
use super::precheck::{overtaken, vanished};
use super::{Execution, Target, lock};
use crate::engine::compare::{broken_promises, diff, drift, fill_unknowns, mark_result, take_paths};
use crate::engine::link::Link;
use crate::engine::propose::forget_volatile;
use crate::engine::retry::Backoff;
use crate::engine::settle::{Settlement, already_exists, outcome_unknown, settle_create};
use crate::engine::{BackendError, Desired, Entry, ErrorClass, Intent, JobLog, Operation, Write};
use crate::model::{Diagnostic, Difference, Object, ResourceSchema, Str, Value};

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
    link: &'a Link,
    schema: &'a ResourceSchema,
    intent: &'a Intent,
    commits: &'a Commits,
    stop: &'a CancellationToken,
    /// The last job that the system started for this write.
    job: Mutex<Option<Str>>,
    backoff: Backoff,
    /// An attempt may have taken effect unseen, or may still do so.
    in_doubt: bool,
}

impl<'a> Writer<'a> {
    pub fn new(execution: &'a Execution, target: &'a Target, intent: &'a Intent, resumed: bool) -> Self {
        Self {
            link: &target.lane.link,
            schema: &target.schema,
            intent,
            commits: &execution.commits,
            stop: &execution.stop,
            job: Mutex::new(intent.job.clone()),
            backoff: Backoff::for_write(),
            in_doubt: resumed,
        }
    }

    /// The object as it is afterwards (`None` after a delete), and whether any attempt is in doubt.
    /// `live` is the object as last read, and `seen` as the plan read it.
    pub async fn write(
        mut self,
        live: Option<Object>,
        seen: Option<&Object>,
    ) -> (Result<Option<Object>, Failure>, bool) {
        let result = self.attempt(live, seen).await;
        (result, self.in_doubt)
    }

    async fn attempt(&mut self, mut live: Option<Object>, seen: Option<&Object>) -> Result<Option<Object>, Failure> {
        let desired = self.intent.desired.as_ref();
        if let Some(desired) = desired.filter(|_| self.intent.operation == Operation::Create) {
            return self.create(desired).await.map(Some);
        }
        if let Some(object) = live.as_ref().filter(|_| self.intent.job.is_some()) {
            live = self.read_again(object).await?;
        }
        match (desired, live) {
            (None, live) => self.delete(live).await.map(|()| None),
            (Some(desired), Some(live)) => self.update(desired, live, seen).await.map(Some),
            (Some(_), None) => Err(Failure::Refused(vanished())),
        }
    }

    async fn create(&mut self, desired: &Desired) -> Result<Object, Failure> {
        let (address, mut cause) = (&self.intent.address, String::new());
        loop {
            if self.in_doubt {
                let job = lock(&self.job).clone();
                match settle_create(self.link, self.schema, &desired.attributes, job.as_deref()).await? {
                    Settlement::Made(object) => return self.finish_create(desired, object).await,
                    Settlement::NotMade => {}
                    Settlement::Taken(holder) => return Err(Failure::Refused(already_exists(address, &holder))),
                    Settlement::Unknowable => {
                        let doubt = outcome_unknown(address);
                        return Err(Failure::Refused(Diagnostic { detail: cause + &doubt.detail, ..doubt }));
                    }
                }
            }
            let result = self.link.session.create(self.request(desired, &desired.attributes)).await;
            let error = match self.understand(result, &desired.attributes) {
                Ok(object) => return Ok(object),
                Err(error) => error,
            };
            if error.class == ErrorClass::Conflict && !self.in_doubt {
                let is_named = !(self.schema.keys)(&desired.attributes).is_empty();
                let holder = if is_named { self.link.find_one(self.schema, &desired.attributes).await? } else { None };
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
        let mut expected = seen.filter(|_| self.in_doubt).unwrap_or(&live).attributes.clone();
        loop {
            // Others may have changed what is ignored since the plan read it, and that must stay.
            // A verbatim backend sees to that itself, when it is given the object that it planned from.
            let (prior, planned) = match block.verbatim {
                true => (seen.filter(|_| !self.in_doubt).unwrap_or(&live), desired.attributes.clone()),
                false => (&live, take_paths(block, &desired.attributes, &live.attributes, &desired.ignored)),
            };
            let is_written = broken_promises(block, &planned, &live.attributes).is_empty();
            if is_written && self.in_doubt && !self.schema.state_only {
                let ready =
                    self.link.session.await_ready(self.intent.operation, live, self.request(desired, &planned)).await;
                return Ok(self.understand(ready, &planned)?);
            }
            let mut changes = drift(block, &expected, &live.attributes, &desired.ignored);
            if self.in_doubt {
                let intended = diff(Some(block), &expected, &planned);
                changes.retain(|change| !intended.iter().any(|intended| is_part_of(change, intended)));
            }
            if !changes.is_empty() {
                return Err(Failure::Refused(overtaken(&changes)));
            }
            let result = self.link.session.update(prior, self.request(desired, &planned)).await;
            let error = match self.understand(result, &planned) {
                Ok(object) => {
                    let attributes = mark_result(block, &object.attributes, &planned, &live.attributes);
                    return Ok(Object { attributes, ..object });
                }
                Err(error) => self.link.mask(error, &live.attributes),
            };
            self.pause(error).await?;
            expected = live.attributes.clone();
            live = self.read_again(&live).await?.ok_or(Failure::Refused(vanished()))?;
        }
    }

    /// Another object under the same name reads as absent, so it is left alone.
    async fn delete(&mut self, mut live: Option<Object>) -> Result<(), Failure> {
        while let Some(object) = live {
            match self.link.session.delete(self.schema, &object, self).await {
                Err(error) if error.class != ErrorClass::Absent => {
                    self.pause(self.link.mask(error, &object.attributes)).await?
                }
                _ => break,
            }
            live = self.read_again(&object).await?;
        }
        Ok(())
    }

    /// The object, once the system is done with the last attempt.
    async fn read_again(&self, object: &Object) -> Result<Option<Object>, BackendError> {
        let job = lock(&self.job).take();
        self.link.await_job(self.schema, job.as_deref(), &object.attributes).await?;
        self.link.read_one(self.schema, object).await
    }

    fn request<'w>(&'w self, desired: &'w Desired, planned: &'w Value) -> Write<'w> {
        Write { schema: self.schema, arguments: &desired.arguments, planned, private: &desired.private, jobs: self }
    }

    /// A backend's answer in the terms of `planned`.
    fn understand(&self, result: Result<Object, BackendError>, planned: &Value) -> Result<Object, BackendError> {
        result.map(|object| self.link.reconciled(self.schema, object, planned)).map_err(|error| {
            let error = self.link.mask(error, planned);
            BackendError {
                written: error.written.map(|object| Box::new(self.link.reconciled(self.schema, *object, planned))),
                ..error
            }
        })
    }

    /// Waits for the next attempt, or gives up with `error`. A conflict is worth a fresh look.
    async fn pause(&mut self, error: BackendError) -> Result<(), Failure> {
        self.in_doubt |= error.class == ErrorClass::OutcomeUnknown;
        let class = if error.class == ErrorClass::Conflict { ErrorClass::Transient } else { error.class };
        let pause = self.backoff.pause_after(class).filter(|_| error.written.is_none()).ok_or(error)?;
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
