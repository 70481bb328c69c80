//! Plans, orders and carries out changes, and finds drift. It knows no particular backend.

mod backend;
mod bundles;
mod choice;
mod compare;
mod credentials;
mod drift;
mod environment;
mod executor;
mod journal;
mod known_secrets;
mod lineup;
mod link;
mod order;
mod plan;
mod planner;
mod plugins;
mod propose;
mod refresh;
mod retry;
mod revert;
mod settings;
mod settle;
mod takeover;
mod unmanaged;
mod validate;

pub use backend::{
    Backend, BackendError, Backends, Edit, ErrorClass, Impact, JobLog, Listed, Observation, Outlook, PlanRequest,
    Proposal, Session, SideEffect, Write,
};
pub use choice::plan;
pub use compare::diff;
pub use credentials::{CredentialCommand, Discovered, test_connection};
pub use drift::{Drift, DriftReport, Finding, check_drift};
pub use environment::{ConnectContext, Environment, Neighbours, ProtectedObject, Upload};
pub use executor::{ApplyInput, ApplyOutcome, ApplyStatus, apply};
pub use journal::{Entry, Intent, IntentId, Journal, JournalError, Progress, StepOutcome};
pub use known_secrets::KnownSecrets;
pub use lineup::Tier;
pub use plan::{
    Action, Change, Deferred, Desired, Edge, Operation, Plan, PlanMode, PlanOptions, PlannedProvider, Rule, Step,
    StepIndex,
};
pub use planner::{PlanInput, Sought, look_up};
pub use plugins::{Plugin, PluginCatalog, PluginRequest, Plugins};
pub use revert::Revert;
pub use takeover::{Handover, TakenOver, export_tfstate, import_tfstate};
pub use unmanaged::{IgnorePatterns, Unmanaged};
pub use validate::{keys_of, schema_of, validate};
