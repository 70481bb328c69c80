//! Connects each provider of a plan at its first use, and confirms that it points where it did in the plan.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::active::ActiveChange;
use super::evaluator::ApplyEvaluator;
use crate::engine::backend::BackendError;
use crate::engine::ephemeral::{Opener, complete_stored};
use crate::engine::plan::{Change, Plan};
use crate::engine::providers::{ClientKey, JobBackends, ProviderClient};
use crate::model::{Code, Diagnostic, Diagnostics, ProviderAddress, ProviderRecord, State, Str, is_same_endpoint};

pub(super) enum ConnectError {
    /// The provider's ephemeral settings cannot be evaluated.
    Settings(Diagnostics),
    Backend(BackendError),
}

impl ConnectError {
    pub fn diagnose(self, provider: &ProviderAddress) -> Diagnostics {
        match self {
            Self::Settings(problems) => problems,
            Self::Backend(error) => error.diagnose_connection(provider).into(),
        }
    }
}

pub(super) struct Clients<'a> {
    opener: &'a Opener<'a>,
    pub backends: &'a JobBackends,
    pub plan: &'a Plan,
    state: &'a State,
    /// Each provider's planned settings, with fresh ephemeral values.
    records: BTreeMap<ProviderAddress, ProviderRecord>,
    connected: BTreeMap<ClientKey, Arc<ProviderClient>>,
}

impl<'a> Clients<'a> {
    pub fn new(opener: &'a Opener<'a>, plan: &'a Plan, state: &'a State) -> Self {
        Self { opener, backends: opener.backends, plan, state, records: BTreeMap::new(), connected: BTreeMap::new() }
    }

    pub async fn activate<'c>(
        &mut self,
        change: &'c Change,
        evaluator: &ApplyEvaluator,
    ) -> Result<ActiveChange<'c>, Diagnostics> {
        let key = ClientKey::of(&change.provider, &change.served_by);
        let schema = self.backends.schema(&key, &change.slot.address.resource)?;
        let locate = |problem: Diagnostic| problem.at(evaluator.place_of_provider(&key.provider));
        let client =
            self.get(&key).await.map_err(|problems| problems.into_iter().map(locate).collect::<Diagnostics>())?;
        Ok(ActiveChange { change, schema, client, status: Mutex::default() })
    }

    /// The provider's settings and its endpoint, if the plan has used it.
    pub fn planned(&self, key: &ClientKey) -> Option<(&'a ProviderRecord, &'a Str)> {
        let planned = self.plan.providers.get(&key.provider)?;
        Some((&planned.record, planned.endpoints.get(&key.kind)?))
    }

    pub async fn get(&mut self, key: &ClientKey) -> Result<Arc<ProviderClient>, Diagnostics> {
        if let Some(client) = self.connected.get(key) {
            return Ok(client.clone());
        }
        let client = Arc::new(self.connect(key).await?);
        self.connected.insert(key.clone(), client.clone());
        Ok(client)
    }

    /// Connects without keeping the client.
    pub async fn attempt(&mut self, key: &ClientKey, planned: &ProviderRecord) -> Result<ProviderClient, ConnectError> {
        let Opener { environment, documents, .. } = *self.opener;
        if !self.records.contains_key(&key.provider) {
            let record = if self.plan.options.revert {
                complete_stored(environment, self.backends, (documents, self.state), key, planned, true).await
            } else {
                self.opener.complete(key, planned).await
            };
            let mut record = record.map_err(ConnectError::Settings)?;
            if JobBackends::is_built_in(&key.provider.name) {
                // Its data source names files in its own arguments, so the plan has not kept them with the settings.
                record.files = (*documents.files).clone();
            }
            self.records.insert(key.provider.clone(), record);
        }
        let record = &self.records[&key.provider];
        ProviderClient::connect(environment, self.backends, key, record).await.map_err(ConnectError::Backend)
    }

    async fn connect(&mut self, key: &ClientKey) -> Result<ProviderClient, Diagnostics> {
        let provider = &key.provider;
        let (record, endpoint) = self.planned(key).ok_or_else(|| {
            let detail = format!("It has no settings for provider {provider}.");
            Diagnostic::error(Code::Internal, "The plan is damaged", detail)
        })?;
        let client = self.attempt(key, record).await.map_err(|error| error.diagnose(provider))?;
        if !is_same_endpoint(endpoint, &client.endpoint) {
            let summary = format!("Provider {provider} points somewhere else");
            let detail =
                format!("The plan was made against {endpoint}, and it now reaches {}. Plan again.", client.endpoint);
            return Err(Diagnostic::error(Code::EndpointChanged, summary, detail).into());
        }
        Ok(client)
    }
}
