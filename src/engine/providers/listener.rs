//! One provider's settings, kept to open its system's feeds with.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use super::settings::settings_and_context;
use super::{ClientKey, Environment, JobBackends};
use crate::engine::backend::{Backend, BackendError, ConnectContext, Feed, Notices};
use crate::model::{ProviderRecord, Value};

pub struct Listener {
    pub credential: Credential,
    backend: Arc<dyn Backend>,
    settings: Value,
    context: ConnectContext,
}

/// A hash of all that decides where a listener connects, and as whom. Listeners with the same one can share a feed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Credential([u8; 32]);

impl Listener {
    pub(in crate::engine) async fn new(
        environment: &Environment,
        backends: &JobBackends,
        key: &ClientKey,
        record: &ProviderRecord,
    ) -> Result<Self, BackendError> {
        let backend = backends.backend(key)?.0.clone();
        let (settings, context) = settings_and_context(environment, &*backend, &key.provider, record).await?;
        let files = (!record.files.is_empty()).then_some((&record.root, &record.files));
        let all = (&key.provider.name, settings.revealed().to_json(), files, &context.command);
        let text = rmp_serde::to_vec(&(all, environment.host_credentials));
        let text = text.map_err(|_| BackendError::rejected("the settings cannot be encoded"))?;
        Ok(Self { credential: Credential(Sha256::digest(text).into()), backend, settings, context })
    }

    /// Connects afresh.
    pub fn open(self: Arc<Self>, feed: Feed) -> Notices {
        let settings = self.settings.clone();
        stream::once(async move { self.backend.watch(&self.settings, &self.context, feed).await })
            .try_flatten()
            .map_err(move |error| BackendError { message: settings.redact(&error.message), ..error })
            .boxed()
    }
}
