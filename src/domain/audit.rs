//! The entries of the audit log.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::access::Actor;
use super::keyword::keywords;
use super::scope::WorkspacePattern;

keywords! {
    pub enum AuditAction {
        PlanCreate = "plan_create",
        PlanApprove = "plan_approve",
        ApplyCreate = "apply_create",
        PlanCancel = "plan_cancel",
        ApplyCancel = "apply_cancel",
        DriftCheck = "drift_check",
        DriftAcknowledge = "drift_acknowledge",
        DriftUnacknowledge = "drift_unacknowledge",
        DriftPropose = "drift_propose",
        ObjectLookUp = "object_look_up",
        StateImport = "state_import",
        StateMove = "state_move",
        StateRemove = "state_remove",
        StateRestore = "state_restore",
        StatePost = "state_post",
        StateFollow = "state_follow",
        StateUnfollow = "state_unfollow",
        StateUnlock = "state_unlock",
        StateHandOver = "state_hand_over",
        StateExport = "state_export",
        OutputsReveal = "outputs_reveal",
        WorkspacePut = "workspace_put",
        WorkspaceDelete = "workspace_delete",
        ConnectionPut = "connection_put",
        ConnectionTest = "connection_test",
        ConnectionDelete = "connection_delete",
        VariablePut = "variable_put",
        VariableDelete = "variable_delete",
        EnvironmentPut = "environment_put",
        EnvironmentDelete = "environment_delete",
        FilesDownload = "files_download",
        FilesClear = "files_clear",
        ProviderInstall = "provider_install",
        ProviderDelete = "provider_delete",
        PolicyPut = "policy_put",
        PolicyDelete = "policy_delete",
        RepositoryBind = "repository_bind",
        RepositoryUnbind = "repository_unbind",
        NotificationPut = "notification_put",
        NotificationDelete = "notification_delete",
        TrustPut = "trust_put",
        TrustDelete = "trust_delete",
        TokenCreate = "token_create",
        TokenRevoke = "token_revoke",
        KeyRotate = "key_rotate",
        SigningKeyRotate = "signing_key_rotate",
        SignIn = "sign_in",
        SignInPut = "sign_in_put",
        SignInDelete = "sign_in_delete",
        GroupGrant = "group_grant",
        GroupRevoke = "group_revoke",
        PersonPut = "person_put",
        PersonChange = "person_change",
        PersonSignOut = "person_sign_out",
        AccessDenied = "access_denied",
    }
}

/// An entry that is yet to be written.
pub struct NewAuditEntry<'a> {
    pub actor: &'a Actor,
    pub action: AuditAction,
    /// A workspace's name, or a pattern.
    pub workspace: Option<&'a str>,
    pub detail: String,
}

pub struct AuditRecord {
    pub id: Uuid,
    pub at: DateTime<Utc>,
    pub actor: Actor,
    pub action: AuditAction,
    pub workspace: Option<WorkspacePattern>,
    pub detail: String,
}

pub struct AuditFilter {
    pub actor: Option<String>,
    pub action: Option<AuditAction>,
}

impl Actor {
    /// `detail` is stored in the clear, so it holds names and ids, and never a value or an address.
    pub fn audit_entry(&self, action: AuditAction, detail: impl Into<String>) -> NewAuditEntry<'_> {
        NewAuditEntry { actor: self, action, workspace: None, detail: detail.into() }
    }
}

impl<'a> NewAuditEntry<'a> {
    pub fn about(self, workspace: &'a impl AsRef<str>) -> Self {
        Self { workspace: Some(workspace.as_ref()), ..self }
    }
}
