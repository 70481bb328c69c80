//! What a workspace's documents may learn of the other workspaces.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use crate::domain::{PlanRecord, PlanStatus, Workspace};
use crate::engine::{BackendError, ErrorClass, OtherWorkspaces, PlanMode, ProtectedObject};
use crate::model::{Str, UniqueKey, Value};
use crate::service::handle::Service;
use crate::service::oidc::issuer::Purpose;
use crate::store::{Store, StoreError};

struct StoredWorkspaces {
    store: Store,
    workspace: Workspace,
    /// The plan that is being made or applied, whose reads are recorded.
    job: Option<(PlanRecord, Purpose)>,
}

impl Service {
    pub(in crate::service) fn other_workspaces(&self, workspace: &Workspace) -> Arc<dyn OtherWorkspaces> {
        Arc::new(StoredWorkspaces { store: self.store.clone(), workspace: workspace.clone(), job: None })
    }

    pub(in crate::service) fn other_workspaces_of_job(
        &self,
        workspace: &Workspace,
        plan: &PlanRecord,
        purpose: Purpose,
    ) -> Arc<dyn OtherWorkspaces> {
        let job = Some((plan.clone(), purpose));
        Arc::new(StoredWorkspaces { store: self.store.clone(), workspace: workspace.clone(), job })
    }
}

impl StoredWorkspaces {
    async fn is_shared(&self, source: &Workspace) -> Result<bool, StoreError> {
        Ok(source.id == self.workspace.id
            || source.share_outputs_with.contains(&self.workspace.name)
            || self.store.is_declared_dependency(self.workspace.id, source.id).await?)
    }

    /// The outputs that `source` will have, if the same pull request changes it too.
    async fn proposed_outputs(
        &self,
        plan: &PlanRecord,
        source: &Workspace,
    ) -> Result<Option<BTreeMap<Str, Value>>, StoreError> {
        if plan.provenance.pull_request.is_none() {
            return Ok(None);
        }
        let Some(own) = self.store.head_with(plan.id).await? else { return Ok(None) };
        let heads = self.store.heads_of(source.id).await?;
        let Some(other) = heads.iter().find(|head| head.ref_id == own.ref_id).and_then(|head| head.plan_id) else {
            return Ok(None);
        };
        if self.store.existing_plan(other).await?.status != PlanStatus::Ready {
            return Ok(None);
        }
        let outputs = self.store.plan_outcome(other).await?.plan().map(|plan| plan.outputs.clone());
        Ok(outputs.map(|outputs| outputs.into_iter().filter(|(_, value)| !value.is_null()).collect()))
    }
}

#[async_trait]
impl OtherWorkspaces for StoredWorkspaces {
    async fn shared_outputs(&self, name: &str) -> Result<BTreeMap<Str, Value>, BackendError> {
        let (name, reader) = (name.parse().map_err(BackendError::rejected)?, &self.workspace.name);
        let source = match self.store.workspace_named(&name).await.map_err(unavailable)? {
            Some(source) if self.is_shared(&source).await.map_err(unavailable)? => source,
            // A missing workspace gets the same answer, so that a document cannot find out which workspaces there are.
            _ => {
                let message = format!(
                    "No workspace \"{name}\" shares its outputs with \"{reader}\". An admin can add \"{reader}\" to its \
                     share_outputs_with setting. Between stacks of one file, first merge a depends_on."
                );
                return Err(BackendError::new(ErrorClass::Denied, message));
            }
        };
        if let Some((plan, purpose)) = self.job.as_ref().filter(|_| source.id != self.workspace.id) {
            let may_be_refused = *purpose == Purpose::Read && plan.options.mode != PlanMode::Destroy;
            if may_be_refused && self.store.depends_on(source.id, self.workspace.id).await.map_err(unavailable)? {
                return Err(BackendError::rejected(format!(
                    "\"{name}\" depends on \"{reader}\", so reading its outputs would make a cycle. Move what both need \
                     into a workspace of its own."
                )));
            }
            self.store.note_plan_read(plan.id, &source).await.map_err(unavailable)?;
            if let Some(outputs) = self.proposed_outputs(plan, &source).await.map_err(unavailable)? {
                return Ok(outputs);
            }
        }
        self.store.outputs(source.id, source.serial).await.map_err(unavailable)
    }

    async fn manage(&self, endpoint: &str, key: &UniqueKey) -> Result<bool, BackendError> {
        Ok(self
            .store
            .are_managed_elsewhere(&[(endpoint, key)], self.workspace.id)
            .await
            .map_err(unavailable)?
            .contains(&true))
    }

    async fn protected_objects(&self) -> Result<Vec<ProtectedObject>, BackendError> {
        self.store.protected_objects(self.workspace.id).await.map_err(unavailable)
    }
}

fn unavailable(error: StoreError) -> BackendError {
    let class = if error.is_transient() { ErrorClass::Transient } else { ErrorClass::Rejected };
    BackendError::new(class, format!("cannot read another workspace: {error}"))
}
