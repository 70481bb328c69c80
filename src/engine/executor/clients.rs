//! Connects each provider of a plan at its first use, and confirms that it points where it did in the plan.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::active::ActiveChange;
use super::evaluator::ApplyEvaluator;
use crate::engine::plan::{Change, Plan};
use crate::engine::providers::{ClientKey, Environment, JobBackends, ProviderClient};
use crate::lang::Documents;
use crate::model::{Code, Diagnostic, ProviderRecord, Str, is_same_endpoint};

pub(super) struct Clients<'a> {
    environment: &'a Environment,
    pub backends: &'a JobBackends,
    documents: &'a Documents,
    plan: &'a Plan,
    connected: BTreeMap<ClientKey, Arc<ProviderClient>>,
}

impl<'a> Clients<'a> {
    pub fn new(
        environment: &'a Environment,
        backends: &'a JobBackends,
        documents: &'a Documents,
        plan: &'a Plan,
    ) -> Self {
        Self { environment, backends, documents, plan, connected: BTreeMap::new() }
    }

    pub async fn activate<'c>(
        &mut self,
        change: &'c Change,
        evaluator: &ApplyEvaluator,
    ) -> Result<ActiveChange<'c>, Diagnostic> {
        let key = ClientKey::of(&change.provider, &change.served_by);
        let schema = self.backends.schema(&key, &change.slot.address.resource)?;
        let client = self.get(&key).await.map_err(|problem| problem.at(evaluator.place_of_provider(&key.provider)))?;
        Ok(ActiveChange { change, schema, client, status: Mutex::default() })
    }

    /// The provider's settings and its endpoint, if the plan has used it.
    pub fn planned(&self, key: &ClientKey) -> Option<(&'a ProviderRecord, &'a Str)> {
        let planned = self.plan.providers.get(&key.provider)?;
        Some((&planned.record, planned.endpoints.get(&key.kind)?))
    }

    pub async fn get(&mut self, key: &ClientKey) -> Result<Arc<ProviderClient>, Diagnostic> {
        if let Some(client) = self.connected.get(key) {
            return Ok(client.clone());
        }
        let client = Arc::new(self.connect(key).await?);
        self.connected.insert(key.clone(), client.clone());
        Ok(client)
    }

    async fn connect(&self, key: &ClientKey) -> Result<ProviderClient, Diagnostic> {
        let provider = &key.provider;
        let (record, endpoint) = self.planned(key).ok_or_else(|| {
            let detail = format!("It has no settings for provider {provider}.");
            Diagnostic::error(Code::Internal, "The plan is damaged", detail)
        })?;
        let client = ProviderClient::connect(self.environment, self.backends, key, record, &self.documents.files).await;
        let client = client.map_err(|error| error.diagnose_connection(provider))?;
        if !is_same_endpoint(endpoint, &client.endpoint) {
            let summary = format!("Provider {provider} points somewhere else");
            let detail =
                format!("The plan was made against {endpoint}, and it now reaches {}. Plan again.", client.endpoint);
            return Err(Diagnostic::error(Code::EndpointChanged, summary, detail));
        }
        Ok(client)
    }
}
