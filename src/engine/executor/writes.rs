//! Makes one write, however many attempts that takes. One whose outcome is unknown is looked up
//! before it is sent again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;

use super::active::{ActiveChange, lock};
use super::execution::Execution;
use super::precheck::{changed_since_plan, deleted_since_plan};
use crate::engine::backend::{BackendError, ErrorClass, JobLog, PlanRequest, Write, forget_volatile};
use crate::engine::compare::{departures, diff, drift, fill_unknowns, take_paths};
use crate::engine::journal::{Entry, Intent};
use crate::engine::plan::{Action, Desired, Operation};
use crate::engine::providers::{Backoff, ProviderClient};
use crate::engine::settle::{OpenCreate, Settlement, Siblings, already_exists, outcome_unknown};
use crate::model::{Diagnostic, Diagnostics, Difference, Object, PlannedBy, ResourceSchema, Str, Value};

pub(super) struct WriteOutcome {
    /// The object as it is afterwards, which is `None` after a delete.
    pub result: Result<Option<Object>, Failure>,
    /// An attempt may have taken effect unseen, or may still do so.
    pub in_doubt: bool,
}

impl WriteOutcome {
    /// The object that the write has left, even if it has failed.
    pub fn object(&self) -> Option<&Object> {
        match &self.result {
            Ok(object) => object.as_ref(),
            Err(Failure::Backend(error)) => error.written.as_deref(),
            Err(_) => None,
        }
    }
}

/// How long a backend that was asked to stop may take to answer.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) enum Failure {
    /// The object was made, and one of its provisioners has failed.
    Provisioner(Box<Object>, Diagnostics),
    Backend(BackendError),
    /// The engine will not make the write.
    Refused(Diagnostic),
    /// The apply is stopping, and leaves the intent open.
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
    execution: &'a Execution<'a>,
    /// The last job that the system started for this write.
    job: Mutex<Option<Str>>,
    backoff: Backoff,
    in_doubt: bool,
}

impl<'a> Writer<'a> {
    pub fn new(execution: &'a Execution<'a>, active: &'a ActiveChange, intent: &'a Intent, resumed: bool) -> Self {
        Self {
            client: &active.client,
            schema: &active.schema,
            intent,
            execution,
            job: Mutex::new(intent.job.clone()),
            backoff: Backoff::for_write(),
            in_doubt: resumed,
        }
    }

    /// `live` is the object as last read, and `seen` as the plan read it.
    pub async fn write(mut self, live: Option<Object>, seen: Option<&Object>) -> WriteOutcome {
        let (client, interrupt) = (self.client, &self.execution.interrupt);
        let given_up = async {
            interrupt.cancelled().await;
            if client.stop().await {
                tokio::time::sleep(STOP_TIMEOUT).await;
            }
        };
        let result = tokio::select! {
            biased;
            result = self.attempt(live, seen) => result,
            () = given_up => Err(Failure::Stopped),
        };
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
                let open = OpenCreate { client: self.client, schema: self.schema, intent: self.intent, desired };
                match open.settle(job.as_deref(), &self.siblings()).await? {
                    Settlement::Made(object) if self.intent.made.is_some() => return Ok(object),
                    Settlement::Made(object) => return self.finish_create(desired, object).await,
                    Settlement::NotMade => {}
                    Settlement::Taken(holder) => return Err(Failure::Refused(already_exists(address, &holder))),
                    Settlement::Unknowable(candidates) => {
                        let doubt = outcome_unknown(address, &candidates);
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

    fn siblings(&self) -> Siblings {
        let (address, state) = (&self.intent.address, lock(&self.execution.state));
        let others = (self.execution.plan.changes.iter())
            .filter(|other| other.slot.address.type_name() == address.type_name() && other.slot.address != *address)
            .filter(|other| other.action == Action::Replace || !state.objects.contains_key(&other.slot))
            .filter_map(|other| Some(&other.after.as_ref()?.arguments));
        Siblings::of(self.intent, &state, others)
    }

    /// Writes what an interrupted create did not get to.
    async fn finish_create(&mut self, desired: &Desired, made: Object) -> Result<Object, Failure> {
        if self.schema.block.planned_by == PlannedBy::Backend {
            let rest = self.client.propose(PlanRequest::of_applied(self.schema, &made, &desired.arguments)).await?;
            // What only a replacement could finish is left to the next plan.
            let is_done = diff(Some(&self.schema.block), &made.attributes, &rest.attributes).is_empty();
            if is_done || !rest.replaces.is_empty() || rest.diagnostics.has_errors() {
                return Ok(made);
            }
            let rest = Desired {
                attributes: rest.attributes,
                private: rest.private,
                identity: rest.identity,
                ..desired.clone()
            };
            let updated = self.client.update(&made, &made, self.request(&rest, &rest.attributes)).await;
            return Ok(
                updated.map_err(|error| BackendError { written: error.written.or(Some(Box::new(made))), ..error })?
            );
        }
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
        Write {
            schema: self.schema,
            arguments: &desired.arguments,
            planned,
            private: &desired.private,
            identity: desired.identity.as_deref(),
            jobs: self,
        }
    }

    /// Waits for the next attempt, or gives up with `error`. A conflict is worth a fresh look.
    async fn pause(&mut self, error: BackendError) -> Result<(), Failure> {
        self.in_doubt |= error.class == ErrorClass::OutcomeUnknown;
        let class = if error.class == ErrorClass::Conflict { ErrorClass::Transient } else { error.class };
        if error.written.is_some() {
            return Err(error.into());
        }
        let pause = self.backoff.pause_after(class).ok_or(error)?;
        self.execution.stop.run_until_cancelled(tokio::time::sleep(pause)).await.ok_or(Failure::Stopped)?;
        // Another worker may have taken over meanwhile, and only a commit shows that none has.
        if self.execution.commits.try_submit(Vec::new()).await { Ok(()) } else { Err(Failure::Stopped) }
    }
}

#[async_trait]
impl JobLog for Writer<'_> {
    async fn record(&self, job: Str) {
        *lock(&self.job) = Some(job.clone());
        let intent = Intent { job: Some(job), ..self.intent.clone() };
        self.execution.commits.try_submit(vec![Entry::Intended(Arc::new(intent))]).await;
    }
}

/// Whether an unfinished write explains `change`. Some systems change a value by removing it first.
fn is_part_of(change: &Difference, intended: &Difference) -> bool {
    change.path == intended.path
        && change.before == intended.before
        && (change.after == intended.after || change.after.is_null())
}
