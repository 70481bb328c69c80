//! Storing policies, and evaluating plans against them.

use crate::domain::{ErrorCode, PlanOutcome, PlanRecord, PolicyRecord, Role, WorkspaceId, WorkspaceName};
use crate::engine::Plan;
use crate::model::{Quoted, State};
use crate::policy::{Policies, Ruling};
use crate::render::JsonPlan;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::jobs::attempts::isolated;
use crate::service::names::check_name;
use crate::store::StoreError;

const MAX_POLICIES: usize = 200;

impl Service {
    /// Creates the workspace if there is none. Plans that are not applied yet are evaluated again.
    pub async fn put_policy(
        &self,
        caller: &Caller,
        workspace: &WorkspaceName,
        name: &str,
        source: &str,
    ) -> Result<PolicyRecord> {
        check_name(ErrorCode::InvalidPolicy, name)?;
        let workspace = self.ensure_workspace(caller, workspace, Role::Admin).await?;
        let mut policies = self.policy_sources(workspace.id).await?;
        policies.0.insert(name.to_owned(), source.to_owned());
        if policies.0.len() > MAX_POLICIES {
            return Err(Error::invalid(
                ErrorCode::InvalidPolicy,
                format!("A workspace has at most {MAX_POLICIES} policies."),
            ));
        }
        let (_, sample) = JsonPlan::new(&Plan::default(), &State::default()).policy_inputs();
        let module = name.to_owned();
        let checked = isolated(async move || policies.check(&module, &sample)).await;
        let rules = checked.unwrap_or_else(|panic| Err(panic.to_string())).map_err(|cause| {
            Error::invalid(
                ErrorCode::InvalidPolicy,
                format!("With {}, the policies do not work: {cause}", Quoted(name)),
            )
        })?;
        Ok(self.store.put_policy(&workspace, name, source, &rules, &caller.actor).await?)
    }

    pub async fn policies(&self, caller: &Caller, workspace: &WorkspaceName) -> Result<Vec<PolicyRecord>> {
        Ok(self.store.policies(self.workspace(caller, workspace).await?.id).await?)
    }

    pub async fn delete_policy(&self, caller: &Caller, workspace: &WorkspaceName, name: &str) -> Result<()> {
        check_name(ErrorCode::InvalidPolicy, name)?;
        let workspace = self.workspace_for(caller, workspace, Role::Admin).await?;
        if self.store.delete_policy(&workspace, name, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(
            ErrorCode::PolicyNotFound,
            format!("\"{}\" has no policy {}.", workspace.name, Quoted(name)),
        ))
    }

    /// Stores what the policies say of a ready plan. `revision` was read before the policies, so a change in between
    /// causes another evaluation.
    pub(in crate::service) async fn evaluate_policies(
        &self,
        record: &PlanRecord,
        revision: i64,
    ) -> Result<(), StoreError> {
        let policies = self.policy_sources(record.workspace_id).await?;
        let mut rulings = Vec::new();
        if !policies.0.is_empty()
            && let PlanOutcome::Ready(plan) = self.store.plan_outcome(record.id).await?
        {
            let basis = self.load_plan_basis(record, &plan).await?;
            let judged = isolated(async move || {
                let (revealed, masked) = basis.json_plan(&plan).policy_inputs();
                policies.judge(&revealed, &masked)
            });
            rulings = judged.await.unwrap_or_else(|panic| vec![Ruling::failure(&panic.to_string())]);
        }
        self.store.put_rulings(record.id, revision, &rulings).await
    }

    async fn policy_sources(&self, workspace: WorkspaceId) -> Result<Policies, StoreError> {
        Ok(Policies(self.store.policies(workspace).await?.into_iter().map(|it| (it.name, it.source)).collect()))
    }
}
