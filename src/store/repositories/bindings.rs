//! Which repository, branch and folder a workspace follows.

use sqlx::Row as _;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use crate::domain::{Actor, AuditAction, Binding, BindingRecord, Forge, Workspace, WorkspaceId};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

macro_rules! select_bindings {
    () => {
        "SELECT b.*, w.name AS workspace FROM bindings b JOIN workspaces w ON w.id = b.workspace_id "
    };
}

impl Store {
    /// `commit` is the branch's newest, with which the next push is compared. A binding to another place starts
    /// afresh, so that no plan of the old one can be applied.
    pub async fn bind(&self, workspace: &Workspace, binding: &Binding, commit: &str, actor: &Actor) -> Result<()> {
        let Binding { forge, server, repository, branch, folder, include, auto_apply, token } = binding;
        let detail = format!("{server}/{repository}, branch {branch}, auto_apply = {auto_apply}");
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::RepositoryBind, detail).about(&workspace.name)).await?;
        let unbind_elsewhere = sqlx::query(
            "DELETE FROM bindings
             WHERE workspace_id = $1 AND (forge, server, repository, branch, folder) <> ($2, $3, $4, $5, $6)",
        );
        let unbind_elsewhere = unbind_elsewhere.bind(workspace.id).bind(forge).bind(server).bind(repository);
        unbind_elsewhere.bind(branch).bind(folder).execute(&mut *transaction).await?;
        sqlx::query(
            "INSERT INTO bindings VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (workspace_id)
             DO UPDATE SET include = $7, auto_apply = $8, token = $9, updated_by = $10, updated_at = now()",
        )
        .bind(workspace.id)
        .bind(forge)
        .bind(server)
        .bind(repository)
        .bind(branch)
        .bind(folder)
        .bind(include)
        .bind(auto_apply)
        .bind(self.vault.seal(PayloadId::ForgeToken(workspace.id), token)?)
        .bind(&actor.name)
        .execute(&mut *transaction)
        .await?;
        let head =
            sqlx::query("INSERT INTO heads (id, workspace_id, commit) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        head.bind(Uuid::new_v4()).bind(workspace.id).bind(commit).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn unbind(&self, workspace: &Workspace, actor: &Actor) -> Result<()> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::RepositoryUnbind, "").about(&workspace.name)).await?;
        sqlx::query("DELETE FROM bindings WHERE workspace_id = $1")
            .bind(workspace.id)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    pub async fn binding(&self, workspace: WorkspaceId) -> Result<Option<BindingRecord>> {
        let row = sqlx::query(concat!(select_bindings!(), "WHERE w.id = $1"))
            .bind(workspace)
            .fetch_optional(&self.pool)
            .await?;
        row.map(|row| self.binding_record(&row)).transpose()
    }

    /// The bindings to that repository on any server, as only a workspace's secret tells which server sent a webhook.
    pub async fn bindings_to(&self, forge: Forge, repository: &str) -> Result<Vec<BindingRecord>> {
        let rows = sqlx::query(concat!(
            select_bindings!(),
            "WHERE forge = $1 AND lower(repository) = lower($2) ORDER BY w.name"
        ));
        let rows = rows.bind(forge).bind(repository).fetch_all(&self.pool).await?;
        rows.iter().map(|row| self.binding_record(row)).collect()
    }

    fn binding_record(&self, row: &PgRow) -> Result<BindingRecord> {
        let binding = from_columns!(row => Binding {
            forge, server, repository, branch, folder, include, auto_apply;
            token: self.vault.open(PayloadId::ForgeToken(row.try_get("workspace_id")?), row.try_get("token")?)?,
        });
        Ok(from_columns!(row => BindingRecord { workspace_id, workspace, updated_by, updated_at; binding }))
    }
}
