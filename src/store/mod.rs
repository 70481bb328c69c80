//! All that trueup keeps in Postgres: the SQL, the queue, and the encryption in front of both.
//!
//! Each folder adds the methods of one subject to [`Store`]. Every statement is a constant, so that a test can have
//! Postgres check it against the schema.

mod access;
mod applies;
mod drift;
mod encryption;
mod error;
mod handle;
mod jobs;
mod notifications;
mod packages;
mod plans;
mod postgres;
mod queue;
mod repositories;
mod state;
mod upkeep;
mod workspaces;

pub use access::trusts::SpentIdToken;
pub use applies::admission::Admission;
pub use applies::lease::{Acquisition, InAWrite, Lease};
pub use drift::checks::StartedCheck;
pub use drift::watches::Watcher;
pub use encryption::rotation::RotationDepth;
pub use encryption::vault::MasterKey;
pub use error::{OpenError, StoreError};
pub use handle::Store;
pub use jobs::results::JobResults;
pub use notifications::outbox::PendingMessage;
pub use postgres::database::Database;
pub use postgres::private::{PrivatePostgres, PrivatePostgresError, Socket};
pub use queue::jobs::Job;
pub use queue::signals::{Topic, Watch};
pub use queue::workers::{JobRunner, Next};
pub use repositories::bindings::NewStacksBinding;
pub use repositories::heads::{HeadMove, RefMove};
pub use repositories::stacks::NewStack;
pub use state::entries::{Claims, KeysOf};
pub use state::snapshots::{EditOutcome, ImportedFile, StateRevision};
pub use state::terraform::TerraformEdit;
