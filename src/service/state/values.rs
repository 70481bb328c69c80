//! What a workspace knows that an expression can read, for a console that evaluates on the user's machine.

use std::collections::BTreeMap;

use crate::domain::{ApplyStatus, AuditAction, PlanOutcome, Scope, Window, Workspace};
use crate::lang::{StoredVariable, VariableValue};
use crate::model::{InstanceAddress, Str, Value};
use crate::service::access::caller::Caller;
use crate::service::error::Result;
use crate::service::handle::Service;

/// How far back the last successful apply is looked for.
const APPLIES_SEARCHED: u32 = 20;

pub struct KnownValues {
    /// The resources of the state, and the data sources that the plan of the last successful apply has read.
    pub objects: BTreeMap<InstanceAddress, Value>,
    pub variables: BTreeMap<Str, StoredVariable>,
}

impl Service {
    /// Unless they are revealed, hidden parts are taken out here, so that no expression can tell anything of them. A
    /// sensitive variable is never revealed.
    pub async fn known_values(&self, caller: &Caller, workspace: &Workspace, reveal: bool) -> Result<KnownValues> {
        if reveal {
            self.authorize_reveal(caller, workspace, AuditAction::StateExport, workspace.serial).await?;
        }
        let (state, mut objects) = (self.current_state(workspace).await?, self.last_read_data(workspace).await?);
        let current = state.objects.into_iter().filter(|(slot, _)| slot.deposed.is_none());
        objects.extend(current.map(|(slot, record)| (slot.address, record.object.attributes.clone())));
        if !reveal {
            objects.values_mut().for_each(|attributes| *attributes = attributes.hidden_as_unknown());
        }
        let mut variables = self.stored_variables(workspace).await?;
        for variable in variables.values_mut().filter(|variable| variable.sensitive) {
            variable.value = VariableValue::Value(Value::UNKNOWN);
        }
        Ok(KnownValues { objects, variables })
    }

    async fn last_read_data(&self, workspace: &Workspace) -> Result<BTreeMap<InstanceAddress, Value>> {
        let (scope, window) = (Scope::of(&workspace.name), Window { before: None, limit: APPLIES_SEARCHED });
        let applies = self.store.applies(&scope, window).await?.items;
        let Some(last) = applies.iter().find(|apply| apply.status == ApplyStatus::Succeeded) else {
            return Ok(BTreeMap::new());
        };
        Ok(match self.store.plan_outcome(last.plan_id).await? {
            PlanOutcome::Ready(plan) => plan.data,
            PlanOutcome::Failed(_) => BTreeMap::new(),
        })
    }
}
