//! Imports and exports tfstate files.

use std::time::Duration;

use tokio::task::block_in_place;

use super::edits::{Effect, require_editor, revision_between};
use crate::domain::{AuditAction, ErrorCode, PlanId, Role, SnapshotCause, Workspace, WorkspaceName, WorkspaceOrigin};
use crate::engine::{self, ImportedState};
use crate::model::{Diagnostics, Quoted, Serial, Slot, State};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::{ImportedFile, StateRevision};

pub struct ImportParams<'a> {
    pub file: &'a [u8],
    pub from: WorkspaceOrigin,
    /// Whether it may replace an import of another lineage, or of a higher serial.
    pub force: bool,
}

pub struct Imported {
    pub serial: Serial,
    pub lineage: String,
    pub terraform_workspace: String,
    pub slots: Vec<Slot>,
    pub warnings: Diagnostics,
}

impl Service {
    /// Replaces the state with a tfstate file's, unless it holds objects that trueup has applied.
    pub async fn import_state(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        ImportParams { file, from, force }: ImportParams<'_>,
        effect: Effect,
    ) -> Result<Imported> {
        caller.require_in(name, Role::Applier)?;
        let plugins = self.plugins(self.store.workspace_named(name).await?.as_ref());
        let ImportedState { state, lineage, diagnostics: warnings } =
            computing(engine::import_tfstate(file, &self.backends, &plugins))
                .and_then(ImportedState::whole)
                .map_err(|problems| Error::diagnosed(ErrorCode::InvalidState, problems))?;
        let workspace = match effect {
            Effect::Commit => Some(self.store.ensure_workspace(name, &caller.actor).await?),
            Effect::DryRun => self.store.workspace_named(name).await?,
        };
        let mut serial = Serial(state.serial.0 + 1);
        // A state file does not name its workspace, and Terraform is in `default` until another is selected.
        let known = from.terraform_workspace.or_else(|| workspace.as_ref()?.terraform_workspace.clone());
        let terraform_workspace = known.unwrap_or_else(|| "default".to_owned());
        if let Some(workspace) = workspace {
            require_editor(caller, &workspace)?;
            let before = self.current_state(&workspace).await?;
            if workspace.applied && !before.objects.is_empty() {
                let detail = format!("\"{name}\" has been applied, and an import would replace its objects.");
                return Err(Error::conflict(ErrorCode::WorkspaceNotEmpty, detail));
            }
            let import = ImportedFile {
                lineage: lineage.to_string(),
                serial: state.serial,
                origin: from.origin,
                terraform_workspace: terraform_workspace.clone(),
            };
            if !force && !before.is_empty() {
                require_successor(&workspace, &import)?;
            }
            let revision = revision_between(SnapshotCause::Import, &before, &state);
            serial = serial.max(revision.serial);
            let revision = StateRevision { serial, import: Some(import), ..revision };
            self.revise(caller, AuditAction::StateImport, &[(&workspace, &revision)], effect).await?;
        }
        Ok(Imported {
            serial,
            lineage: lineage.into(),
            terraform_workspace,
            slots: state.objects.into_keys().collect(),
            warnings,
        })
    }

    /// A copy of such a snapshot would pass for the whole state, and the objects that it lacks would be forgotten.
    pub(super) async fn require_whole(&self, workspace: &Workspace, serial: Serial) -> Result<()> {
        if !self.store.has_unread_objects(workspace.id, serial).await? {
            return Ok(());
        }
        let detail = format!(
            "Snapshot {serial} lacks the objects of Terraform's file that trueup could not read. `terraform state \
             pull` gives the current file."
        );
        Err(Error::conflict(ErrorCode::InvalidState, detail))
    }

    /// The state that applying the plan starts from, in which every object is as trueup itself would store it.
    pub async fn export_planned_state(&self, caller: &Caller, id: PlanId) -> Result<serde_json::Value> {
        self.plan_for(caller, id, Role::Admin).await?;
        let view = self.plan(caller, id, Duration::ZERO).await?;
        let (plan, workspace) = (view.ready()?, self.workspace(caller, &view.record.workspace).await?);
        let mut state = self.store.state(workspace.id, plan.base_serial).await?;
        plan.bookkeeping.iter().for_each(|edit| state.edit(edit.clone()));
        self.export_state(caller, &workspace, &state).await
    }

    /// Writes the state as tfstate version 4, with its secrets in the clear.
    pub async fn export_state(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        state: &State,
    ) -> Result<serde_json::Value> {
        self.authorize_reveal(caller, workspace, AuditAction::StateExport, state.serial).await?;
        self.require_whole(workspace, state.serial).await?;
        let plugins = self.plugins(Some(workspace));
        Ok(computing(engine::export_tfstate(state, &workspace.lineage, &self.backends, &plugins)))
    }
}

/// Refuses a file that does not continue the history of the workspace's state.
fn require_successor(workspace: &Workspace, file: &ImportedFile) -> Result<()> {
    let name = &workspace.name;
    if file.lineage != workspace.lineage {
        let detail = format!(
            "\"{name}\" holds a state of the lineage {}, and this file's is {}, so it is most likely another \
             environment's. Push it to a workspace of its own, or use `force` to replace the state.",
            Quoted(&workspace.lineage),
            Quoted(&file.lineage)
        );
        return Err(Error::conflict(ErrorCode::OtherLineage, detail));
    }
    match workspace.imported_serial {
        Some(imported) if file.serial < imported => {
            let detail = format!(
                "\"{name}\" was imported from serial {imported} of this state, and this file is the older serial {}. \
                 Use `force` to go back to it.",
                file.serial
            );
            Err(Error::conflict(ErrorCode::OlderState, detail))
        }
        _ => Ok(()),
    }
}

/// Runs work that computes for long between its waits, without holding up other requests.
pub(super) fn computing<T>(work: impl Future<Output = T>) -> T {
    block_in_place(|| tokio::runtime::Handle::current().block_on(work))
}
