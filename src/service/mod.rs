//! What trueup can be asked to do, and the jobs that do it. It knows nothing of HTTP.

mod access;
mod applies;
mod audit;
mod claims;
mod connections;
mod drift;
mod environment;
mod error;
mod history;
mod jobs;
mod links;
mod notifications;
mod plans;
mod policies;
mod remedies;
mod repositories;
mod reviews;
mod sessions;
mod state;
mod throttle;
mod tokens;
mod trusts;
mod upkeep;
mod variables;
mod webhooks;
mod workspaces;

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use access::{Access, Caller};
pub use applies::{ApplyView, EventFeed};
pub use connections::ConnectionOrder;
pub use error::{Error, Refusal, RefusalKind};
pub use history::{Comparison, ObjectChange};
pub use links::PublicUrl;
pub use notifications::EndpointOrder;
pub use plans::{PlanOrder, PlanView, Source};
pub use remedies::{Acceptance, Adoption, EditedFile};
pub use repositories::RepositoryView;
pub use reviews::{Review, explain};
pub use sessions::SESSION_LIFETIME;
pub use state::{Edited, Effect, ImportOrder, Imported};
pub use tokens::TokenOrder;
pub use trusts::flaw;

use crate::engine::{Backends, PluginCatalog};
use crate::forge::Issuers;
use crate::store::{Store, Topic};

#[derive(Clone)]
pub struct Service {
    store: Store,
    backends: Arc<Backends>,
    catalog: Option<Arc<dyn PluginCatalog>>,
    /// Without it, comments and notifications have no links.
    public_url: Option<PublicUrl>,
    issuers: Arc<Issuers>,
    /// Ends waits, and makes workers hand their jobs over.
    shutdown: CancellationToken,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Service {
    /// It needs tokio's multi-threaded runtime, whose threads should have roomy stacks.
    pub fn new(
        store: Store,
        backends: Backends,
        catalog: Option<Arc<dyn PluginCatalog>>,
        public_url: Option<PublicUrl>,
        shutdown: CancellationToken,
    ) -> Self {
        let backends = Arc::new(backends);
        Self {
            store: store.with_backends(backends.clone()),
            backends,
            catalog,
            public_url,
            issuers: Arc::default(),
            shutdown,
        }
    }

    /// Runs up to `slots` jobs of each kind at a time, until the shutdown.
    pub async fn work(&self, slots: usize) {
        if slots > 0 {
            tokio::join!(self.store.work(Arc::new(self.clone()), slots, &self.shutdown), self.keep_scheduling());
        }
    }

    pub fn public_url(&self) -> Option<&PublicUrl> {
        self.public_url.as_ref()
    }

    /// The address of a page, where the server knows its own.
    fn link(&self, section: &str, name: impl std::fmt::Display) -> Option<String> {
        self.public_url.as_ref().map(|url| url.page(section, name))
    }

    pub async fn check_ready(&self) -> Result<()> {
        Ok(self.store.ping().await?)
    }

    /// Reads a job until it has ended, or `patience` has.
    async fn await_end<Job, Read: Future<Output = Result<Job>>>(
        &self,
        caller: &Caller,
        id: Uuid,
        patience: Duration,
        read: impl Fn() -> Read,
        has_ended: impl Fn(&Job) -> bool,
    ) -> Result<Job> {
        let mut watch = self.store.watch(Topic::Ended(id));
        let deadline = tokio::time::Instant::now() + patience;
        loop {
            let job = read().await?;
            if has_ended(&job) || tokio::time::Instant::now() >= deadline || self.shutdown.is_cancelled() {
                return Ok(job);
            }
            self.shutdown.run_until_cancelled(tokio::time::timeout_at(deadline, watch.signalled())).await;
            self.require_still_valid(caller).await?;
        }
    }
}
