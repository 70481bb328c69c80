//! Reading the logs of plans and applies. Each needs the role that could have started its job.

use crate::domain::{ApplyId, PlanId, Role};
use crate::service::access::caller::Caller;
use crate::service::error::Result;
use crate::service::handle::Service;

impl Service {
    /// It is empty until the plan has ended.
    pub async fn plan_log(&self, caller: &Caller, id: PlanId) -> Result<String> {
        Ok(self.store.plan_log(self.plan_for(caller, id, Role::Planner).await?.id).await?)
    }

    pub async fn apply_log(&self, caller: &Caller, id: ApplyId) -> Result<String> {
        Ok(self.store.apply_log(self.apply_for(caller, id, Role::Applier).await?.plan_id).await?)
    }
}
