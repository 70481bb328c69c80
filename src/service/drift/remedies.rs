//! Chooses the findings that a remedy is for, and reverts them.
//!
//! Each remedy starts from the workspace's latest report, and none changes an object or the state.

use std::collections::HashSet;

use crate::domain::{
    DriftCheckId, DriftRecord, ErrorCode, FindingRecord, Manager, PlanId, Provenance, Role, Workspace, WorkspaceName,
};
use crate::engine::{Drift, Finding, PlanOptions};
use crate::lang::Variables;
use crate::model::Selector;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::plans::documents::DocumentSource;
use crate::service::plans::requests::PlanParams;

#[derive(Clone, Copy)]
pub struct Selection<'a> {
    /// Without any, it is all findings that nobody has acknowledged.
    pub only: &'a [Selector],
    /// The report that the caller has looked at. A finding that it does not show is refused.
    pub seen: Option<DriftCheckId>,
}

impl Service {
    /// Plans to put drifted objects back to what was applied to each.
    pub async fn revert_drift(
        &self,
        caller: &Caller,
        key: Option<String>,
        name: &WorkspaceName,
        selection: Selection<'_>,
    ) -> Result<PlanId> {
        let workspace = self.workspace_for(caller, name, Role::Planner).await?;
        require_trueups(&workspace)?;
        if let Some(first) = self.store.repeated_plan(workspace.id, &caller.requesting(key.clone())).await? {
            return Ok(first);
        }
        let findings = self.selected(&self.latest_report(&workspace).await?, selection).await?;
        let detail = "That drift is in settings that the documents omit, which a revert leaves alone. Undo it by hand, \
                      or set the value that you want in the documents.";
        let options =
            revert_options(&workspace, findings.iter()).ok_or_else(|| Error::conflict(ErrorCode::NoDrift, detail))?;
        let source = DocumentSource::LastApplied(Variables::default());
        let params = PlanParams { workspace: name.clone(), source, options, provenance: Provenance::default() };
        self.submit_plan(caller, key, params).await
    }

    pub(super) async fn latest_report(&self, workspace: &Workspace) -> Result<DriftRecord> {
        let latest = self.latest_check(workspace).await?;
        latest.ok_or_else(|| {
            Error::conflict(ErrorCode::NoDrift, format!("\"{}\" has not been checked for drift yet.", workspace.name))
        })
    }

    /// The findings of `report` that a remedy is for. There is at least one.
    pub(super) async fn selected(&self, report: &DriftRecord, selection: Selection<'_>) -> Result<Vec<Finding>> {
        let Selection { only, seen } = selection;
        let is_selected = |(finding, record): &(&Finding, &FindingRecord)| match only {
            _ if matches!(finding.drift, Drift::Unreadable(_)) => false,
            [] => record.acknowledged_by.is_none(),
            _ => only.iter().any(|selector| selector.selects(&finding.slot.address)),
        };
        let findings = Vec::from_iter(report.findings().filter(is_selected));
        if let Some(unmatched) =
            only.iter().find(|it| !findings.iter().any(|(found, _)| it.selects(&found.slot.address)))
        {
            let detail = format!("The latest report has no drift at {unmatched}.");
            return Err(Error::not_found(ErrorCode::FindingNotFound, detail));
        } else if findings.is_empty() {
            let detail =
                format!("The latest report of \"{}\" has no drift that is not acknowledged.", report.workspace);
            return Err(Error::conflict(ErrorCode::NoDrift, detail));
        }
        if let Some(seen) = seen.filter(|seen| *seen != report.id) {
            let seen = self.store.drift_check_or_successor(seen).await?;
            let shown: HashSet<_> = seen.iter().flat_map(|it| &it.finding_records).map(|record| record.id).collect();
            if let Some((finding, _)) = findings.iter().find(|(_, record)| !shown.contains(&record.id)) {
                let detail = format!("{} has changed since that report. Look at the latest one.", finding.slot);
                return Err(Error::conflict(ErrorCode::ReportStale, detail));
            }
        }
        Ok(findings.into_iter().map(|(finding, _)| finding.clone()).collect())
    }
}

/// Gives `None` if there is nothing to undo, as a plan without targets would cover everything.
pub fn revert_options<'a>(workspace: &Workspace, findings: impl Iterator<Item = &'a Finding>) -> Option<PlanOptions> {
    let findings = findings.filter(|finding| finding.drift.can_be_reverted());
    let targets = Vec::from_iter(findings.map(|finding| finding.slot.address.clone().into()));
    let ignore_drift = workspace.ignore_drift.clone();
    (!targets.is_empty()).then(|| PlanOptions { targets, revert: true, ignore_drift, ..PlanOptions::default() })
}

/// trueup does not have the configuration that Terraform applies.
pub(super) fn require_trueups(workspace: &Workspace) -> Result<()> {
    let detail = "Terraform manages this workspace. To undo the drift, run `terraform apply`. To keep it, change the \
                  configuration first.";
    match workspace.managed_by {
        Manager::Trueup => Ok(()),
        Manager::Terraform => Err(Error::conflict(ErrorCode::ManagedByTerraform, detail)),
    }
}
