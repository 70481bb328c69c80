//! The bodies and queries of the API, shared by its handlers and its clients.

mod access;
mod applies;
mod common;
mod connections;
mod drift;
mod environment;
mod files;
mod keywords;
mod notifications;
mod oidc;
mod people;
mod plans;
mod providers;
mod remedies;
mod repositories;
mod reviews;
mod state;
mod terraform;
mod trusts;
mod values;
mod workspaces;

pub use access::{AuditEntry, AuditQuery, Grant, Identity, IssuedToken, RevocationQuery, Token, TokenRequest};
pub use applies::{Apply, ApplyEvent, ApplyRequest, ApplyStep, ApplySummary};
pub use common::{Diagnostic, Difference, JobListQuery, Json, Output, Page, PageQuery, Problem, WaitQuery};
pub use connections::{
    Connection, ConnectionCommand, ConnectionOidc, ConnectionQuery, ConnectionRequest, ConnectionTested,
};
pub use drift::{
    Acknowledgement, DriftQuery, DriftReport, DriftRequest, DriftedResource, Edit, EventsReceived, Finding,
    UnmanagedObject,
};
pub use environment::{EnvironmentQuery, EnvironmentRequest, EnvironmentVariable};
pub use files::{DownloadRequest, Downloaded, FileContent, WrittenFile, WrittenFiles};
pub use notifications::{Endpoint, EndpointRequest};
pub use oidc::{IssuerMetadata, Jwk, Jwks};
pub use people::{GroupRole, GroupRoleRequest, Login, LoginRequest, Person, PersonRequest, SignIn, SignInRequest};
pub use plans::{
    Change, ChangeCounts, Command, Deferred, Edge, Handover, Plan, PlanFormat, PlanQuery, PlanRequest, PlanSummary,
    Step, Upload, UploadQuery,
};
pub use providers::{InstalledProvider, Provider, ProviderFound, ProviderQuery, ProviderRequest};
pub use remedies::{Acceptance, AdoptRequest, Adoption, EditedFile, Left, PullRequest, RemedyRequest};
pub use repositories::{
    Binding, Deliveries, Delivery, GitHubApp, Head, Repository, RepositoryRequest, Stack, StacksRepository,
    StacksRequest, SyncRequest,
};
pub use reviews::{Approval, Obstacle, Policy, PolicyRequest, Review};
pub use state::{
    DryRunQuery, GeneratedConfig, ImportQuery, LookupRequest, LookupResponse, MoveRequest, Moved, OutputChange,
    Outputs, OutputsQuery, RemoveRequest, Resource, ResourceChange, Snapshot, SnapshotDiff, SnapshotDiffQuery, State,
    StateEdited, StateFormat, StateImported, StateQuery,
};
pub use terraform::{FollowRequest, FollowedState, TerraformLock};
pub use trusts::{ExchangeRequest, Trust, TrustRequest};
pub use values::KnownValues;
pub use workspaces::{ClaimRequest, Variable, VariableRequest, Workspace, WorkspaceRequest};

pub use crate::domain::{
    ApplyStatus, AuditAction, CheckCause, DeliveryCause, DeliveryStatus, DriftStatus, Forge, Manager, MessageFormat,
    NotificationEvent, PlanStatus, PrincipalKind, Reviewers, Role, SnapshotCause, StepStatus,
};
pub use crate::policy::{Level, Ruling};
pub use crate::render::Hunk;
