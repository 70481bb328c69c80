//! Runs a drift check, says what has changed since the last, and starts a revert where the workspace wants one.

use std::collections::BTreeSet;
use std::time::Duration;

use super::remedies::revert_options;
use crate::domain::{
    Actor, CheckCause, DriftChange, DriftCheckId, DriftStatus, Hint, JobInputs, Manager, Provenance, Requester,
    Workspace, WorkspaceId,
};
use crate::engine::{self, DriftInput, DriftReport, IgnorePatterns, IgnoredSettings, ReadTimes};
use crate::model::{Diagnostic, Serial, ServedBy, Slot, State, Value};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{Attempt, attempt};
use crate::service::plans::documents::no_documents;
use crate::service::plugins::job::PreparedJob;
use crate::store::{Next, StartedCheck, StoreError};

/// Where Terraform applies, these objects are files on its own machine.
const FILE_TYPES: [&str; 3] = ["local_file", "local_sensitive_file", "archive_file"];

const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// The serial of the state that was checked, unless nothing was read, and the report.
type Outcome = (Option<Serial>, DriftReport);

impl Service {
    pub(in crate::service) async fn run_event_check(&self, id: DriftCheckId) -> Result<Next, StoreError> {
        if self.store.must_wait(id).await? {
            return Ok(Next::Again { after: Duration::from_millis(500) });
        }
        self.run_drift_check(id).await.map(|()| Next::Nothing)
    }

    pub(in crate::service) async fn run_drift_check(&self, id: DriftCheckId) -> Result<(), StoreError> {
        let Some(check) = self.store.start_drift_check(id).await? else { return Ok(()) };
        let (service, workspace) = (self.clone(), self.store.workspace(check.workspace_id).await?);
        let (serial, report) = match attempt(check.starts, async move || service.check_drift(check).await).await? {
            Attempt::Done(outcome) => outcome,
            Attempt::Failed(failure) => failed(failure),
        };
        let announce = |report: &DriftReport, change: &DriftChange| self.drift_messages(&workspace, id, report, change);
        let hints = if report.diagnostics.has_errors() { self.store.hints(id).await? } else { Vec::new() };
        let status = self.store.finish_drift_check(check, serial, report, announce).await?;
        // The system will not announce that change again.
        let hints = Vec::from_iter(hints.into_iter().filter_map(Hint::after_failure));
        if !hints.is_empty() {
            self.store.queue_hints(workspace.id, &hints, RETRY_PAUSE).await?;
        }
        if !check.cause.is_routine() || status != DriftStatus::Clean {
            tracing::info!(?status, "the drift check has ended");
        }
        if workspace.auto_revert && workspace.managed_by == Manager::Trueup && status == DriftStatus::Drifted {
            self.start_revert(workspace.id, check.cause).await?;
        }
        Ok(())
    }

    /// Prepares a job that reads the objects of `state` with their stored provider settings.
    pub(in crate::service) async fn prepare_check(
        &self,
        workspace: &Workspace,
        state: &State,
    ) -> Result<PreparedJob, StoreError> {
        let has_plugins = state.objects.values().any(|record| record.served_by != ServedBy::Native);
        let settings = || state.providers.values().filter_map(|provider| provider.settings.as_ref());
        let mut variables = Default::default();
        if settings().next().is_some() {
            variables = self.stored_variables(workspace).await?;
        }
        // Settings with ephemeral values are stored as unknown, and only the documents can give them again.
        let needs_documents = has_plugins || settings().any(Value::has_unknown) || !variables.is_empty();
        let inputs = JobInputs { replays_upload: true, ..JobInputs::default() };
        let mut job = match workspace.documents {
            Some(id) if needs_documents => {
                self.prepare_read(workspace, self.store.documents(workspace.id, id).await?, inputs).await?
            }
            _ => self.prepare_read(&Workspace { files: None, ..workspace.clone() }, no_documents(), inputs).await?,
        };
        if workspace.documents.is_some() && !variables.is_empty() && job.documents.variables.stored != variables {
            (job.environment.has_new_variables, job.documents.variables.stored) = (true, variables);
        }
        job.note_state(state);
        Ok(job)
    }

    async fn check_drift(&self, check: StartedCheck) -> Result<Outcome, StoreError> {
        let id = check.workspace_id;
        if let Some(problem) = self.look_at_bucket(id).await? {
            return Ok(failed(problem));
        }
        let (workspace, unread) = &self.with_unread_objects(&self.store.workspace(id).await?).await?;
        let (mut state, first_reads) =
            tokio::try_join!(self.store.state(id, workspace.serial), self.store.first_reads(id))?;
        if workspace.managed_by == Manager::Terraform {
            state.objects.retain(|slot, _| !FILE_TYPES.contains(&slot.address.type_name().as_str()));
        }
        let hints = if check.cause == CheckCause::Event { self.store.hints(check.id).await? } else { Vec::new() };
        let only = if first_reads.cover(&state) { self.objects_to_read(workspace, &hints).await? } else { None };
        let job = self.prepare_check(workspace, &state).await?;
        let invalid = StoreError::Payload { record: "pattern of what to ignore", cause: "it is not valid" };
        let patterns = IgnoredSettings::new(&workspace.ignore_drift).ok();
        let (settings, objects) = patterns.zip(IgnorePatterns::new(&workspace.ignore_unmanaged).ok()).ok_or(invalid)?;
        let (mut report, new_reads) = engine::check_drift(DriftInput {
            environment: &job.environment,
            state: &state,
            documents: &job.documents,
            only: only.as_ref(),
            ignored_settings: &settings,
            ignored_objects: &objects,
            first_reads: &first_reads,
        })
        .await;
        drop(job);
        report.read = ReadTimes::new(check.started_at, only.as_ref());
        report.diagnostics.extend(unread.clone());
        for Hint { slot, edit, .. } in hints.into_iter().rev().filter(|hint| hint.edit.is_some()) {
            report.edits.entry(slot).or_insert_with(|| Vec::from_iter(edit));
        }
        self.store.leave_out_managed_elsewhere(&mut report.unmanaged, Some(id)).await?;
        let is_clean = report.findings.is_empty() && report.unmanaged.is_empty();
        if !is_clean || new_reads != first_reads || self.store.has_open_findings(id).await? {
            if let Some(problem) = self.look_at_bucket(id).await? {
                return Ok(failed(problem));
            }
            let is_locked = self.leave_out_terraform(workspace, &mut report).await?;
            self.leave_out_applies(workspace, &state, &mut report).await?;
            if new_reads != first_reads && !is_locked && self.store.workspace(id).await?.serial == state.serial {
                self.store.put_first_reads(id, &new_reads).await?;
            }
        }
        // A report that has failed says enough.
        if only.is_none() && !report.diagnostics.has_errors() {
            let problems = self.watch_problems(workspace, &state).await?;
            if check.cause == CheckCause::Schedule && problems.iter().next().is_some() {
                // A token that was short-lived may be all that is wrong.
                self.store.renew_watches(id).await?;
            }
            report.diagnostics.extend(problems);
        }
        Ok((Some(state.serial), report))
    }

    /// The hinted objects, or `None` for all. A few are enough only where the latest report tells of the others.
    async fn objects_to_read(
        &self,
        workspace: &Workspace,
        hints: &[Hint],
    ) -> Result<Option<BTreeSet<Slot>>, StoreError> {
        if hints.is_empty() || self.latest_check(workspace).await?.is_none_or(|it| it.status == DriftStatus::Failed) {
            return Ok(None);
        }
        Ok(Some(hints.iter().map(|hint| hint.slot.clone()).collect()))
    }

    /// Each finding is tried once. The plan covers all that is open, as it makes any earlier one stale.
    async fn start_revert(&self, workspace: WorkspaceId, cause: CheckCause) -> Result<(), StoreError> {
        // A controller that undoes each revert would otherwise cause a tight loop.
        if cause == CheckCause::Apply || (cause == CheckCause::Event && self.store.reverts_often(workspace).await?) {
            return Ok(());
        }
        let workspace = self.store.workspace(workspace).await?;
        let (Some(documents), Some(record)) = (workspace.documents, self.latest_check(&workspace).await?) else {
            return Ok(());
        };
        if !self.store.has_unreverted_findings(workspace.id).await? || self.store.is_applying(workspace.id).await? {
            return Ok(());
        }
        let findings = record.findings().filter(|(_, known)| known.acknowledged_by.is_none());
        let Some(options) = revert_options(&workspace, findings.map(|(finding, _)| finding)) else { return Ok(()) };
        let documents =
            self.with_stored_variables(&workspace, self.store.documents(workspace.id, documents).await?).await?;
        let mut plan = self.new_plan(workspace, documents, options, Provenance::default()).await?;
        (plan.reverts, plan.inputs.replays_upload) = (true, true);
        let requester = Requester { actor: Actor::without_token("trueup", "auto-revert"), idempotency_key: None };
        self.store.queue_plan(&plan, &requester).await?;
        self.store.mark_reverted(plan.workspace.id, true).await
    }
}

/// Nothing was read, so the earlier findings stay.
fn failed(cause: Diagnostic) -> Outcome {
    (None, DriftReport { diagnostics: cause.into(), ..DriftReport::default() })
}
