//! Asking for plans, and reading them.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use super::{Caller, Error, Result, Review, Service};
use crate::engine::{Plan, PlanMode, PlanOptions};
use crate::lang::{Documents, Variables, is_configuration_file};
use crate::model::{FilePath, Serial};
use crate::store::{
    Listing, NewPlan, PlanOutcome, PlanRecord, Provenance, Role, StoreError, Window, Workspace, WorkspaceName,
};

pub struct PlanOrder {
    pub workspace: WorkspaceName,
    pub source: Source,
    pub options: PlanOptions,
    pub provenance: Provenance,
}

/// Where a plan's documents come from. Variables given with stored ones replace theirs by name.
pub enum Source {
    Upload(Documents),
    LastApplied(Variables),
    Snapshot(Serial, Variables),
}

pub struct PlanView {
    pub record: PlanRecord,
    /// `None` until it has ended.
    pub outcome: Option<PlanOutcome>,
    pub review: Review,
}

impl Service {
    pub async fn submit_plan(&self, caller: &Caller, key: Option<String>, order: PlanOrder) -> Result<Uuid> {
        let requester = &caller.requesting(key);
        let PlanOrder { workspace, source, options, mut provenance } = order;
        let workspace = match &source {
            Source::Upload(documents) => {
                require_configuration(documents)?;
                self.ensure_workspace(caller, &workspace, Role::Planner).await?
            }
            Source::LastApplied(_) | Source::Snapshot(..) => {
                self.workspace_for(caller, &workspace, Role::Planner).await?
            }
        };
        if let Some(first) = self.store.repeated_plan(workspace.id, requester).await? {
            return Ok(first);
        }
        self.require_room(&workspace).await?;
        if let Source::Snapshot(serial, _) = source {
            provenance.commit = provenance.commit.or(self.snapshot(&workspace, serial).await?.commit);
        }
        let documents = match self.documents(&workspace, source).await? {
            Some(documents) => documents,
            // The state holds all that deleting or reverting needs.
            None if options.mode == PlanMode::Destroy || options.revert => no_documents(),
            None => {
                let detail = format!("\"{}\" has no applied documents to plan again. Send files.", workspace.name);
                return Err(Error::conflict("no_documents", detail));
            }
        };
        let documents = self.store.put_documents(workspace.id, &documents).await?;
        let plan = NewPlan { workspace, documents, options, provenance, reverts: false };
        let id = self.store.queue_plan(&plan, requester).await?;
        tracing::info!(plan = %id, workspace = %plan.workspace.name, "queued a plan");
        Ok(id)
    }

    pub async fn plan(&self, caller: &Caller, id: Uuid, patience: Duration) -> Result<PlanView> {
        let record = self
            .await_end(caller, id, patience, || self.plan_record(caller, id), |plan| plan.status.has_ended())
            .await?;
        Ok(self.view_of(record).await?)
    }

    pub(super) async fn view_of(&self, record: PlanRecord) -> std::result::Result<PlanView, StoreError> {
        let outcome = if record.status.has_ended() { Some(self.store.plan_outcome(record.id).await?) } else { None };
        Ok(PlanView { review: self.review(&record).await?, record, outcome })
    }

    pub async fn plans(
        &self,
        caller: &Caller,
        workspace: Option<&WorkspaceName>,
        window: Window,
    ) -> Result<Listing<PlanRecord>> {
        Ok(self.store.plans(&self.filter(caller, workspace).await?, window).await?)
    }

    pub(super) async fn plan_record(&self, caller: &Caller, id: Uuid) -> Result<PlanRecord> {
        let plan = self.store.plan(id).await?.filter(|plan| caller.scope.has(&plan.workspace));
        plan.ok_or_else(|| Error::not_found("plan_not_found", format!("There is no plan {id}.")))
    }

    /// With the workspace's variables as they are now, so that no rollback brings an old secret back.
    /// `None` where the last applied ones are wanted, and there are none.
    pub(super) async fn documents(&self, workspace: &Workspace, source: Source) -> Result<Option<Documents>> {
        let Some(documents) = self.documents_from(workspace, source).await? else { return Ok(None) };
        Ok(Some(self.with_stored_variables(workspace, documents).await?))
    }

    pub(super) async fn with_stored_variables(
        &self,
        workspace: &Workspace,
        mut documents: Documents,
    ) -> std::result::Result<Documents, StoreError> {
        let stored = self.store.variables(workspace.id).await?;
        documents.variables.stored = stored.into_iter().map(|record| (record.name.into(), record.variable)).collect();
        Ok(documents)
    }

    /// Objects that were made from absolute paths without the folders' names would be replaced if those appeared.
    /// So they appear once an admin says so, or once the applied documents use no absolute path.
    pub(super) async fn with_settled_paths(
        &self,
        workspace: &Workspace,
        mut documents: Documents,
    ) -> std::result::Result<Documents, StoreError> {
        if workspace.named_root {
            return Ok(documents);
        }
        match workspace.documents {
            Some(id) if self.store.documents(workspace.id, id).await?.may_use_absolute_paths() => {
                documents.forget_location();
            }
            _ => self.store.name_root(workspace.id).await?,
        }
        Ok(documents)
    }

    async fn documents_from(&self, workspace: &Workspace, source: Source) -> Result<Option<Documents>> {
        let (id, overrides) = match source {
            Source::Upload(documents) => return Ok(Some(self.with_settled_paths(workspace, documents).await?)),
            Source::LastApplied(overrides) => (workspace.documents, overrides),
            Source::Snapshot(serial, overrides) => {
                let detail = format!("Snapshot {serial} has no documents: it follows a destroy or precedes any apply.");
                let id = self.snapshot(workspace, serial).await?.documents;
                (Some(id.ok_or_else(|| Error::conflict("no_documents", detail))?), overrides)
            }
        };
        let Some(id) = id else { return Ok(None) };
        let mut documents = self.store.documents(workspace.id, id).await?;
        documents.variables.environment.extend(overrides.environment);
        documents.variables.given.extend(overrides.given);
        Ok(Some(documents))
    }
}

impl PlanView {
    /// The plan itself, if it is ready.
    pub fn ready(&self) -> Result<&Plan> {
        self.outcome.as_ref().and_then(|outcome| outcome.as_ref().ok()).ok_or_else(|| not_ready(&self.record))
    }
}

pub(super) fn not_ready(plan: &PlanRecord) -> Error {
    let why = if plan.status.has_ended() { "has failed: its diagnostics say why" } else { "is still being made" };
    Error::conflict("plan_not_ready", format!("Plan {} {why}.", plan.id))
}

pub(super) fn no_documents() -> Documents {
    Documents { files: Arc::default(), root: FilePath::ROOT, variables: Variables::default() }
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
    Err(Error::invalid("no_configuration", detail))
}
