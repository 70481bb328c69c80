//! The roles of the issuer's groups.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};

use super::audit::commit_if_changed;
use crate::domain::{Actor, AuditAction, Grant, GroupRole, Rights, Role};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::{from_columns, scope_of};

impl FromRow<'_, PgRow> for GroupRole {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let grant = from_columns!(row => Grant { role; scope: scope_of(row)? });
        Ok(from_columns!(row => Self { updated_by, updated_at; grant, group: row.try_get("group_name")? }))
    }
}

impl Store {
    pub async fn put_group_role(&self, group: &str, Grant { role, scope }: &Grant, actor: &Actor) -> Result<GroupRole> {
        let entry = actor.audit_entry(AuditAction::GroupGrant, format!("{group}: {role} of {scope}"));
        let mut transaction = self.audited(entry).await?;
        let put = sqlx::query_as(
            "INSERT INTO group_roles VALUES ($1, $2, $3, $4) ON CONFLICT (group_name, role)
             DO UPDATE SET workspaces = $3, updated_by = $4, updated_at = now() RETURNING *",
        );
        let put = put.bind(group).bind(role).bind(scope.patterns()).bind(&actor.name);
        let stored = put.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(stored)
    }

    /// Says whether the group had that role.
    pub async fn delete_group_role(&self, group: &str, role: Role, actor: &Actor) -> Result<bool> {
        let transaction = self.audited(actor.audit_entry(AuditAction::GroupRevoke, format!("{group}: {role}"))).await?;
        let deletion = sqlx::query("DELETE FROM group_roles WHERE group_name = $1 AND role = $2");
        commit_if_changed(transaction, deletion.bind(group).bind(role)).await
    }

    pub async fn group_roles(&self) -> Result<Vec<GroupRole>> {
        Ok(sqlx::query_as("SELECT * FROM group_roles ORDER BY group_name, role").fetch_all(&self.pool).await?)
    }

    pub async fn rights_of(&self, groups: &[String]) -> Result<Rights> {
        let query = sqlx::query_as("SELECT * FROM group_roles WHERE group_name = ANY($1) ORDER BY group_name, role");
        let roles: Vec<GroupRole> = query.bind(groups).fetch_all(&self.pool).await?;
        Ok(Rights(roles.into_iter().map(|role| role.grant).collect()))
    }
}
