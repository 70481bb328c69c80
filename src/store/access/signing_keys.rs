//! The keys that sign jobs' OIDC tokens. One is current, and a retired one stays public for a day.

use sqlx::PgConnection;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use crate::domain::{Actor, AuditAction, PublicKey, SigningKey};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl Store {
    pub async fn signing_key(&self) -> Result<Option<SigningKey>> {
        let query = sqlx::query_as("SELECT id, private_key FROM signing_keys WHERE retired_at IS NULL");
        let row: Option<(Uuid, Vec<u8>)> = query.fetch_optional(&self.pool).await?;
        let open = |(id, sealed): (Uuid, Vec<u8>)| {
            Ok(SigningKey { id, pkcs8: self.vault.open_bytes(PayloadId::SigningKey(id), &sealed)? })
        };
        row.map(open).transpose()
    }

    /// The keys whose tokens may still be valid, the newest first.
    pub async fn public_keys(&self) -> Result<Vec<PublicKey>> {
        let query = sqlx::query(
            "SELECT id, modulus, exponent FROM signing_keys
             WHERE retired_at IS NULL OR retired_at > now() - interval '1 day' ORDER BY retired_at DESC",
        );
        let key = |row: &PgRow| Ok(from_columns!(row => PublicKey { id, modulus, exponent }));
        query.fetch_all(&self.pool).await?.iter().map(key).collect()
    }

    /// Stores the key, unless another process has stored a first one meanwhile.
    pub async fn put_first_signing_key(&self, public: &PublicKey, key: &SigningKey) -> Result<()> {
        self.insert_signing_key(&mut *self.pool.acquire().await?, public, key).await
    }

    pub async fn rotate_signing_key(&self, public: &PublicKey, key: &SigningKey, actor: &Actor) -> Result<()> {
        let entry = actor.audit_entry(AuditAction::SigningKeyRotate, format!("key {}", key.id));
        let mut transaction = self.audited(entry).await?;
        sqlx::query("UPDATE signing_keys SET retired_at = now(), private_key = NULL WHERE retired_at IS NULL")
            .execute(&mut *transaction)
            .await?;
        self.insert_signing_key(&mut transaction, public, key).await?;
        Ok(transaction.commit().await?)
    }

    async fn insert_signing_key(
        &self,
        connection: &mut PgConnection,
        public: &PublicKey,
        key: &SigningKey,
    ) -> Result<()> {
        sqlx::query("INSERT INTO signing_keys VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .bind(key.id)
            .bind(&public.modulus)
            .bind(&public.exponent)
            .bind(self.vault.seal_bytes(PayloadId::SigningKey(key.id), &key.pkcs8)?)
            .execute(connection)
            .await?;
        Ok(())
    }

    pub(in crate::store) async fn prune_signing_keys(&self) -> Result<u64> {
        let deletion = sqlx::query("DELETE FROM signing_keys WHERE retired_at < now() - interval '1 day'");
        Ok(deletion.execute(&self.pool).await?.rows_affected())
    }
}
