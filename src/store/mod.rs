//! All that trueup keeps in Postgres: the SQL, the queue, and the encryption in front of both.

mod admission;
mod applies;
mod audit;
mod authors;
mod bindings;
mod census;
mod connections;
mod database;
mod deliveries;
mod documents;
mod drift;
mod endpoints;
mod findings;
mod heads;
mod journal;
mod lease;
mod outbox;
mod overview;
mod plans;
mod policies;
mod private;
mod queue;
mod retention;
mod rotation;
mod schedule;
mod sessions;
mod signals;
mod snapshots;
mod state;
mod status;
mod tokens;
mod trusts;
mod variables;
mod vault;
mod workspaces;

use std::sync::Arc;

use sqlx::PgPool;
use uuid::Uuid;

use crate::engine::Backends;

pub use admission::{Approval, Forebear, Obstacle, Standing};
pub use applies::{Admission, ApplyRecord, Event, EventKind};
pub use audit::{Actor, AuditAction, AuditFilter, AuditRecord, Deed};
pub use bindings::{Binding, BindingRecord};
pub use census::{Census, JobCount};
pub use connections::{ConnectionKey, ConnectionRecord, Credentials};
pub use database::{Database, OpenError};
pub use deliveries::{Delivery, NewDelivery};
pub use documents::DocumentsId;
pub use drift::{DriftRecord, StartedCheck};
pub use endpoints::{Endpoint, EndpointRecord, Target};
pub use findings::{DriftChange, Sighting};
pub use heads::{Head, HeadMove};
pub use journal::ApplyJournal;
pub use lease::{Claim, Lease};
pub use outbox::{Message, Pending};
pub use overview::{Glance, OverviewFilter};
pub use plans::{NewPlan, PlanOutcome, PlanRecord, Provenance, StepOutline};
pub use policies::PolicyRecord;
pub use private::{PrivatePostgres, PrivatePostgresError, Socket};
pub use queue::{Job, JobRunner, Next};
pub use retention::Retention;
pub use rotation::Depth;
pub use signals::{Topic, Watch};
pub use snapshots::{ImportedFile, Revision, RevisionRefused, Snapshot};
pub use status::{
    ApplyStatus, CheckCause, DeliveryStatus, DriftStatus, Forge, MessageFormat, Occasion, PlanStatus, SnapshotCause,
    StepStatus,
};
pub use tokens::{NewToken, Revocation, Role, Scope, TokenRecord};
pub use trusts::{Trust, TrustRecord};
pub use variables::VariableRecord;
pub use vault::MasterKey;
pub use workspaces::{Affiliation, Workspace, WorkspaceId, WorkspaceName, WorkspaceSettings};

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    /// For the queue and for heartbeats, so that no load on the other pool can starve them. Its
    /// commits do not wait for the disk: nothing is lost if Postgres forgets one.
    control: PgPool,
    vault: Arc<vault::Vault>,
    signals: signals::Signals,
    backends: Arc<Backends>,
}

impl Store {
    /// Their schemas say which names each stored object holds.
    pub fn with_backends(self, backends: Arc<Backends>) -> Self {
        Self { backends, ..self }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Postgres failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the queue failed: {0}")]
    Queue(#[from] graphile_worker::errors::GraphileWorkerError),
    #[error("a stored {record} cannot be used: {cause}")]
    Payload { record: &'static str, cause: &'static str },
}

type Result<T> = std::result::Result<T, StoreError>;

/// Who asks for a job.
#[derive(Clone, Debug)]
pub struct Requester {
    pub actor: Actor,
    /// A second request with this key, in the same workspace, gets the first one's job.
    pub idempotency_key: Option<String>,
}

/// The newest `limit` records before a cursor.
#[derive(Clone, Copy, Debug)]
pub struct Window<Cursor = Uuid> {
    pub before: Option<Cursor>,
    pub limit: u32,
}

/// What a [`Window`] shows.
pub struct Listing<T, Cursor = Uuid> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

impl<Cursor> Window<Cursor> {
    /// One more than is shown, which tells whether there is a next page.
    fn rows(&self) -> i64 {
        i64::from(self.limit) + 1
    }

    fn listing<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> Cursor) -> Listing<T, Cursor> {
        let more = items.len() > self.limit as usize;
        items.truncate(self.limit as usize);
        Listing { next: items.last().filter(|_| more).map(cursor), items }
    }
}

impl Window {
    fn upper_bound(&self) -> Uuid {
        self.before.unwrap_or(Uuid::max())
    }
}

impl StoreError {
    /// Whether the same call may work later.
    pub fn is_transient(&self) -> bool {
        !matches!(self, Self::Payload { .. })
    }
}
