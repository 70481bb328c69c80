//! The things that trueup's users deal with, and the rules about them that need no I/O.
//!
//! The store reads and writes these types, the service hands them out, and the API and the web page show them.

mod access;
mod admission;
mod applies;
mod audit;
mod drift;
mod environment;
mod error_code;
mod events;
mod files;
mod ids;
mod job_inputs;
mod keyword;
mod notifications;
mod oidc;
mod packages;
mod paging;
mod plans;
mod repositories;
mod snapshots;
mod terraform;
mod trusts;
mod upkeep;
mod workspace_name;
mod workspaces;

pub use access::{Actor, NewToken, Requester, Revocation, Role, Scope, TokenRecord};
pub use admission::{AdmissionFacts, Approval, Obstacle, TokenInChain, approving_token};
pub use applies::{ApplyRecord, ApplyStatus, Event, EventKind, StepStatus};
pub use audit::{AuditAction, AuditFilter, AuditRecord, NewAuditEntry};
pub use drift::{CheckCause, DriftChange, DriftRecord, DriftStatus, FindingRecord};
pub use environment::{EnvironmentKey, EnvironmentRecord, EnvironmentValue};
pub use error_code::ErrorCode;
pub use events::{CloudEvent, Hint, names_in_events};
pub use files::{
    DELETED_FILES, FileChanges, FileListing, FileSummary, Folder, ListedFile, Replaced, mark_executables, mark_modes,
};
pub use ids::{
    ApplyId, DeliveryId, DocumentsId, DriftCheckId, FilesId, FindingId, HeadId, MessageId, PlanId, ReceiverId, TokenId,
    WorkspaceId,
};
pub use job_inputs::{JobInputs, JobSettings};
pub use keyword::Keyword;
pub use notifications::{Destination, Message, MessageFormat, NotificationEvent, Receiver, ReceiverRecord};
pub use oidc::{PublicKey, SigningKey, TokenSetting};
pub use packages::PackageRecord;
pub use paging::{Listing, Window};
pub use plans::{NewPlan, PlanOutcome, PlanRecord, PlanStatus, PolicyRecord, Provenance, StepOutline};
pub use repositories::{Binding, BindingRecord, Delivery, DeliveryStatus, Forge, Head, NewDelivery};
pub use snapshots::{Snapshot, SnapshotCause};
pub use terraform::{FollowedState, LockOutcome, LockRequest, Manager, TerraformFile, TerraformLock};
pub use trusts::{Trust, TrustRecord};
pub use upkeep::{JobCount, LatestCheck, Metrics, Retention};
pub use workspace_name::WorkspaceName;
pub use workspaces::{
    ConnectionKey, ConnectionRecord, Credentials, OverviewFilter, VariableRecord, Workspace, WorkspaceOrigin,
    WorkspaceOverview, WorkspaceSettings,
};
