//! Replaces the operator's key and, on request, the key that seals the data.
//!
//! An old data key stays in the `keys` table, so that every payload opens wherever this is interrupted.

use super::payload_id::PayloadId;
use super::vault::{KeyRow, MasterKey, Vault};
use crate::domain::{Actor, AuditAction};
use crate::store::access::audit::write_audit_entry;
use crate::store::error::{OpenError, Result};
use crate::store::postgres::database::Database;

/// How much is read, sealed and written at a time.
const BATCH_BYTES: i64 = 16 << 20;
const BATCH_ROWS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RotationDepth {
    /// Running processes keep working, since the keys that they hold stay the same.
    OperatorsKey,
    /// Every payload is also sealed again, under a new data key.
    Data,
}

/// A column of sealed payloads, with the statements that seal it again.
struct SealedColumn {
    /// The kind of [`PayloadId`] that it holds.
    kind: &'static str,
    /// Selects each row's place on disk and the size of its payload.
    list: &'static str,
    /// Locks the rows at some places, and selects each one's place, identity and payload.
    read: &'static str,
    write: &'static str,
}

#[derive(sqlx::FromRow)]
struct SealedRow {
    place: String,
    identity: Vec<u8>,
    sealed: Vec<u8>,
}

/// `$identity` computes in SQL the same bytes that the payload's [`PayloadId`] authenticates.
macro_rules! sealed_column {
    ($table:literal, $column:literal, $kind:literal, $identity:literal) => {
        SealedColumn {
            kind: $kind,
            list: concat!(
                "SELECT ctid::text, octet_length(",
                $column,
                ")::bigint FROM ",
                $table,
                " WHERE ",
                $column,
                " IS NOT NULL"
            ),
            read: concat!(
                "SELECT ctid::text AS place, ",
                $identity,
                " AS identity, ",
                $column,
                " AS sealed FROM ",
                $table,
                " WHERE ctid = ANY($1::text[]::tid[]) FOR UPDATE"
            ),
            write: concat!(
                "UPDATE ",
                $table,
                " SET ",
                $column,
                " = fresh.sealed",
                " FROM UNNEST($1::text[]::tid[], $2::bytea[]) fresh (place, sealed)",
                " WHERE ",
                $table,
                ".ctid = fresh.place"
            ),
        }
    };
}

const SEALED: &[SealedColumn] = &[
    sealed_column!("blobs", "content", "file", "uuid_send(workspace_id) || hash"),
    sealed_column!(
        "connections",
        "credentials",
        "connection",
        "uuid_send(owner_id) || boolsend(read_only) || convert_to(provider, 'UTF8')"
    ),
    sealed_column!("variables", "value", "variable", "uuid_send(owner_id) || convert_to(name, 'UTF8')"),
    sealed_column!("workspaces", "webhook_secret", "webhook secret", "uuid_send(id)"),
    sealed_column!("policies", "source", "policy", "uuid_send(owner_id) || convert_to(name, 'UTF8')"),
    sealed_column!("plans", "rulings", "rulings", "uuid_send(id)"),
    sealed_column!("state_entries", "payload", "state entry", "uuid_send(workspace_id) || key || int8send(valid_from)"),
    sealed_column!("plans", "options", "plan request", "uuid_send(id)"),
    sealed_column!("plans", "outcome", "plan", "uuid_send(id)"),
    sealed_column!("plans", "outline", "plan outline", "uuid_send(id)"),
    sealed_column!("intents", "payload", "intent", "uuid_send(workspace_id) || uuid_send(id)"),
    sealed_column!("apply_events", "diagnostics", "step result", "uuid_send(apply_id) || int8send(step)"),
    sealed_column!("applies", "diagnostics", "apply result", "uuid_send(id)"),
    sealed_column!("drift_checks", "report", "drift report", "uuid_send(id)"),
    sealed_column!("bindings", "credentials", "forge token", "uuid_send(id)"),
    sealed_column!("bindings", "webhook_secret", "binding secret", "uuid_send(id)"),
    sealed_column!("endpoints", "target", "endpoint", "uuid_send(owner_id) || convert_to(name, 'UTF8')"),
    sealed_column!("outbox", "message", "message", "uuid_send(id)"),
    sealed_column!("plans", "inputs", "plan input", "uuid_send(id)"),
    sealed_column!("applies", "inputs", "apply input", "uuid_send(id)"),
    sealed_column!("job_logs", "content", "log", "uuid_send(plan_id) || int8send(part)"),
    sealed_column!(
        "environment_variables",
        "value",
        "environment variable",
        "uuid_send(owner_id) || boolsend(read_only) || convert_to(name, 'UTF8')"
    ),
    sealed_column!("signing_keys", "private_key", "signing key", "uuid_send(id)"),
    sealed_column!("terraform_files", "content", "state file", "uuid_send(workspace_id)"),
    sealed_column!("followed_states", "location", "state location", "uuid_send(workspace_id)"),
    sealed_column!("proposals", "content", "proposal", "uuid_send(workspace_id)"),
    sealed_column!("first_reads", "content", "first read", "uuid_send(workspace_id)"),
    sealed_column!("watch_problems", "content", "watch problem", "uuid_send(workspace_id)"),
    sealed_column!("hints", "content", "hint", "uuid_send(id)"),
    sealed_column!("sign_in_settings", "settings", "sign-in setting", "uuid_send(id)"),
    sealed_column!("people", "refresh_token", "refresh token", "uuid_send(id)"),
    sealed_column!("package_chunks", "content", "package", "uuid_send(package_id) || int8send(start)"),
];

impl Database {
    /// Gives the number of payloads that were sealed again. After an interruption, it can be run
    /// again with the same two keys.
    pub async fn rotate(&self, old: &MasterKey, new: &MasterKey, depth: RotationDepth) -> Result<usize, OpenError> {
        if depth == RotationDepth::Data && self.has_other_users().await? {
            return Err(OpenError::InUse);
        }
        self.rewrap(old, new, depth).await?;
        let mut payloads = 0;
        if depth == RotationDepth::Data {
            let vault = Vault::unlock(&self.pool, new).await?;
            for column in SEALED {
                payloads += self.reseal(&vault, column).await?;
            }
        }
        Ok(payloads)
    }

    async fn has_other_users(&self) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (
                 SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'trueup %'
                     AND application_name <> current_setting('application_name')
             )",
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    async fn rewrap(&self, old: &MasterKey, new: &MasterKey, depth: RotationDepth) -> Result<(), OpenError> {
        let mut transaction = self.pool.begin().await?;
        let rows: Vec<KeyRow> = sqlx::query_as("SELECT id, purpose, wrapped FROM keys ORDER BY id FOR UPDATE")
            .fetch_all(&mut *transaction)
            .await?;
        let next_id = rows.last().ok_or(OpenError::WrongKey)?.id + 1;
        let mut rewrapped = Vec::new();
        for KeyRow { id, purpose, wrapped } in rows {
            // An interrupted rotation has left the keys under the new master key.
            let key = old.open(id, &purpose, &wrapped).or_else(|| new.open(id, &purpose, &wrapped));
            let wrapped = new.wrap(id, &purpose, &key.ok_or(OpenError::WrongKey)?)?;
            rewrapped.push(KeyRow { id, purpose, wrapped });
        }
        if depth == RotationDepth::Data {
            let wrapped = new.wrap(next_id, "seal", &rand::random::<[u8; 32]>())?;
            rewrapped.push(KeyRow { id: next_id, purpose: "seal".into(), wrapped });
        }
        for KeyRow { id, purpose, wrapped } in rewrapped {
            let put = sqlx::query("INSERT INTO keys VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET wrapped = $3");
            put.bind(id).bind(purpose).bind(wrapped).execute(&mut *transaction).await?;
        }
        let operator = Actor { name: "operator".into(), principal: None, token_id: None, request_id: None };
        let detail =
            if depth == RotationDepth::Data { "the operator's key and the data key" } else { "the operator's key" };
        write_audit_entry(&mut transaction, operator.audit_entry(AuditAction::KeyRotate, detail)).await?;
        Ok(transaction.commit().await?)
    }

    /// Seals a column again. Rows are found by their place on disk, which only a write changes, and nobody else writes.
    async fn reseal(&self, vault: &Vault, column: &SealedColumn) -> Result<usize> {
        let rows: Vec<(String, i64)> = sqlx::query_as(column.list).fetch_all(&self.pool).await?;
        for places in batches(&rows) {
            let mut transaction = self.pool.begin().await?;
            let batch: Vec<SealedRow> = sqlx::query_as(column.read).bind(places).fetch_all(&mut *transaction).await?;
            let resealed = batch.into_iter().map(|SealedRow { place, identity, sealed }| {
                let record = PayloadId::Raw(column.kind, &identity);
                Ok((place, vault.seal_bytes(record, &vault.open_bytes(record, &sealed)?)?))
            });
            let (places, sealed): (Vec<_>, Vec<_>) = resealed.collect::<Result<_>>()?;
            sqlx::query(column.write).bind(places).bind(sealed).execute(&mut *transaction).await?;
            transaction.commit().await?;
        }
        Ok(rows.len())
    }
}

/// The places of rows, in groups that fit in memory.
fn batches(rows: &[(String, i64)]) -> Vec<Vec<String>> {
    let (mut batches, mut bytes) = (Vec::<Vec<String>>::new(), 0);
    for (place, size) in rows {
        bytes += size;
        match batches.last_mut().filter(|batch| bytes <= BATCH_BYTES && batch.len() < BATCH_ROWS) {
            Some(batch) => batch.push(place.clone()),
            None => {
                batches.push(vec![place.clone()]);
                bytes = *size;
            }
        }
    }
    batches
}
