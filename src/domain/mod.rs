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
mod people;
mod plans;
mod repositories;
mod scope;
mod snapshots;
mod stacks;
mod terraform;
mod trusts;
mod upkeep;
mod workspace_name;
mod workspaces;

pub use access::{
    Actor, Grant, NewToken, PrincipalKind, Requester, Revocation, Rights, Role, SessionHolder, TokenRecord,
};
pub use admission::{AdmissionFacts, Approval, Obstacle, Signatory, Voice};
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
    ApplyId, BindingId, DeliveryId, DocumentsId, DriftCheckId, FilesId, FindingId, HeadId, MessageId, OwnerId, PlanId,
    PrincipalId, ReceiverId, RefId, TokenId, WorkspaceId,
};
pub use job_inputs::{JobInputs, JobSettings};
pub use keyword::Keyword;
pub use notifications::{Destination, Message, MessageFormat, NotificationEvent, Receiver, ReceiverRecord};
pub use oidc::{PublicKey, SigningKey, TokenSetting};
pub use packages::PackageRecord;
pub use paging::{Listing, Window};
pub use people::{GroupRole, LoginCode, Person, Profile, SignInRecord, SignInSettings, group_name};
pub use plans::{NewPlan, PlanOutcome, PlanRecord, PlanStatus, PolicyRecord, Provenance, StepOutline};
pub use repositories::{
    Binding, BindingRecord, Delivery, DeliveryCause, DeliveryStatus, Forge, ForgeCredentials, Head, Notice, Ref,
    RefName, Reviewers,
};
pub use scope::{Scope, WorkspacePattern};
pub use snapshots::{Snapshot, SnapshotCause};
pub use stacks::{Stack, StackRecord, StacksFile, StacksSettings, Standing, WrittenStack};
pub use terraform::{FollowedState, LockOutcome, LockRequest, Manager, TerraformFile, TerraformLock};
pub use trusts::{Trust, TrustRecord};
pub use upkeep::{JobCount, LatestCheck, Metrics, Retention};
pub use workspace_name::WorkspaceName;
pub use workspaces::{
    ConnectionKey, ConnectionRecord, Credentials, OverviewFilter, Owner, VariableRecord, Workspace, WorkspaceOrigin,
    WorkspaceOverview, WorkspaceSettings,
};
