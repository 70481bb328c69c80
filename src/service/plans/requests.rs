//! Asking for plans, and reading them.

use std::time::Duration;

use super::documents::{DocumentSource, no_documents};
use super::view::PlanView;
use crate::domain::{
    AuditAction, ErrorCode, JobInputs, JobSettings, Listing, PlanId, PlanOutcome, PlanRecord, Provenance, Role, Window,
    WorkspaceName,
};
use crate::engine::{PlanMode, PlanOptions};
use crate::lang::{Documents, is_configuration_file};
use crate::model::{Code, Diagnostic, FilePath};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::{JobResults, StoreError};

pub struct PlanParams {
    pub workspace: WorkspaceName,
    pub source: DocumentSource,
    pub options: PlanOptions,
    pub provenance: Provenance,
}

impl Service {
    pub async fn submit_plan(&self, caller: &Caller, key: Option<String>, params: PlanParams) -> Result<PlanId> {
        self.submit_plan_with(caller, key, params, JobSettings::default()).await
    }

    pub async fn submit_plan_with(
        &self,
        caller: &Caller,
        key: Option<String>,
        params: PlanParams,
        settings: JobSettings,
    ) -> Result<PlanId> {
        let requester = &caller.requesting(key);
        let PlanParams { workspace, source, options, mut provenance } = params;
        let workspace = match &source {
            DocumentSource::Upload(documents) => {
                require_configuration(documents)?;
                self.ensure_workspace(caller, &workspace, Role::Planner).await?
            }
            DocumentSource::LastApplied(_) | DocumentSource::Snapshot(..) => {
                self.workspace_for(caller, &workspace, Role::Planner).await?
            }
        };
        if let Some(first) = self.store.repeated_plan(workspace.id, requester).await? {
            return Ok(first);
        }
        self.require_room_in_queue(&workspace).await?;
        if let DocumentSource::Snapshot(serial, _) = source {
            provenance.commit = provenance.commit.or(self.snapshot(&workspace, serial).await?.commit);
        }
        provenance.author = provenance.author.or(caller.person.as_ref().map(|person| person.forge_login.clone()));
        let replays_upload = matches!(source, DocumentSource::LastApplied(_));
        let documents = match self.documents(&workspace, source).await? {
            Some(documents) => documents,
            // The state holds all that deleting or reverting needs.
            None if options.mode == PlanMode::Destroy || options.revert => no_documents(),
            None => {
                let detail = format!("\"{}\" has no applied documents to plan again. Send files.", workspace.name);
                return Err(Error::conflict(ErrorCode::NoDocuments, detail));
            }
        };
        let mut plan = self.new_plan(workspace, documents, options, provenance).await?;
        plan.inputs = JobInputs { replays_upload, ..plan.inputs }.with(settings);
        let id = self.store.queue_plan(&plan, requester).await?;
        tracing::info!(plan = %id, workspace = %plan.workspace.name, "queued a plan");
        Ok(id)
    }

    pub async fn plan(&self, caller: &Caller, id: PlanId, wait: Duration) -> Result<PlanView> {
        let record = self
            .await_end(caller, id, wait, || self.plan_for(caller, id, Role::Viewer), |plan| plan.status.has_ended())
            .await?;
        Ok(self.view_of(record).await?)
    }

    /// Fails a plan that has not ended. A planner may cancel only its own.
    pub async fn cancel_plan(&self, caller: &Caller, id: PlanId) -> Result<()> {
        let plan = self.plan_for(caller, id, Role::Planner).await?;
        if plan.status.has_ended() {
            return Ok(());
        }
        if plan.requester_id != caller.actor.principal {
            caller.require_in(&plan.workspace, Role::Applier)?;
        }
        self.store
            .audit(caller.actor.audit_entry(AuditAction::PlanCancel, id.to_string()).about(&plan.workspace))
            .await?;
        let detail = format!("{} has cancelled it.", caller.actor.name);
        let outcome = PlanOutcome::Failed(Diagnostic::error(Code::Cancelled, "The plan was cancelled", detail).into());
        self.store.finish_plan(id, outcome, &JobResults::default()).await?;
        Ok(())
    }

    pub(in crate::service) async fn view_of(&self, record: PlanRecord) -> Result<PlanView, StoreError> {
        let outcome = if record.status.has_ended() { Some(self.store.plan_outcome(record.id).await?) } else { None };
        Ok(PlanView { review: self.review(&record).await?, record, outcome })
    }

    pub async fn plans(
        &self,
        caller: &Caller,
        workspace: Option<&WorkspaceName>,
        window: Window,
    ) -> Result<Listing<PlanRecord>> {
        Ok(self.store.plans(&self.list_scope(caller, workspace).await?, window).await?)
    }

    /// A plan in whose workspace the caller has `role`.
    pub(in crate::service) async fn plan_for(&self, caller: &Caller, id: PlanId, role: Role) -> Result<PlanRecord> {
        caller.require_somewhere(role)?;
        let plan = self.store.plan(id).await?.filter(|plan| caller.has_role_in(&plan.workspace, Role::Viewer));
        let plan = plan.ok_or_else(|| Error::not_found(ErrorCode::PlanNotFound, format!("There is no plan {id}.")))?;
        caller.require_in(&plan.workspace, role).map(|()| plan)
    }
}

/// An upload without a configuration would plan to delete everything, which is rarely what was meant.
fn require_configuration(documents: &Documents) -> Result<()> {
    let folders = || documents.files.keys().filter(|path| is_configuration_file(path)).map(FilePath::folder);
    if folders().any(|folder| folder == documents.root) {
        return Ok(());
    }
    let place = if documents.root == FilePath::ROOT {
        "at the top of the upload".to_owned()
    } else {
        format!("in \"{}\"", documents.root)
    };
    let nearest = folders().min_by_key(|folder| folder.as_str().len());
    let hint =
        nearest.map(|folder| format!(" If \"{folder}\" is the root module, set `root` to it.")).unwrap_or_default();
    let detail = format!("There is no configuration file (*.tf, *.tf.json or *.tf.yaml) {place}.{hint}");
    Err(Error::invalid(ErrorCode::NoConfiguration, detail))
}
