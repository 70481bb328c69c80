//! Plans, orders and carries out changes, and finds drift. It knows no particular backend.

mod backend;
mod compare;
mod drift;
mod ephemeral;
mod executor;
mod inspection;
mod instance;
mod journal;
mod order;
mod plan;
mod planner;
mod providers;
mod refresh;
mod schedule;
mod settle;
mod state_file;
mod testing;
mod tfstate_object;
mod watch;

pub use backend::{
    Backend, BackendError, Backends, ChangedObject, ConnectContext, CredentialCommand, Discovered, Edit, ErrorClass,
    Feed, Impact, JobLog, JobSetup, Listed, LocalCommand, LogLevel, MovedObject, Notice, Notices, Observation, Opened,
    OtherWorkspaces, PackageStore, PlanRequest, PlannedUpdates, Plugin, PluginCatalog, PluginJob, PluginRequest,
    Plugins, Proposal, ProtectedObject, Session, SideEffect, StoredPackage, StrayCause, StrayFile, Upload, Watched,
    Write, WrittenFile, WrittenFiles,
};
pub use compare::diff;
pub use drift::{
    DriftInput, DriftReport, FirstReads, IgnorePatterns, IgnoredSettings, ReadTimes, Unmanaged, check_drift,
};
pub use executor::{ApplyInput, ApplyOutcome, ApplyStatus, apply};
pub use inspection::Inspection;
pub use journal::{Entry, Existing, Intent, IntentId, Journal, JournalError, Progress, StepOutcome};
pub use plan::{
    Action, Change, Deferred, Desired, Drift, Edge, Finding, Migration, Operation, Plan, PlanMode, PlanOptions,
    PlannedCommand, PlannedProvider, Revert, Rule, Step, StepIndex,
};
pub use planner::{PlanInput, Undeclared, WantedObject, look_up, look_up_undeclared, plan};
pub use providers::{
    Credential, Environment, KnownSecrets, Listener, MissingPlugin, Parallelism, StoredSchemas, Validation, keys_of,
    schema_of, test_connection, validate,
};
pub use state_file::{ImportedState, export_tfstate, import_tfstate};
pub use testing::{CleanUp, RunReport, RunResult, TestEvent, TestStatus, TestSuite};
pub use watch::{WatchedObject, watched, watched_objects};
