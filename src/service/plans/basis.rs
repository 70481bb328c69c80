//! What a plan was made from, which its JSON for policies and scanners shows too.

use std::sync::Arc;

use crate::domain::PlanRecord;
use crate::engine::{Backends, Plan, Plugin, PluginRequest};
use crate::lang::Documents;
use crate::model::State;
use crate::render::JsonPlan;
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::store::StoreError;

/// It is loaded when it is asked for, so that plans that nobody scans pay nothing for it.
pub struct PlanBasis {
    state: State,
    documents: Documents,
    plugins: Vec<Plugin>,
    native: Arc<Backends>,
}

impl Service {
    pub async fn plan_basis(&self, record: &PlanRecord, plan: &Plan) -> Result<PlanBasis> {
        Ok(self.load_plan_basis(record, plan).await?)
    }

    pub(in crate::service) async fn load_plan_basis(
        &self,
        record: &PlanRecord,
        plan: &Plan,
    ) -> Result<PlanBasis, StoreError> {
        let (workspace, state, documents) = tokio::try_join!(
            self.store.workspace(record.workspace_id),
            self.store.state(record.workspace_id, plan.base_serial),
            self.store.documents(record.workspace_id, record.documents),
        )?;
        let (allowed, mut plugins) = (self.plugins(Some(&workspace)), Vec::new());
        for pinned in &plan.plugins {
            // A plan can outlast its plugin's version. With no version at all, its constants are all masked.
            let preferred = pinned.constraints.first().cloned();
            match allowed.load(&PluginRequest { preferred, ..PluginRequest::new(pinned.source.clone()) }).await {
                Ok(plugin) => plugins.push(plugin),
                Err(error) => tracing::warn!(plan = %record.id, %error, "cannot load a schema for the JSON plan"),
            }
        }
        Ok(PlanBasis { state, documents, plugins, native: self.backends.clone() })
    }
}

impl PlanBasis {
    pub fn json_plan<'a>(&'a self, plan: &'a Plan) -> JsonPlan<'a> {
        let plugins = self.plugins.iter().map(|plugin| (plugin.release.source.name(), plugin.backend.schema()));
        let native = self.native.iter().map(|(name, backend)| (name.as_str(), backend.schema()));
        JsonPlan::new(plan, &self.state).with_documents(&self.documents, &Vec::from_iter(plugins.chain(native)))
    }
}
