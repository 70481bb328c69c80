//! State, as one row for each version of each object. A row's payload is the edit that made it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::task::block_in_place;
use uuid::Uuid;

use crate::domain::{Scope, WorkspaceId, WorkspaceName};
use crate::engine::{ProtectedObject, Unmanaged};
use crate::model::{ManagedObject, Serial, Slot, State, StateEdit, Str, UniqueKey, Value};
use crate::store::encryption::payload_id::{Hash, PayloadId};
use crate::store::encryption::vault::encode;
use crate::store::error::Result;
use crate::store::handle::Store;

/// The common table expressions that write [`StateRows`]. They act on the workspace in `held`, whose
/// serial has already been raised, and take the parameters 1 to 5.
macro_rules! write_state {
    () => {
        "closed AS (
             UPDATE state_entries SET valid_to = (SELECT serial FROM held)
             WHERE key = ANY($1) AND valid_to = 9223372036854775807 AND EXISTS (SELECT FROM held)
             RETURNING 1
         ), opened AS (
             INSERT INTO state_entries (workspace_id, valid_from, key, protected, payload, claims)
             SELECT held.id, held.serial, key, protected, payload, claims::bigint[]
             -- Counting the closed rows makes them go before their successors come.
             FROM held, (SELECT count(*) FROM closed) done,
                 UNNEST($2::bytea[], $3::boolean[], $4::bytea[], $5::text[]) added (key, protected, payload, claims)
         )"
    };
}
pub(in crate::store) use write_state;

/// A row's key is the hash of one of these, or of its object's slot as written.
const OUTPUTS: &str = "outputs";
const PROVIDERS: &str = "providers";
/// A state file does not say where its objects are.
const UNKNOWN_ENDPOINT: &str = "(from a state file)";

/// What a stored object can be found by.
pub struct Claims {
    /// The unique keys that it holds at its endpoint.
    pub keys: Vec<UniqueKey>,
    /// The names that events may have for it.
    pub names: BTreeSet<String>,
}

/// Only a backend can tell an object's claims, so the service supplies this.
pub type KeysOf = Arc<dyn Fn(&Slot, &ManagedObject) -> Claims + Send + Sync>;

/// The net effect of some edits, as the arrays that [`write_state`] takes.
#[derive(Default)]
pub struct StateRows {
    touched: Vec<Hash>,
    keys: Vec<Hash>,
    protected: Vec<bool>,
    payloads: Vec<Vec<u8>>,
    /// An array literal for each row, as Postgres has no arrays of arrays.
    key_hashes: Vec<String>,
}

type Query = sqlx::query::Query<'static, sqlx::Postgres, sqlx::postgres::PgArguments>;

impl StateRows {
    /// A statement that uses [`write_state`], with its first five parameters bound.
    pub(in crate::store) fn into_query(self, sql: &'static str) -> Query {
        sqlx::query(sql)
            .bind(self.touched)
            .bind(self.keys)
            .bind(self.protected)
            .bind(self.payloads)
            .bind(self.key_hashes)
    }
}

#[derive(sqlx::FromRow)]
struct EntryRow {
    key: Hash,
    valid_from: Serial,
    payload: Vec<u8>,
}

impl Store {
    pub async fn state(&self, workspace: WorkspaceId, serial: Serial) -> Result<State> {
        let rows: Vec<EntryRow> = sqlx::query_as(
            "SELECT key, valid_from, payload FROM state_entries
             WHERE workspace_id = $1 AND valid_to > $2 AND valid_from <= $2",
        )
        .bind(workspace)
        .bind(serial)
        .fetch_all(&self.pool)
        .await?;
        let mut state = State { serial, ..State::default() };
        block_in_place(|| {
            rows.into_iter().try_for_each(|row| self.open_row(workspace, &row).map(|edit| state.edit(edit)))
        })?;
        Ok(state)
    }

    pub async fn outputs(&self, workspace: WorkspaceId, serial: Serial) -> Result<BTreeMap<Str, Value>> {
        let row: Option<EntryRow> = sqlx::query_as(
            "SELECT key, valid_from, payload FROM state_entries WHERE valid_to > $1 AND valid_from <= $1 AND key = $2
             ORDER BY valid_to LIMIT 1",
        )
        .bind(serial)
        .bind(self.vault.hash(workspace, OUTPUTS.as_bytes()))
        .fetch_optional(&self.pool)
        .await?;
        Ok(match row.map(|row| self.open_row(workspace, &row)).transpose()? {
            Some(StateEdit::Outputs(outputs)) => outputs,
            _ => BTreeMap::new(),
        })
    }

    /// The objects with `prevent_destroy` in every workspace but one.
    pub async fn protected_objects(&self, except: WorkspaceId) -> Result<Vec<ProtectedObject>> {
        #[derive(sqlx::FromRow)]
        struct ProtectedRow {
            id: WorkspaceId,
            name: WorkspaceName,
            #[sqlx(flatten)]
            row: EntryRow,
        }
        let rows: Vec<ProtectedRow> = sqlx::query_as(
            "SELECT id, name, key, valid_from, payload FROM state_entries JOIN workspaces ON id = workspace_id
             WHERE protected AND valid_to = 9223372036854775807 AND id <> $1",
        )
        .bind(except)
        .fetch_all(&self.pool)
        .await?;
        let mut objects = Vec::new();
        for ProtectedRow { id, name, row } in rows {
            if let StateEdit::Put(slot, object) = self.open_row(id, &row)? {
                objects.push(ProtectedObject { workspace: name.as_str().into(), address: slot.address, object });
            }
        }
        Ok(objects)
    }

    /// Gives the objects that an earlier release has stored the claims that events find them by.
    pub async fn complete_claims(&self, scope: &Scope, keys_of: &KeysOf) -> Result<()> {
        let due = sqlx::query_as("SELECT id, serial FROM workspaces WHERE lacks_event_names AND in_scope(name, $1)");
        for (workspace, serial) in due.bind(scope.patterns()).fetch_all(&self.pool).await? {
            for (slot, record) in self.state(workspace, serial).await?.objects {
                let key = self.vault.hash(workspace, slot.to_string().as_bytes());
                let update = sqlx::query(
                    "UPDATE state_entries SET claims = $3
                     WHERE key = $1 AND valid_to = 9223372036854775807 AND valid_from <= $2",
                );
                let claims = self.key_hashes(&StateEdit::Put(slot, record), keys_of)?;
                update.bind(key).bind(serial).bind(claims).execute(&self.control).await?;
            }
            let done = sqlx::query("UPDATE workspaces SET lacks_event_names = false WHERE id = $1");
            done.bind(workspace).execute(&self.pool).await?;
        }
        Ok(())
    }

    /// The current objects that claim one of `names`.
    pub async fn objects_named(
        &self,
        names: &[&str],
        scope: &Scope,
    ) -> Result<Vec<(WorkspaceId, Slot, Arc<ManagedObject>)>> {
        #[derive(sqlx::FromRow)]
        struct NamedRow {
            workspace_id: WorkspaceId,
            #[sqlx(flatten)]
            row: EntryRow,
        }
        let rows = sqlx::query_as(
            "SELECT workspace_id, key, valid_from, payload FROM state_entries JOIN workspaces ON id = workspace_id
             WHERE claims && $1 AND valid_to = 9223372036854775807 AND in_scope(name, $2)",
        );
        let hashes = names.iter().map(|name| self.claim(name)).collect::<Result<Vec<_>>>()?;
        let rows: Vec<NamedRow> = rows.bind(hashes).bind(scope.patterns()).fetch_all(&self.pool).await?;
        let mut objects = Vec::new();
        for NamedRow { workspace_id, row } in rows {
            if let StateEdit::Put(slot, record) = self.open_row(workspace_id, &row)? {
                objects.push((workspace_id, slot, record));
            }
        }
        Ok(objects)
    }

    /// Drops those of `objects` that any workspace manages, other than `asker`.
    pub async fn leave_out_managed_elsewhere(
        &self,
        objects: &mut Vec<Unmanaged>,
        asker: Option<WorkspaceId>,
    ) -> Result<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let names =
            Vec::from_iter(objects.iter().flat_map(|it| [(&*it.endpoint, &it.key), (UNKNOWN_ENDPOINT, &it.key)]));
        let mut held = self.are_managed_elsewhere(&names, asker.unwrap_or(WorkspaceId(Uuid::nil()))).await?.into_iter();
        objects.retain(|_| ![held.next(), held.next()].contains(&Some(true)));
        Ok(())
    }

    /// For each key at its endpoint, whether a workspace other than `asker` manages the object.
    pub async fn are_managed_elsewhere(&self, names: &[(&str, &UniqueKey)], asker: WorkspaceId) -> Result<Vec<bool>> {
        let key_hashes = names.iter().map(|key_at_endpoint| self.claim(key_at_endpoint));
        let key_hashes = key_hashes.collect::<Result<Vec<_>>>()?;
        // The offset forces one index look-up for each name. Without it, Postgres would scan all state.
        let held = sqlx::query_scalar(
            "SELECT EXISTS (
                 SELECT FROM state_entries
                 WHERE claims @> ARRAY[claim] AND valid_to = 9223372036854775807 AND workspace_id <> $2 OFFSET 0
             ) FROM UNNEST($1::bigint[]) WITH ORDINALITY AS asked (claim, position) ORDER BY position",
        );
        Ok(held.bind(key_hashes).bind(asker).fetch_all(&self.pool).await?)
    }

    /// The same in every workspace, so that one index finds whichever manages an object. Its column is `claims`.
    fn claim(&self, name: &impl serde::Serialize) -> Result<i64> {
        let hash = self.vault.hash(WorkspaceId(Uuid::nil()), &encode("name", name)?);
        Ok(i64::from_be_bytes(std::array::from_fn(|at| hash[at])))
    }

    fn key_hashes(&self, edit: &StateEdit, keys_of: &KeysOf) -> Result<Vec<i64>> {
        let StateEdit::Put(slot, record) = edit else { return Ok(Vec::new()) };
        let Claims { keys, names } = keys_of(slot, record);
        let endpoint = record.endpoint.as_deref().unwrap_or(UNKNOWN_ENDPOINT);
        let keys = keys.iter().map(|key| self.claim(&(endpoint, key)));
        keys.chain(names.iter().map(|name| self.claim(name))).collect()
    }

    /// The rows that make `edits` part of the state from `serial` on.
    pub(in crate::store) fn state_rows<'a>(
        &self,
        workspace: WorkspaceId,
        serial: Serial,
        edits: impl IntoIterator<Item = &'a StateEdit>,
        keys_of: &KeysOf,
    ) -> Result<StateRows> {
        let mut last_edits = BTreeMap::new();
        for edit in edits {
            let subject = match edit {
                StateEdit::Put(slot, _) | StateEdit::Remove(slot) => slot.to_string(),
                StateEdit::Outputs(_) => OUTPUTS.to_owned(),
                StateEdit::Providers(_) => PROVIDERS.to_owned(),
            };
            last_edits.insert(self.vault.hash(workspace, subject.as_bytes()), edit);
        }
        let mut rows = StateRows { touched: last_edits.keys().copied().collect(), ..StateRows::default() };
        for (key, edit) in last_edits.into_iter().filter(|(_, edit)| !matches!(edit, StateEdit::Remove(_))) {
            let key_hashes = Vec::from_iter(self.key_hashes(edit, keys_of)?.iter().map(i64::to_string));
            rows.key_hashes.push(format!("{{{}}}", key_hashes.join(",")));
            rows.keys.push(key);
            rows.protected.push(matches!(edit, StateEdit::Put(_, object) if object.prevent_destroy));
            rows.payloads.push(self.vault.seal(PayloadId::StateEntry(workspace, &key, serial), edit)?);
        }
        Ok(rows)
    }

    fn open_row(&self, workspace: WorkspaceId, row: &EntryRow) -> Result<StateEdit> {
        self.vault.open(PayloadId::StateEntry(workspace, &row.key, row.valid_from), &row.payload)
    }
}
