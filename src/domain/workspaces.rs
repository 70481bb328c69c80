//! Workspaces, and the settings, connections and variables that they keep.

use std::fmt;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::applies::ApplyStatus;
use super::drift::DriftStatus;
use super::ids::{ApplyId, DocumentsId, DriftCheckId, FilesId, OwnerId, WorkspaceId};
use super::oidc::TokenSetting;
use super::scope::WorkspacePattern;
use super::terraform::Manager;
use super::workspace_name::WorkspaceName;
use crate::engine::CredentialCommand;
use crate::lang::StoredVariable;
use crate::model::{Serial, Value};

#[derive(Clone, Debug)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: WorkspaceName,
    /// Identifies the state's history in a tfstate file.
    pub lineage: String,
    pub serial: Serial,
    pub managed_by: Manager,
    pub host_credentials: bool,
    /// Whether `local-exec` may run.
    pub allow_commands: bool,
    pub share_outputs_with: Vec<WorkspaceName>,
    pub allowed_plugins: Vec<String>,
    pub plugin_types: Vec<String>,
    pub required_approvals: i16,
    /// Whether only the plans of its bound branch, and reverts of drift, may be applied.
    pub repository_only: bool,
    pub has_webhook_secret: bool,
    /// The seconds between scheduled drift checks. 0 turns them off, and the watches too.
    pub drift_interval: i32,
    pub auto_revert: bool,
    pub ignore_unmanaged: Vec<String>,
    pub ignore_drift: Vec<String>,
    /// Whether any apply has begun in it.
    pub applied: bool,
    /// The last applied documents. There are none after a destroy.
    pub documents: Option<DocumentsId>,
    /// The files that its applies have written.
    pub files: Option<FilesId>,
    /// The folder or repository that it was last applied or pushed from or, before that, set up from.
    pub origin: Option<String>,
    /// The value of `terraform.workspace`. `None` stands for the workspace's name.
    pub terraform_workspace: Option<String>,
    /// The serial of the state file that was last imported.
    pub imported_serial: Option<Serial>,
    /// Whether absolute paths hold the real names of the folders.
    pub named_root: bool,
    /// The latest drift check that has ended.
    pub last_drift_check: Option<DriftCheckId>,
    pub created_at: DateTime<Utc>,
}

/// The folder and the Terraform workspace that a workspace belongs to, as far as a client knows them.
#[derive(Clone, Default)]
pub struct WorkspaceOrigin {
    pub origin: Option<String>,
    pub terraform_workspace: Option<String>,
}

/// A change of a workspace's settings. A field that is `None` stays as it is.
#[derive(Default)]
pub struct WorkspaceSettings {
    pub host_credentials: Option<bool>,
    pub allow_commands: Option<bool>,
    pub share_outputs_with: Option<Vec<WorkspaceName>>,
    pub allowed_plugins: Option<Vec<String>>,
    pub plugin_types: Option<Vec<String>>,
    pub required_approvals: Option<u8>,
    pub repository_only: Option<bool>,
    /// `Some(None)` removes the secret.
    pub webhook_secret: Option<Option<String>>,
    /// Zero turns scheduled checks off.
    pub drift_interval: Option<Duration>,
    pub auto_revert: Option<bool>,
    pub ignore_unmanaged: Option<Vec<String>>,
    pub ignore_drift: Option<Vec<String>>,
    pub terraform_workspace: Option<String>,
    pub named_root: Option<bool>,
}

/// A workspace with its latest finished drift check and its latest apply.
pub struct WorkspaceOverview {
    pub name: WorkspaceName,
    pub check_id: Option<DriftCheckId>,
    pub drift: Option<DriftStatus>,
    pub checked_at: Option<DateTime<Utc>>,
    pub drifted_objects: i64,
    pub apply_id: Option<ApplyId>,
    pub apply_status: Option<ApplyStatus>,
    pub applied_at: Option<DateTime<Utc>>,
    pub applied_by: Option<String>,
}

pub struct OverviewFilter {
    /// A part of the name, in upper or lower case.
    pub name: String,
    /// Keeps only the workspaces that have drifted, or whose latest check or apply has failed.
    pub troubled: bool,
}

/// What a variable, a connection, a policy or a receiver belongs to: one workspace, or all that match a pattern.
pub struct Owner {
    pub id: OwnerId,
    pub name: WorkspacePattern,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConnectionKey {
    /// `name` or `name.alias`.
    pub provider: String,
    /// Whether these are the separate credentials for everything but applies.
    pub read_only: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub settings: Value,
    pub command: Option<CredentialCommand>,
    /// `settings` hold a placeholder where each job puts its own token.
    #[serde(default)]
    pub oidc: Option<TokenSetting>,
}

pub struct ConnectionRecord {
    pub owner: WorkspacePattern,
    pub key: ConnectionKey,
    pub credentials: Credentials,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

pub struct VariableRecord {
    pub owner: WorkspacePattern,
    pub name: String,
    pub variable: StoredVariable,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

impl Workspace {
    /// A workspace with a new one's settings that is not stored. It stands in where a pattern matches none yet.
    pub fn stand_in(pattern: &WorkspacePattern) -> Self {
        Self {
            id: WorkspaceId(uuid::Uuid::nil()),
            name: WorkspaceName::from_stored(pattern.to_string()),
            allowed_plugins: vec!["*".to_owned()],
            lineage: String::new(),
            serial: Serial(0),
            managed_by: Manager::Trueup,
            host_credentials: false,
            allow_commands: false,
            share_outputs_with: Vec::new(),
            plugin_types: Vec::new(),
            required_approvals: 0,
            repository_only: false,
            has_webhook_secret: false,
            drift_interval: 0,
            auto_revert: false,
            ignore_unmanaged: Vec::new(),
            ignore_drift: Vec::new(),
            applied: false,
            documents: None,
            files: None,
            origin: None,
            terraform_workspace: None,
            imported_serial: None,
            named_root: true,
            last_drift_check: None,
            created_at: Utc::now(),
        }
    }
}

impl WorkspaceSettings {
    /// The settings that are given, as the audit log shows them.
    pub fn describe(&self) -> String {
        let Self {
            host_credentials,
            allow_commands,
            share_outputs_with,
            allowed_plugins,
            plugin_types,
            required_approvals,
            repository_only,
            webhook_secret,
            drift_interval,
            auto_revert,
            ignore_unmanaged,
            ignore_drift,
            terraform_workspace,
            named_root,
        } = self;
        let readers = |names: &Vec<WorkspaceName>| format!("share_outputs_with = {} workspaces", names.len());
        let given = [
            host_credentials.map(|on| format!("host_credentials = {on}")),
            allow_commands.map(|on| format!("allow_commands = {on}")),
            share_outputs_with.as_ref().map(readers),
            allowed_plugins.as_ref().map(|sources| format!("allowed_plugins = {sources:?}")),
            plugin_types.as_ref().map(|types| format!("plugin_types = {types:?}")),
            required_approvals.map(|count| format!("required_approvals = {count}")),
            repository_only.map(|on| format!("repository_only = {on}")),
            webhook_secret.as_ref().map(|secret| format!("has_webhook_secret = {}", secret.is_some())),
            drift_interval.map(|interval| format!("drift_interval = {}", humantime::format_duration(interval))),
            auto_revert.map(|on| format!("auto_revert = {on}")),
            ignore_unmanaged.as_ref().map(|patterns| format!("ignore_unmanaged = {} patterns", patterns.len())),
            ignore_drift.as_ref().map(|patterns| format!("ignore_drift = {} patterns", patterns.len())),
            terraform_workspace.as_ref().map(|name| format!("terraform_workspace = {name:?}")),
            named_root.map(|on| format!("named_root = {on}")),
        ];
        Vec::from_iter(given.into_iter().flatten()).join(", ")
    }
}

impl fmt::Display for ConnectionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}connection \"{}\"", if self.read_only { "read-only " } else { "" }, self.provider)
    }
}
