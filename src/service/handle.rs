use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::error::Result;
use super::links::PublicUrl;
use crate::domain::names_in_events;
use crate::engine::{self, Backends, PluginCatalog};
use crate::forge::{Forges, Issuers};
use crate::store::{Claims, KeysOf, Store};

#[derive(Clone)]
pub struct Service {
    pub(super) store: Store,
    pub(super) backends: Arc<Backends>,
    pub(super) catalog: Option<Arc<dyn PluginCatalog>>,
    /// Without it, comments and notifications have no links.
    pub(super) public_url: Option<PublicUrl>,
    pub(super) issuers: Arc<Issuers>,
    pub(super) forges: Arc<Forges>,
    /// Ends waits, and makes workers hand their jobs over.
    pub(super) shutdown: CancellationToken,
    /// Follows the shutdown, and asks the calls that are still in flight to stop.
    pub(super) interrupt: CancellationToken,
    /// The applies that this process runs. They outlive the queue's worker, which ends with its connection.
    pub(super) applies: TaskTracker,
}

impl Service {
    /// It needs tokio's multi-threaded runtime, whose threads should have roomy stacks.
    pub fn new(
        store: Store,
        backends: Backends,
        catalog: Option<Arc<dyn PluginCatalog>>,
        public_url: Option<PublicUrl>,
        shutdown: CancellationToken,
    ) -> Self {
        Self {
            store,
            backends: Arc::new(backends),
            catalog,
            public_url,
            issuers: Arc::default(),
            forges: Arc::default(),
            shutdown,
            interrupt: CancellationToken::new(),
            applies: TaskTracker::new(),
        }
    }

    /// Without this, a shutdown waits for the calls in flight however long they take.
    pub fn interrupted_by(self, interrupt: CancellationToken) -> Self {
        Self { interrupt, ..self }
    }

    pub fn public_url(&self) -> Option<&PublicUrl> {
        self.public_url.as_ref()
    }

    /// The address of a page, where the server knows its own.
    pub(super) fn link(&self, section: &str, name: impl std::fmt::Display) -> Option<String> {
        self.public_url.as_ref().map(|url| url.page(section, name))
    }

    /// What the store needs of the backends' schemas to index the objects that it writes.
    pub(super) fn keys_of(&self) -> KeysOf {
        let backends = self.backends.clone();
        Arc::new(move |slot, record| {
            let mut keys = engine::keys_of(&backends, &record.provider, &slot.address, &record.object.attributes);
            keys.extend(record.object.identity_key(slot.address.type_name()));
            // A system that is watched needs no events sent to trueup.
            let is_watched = engine::watched(&backends, slot, record).is_some();
            Claims { keys, names: if is_watched { Default::default() } else { names_in_events(&record.object) } }
        })
    }

    pub async fn check_ready(&self) -> Result<()> {
        Ok(self.store.ping().await?)
    }
}
