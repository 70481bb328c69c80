//! The contract between the engine and a backend.

mod context;
mod credentials;
mod discovery;
mod error;
mod host;
mod messages;
mod mocks;
mod plugins;
mod propose;
mod traits;
mod watching;
mod workspaces;

pub use context::{ConnectContext, Upload};
pub use credentials::CredentialCommand;
pub use discovery::Discovered;
pub(super) use error::provider_with_unsupported_settings;
pub use error::{BackendError, ErrorClass};
pub use host::{JobSetup, LocalCommand, LogLevel, StrayCause, StrayFile, WrittenFile, WrittenFiles};
pub use messages::{
    ChangedObject, Edit, Impact, JobLog, Listed, MovedObject, Observation, Opened, PlanRequest, PlannedUpdates,
    Proposal, SideEffect, Write,
};
pub use plugins::{PackageStore, Plugin, PluginCatalog, PluginJob, PluginRequest, Plugins, StoredPackage};
pub(super) use propose::{forget_volatile, propose};
pub use traits::{Backend, Backends, Session};
pub use watching::{Feed, Notice, Notices, Watched};
pub(super) use workspaces::NoWorkspaces;
pub use workspaces::{OtherWorkspaces, ProtectedObject};
