//! Workspaces and their settings.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::vault::Record;
use super::{Actor, AuditAction, DocumentsId, Listing, Result, Scope, Store, Window, schedule};
use crate::model::{Quoted, Serial};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct WorkspaceId(pub(super) Uuid);

/// Safe as it is in a URL, a terminal or a command.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(transparent)]
pub struct WorkspaceName(String);

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: WorkspaceName,
    /// Identifies the state's history in a tfstate file.
    pub lineage: String,
    pub serial: Serial,
    pub host_credentials: bool,
    pub share_outputs_with: Vec<WorkspaceName>,
    pub allowed_plugins: Vec<String>,
    pub plugin_types: Vec<String>,
    pub required_approvals: i16,
    pub has_webhook_secret: bool,
    /// In seconds. 0 is never.
    pub drift_interval: i32,
    pub auto_revert: bool,
    pub ignore_unmanaged: Vec<String>,
    /// Whether any apply has begun in it.
    pub applied: bool,
    /// The last applied ones; none after a destroy.
    pub documents: Option<DocumentsId>,
    /// The place that it was last applied or pushed from or, before that, set up from.
    pub origin: Option<String>,
    /// `None` where `terraform.workspace` is its name.
    pub terraform_workspace: Option<String>,
    /// That of the file that was last imported.
    pub imported_serial: Option<Serial>,
    /// Whether absolute paths hold the real names of the folders.
    pub named_root: bool,
    /// The latest that has ended.
    pub last_drift_check: Option<Uuid>,
    pub created_at: DateTime<Utc>,
}

/// The environment that a workspace stands for, as far as a client knows it.
#[derive(Clone, Default)]
pub struct Affiliation {
    pub origin: Option<String>,
    pub terraform_workspace: Option<String>,
}

/// The settings to change.
#[derive(Default)]
pub struct WorkspaceSettings {
    pub host_credentials: Option<bool>,
    pub share_outputs_with: Option<Vec<WorkspaceName>>,
    pub allowed_plugins: Option<Vec<String>>,
    pub plugin_types: Option<Vec<String>>,
    pub required_approvals: Option<u8>,
    /// `Some(None)` removes it.
    pub webhook_secret: Option<Option<String>>,
    /// Zero is never.
    pub drift_interval: Option<Duration>,
    pub auto_revert: Option<bool>,
    pub ignore_unmanaged: Option<Vec<String>>,
    pub terraform_workspace: Option<String>,
    pub named_root: Option<bool>,
}

impl WorkspaceSettings {
    /// Those that are given, for the audit log.
    fn describe(&self) -> String {
        let Self {
            host_credentials,
            share_outputs_with,
            allowed_plugins,
            plugin_types,
            required_approvals,
            webhook_secret,
            drift_interval,
            auto_revert,
            ignore_unmanaged,
            terraform_workspace,
            named_root,
        } = self;
        let readers = |names: &Vec<WorkspaceName>| format!("share_outputs_with = {} workspaces", names.len());
        let given = [
            host_credentials.map(|on| format!("host_credentials = {on}")),
            share_outputs_with.as_ref().map(readers),
            allowed_plugins.as_ref().map(|sources| format!("allowed_plugins = {sources:?}")),
            plugin_types.as_ref().map(|types| format!("plugin_types = {types:?}")),
            required_approvals.map(|count| format!("required_approvals = {count}")),
            webhook_secret.as_ref().map(|secret| format!("has_webhook_secret = {}", secret.is_some())),
            drift_interval.map(|interval| format!("drift_interval = {}", humantime::format_duration(interval))),
            auto_revert.map(|on| format!("auto_revert = {on}")),
            ignore_unmanaged.as_ref().map(|patterns| format!("ignore_unmanaged = {} patterns", patterns.len())),
            terraform_workspace.as_ref().map(|name| format!("terraform_workspace = {name:?}")),
            named_root.map(|on| format!("named_root = {on}")),
        ];
        Vec::from_iter(given.into_iter().flatten()).join(", ")
    }
}

impl WorkspaceName {
    const LONGEST: usize = 100;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for WorkspaceName {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        let allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
        if name.chars().count() > Self::LONGEST {
            Err(format!("A workspace's name has at most {} characters.", Self::LONGEST))
        } else if name.chars().all(allowed) && name.contains(char::is_alphanumeric) {
            Ok(Self(name.to_owned()))
        } else {
            Err(format!(
                "{} cannot name a workspace: use letters and digits, with \"-\", \"_\" or \".\".",
                Quoted(name)
            ))
        }
    }
}

impl fmt::Display for WorkspaceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Store {
    pub async fn workspace_named(&self, name: &WorkspaceName) -> Result<Option<Workspace>> {
        Ok(sqlx::query_as("SELECT * FROM workspaces WHERE name = $1").bind(name).fetch_optional(&self.pool).await?)
    }

    pub async fn workspace(&self, id: WorkspaceId) -> Result<Workspace> {
        Ok(sqlx::query_as("SELECT * FROM workspaces WHERE id = $1").bind(id).fetch_one(&self.pool).await?)
    }

    pub async fn workspaces(&self, scope: &Scope, window: Window) -> Result<Listing<Workspace>> {
        let rows = sqlx::query_as("SELECT * FROM workspaces WHERE ($1::text[] IS NULL OR name = ANY($1)) AND id < $2 ORDER BY id DESC LIMIT $3")
.bind(scope.names())
            .bind(window.upper_bound())
            .bind(window.rows())
            .fetch_all(&self.pool)
            .await?;
        Ok(window.listing(rows, |workspace: &Workspace| workspace.id.0))
    }

    /// The workspace, which is created if there is none.
    pub async fn ensure_workspace(&self, name: &WorkspaceName, actor: &Actor) -> Result<Workspace> {
        match self.workspace_named(name).await? {
            Some(workspace) => Ok(workspace),
            None => self.put_workspace(name, &WorkspaceSettings::default(), actor).await,
        }
    }

    pub async fn put_workspace(
        &self,
        name: &WorkspaceName,
        settings: &WorkspaceSettings,
        actor: &Actor,
    ) -> Result<Workspace> {
        let mut transaction = self.audited(actor.did(AuditAction::WorkspacePut, settings.describe()).to(name)).await?;
        sqlx::query("INSERT INTO workspaces (id, name, lineage) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING")
            .bind(Uuid::now_v7())
            .bind(name)
            .bind(Uuid::new_v4().to_string())
            .execute(&mut *transaction)
            .await?;
        schedule::start(&mut transaction, name, settings.drift_interval).await?;
        let mut workspace: Workspace = sqlx::query_as(
            "UPDATE workspaces SET
                 host_credentials = coalesce($2, host_credentials),
                 share_outputs_with = coalesce($3, share_outputs_with),
                 allowed_plugins = coalesce($4, allowed_plugins),
                 plugin_types = coalesce($5, plugin_types),
                 required_approvals = coalesce($6, required_approvals),
                 drift_interval = coalesce($7, drift_interval),
                 auto_revert = coalesce($8, auto_revert),
                 ignore_unmanaged = coalesce($9, ignore_unmanaged),
                 terraform_workspace = coalesce($10, terraform_workspace),
                 named_root = coalesce($11, named_root)
             WHERE name = $1 RETURNING *",
        )
        .bind(name)
        .bind(settings.host_credentials)
        .bind(&settings.share_outputs_with)
        .bind(&settings.allowed_plugins)
        .bind(&settings.plugin_types)
        .bind(settings.required_approvals.map(i16::from))
        .bind(settings.drift_interval.map(|interval| i32::try_from(interval.as_secs()).unwrap_or(i32::MAX)))
        .bind(settings.auto_revert)
        .bind(&settings.ignore_unmanaged)
        .bind(&settings.terraform_workspace)
        .bind(settings.named_root)
        .fetch_one(&mut *transaction)
        .await?;
        if let Some(secret) = &settings.webhook_secret {
            let sealed = secret.as_ref().map(|secret| self.vault.seal(Record::WebhookSecret(workspace.id), secret));
            let update = sqlx::query_as("UPDATE workspaces SET webhook_secret = $2 WHERE id = $1 RETURNING *");
            workspace = update.bind(workspace.id).bind(sealed.transpose()?).fetch_one(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(workspace)
    }

    /// Fills in what is not set yet, unless the workspace has a state. Gives the workspace as it then is.
    pub async fn affiliate(&self, workspace: &Workspace, with: &Affiliation, actor: &Actor) -> Result<Workspace> {
        let mut transaction = self.audited(actor.did(AuditAction::WorkspacePut, "claimed").to(&workspace.name)).await?;
        let update = sqlx::query(
            "UPDATE workspaces SET origin = coalesce(origin, $2), terraform_workspace = coalesce(terraform_workspace, $3)
             WHERE id = $1 AND serial = 0
                 AND (origin IS NULL AND $2 IS NOT NULL OR terraform_workspace IS NULL AND $3 IS NOT NULL)",
        );
        let update = update.bind(workspace.id).bind(&with.origin).bind(&with.terraform_workspace);
        if update.execute(&mut *transaction).await?.rows_affected() > 0 {
            transaction.commit().await?;
        } else {
            transaction.rollback().await?;
        }
        self.workspace(workspace.id).await
    }

    pub async fn name_root(&self, workspace: WorkspaceId) -> Result<()> {
        sqlx::query("UPDATE workspaces SET named_root = true WHERE id = $1")
            .bind(workspace)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn webhook_secret(&self, workspace: WorkspaceId) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT webhook_secret FROM workspaces WHERE id = $1");
        let sealed: Option<Option<Vec<u8>>> = query.bind(workspace).fetch_optional(&self.pool).await?;
        sealed.flatten().map(|sealed| self.vault.open(Record::WebhookSecret(workspace), &sealed)).transpose()
    }

    /// Deletes it with all its history, unless its state has moved on or it has work left. Says whether it did.
    pub async fn delete_workspace(&self, workspace: &Workspace, actor: &Actor) -> Result<bool> {
        let mut transaction = self.audited(actor.did(AuditAction::WorkspaceDelete, "").to(&workspace.name)).await?;
        // This lock, unlike that of an apply, also keeps new jobs out.
        sqlx::query("SELECT FROM workspaces WHERE id = $1 FOR UPDATE")
            .bind(workspace.id)
            .execute(&mut *transaction)
            .await?;
        let deleted = sqlx::query(
            "DELETE FROM workspaces WHERE id = $1 AND serial = $2
                 AND NOT EXISTS (SELECT FROM intents WHERE workspace_id = $1)
                 AND NOT EXISTS (SELECT FROM plans WHERE workspace_id = $1 AND finished_at IS NULL)
                 AND NOT EXISTS (SELECT FROM applies WHERE workspace_id = $1 AND finished_at IS NULL)
                 AND NOT EXISTS (SELECT FROM drift_checks WHERE workspace_id = $1 AND finished_at IS NULL)",
        );
        if deleted.bind(workspace.id).bind(workspace.serial).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        // Whoever takes the name next must not inherit what was shared with it.
        sqlx::query(
            "UPDATE workspaces SET share_outputs_with = array_remove(share_outputs_with, $1)
             WHERE $1 = ANY(share_outputs_with)",
        )
        .bind(&workspace.name)
        .execute(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(true)
    }
}
