//! The provider settings that a workspace keeps for its documents.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, AuditAction, ConnectionKey, ConnectionRecord, Credentials, Owner, OwnerId};
use crate::store::access::audit::commit_if_changed;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

fn payload_id(owner: OwnerId, key: &ConnectionKey) -> PayloadId<'_> {
    PayloadId::Connection { owner, provider: &key.provider, read_only: key.read_only }
}

impl Store {
    pub async fn put_connection(
        &self,
        owner: &Owner,
        key: ConnectionKey,
        credentials: Credentials,
        actor: &Actor,
    ) -> Result<ConnectionRecord> {
        let command = credentials.command.as_ref().map(|command| format!(", which runs {:?}", command.program));
        let oidc = credentials.oidc.as_ref().map(|oidc| format!(", with OIDC tokens for {:?}", oidc.audience));
        let detail = format!("{key}{}{}", command.unwrap_or_default(), oidc.unwrap_or_default());
        let entry = actor.audit_entry(AuditAction::ConnectionPut, detail);
        let mut transaction = self.audited(entry.about(&owner.name)).await?;
        let updated_at = sqlx::query_scalar(
            "INSERT INTO connections (owner_id, provider, read_only, credentials, updated_by)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (owner_id, provider, read_only)
                 DO UPDATE SET credentials = $4, updated_by = $5, updated_at = now()
             RETURNING updated_at",
        )
        .bind(owner.id)
        .bind(&key.provider)
        .bind(key.read_only)
        .bind(self.vault.seal(payload_id(owner.id, &key), &credentials)?)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(ConnectionRecord { owner: owner.name.clone(), key, credentials, updated_by: actor.name.clone(), updated_at })
    }

    /// Says whether there was such a connection. The read-only credentials go with the main ones.
    pub async fn delete_connection(&self, owner: &Owner, key: &ConnectionKey, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::ConnectionDelete, key.to_string());
        let deletion =
            sqlx::query("DELETE FROM connections WHERE owner_id = $1 AND provider = $2 AND (read_only OR NOT $3)");
        let deletion = deletion.bind(owner.id).bind(&key.provider).bind(key.read_only);
        commit_if_changed(self.audited(entry.about(&owner.name)).await?, deletion).await
    }

    /// The connections that hold for a workspace or a pattern. A provider's two sets of credentials have one owner.
    /// They are sorted by provider, with each one's read-only credentials after its main ones.
    pub async fn connections(&self, workspaces: impl AsRef<str>) -> Result<Vec<ConnectionRecord>> {
        let query = sqlx::query(
            "SELECT * FROM (
                 SELECT *, min(rank) OVER (PARTITION BY provider) AS best
                 FROM connections JOIN owners_of($1) USING (owner_id)
             ) found WHERE rank = best ORDER BY provider, read_only",
        );
        let record = |row: &PgRow| {
            let key = from_columns!(row => ConnectionKey { provider, read_only });
            let credentials =
                self.vault.open(payload_id(row.try_get("owner_id")?, &key), row.try_get("credentials")?)?;
            Ok(from_columns!(row => ConnectionRecord { owner, updated_by, updated_at; key, credentials }))
        };
        query.bind(workspaces.as_ref()).fetch_all(&self.pool).await?.iter().map(record).collect()
    }
}
