//! The audit log. An entry is committed with the change that it records, and Postgres refuses to alter one.

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{FromRow, PgConnection, Postgres, Row as _, Transaction};
use uuid::Uuid;

use crate::domain::{Actor, AuditFilter, AuditRecord, Listing, NewAuditEntry, Scope, Window};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl FromRow<'_, PgRow> for AuditRecord {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, at, action, workspace, detail;
            actor: from_columns!(row => Actor {
                token_id, request_id; principal: row.try_get("principal_id")?, name: row.try_get("actor")?,
            }),
        }))
    }
}

/// Writes an entry in the transaction of the change that it records.
pub async fn write_audit_entry(connection: &mut PgConnection, entry: NewAuditEntry<'_>) -> Result<()> {
    sqlx::query(
        "INSERT INTO audit_log (id, actor, token_id, request_id, action, workspace, detail, principal_id)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
    )
    .bind(Uuid::now_v7())
    .bind(&entry.actor.name)
    .bind(entry.actor.token_id)
    .bind(entry.actor.request_id)
    .bind(entry.action)
    .bind(entry.workspace)
    .bind(entry.detail)
    .bind(entry.actor.principal)
    .execute(connection)
    .await?;
    Ok(())
}

/// Runs the statement, and commits an audited transaction only if that has changed a row. Says whether it has.
pub async fn commit_if_changed(
    mut transaction: Transaction<'static, Postgres>,
    statement: Query<'_, Postgres, PgArguments>,
) -> Result<bool> {
    let has_changed = statement.execute(&mut *transaction).await?.rows_affected() > 0;
    if has_changed {
        transaction.commit().await?;
    }
    Ok(has_changed)
}

impl Store {
    /// Records an action that changes nothing else in the database, such as an export.
    pub async fn audit(&self, entry: NewAuditEntry<'_>) -> Result<()> {
        write_audit_entry(&mut *self.pool.acquire().await?, entry).await
    }

    /// A transaction whose commit also records `entry`.
    pub(in crate::store) async fn audited(&self, entry: NewAuditEntry<'_>) -> Result<Transaction<'static, Postgres>> {
        let mut transaction = self.pool.begin().await?;
        write_audit_entry(&mut transaction, entry).await?;
        Ok(transaction)
    }

    /// A limited scope leaves out the entries that are about no workspace.
    pub async fn audit_log(&self, scope: &Scope, filter: &AuditFilter, window: Window) -> Result<Listing<AuditRecord>> {
        let rows = sqlx::query_as(
            "SELECT * FROM audit_log
             WHERE in_scope(workspace, $1) AND ($2::text IS NULL OR actor = $2)
                 AND ($3::text IS NULL OR action = $3) AND id < $4
             ORDER BY id DESC LIMIT $5",
        )
        .bind(scope.patterns())
        .bind(&filter.actor)
        .bind(filter.action)
        .bind(window.upper_bound())
        .bind(window.row_limit())
        .fetch_all(&self.pool)
        .await?;
        Ok(window.listing(rows, |entry: &AuditRecord| entry.id))
    }
}
