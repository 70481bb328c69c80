//! Runs a drift check, says what has changed since the last, and starts a revert where the workspace wants one.

use std::collections::HashSet;

use super::remedies::revert_options;
use crate::domain::{
    Actor, CheckCause, DriftChange, DriftCheckId, DriftStatus, JobInputs, Manager, Provenance, Requester, Workspace,
    WorkspaceId,
};
use crate::engine::{self, Drift, DriftReport, Finding, IgnorePatterns, keys_of};
use crate::model::{Code, Diagnostic, Serial, ServedBy, Slot, State, Value};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{Attempt, attempt};
use crate::service::plans::documents::no_documents;
use crate::store::StoreError;

/// Where Terraform applies, these objects are files on its own machine.
const FILE_TYPES: [&str; 3] = ["local_file", "local_sensitive_file", "archive_file"];

impl Service {
    pub(in crate::service) async fn run_drift_check(&self, id: DriftCheckId) -> Result<(), StoreError> {
        let Some(check) = self.store.start_drift_check(id).await? else { return Ok(()) };
        let workspace = self.store.workspace(check.workspace_id).await?;
        let (service, checked) = (self.clone(), workspace.clone());
        let (serial, report) = match attempt(check.starts, async move || service.check_drift(&checked).await).await? {
            Attempt::Done((serial, report)) => (Some(serial), report),
            Attempt::Failed(failure) => (None, DriftReport { diagnostics: failure.into(), ..DriftReport::default() }),
        };
        let status = status_of(&report);
        let announce = |change: &DriftChange| self.drift_messages(&workspace, id, status, &report, change);
        self.store.finish_drift_check(check, status, serial, &report, announce).await?;
        if check.cause != CheckCause::Schedule || status != DriftStatus::Clean {
            tracing::info!(?status, "the drift check has ended");
        }
        // A check after an apply starts no revert, or a controller that undoes each one would cause a tight loop.
        let reverts = workspace.auto_revert && workspace.managed_by == Manager::Trueup;
        if reverts && status == DriftStatus::Drifted && check.cause != CheckCause::Apply {
            self.start_revert(workspace.id, id).await?;
        }
        Ok(())
    }

    async fn check_drift(&self, workspace: &Workspace) -> Result<(Serial, DriftReport), StoreError> {
        let (workspace, unread) = &self.with_unread_objects(workspace).await?;
        let mut state = self.store.state(workspace.id, workspace.serial).await?;
        if workspace.managed_by == Manager::Terraform {
            state.objects.retain(|slot, _| !FILE_TYPES.contains(&slot.address.type_name().as_str()));
        }
        let has_plugins = state.objects.values().any(|record| record.served_by != ServedBy::Native);
        // Settings with ephemeral values are stored as unknown, and only the documents can give them again.
        let needs_documents =
            has_plugins || state.providers.values().any(|it| it.settings.as_ref().is_some_and(Value::has_unknown));
        let inputs = JobInputs { replays_upload: true, ..JobInputs::default() };
        let job = match workspace.documents {
            Some(id) if needs_documents => {
                self.prepare_read(workspace, self.store.documents(workspace.id, id).await?, inputs).await?
            }
            _ => self.prepare_read(&Workspace { files: None, ..workspace.clone() }, no_documents(), inputs).await?,
        };
        job.note_state(&state);
        let ignored = IgnorePatterns::new(&workspace.ignore_unmanaged)
            .map_err(|_| StoreError::Payload { record: "pattern of ignore_unmanaged", cause: "it is not valid" })?;
        let mut report = engine::check_drift(&job.environment, &state, &job.documents, &ignored).await;
        report.diagnostics.extend(unread.clone());
        self.store.leave_out_managed_elsewhere(&mut report.unmanaged, workspace.id).await?;
        let is_clean = report.findings.is_empty() && report.unmanaged.is_empty();
        if !is_clean || self.store.has_open_findings(workspace.id).await? {
            self.leave_out_terraform(workspace, &mut report).await?;
            self.leave_out_applies(workspace, &state, &mut report).await?;
        }
        Ok((state.serial, report))
    }

    /// Terraform does not say what it is writing. So while it holds its lock, the report stays as it was. It posts its
    /// state before it unlocks, so the state that is read after this has all of its work.
    async fn leave_out_terraform(&self, of: &Workspace, report: &mut DriftReport) -> Result<(), StoreError> {
        let Some(lock) = self.store.terraform_lock(of.id).await?.filter(|lock| lock.request.may_write) else {
            return Ok(());
        };
        let earlier = self.latest_check(of).await?.map(|check| check.report).unwrap_or_default();
        (report.findings, report.edits, report.unmanaged) = (earlier.findings, earlier.edits, earlier.unmanaged);
        let detail = format!(
            "{} has held its lock since {}. New drift shows once that is released.",
            lock.taken_by,
            lock.taken_at.format("%F %T UTC")
        );
        report.diagnostics.push(Diagnostic::warning(Code::Incomplete, "Terraform is at work", detail));
        Ok(())
    }

    /// What an apply has written since `checked` was read is not drift. Its intent is durable before the write, and
    /// goes only with the change of state. So the intents, and after them the state, show every such write.
    async fn leave_out_applies(
        &self,
        of: &Workspace,
        checked: &State,
        report: &mut DriftReport,
    ) -> Result<(), StoreError> {
        let workspace = of.id;
        let intents = self.store.intents_under_way(workspace).await?;
        let is_applying = self.store.is_applying(workspace).await?;
        let serial = self.store.workspace(workspace).await?.serial;
        let mut held = HashSet::new();
        for intent in &intents {
            if let Some(desired) = &intent.desired {
                held.extend(keys_of(&self.backends, &intent.provider, &intent.address, &desired.attributes));
            }
        }
        let under_way: HashSet<_> = intents.iter().map(|intent| &intent.address).collect();
        // A plugin's write may change other objects, whose baselines are only renewed when the apply ends.
        let is_in_flux = |finding: &Finding| {
            let is_plugins = || checked.objects.get(&finding.slot).is_some_and(|it| it.served_by != ServedBy::Native);
            under_way.contains(&finding.slot.address) || (is_applying && is_plugins())
        };
        report.findings.retain(|finding| !is_in_flux(finding));
        // The write may yet fail, so what was known of such an object stands, with its acknowledgement.
        if is_applying && let Some(earlier) = self.latest_check(of).await? {
            report.findings.extend(earlier.report.findings.into_iter().filter(is_in_flux));
            report.findings.sort_by(|a, b| a.slot.cmp(&b.slot));
        }
        if serial != checked.serial {
            let current = self.store.state(workspace, serial).await?;
            let baseline = |state: &State, slot: &Slot| state.objects.get(slot).map(|record| record.object.clone());
            report.findings.retain(|finding| baseline(checked, &finding.slot) == baseline(&current, &finding.slot));
            for (slot, record) in &current.objects {
                held.extend(keys_of(&self.backends, &record.provider, &slot.address, &record.object.attributes));
            }
        }
        report.unmanaged.retain(|object| !held.contains(&object.key));
        Ok(())
    }

    /// Each finding is tried once. The plan covers all that is open, as it makes any earlier one stale.
    async fn start_revert(&self, workspace: WorkspaceId, check: DriftCheckId) -> Result<(), StoreError> {
        let workspace = self.store.workspace(workspace).await?;
        let (Some(documents), Some(record)) = (workspace.documents, self.store.drift_check(check).await?) else {
            return Ok(());
        };
        if !self.store.has_unreverted_findings(workspace.id).await? || self.store.is_applying(workspace.id).await? {
            return Ok(());
        }
        let findings = record.findings().filter(|(_, known)| known.acknowledged_by.is_none());
        let Some(options) = revert_options(findings.map(|(finding, _)| finding)) else { return Ok(()) };
        let documents =
            self.with_stored_variables(&workspace, self.store.documents(workspace.id, documents).await?).await?;
        let mut plan = self.new_plan(workspace, documents, options, Provenance::default()).await?;
        (plan.reverts, plan.inputs.replays_upload) = (true, true);
        let requester = Requester { actor: Actor::without_token("trueup", "auto-revert"), idempotency_key: None };
        self.store.queue_plan(&plan, &requester).await?;
        self.store.mark_reverted(plan.workspace.id, true).await
    }
}

fn status_of(report: &DriftReport) -> DriftStatus {
    let unreadable = report.findings.iter().any(|finding| matches!(finding.drift, Drift::Unreadable(_)));
    if unreadable || report.diagnostics.has_errors() {
        DriftStatus::Failed
    } else if report.findings.is_empty() {
        DriftStatus::Clean
    } else {
        DriftStatus::Drifted
    }
}
