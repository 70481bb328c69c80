//! Workspaces and their settings.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use crate::domain::{
    Actor, AuditAction, Listing, Owner, Scope, Window, Workspace, WorkspaceId, WorkspaceName, WorkspaceOrigin,
    WorkspacePattern, WorkspaceSettings,
};
use crate::store::drift::schedule::start_schedule;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl FromRow<'_, PgRow> for Workspace {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, name, lineage, serial, host_credentials, share_outputs_with, allowed_plugins, plugin_types,
            required_approvals, has_webhook_secret, drift_interval, auto_revert, ignore_unmanaged, applied, documents,
            origin, terraform_workspace, imported_serial, named_root, last_drift_check, created_at, allow_commands,
            files, managed_by, ignore_drift, repository_only,
        }))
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
        let rows = sqlx::query_as(
            "SELECT * FROM workspaces WHERE in_scope(name, $1) AND id < $2
             ORDER BY id DESC LIMIT $3",
        )
        .bind(scope.patterns())
        .bind(window.upper_bound())
        .bind(window.row_limit())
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

    /// The owner of a pattern's settings, which is created if there is none.
    pub async fn ensure_pattern(&self, pattern: &WorkspacePattern) -> Result<Owner> {
        let put = sqlx::query_scalar(
            "INSERT INTO owners (id, name) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = $2 RETURNING id",
        );
        Ok(Owner { id: put.bind(Uuid::now_v7()).bind(pattern).fetch_one(&self.pool).await?, name: pattern.clone() })
    }

    pub async fn put_workspace(
        &self,
        name: &WorkspaceName,
        settings: &WorkspaceSettings,
        actor: &Actor,
    ) -> Result<Workspace> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::WorkspacePut, settings.describe()).about(name)).await?;
        create_workspace(&mut transaction, name).await?;
        start_schedule(&mut transaction, name, settings.drift_interval).await?;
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
                 named_root = coalesce($11, named_root),
                 allow_commands = coalesce($12, allow_commands),
                 ignore_drift = coalesce($13, ignore_drift),
                 repository_only = coalesce($14, repository_only)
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
        .bind(settings.allow_commands)
        .bind(&settings.ignore_drift)
        .bind(settings.repository_only)
        .fetch_one(&mut *transaction)
        .await?;
        if let Some(secret) = &settings.webhook_secret {
            let sealed = secret.as_ref().map(|secret| self.vault.seal(PayloadId::WebhookSecret(workspace.id), secret));
            let update = sqlx::query_as("UPDATE workspaces SET webhook_secret = $2 WHERE id = $1 RETURNING *");
            workspace = update.bind(workspace.id).bind(sealed.transpose()?).fetch_one(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(workspace)
    }

    /// Sets whichever of the origin's fields are not set yet, unless the workspace has a state. Gives the workspace as
    /// it then is.
    pub async fn set_origin(&self, workspace: &Workspace, with: &WorkspaceOrigin, actor: &Actor) -> Result<Workspace> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::WorkspacePut, "claimed").about(&workspace.name)).await?;
        let update = sqlx::query(
            "UPDATE workspaces SET origin = coalesce(origin, $2), terraform_workspace = coalesce(terraform_workspace, $3)
             WHERE id = $1 AND serial = 0
                 AND (origin IS NULL AND $2::text IS NOT NULL OR terraform_workspace IS NULL AND $3::text IS NOT NULL)",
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
        sealed.flatten().map(|sealed| self.vault.open(PayloadId::WebhookSecret(workspace), &sealed)).transpose()
    }

    /// Deletes the workspace with all its history, unless its state has moved on or it has work left. Says whether it
    /// did.
    pub async fn delete_workspace(&self, workspace: &Workspace, actor: &Actor) -> Result<bool> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::WorkspaceDelete, "").about(&workspace.name)).await?;
        // This lock, unlike that of an apply, also keeps new jobs out.
        sqlx::query("SELECT FROM workspaces WHERE id = $1 FOR UPDATE")
            .bind(workspace.id)
            .execute(&mut *transaction)
            .await?;
        let deleted = sqlx::query(
            "DELETE FROM workspaces WHERE id = $1 AND serial = $2
                 AND NOT EXISTS (SELECT FROM intents WHERE workspace_id = $1)
                 AND NOT EXISTS (SELECT FROM terraform_locks WHERE workspace_id = $1)
                 AND NOT EXISTS (SELECT FROM plans WHERE workspace_id = $1 AND finished_at IS NULL)
                 AND NOT EXISTS (SELECT FROM applies WHERE workspace_id = $1 AND finished_at IS NULL)
                 AND NOT EXISTS (
                     SELECT FROM drift_checks WHERE workspace_id = $1 AND finished_at IS NULL AND cause <> 'event'
                 )",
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

/// Says whether it is new. The caller starts its schedule.
pub async fn create_workspace(transaction: &mut PgConnection, name: &WorkspaceName) -> Result<bool> {
    let creation = sqlx::query(
        "WITH created AS (
             INSERT INTO workspaces (id, name, lineage) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING RETURNING id, name
         )
         INSERT INTO owners SELECT id, name, id FROM created",
    );
    let creation = creation.bind(Uuid::now_v7()).bind(name).bind(Uuid::new_v4().to_string());
    Ok(creation.execute(transaction).await?.rows_affected() > 0)
}
