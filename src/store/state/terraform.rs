//! The state file and the lock of a workspace that is Terraform's backend.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};
use tokio::task::block_in_place;

use crate::domain::{
    Actor, AuditAction, LockOutcome, LockRequest, Manager, TerraformFile, TerraformLock, Workspace, WorkspaceId,
};
use crate::model::Serial;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::workspaces::lock::lock_workspace;

/// What a revision does besides changing the state, where Terraform makes it or the workspace changes hands.
pub struct TerraformEdit {
    /// With a file the workspace is Terraform's from now on, and without one it is trueup's.
    pub file: Option<TerraformFile>,
    /// The lock that the writer holds.
    pub lock_id: Option<String>,
}

impl FromRow<'_, PgRow> for TerraformLock {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let request = from_columns!(row => LockRequest { id, description, may_write });
        Ok(from_columns!(row => Self { taken_by, taken_at; request }))
    }
}

impl Store {
    pub async fn terraform_file(&self, workspace: WorkspaceId) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar("SELECT content FROM terraform_files WHERE workspace_id = $1");
        let sealed: Option<Vec<u8>> = query.bind(workspace).fetch_optional(&self.pool).await?;
        let open = |sealed: Vec<u8>| self.vault.open_bytes(PayloadId::TerraformFile(workspace), &sealed);
        block_in_place(|| sealed.map(open).transpose())
    }

    /// Whether the snapshot was made of a file of Terraform's, and lacks some of its objects.
    pub async fn has_unread_objects(&self, workspace: WorkspaceId, serial: Serial) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM snapshots WHERE workspace_id = $1 AND serial = $2 AND NOT is_whole)",
        );
        Ok(query.bind(workspace).bind(serial).fetch_one(&self.pool).await?)
    }

    pub async fn terraform_lock(&self, workspace: WorkspaceId) -> Result<Option<TerraformLock>> {
        current_lock(&mut *self.pool.acquire().await?, workspace).await
    }

    /// Gives `None` if the state is no longer that of `workspace`, or an apply of trueup's is about to change it.
    pub async fn lock_for_terraform(
        &self,
        workspace: &Workspace,
        lock: &LockRequest,
        actor: &Actor,
    ) -> Result<Option<LockOutcome>> {
        let mut transaction = self.pool.begin().await?;
        lock_workspace(&mut transaction, workspace.id).await?;
        match current_lock(&mut transaction, workspace.id).await? {
            // Terraform sends a request again if it gets no answer.
            Some(held) if held.request.id == lock.id => return Ok(Some(LockOutcome::Done)),
            Some(held) => return Ok(Some(LockOutcome::Held(held))),
            None => {}
        }
        let insert = sqlx::query(
            "INSERT INTO terraform_locks (workspace_id, id, description, may_write, taken_by)
             SELECT id, $3, $4, $5, $6 FROM workspaces
             WHERE id = $1 AND (managed_by = 'terraform' OR serial = $2
                 AND NOT EXISTS (SELECT FROM applies WHERE workspace_id = $1 AND finished_at IS NULL))",
        );
        let insert = insert.bind(workspace.id).bind(workspace.serial).bind(&lock.id).bind(&lock.description);
        let inserted = insert.bind(lock.may_write).bind(&actor.name).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok((inserted.rows_affected() > 0).then_some(LockOutcome::Done))
    }

    /// Releases the lock with this id. It is no error if that has gone already.
    pub async fn release_terraform_lock(&self, workspace: &Workspace, id: &str, actor: &Actor) -> Result<()> {
        let entry = actor.audit_entry(AuditAction::StateUnlock, format!("lock {id}")).about(&workspace.name);
        let mut transaction = self.audited(entry).await?;
        let delete = sqlx::query("DELETE FROM terraform_locks WHERE workspace_id = $1 AND id = $2");
        delete.bind(workspace.id).bind(id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub(super) async fn put_terraform_file(
        &self,
        transaction: &mut PgConnection,
        workspace: WorkspaceId,
        file: Option<&TerraformFile>,
    ) -> Result<()> {
        let manager = if file.is_some() { Manager::Terraform } else { Manager::Trueup };
        let update = sqlx::query(
            "WITH handed AS (UPDATE workspaces SET managed_by = $2 WHERE id = $1 RETURNING serial)
             UPDATE snapshots s SET is_whole = $3 FROM handed WHERE workspace_id = $1 AND s.serial = handed.serial",
        );
        update
            .bind(workspace)
            .bind(manager)
            .bind(file.is_none_or(|file| file.is_whole))
            .execute(&mut *transaction)
            .await?;
        let query = match file {
            None => sqlx::query(
                "WITH unfollowed AS (DELETE FROM followed_states WHERE workspace_id = $1)
                 DELETE FROM terraform_files WHERE workspace_id = $1",
            )
            .bind(workspace),
            Some(file) => sqlx::query(
                "INSERT INTO terraform_files VALUES ($1, $2)
                 ON CONFLICT (workspace_id) DO UPDATE SET content = excluded.content",
            )
            .bind(workspace)
            .bind(block_in_place(|| self.vault.seal_bytes(PayloadId::TerraformFile(workspace), &file.content))?),
        };
        query.execute(transaction).await?;
        Ok(())
    }
}

pub(super) async fn current_lock(
    connection: &mut PgConnection,
    workspace: WorkspaceId,
) -> Result<Option<TerraformLock>> {
    let query = sqlx::query_as("SELECT * FROM terraform_locks WHERE workspace_id = $1");
    Ok(query.bind(workspace).fetch_optional(connection).await?)
}
