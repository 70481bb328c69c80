//! Storing policies, and evaluating plans against them.

use crate::domain::{ErrorCode, PlanOutcome, PlanRecord, PolicyRecord, Role, WorkspacePattern};
use crate::engine::Plan;
use crate::model::{Quoted, State};
use crate::policy::{Level, Policies, Ruling};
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
        workspace: &WorkspacePattern,
        name: &str,
        source: &str,
    ) -> Result<PolicyRecord> {
        check_name(ErrorCode::InvalidPolicy, name)?;
        let owner = self.ensure_owner(caller, workspace).await?;
        let own = self.store.policies(workspace).await?.into_iter().filter(|policy| policy.owner == *workspace);
        let mut policies = Policies(own.map(|policy| (policy.name, policy.source)).collect());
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
        Ok(self.store.put_policy(&owner, name, source, &rules, &caller.actor).await?)
    }

    pub async fn policies(&self, caller: &Caller, workspace: &WorkspacePattern) -> Result<Vec<PolicyRecord>> {
        self.require_owner(caller, workspace, Role::Viewer).await?;
        Ok(self.store.policies(workspace).await?)
    }

    pub async fn delete_policy(&self, caller: &Caller, workspace: &WorkspacePattern, name: &str) -> Result<()> {
        check_name(ErrorCode::InvalidPolicy, name)?;
        let owner = self.owner(caller, workspace).await?;
        if self.store.delete_policy(&owner, name, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(
            ErrorCode::PolicyNotFound,
            format!("\"{}\" has no policy {} of its own.", owner.name, Quoted(name)),
        ))
    }

    /// Stores what the policies say of a ready plan. `revision` was read before the policies, so a change in between
    /// causes another evaluation.
    pub(in crate::service) async fn evaluate_policies(
        &self,
        record: &PlanRecord,
        revision: i64,
    ) -> Result<(), StoreError> {
        // Each owner's policies are compiled apart, so that no workspace can add an exception to a shared rule.
        let stored = self.store.policies(&record.workspace).await?;
        let set = |own: &[PolicyRecord]| Policies(own.iter().map(|it| (it.name.clone(), it.source.clone())).collect());
        let sets = Vec::from_iter(stored.chunk_by(|one, next| one.owner == next.owner).map(set));
        let mut rulings = Vec::new();
        if !sets.is_empty()
            && let PlanOutcome::Ready(plan) = self.store.plan_outcome(record.id).await?
        {
            let basis = self.load_plan_basis(record, &plan).await?;
            let judged = isolated(async move || {
                let (revealed, masked) = basis.json_plan(&plan).policy_inputs();
                let mut all = Vec::from_iter(sets.iter().flat_map(|policies| policies.judge(&revealed, &masked)));
                all.sort_by_key(|ruling| ruling.level != Level::Deny);
                all
            });
            rulings = judged.await.unwrap_or_else(|panic| vec![Ruling::failure(&panic.to_string())]);
        }
        self.store.put_rulings(record.id, revision, &rulings).await
    }
}
