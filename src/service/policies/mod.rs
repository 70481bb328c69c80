//! Storing policies, and holding plans against them.

mod basis;

use super::jobs::isolated;
use super::workspaces::check_name;
use super::{Caller, Error, Result, Service};
use crate::engine::Plan;
use crate::model::{Quoted, State};
use crate::policy::{Policies, Ruling};
use crate::render::JsonPlan;
use crate::store::{PlanRecord, PolicyRecord, Role, StoreError, WorkspaceId, WorkspaceName};

const MOST_POLICIES: usize = 200;

impl Service {
    /// Creates the workspace if there is none. Plans that are not applied yet are judged again.
    pub async fn put_policy(
        &self,
        caller: &Caller,
        workspace: &WorkspaceName,
        name: &str,
        source: &str,
    ) -> Result<PolicyRecord> {
        check_name("invalid_policy", name)?;
        let workspace = self.ensure_workspace(caller, workspace, Role::Admin).await?;
        let mut policies = self.policy_sources(workspace.id).await?;
        policies.0.insert(name.to_owned(), source.to_owned());
        if policies.0.len() > MOST_POLICIES {
            return Err(Error::invalid("invalid_policy", format!("A workspace has at most {MOST_POLICIES} policies.")));
        }
        let (_, sample) = JsonPlan::new(&Plan::default(), &State::default()).policy_inputs();
        let module = name.to_owned();
        let checked = isolated(async move || policies.check(&module, &sample)).await;
        let rules = checked.unwrap_or_else(|panic| Err(panic.to_string())).map_err(|cause| {
            Error::invalid("invalid_policy", format!("With {}, the policies do not work: {cause}", Quoted(name)))
        })?;
        Ok(self.store.put_policy(&workspace, (name, source), &rules, &caller.actor).await?)
    }

    pub async fn policies(&self, caller: &Caller, workspace: &WorkspaceName) -> Result<Vec<PolicyRecord>> {
        Ok(self.store.policies(self.workspace(caller, workspace).await?.id).await?)
    }

    pub async fn delete_policy(&self, caller: &Caller, workspace: &WorkspaceName, name: &str) -> Result<()> {
        check_name("invalid_policy", name)?;
        let workspace = self.workspace_for(caller, workspace, Role::Admin).await?;
        if self.store.delete_policy(&workspace, name, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found("policy_not_found", format!("\"{}\" has no policy {}.", workspace.name, Quoted(name))))
    }

    /// Stores what the policies say of a ready plan. `revision` was read before them, so it is never the newer.
    pub(super) async fn judge(&self, record: &PlanRecord, revision: i64) -> std::result::Result<(), StoreError> {
        let policies = self.policy_sources(record.workspace_id).await?;
        let mut rulings = Vec::new();
        if !policies.0.is_empty()
            && let Ok(plan) = self.store.plan_outcome(record.id).await?
        {
            let basis = self.plan_basis(record, &plan).await?;
            let judged = isolated(async move || {
                let (revealed, masked) = basis.json_plan(&plan).policy_inputs();
                policies.judge(&revealed, &masked)
            });
            rulings = judged.await.unwrap_or_else(|panic| vec![Ruling::failure(&panic.to_string())]);
        }
        self.store.put_rulings(record.id, revision, &rulings).await
    }

    async fn policy_sources(&self, workspace: WorkspaceId) -> std::result::Result<Policies, StoreError> {
        Ok(Policies(self.store.policies(workspace).await?.into_iter().map(|it| (it.name, it.source)).collect()))
    }
}
