use uuid::Uuid;

use crate::domain::{ApplyId, BindingId, DriftCheckId, MessageId, OwnerId, PlanId, PrincipalId, WorkspaceId};
use crate::model::Serial;
use crate::store::error::StoreError;

pub type Hash = [u8; 32];

/// Names the one row and column where a payload belongs. A payload opens only under the id that it was sealed for.
#[derive(Clone, Copy)]
pub enum PayloadId<'a> {
    Key(i32, &'a str),
    Blob(WorkspaceId, &'a Hash),
    Connection {
        owner: OwnerId,
        provider: &'a str,
        read_only: bool,
    },
    Variable(OwnerId, &'a str),
    WebhookSecret(WorkspaceId),
    Policy(OwnerId, &'a str),
    Rulings(PlanId),
    StateEntry(WorkspaceId, &'a Hash, Serial),
    PlanOptions(PlanId),
    Plan(PlanId),
    PlanOutline(PlanId),
    Intent(WorkspaceId, Uuid),
    StepDiagnostics(ApplyId, i64),
    ApplyDiagnostics(ApplyId),
    DriftReport(DriftCheckId),
    ForgeCredentials(BindingId),
    BindingSecret(BindingId),
    Destination(OwnerId, &'a str),
    Message(MessageId),
    PlanInputs(PlanId),
    ApplyInputs(ApplyId),
    /// A part of the log of a plan or of its apply.
    Log(PlanId, i64),
    EnvironmentVariable {
        owner: OwnerId,
        name: &'a str,
        read_only: bool,
    },
    SigningKey(Uuid),
    TerraformFile(WorkspaceId),
    StateLocation(WorkspaceId),
    FirstReads(WorkspaceId),
    Proposal(WorkspaceId),
    WatchProblems(WorkspaceId),
    Hints(Uuid),
    SignIn(Uuid),
    RefreshToken(PrincipalId),
    /// The part of a package's archive that starts at this byte.
    PackageChunk(Uuid, i64),
    /// Any of the other variants, given by its kind and the bytes of its identity.
    Raw(&'static str, &'a [u8]),
}

impl PayloadId<'_> {
    /// The kind is authenticated with the payload, so these words can never change.
    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Key(..) => "key",
            Self::Blob(..) => "file",
            Self::Connection { .. } => "connection",
            Self::Variable(..) => "variable",
            Self::WebhookSecret(_) => "webhook secret",
            Self::Policy(..) => "policy",
            Self::Rulings(_) => "rulings",
            Self::StateEntry(..) => "state entry",
            Self::PlanOptions(_) => "plan request",
            Self::Plan(_) => "plan",
            Self::PlanOutline(_) => "plan outline",
            Self::Intent(..) => "intent",
            Self::StepDiagnostics(..) => "step result",
            Self::ApplyDiagnostics(_) => "apply result",
            Self::DriftReport(_) => "drift report",
            Self::ForgeCredentials(_) => "forge token",
            Self::BindingSecret(_) => "binding secret",
            Self::Destination(..) => "endpoint",
            Self::Message(_) => "message",
            Self::PlanInputs(_) => "plan input",
            Self::ApplyInputs(_) => "apply input",
            Self::Log(..) => "log",
            Self::EnvironmentVariable { .. } => "environment variable",
            Self::SigningKey(_) => "signing key",
            Self::TerraformFile(_) => "state file",
            Self::StateLocation(_) => "state location",
            Self::FirstReads(_) => "first read",
            Self::Proposal(_) => "proposal",
            Self::WatchProblems(_) => "watch problem",
            Self::Hints(_) => "hint",
            Self::SignIn(_) => "sign-in setting",
            Self::RefreshToken(_) => "refresh token",
            Self::PackageChunk(..) => "package",
            Self::Raw(kind, _) => kind,
        }
    }

    pub(super) fn associated_data(self, header: &[u8]) -> Vec<u8> {
        let with = |identity: &[&[u8]]| [header, self.kind().as_bytes(), &[0], &identity.concat()].concat();
        match self {
            Self::Key(id, purpose) => with(&[&id.to_be_bytes(), purpose.as_bytes()]),
            Self::Blob(workspace, hash) => with(&[workspace.0.as_bytes(), hash]),
            Self::Connection { owner, provider: name, read_only }
            | Self::EnvironmentVariable { owner, name, read_only } => {
                with(&[owner.0.as_bytes(), &[read_only.into()], name.as_bytes()])
            }
            Self::Variable(owner, name) | Self::Policy(owner, name) | Self::Destination(owner, name) => {
                with(&[owner.0.as_bytes(), name.as_bytes()])
            }
            Self::WebhookSecret(workspace)
            | Self::TerraformFile(workspace)
            | Self::StateLocation(workspace)
            | Self::FirstReads(workspace)
            | Self::Proposal(workspace)
            | Self::WatchProblems(workspace) => with(&[workspace.0.as_bytes()]),
            Self::Raw(_, identity) => with(&[identity]),
            Self::StateEntry(workspace, key, from) => with(&[workspace.0.as_bytes(), key, &from.0.to_be_bytes()]),
            Self::Intent(workspace, id) => with(&[workspace.0.as_bytes(), id.as_bytes()]),
            Self::StepDiagnostics(apply, step) => with(&[apply.0.as_bytes(), &step.to_be_bytes()]),
            Self::Log(PlanId(id), part) | Self::PackageChunk(id, part) => with(&[id.as_bytes(), &part.to_be_bytes()]),
            Self::PlanOptions(PlanId(id))
            | Self::PlanInputs(PlanId(id))
            | Self::ApplyInputs(ApplyId(id))
            | Self::SigningKey(id)
            | Self::Hints(id)
            | Self::ForgeCredentials(BindingId(id))
            | Self::BindingSecret(BindingId(id))
            | Self::SignIn(id)
            | Self::RefreshToken(PrincipalId(id))
            | Self::Plan(PlanId(id))
            | Self::Rulings(PlanId(id))
            | Self::PlanOutline(PlanId(id))
            | Self::ApplyDiagnostics(ApplyId(id))
            | Self::Message(MessageId(id))
            | Self::DriftReport(DriftCheckId(id)) => with(&[id.as_bytes()]),
        }
    }

    pub fn unusable(self, cause: &'static str) -> StoreError {
        StoreError::Payload { record: self.kind(), cause }
    }
}
