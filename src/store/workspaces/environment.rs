//! The environment variables that a workspace keeps for its plugins and commands.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, AuditAction, EnvironmentKey, EnvironmentRecord, EnvironmentValue, Owner, OwnerId};
use crate::store::access::audit::commit_if_changed;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

fn payload_id(owner: OwnerId, key: &EnvironmentKey) -> PayloadId<'_> {
    PayloadId::EnvironmentVariable { owner, name: &key.name, read_only: key.read_only }
}

impl Store {
    pub async fn put_environment_variable(
        &self,
        owner: &Owner,
        key: EnvironmentKey,
        value: EnvironmentValue,
        actor: &Actor,
    ) -> Result<EnvironmentRecord> {
        let entry = actor.audit_entry(AuditAction::EnvironmentPut, key.to_string());
        let mut transaction = self.audited(entry.about(&owner.name)).await?;
        let updated_at = sqlx::query_scalar(
            "INSERT INTO environment_variables (owner_id, name, read_only, value, updated_by)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (owner_id, name, read_only) DO UPDATE SET value = $4, updated_by = $5, updated_at = now()
             RETURNING updated_at",
        )
        .bind(owner.id)
        .bind(&key.name)
        .bind(key.read_only)
        .bind(self.vault.seal(payload_id(owner.id, &key), &value)?)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(EnvironmentRecord { owner: owner.name.clone(), key, value, updated_by: actor.name.clone(), updated_at })
    }

    /// Says whether there was such a variable. The read-only value goes with the main one.
    pub async fn delete_environment_variable(
        &self,
        owner: &Owner,
        key: &EnvironmentKey,
        actor: &Actor,
    ) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::EnvironmentDelete, key.to_string());
        let deletion = sqlx::query(
            "DELETE FROM environment_variables WHERE owner_id = $1 AND name = $2 AND (read_only OR NOT $3)",
        );
        let deletion = deletion.bind(owner.id).bind(&key.name).bind(key.read_only);
        commit_if_changed(self.audited(entry.about(&owner.name)).await?, deletion).await
    }

    /// The variables that hold for a workspace or a pattern. A variable's two values have one owner.
    /// They are sorted by name, with each one's read-only value after its main one.
    pub async fn environment_variables(&self, workspaces: impl AsRef<str>) -> Result<Vec<EnvironmentRecord>> {
        let query = sqlx::query(
            "SELECT * FROM (
                 SELECT *, min(rank) OVER (PARTITION BY name) AS best
                 FROM environment_variables JOIN owners_of($1) USING (owner_id)
             ) found WHERE rank = best ORDER BY name, read_only",
        );
        let record = |row: &PgRow| {
            let key = from_columns!(row => EnvironmentKey { name, read_only });
            let value = self.vault.open(payload_id(row.try_get("owner_id")?, &key), row.try_get("value")?)?;
            Ok(from_columns!(row => EnvironmentRecord { owner, updated_by, updated_at; key, value }))
        };
        query.bind(workspaces.as_ref()).fetch_all(&self.pool).await?.iter().map(record).collect()
    }
}
