//! What trueup can be asked to do, and the jobs that do it. It knows nothing of HTTP.
//!
//! Each folder adds the methods of one subject to [`Service`]. The store and its errors never leave this layer.

mod access;
mod applies;
mod drift;
mod error;
mod handle;
mod jobs;
mod links;
mod names;
mod notifications;
mod oidc;
mod plans;
mod plugins;
mod repositories;
mod state;
mod upkeep;
mod watching;
mod workspaces;

pub use access::authentication::Access;
pub use access::caller::Caller;
pub use access::sessions::SESSION_LIFETIME;
pub use access::tokens::TokenParams;
pub use applies::requests::{ApplyParams, ApplyView, EventFeed, StepView};
pub use drift::accept::{Acceptance, EditedFile};
pub use drift::adopt::Adoption;
pub use drift::pull_requests::Proposed;
pub use drift::remedies::Selection;
pub use error::{Error, Refusal, RefusalKind, Result};
pub use handle::Service;
pub use links::PublicUrl;
pub use notifications::receivers::ReceiverParams;
pub use oidc::settings::OidcParams;
pub use plans::documents::DocumentSource;
pub use plans::requests::PlanParams;
pub use plans::view::{PlanView, Review};
pub use plugins::files::{FileOwner, FilesView};
pub use plugins::packages::Installation;
pub use repositories::bindings::BindingName;
pub use repositories::stacks::StacksParams;
pub use repositories::views::{RepositoryView, StackView};
pub use state::edits::{Edited, Effect};
pub use state::files::{ImportParams, Imported};
pub use state::history::{Comparison, ObjectChange};
pub use workspaces::connections::ConnectionParams;
