//! The engine's journal. A commit is one statement, so a worker that freezes holds no lock.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::lease::Lease;
use crate::domain::{DocumentsId, EventKind, StepStatus, WorkspaceId};
use crate::engine::{Entry, Intent, Journal, JournalError, Progress, StepIndex, StepOutcome};
use crate::model::Serial;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::{Result, StoreError};
use crate::store::handle::Store;
use crate::store::queue::signals::Topic;
use crate::store::state::entries::{KeysOf, write_state};

const FIRST_PATIENCE: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub struct ApplyJournal {
    store: Store,
    lease: Lease,
    /// These two become the workspace's last applied documents and its origin when the apply begins.
    documents: Option<DocumentsId>,
    origin: Option<String>,
    keys_of: KeysOf,
    /// Nobody else changes the state under the lease, so the serial need not be read back.
    serial: Mutex<Serial>,
}

/// A commit's events and intents, as the arrays that [`COMMIT`] takes.
#[derive(Default)]
struct Batch {
    began: bool,
    a_step_ended: bool,
    steps: Vec<i64>,
    statuses: Vec<StepStatus>,
    diagnostics: Vec<Option<Vec<u8>>>,
    intended: BTreeMap<Uuid, Vec<u8>>,
    settled: BTreeSet<Uuid>,
}

/// Writes a [`Batch`] and the state's edits. Every part depends on `held`, which is empty once the lease is lost, or
/// if this very commit has been made already.
const COMMIT: &str = concat!(
    "WITH held AS (
         UPDATE workspaces SET serial = $8, last_commit = $21, applied = applied OR $10,
             documents = CASE WHEN $10 THEN $11 ELSE documents END,
             origin = CASE WHEN $10 THEN coalesce($12, origin) ELSE origin END
         WHERE id = $6 AND lease_token = $7 AND last_commit IS DISTINCT FROM $21 RETURNING id, serial
     ), apply AS (
         UPDATE applies SET began = began OR $10, starts = CASE WHEN $13 THEN 1 ELSE starts END,
             last_event = last_event + cardinality($14::bigint[])
         FROM held WHERE applies.id = $9 RETURNING last_event - cardinality($14::bigint[]) AS earlier
     ), events AS (
         INSERT INTO apply_events (apply_id, sequence, step, status, diagnostics)
         SELECT $9, earlier + position, step, status, diagnostics
         FROM apply, UNNEST($14::bigint[], $15::text[], $16::bytea[])
             WITH ORDINALITY AS event (step, status, diagnostics, position)
     ), intended AS (
         INSERT INTO intents (workspace_id, apply_id, id, payload)
         SELECT held.id, $9, intent.* FROM held, UNNEST($17::uuid[], $18::bytea[]) intent
         ON CONFLICT (id) DO UPDATE SET apply_id = excluded.apply_id, payload = excluded.payload
     ), settled AS (
         DELETE FROM intents WHERE id = ANY($19) AND EXISTS (SELECT FROM held)
     ), ",
    write_state!(),
    "SELECT pg_notify('trueup', $20) FROM held"
);

impl Store {
    pub fn journal(
        &self,
        lease: Lease,
        documents: Option<DocumentsId>,
        origin: Option<String>,
        keys_of: KeysOf,
    ) -> ApplyJournal {
        ApplyJournal { store: self.clone(), lease, documents, origin, keys_of, serial: Mutex::new(lease.serial) }
    }

    /// How far earlier holders of the lease got with its apply.
    pub async fn progress(&self, lease: &Lease) -> Result<Progress> {
        let mut ended = BTreeMap::new();
        for event in self.events(lease.apply, 0..=i64::MAX).await? {
            let EventKind::Step(index, status, diagnostics) = event.kind else { continue };
            match status {
                StepStatus::Pending | StepStatus::Running => ended.remove(&index),
                StepStatus::Done => ended.insert(index, StepOutcome::Done),
                StepStatus::Failed => ended.insert(index, StepOutcome::Failed(diagnostics)),
                StepStatus::Skipped => ended.insert(index, StepOutcome::Skipped),
            };
        }
        let rows = sqlx::query_as("SELECT id, payload FROM intents WHERE workspace_id = $1 AND apply_id = $2")
            .bind(lease.workspace)
            .bind(lease.apply)
            .fetch_all(&self.pool)
            .await?;
        Ok(Progress { began: lease.began, ended, open_intents: self.open_intents(lease.workspace, rows)? })
    }

    /// The intents that ended applies have left open. A running apply settles its own.
    pub async fn abandoned_intents(&self, workspace: WorkspaceId) -> Result<Vec<Arc<Intent>>> {
        let rows = sqlx::query_as(
            "SELECT i.id, i.payload FROM intents i JOIN applies a ON a.id = i.apply_id
             WHERE i.workspace_id = $1 AND a.finished_at IS NOT NULL ORDER BY a.id, i.id",
        );
        self.open_intents(workspace, rows.bind(workspace).fetch_all(&self.pool).await?)
    }

    /// The open intents of the apply that is running, if one is.
    pub async fn intents_under_way(&self, workspace: WorkspaceId) -> Result<Vec<Arc<Intent>>> {
        let rows = sqlx::query_as(
            "SELECT i.id, i.payload FROM intents i JOIN applies a ON a.id = i.apply_id
             WHERE i.workspace_id = $1 AND a.finished_at IS NULL",
        );
        self.open_intents(workspace, rows.bind(workspace).fetch_all(&self.pool).await?)
    }

    fn open_intents(&self, workspace: WorkspaceId, rows: Vec<(Uuid, Vec<u8>)>) -> Result<Vec<Arc<Intent>>> {
        rows.iter().map(|(id, sealed)| self.vault.open(PayloadId::Intent(workspace, *id), sealed)).collect()
    }
}

#[async_trait]
impl Journal for ApplyJournal {
    async fn commit(&self, entries: &[Entry]) -> Result<(), JournalError> {
        let id = Uuid::now_v7();
        if until_reachable(|| self.write(id, entries)).await? { Ok(()) } else { Err(JournalError::Fenced) }
    }

    async fn leave(&self, intent: &Intent) -> Result<(), JournalError> {
        let (Lease { workspace, apply, .. }, id) = (self.lease, intent.id.0);
        let write = || async {
            let sealed = self.store.vault.seal(PayloadId::Intent(workspace, id), intent)?;
            let query = sqlx::query(
                "INSERT INTO intents (workspace_id, apply_id, id, payload) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (id) DO UPDATE SET payload = excluded.payload",
            );
            query.bind(workspace).bind(apply).bind(id).bind(sealed).execute(&self.store.pool).await?;
            Ok(())
        };
        until_reachable(write).await
    }
}

/// Repeats a write for as long as Postgres is away. Each try may take longer, as a large commit does.
async fn until_reachable<T, Write>(write: impl Fn() -> Write) -> Result<T, JournalError>
where
    Write: Future<Output = Result<T>>,
{
    let mut patience = FIRST_PATIENCE;
    loop {
        match tokio::time::timeout(patience, write()).await {
            Ok(Ok(written)) => return Ok(written),
            Ok(Err(error)) if !may_pass(&error) => return Err(JournalError::Unavailable(error.to_string())),
            Ok(Err(error)) => tracing::warn!(%error, "cannot write the journal, and will try again"),
            Err(_) => patience = patience.saturating_mul(2),
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

/// Postgres has refused the statement itself if its error is of one of these classes.
fn may_pass(error: &StoreError) -> bool {
    const LASTING: [&str; 4] = ["22", "23", "42", "54"];
    match error {
        StoreError::Database(sqlx::Error::Database(refusal)) => {
            refusal.code().is_none_or(|code| !LASTING.iter().any(|class| code.starts_with(class)))
        }
        other => other.is_transient(),
    }
}

impl ApplyJournal {
    /// Commits the entries, and says whether the lease still held.
    async fn write(&self, id: Uuid, entries: &[Entry]) -> Result<bool> {
        let Lease { workspace, apply, token, .. } = self.lease;
        let mut serial = self.serial.lock().await;
        let edits =
            || entries.iter().filter_map(|entry| if let Entry::Edited(edit) = entry { Some(edit) } else { None });
        let next = Serial(serial.0 + i64::from(edits().next().is_some()));
        let batch = self.batch(entries)?;
        let (intent_ids, intents): (Vec<_>, Vec<_>) = batch.intended.into_iter().unzip();

        let written = (self.store.state_rows(workspace, next, edits(), &self.keys_of)?.into_query(COMMIT))
            .bind(workspace)
            .bind(token)
            .bind(next)
            .bind(apply)
            .bind(batch.began)
            .bind(self.documents)
            .bind(&self.origin)
            .bind(batch.a_step_ended)
            .bind(batch.steps)
            .bind(batch.statuses)
            .bind(batch.diagnostics)
            .bind(intent_ids)
            .bind(intents)
            .bind(Vec::from_iter(batch.settled))
            .bind(Topic::Events(apply).text())
            .bind(id)
            .execute(&self.store.pool)
            .await?;
        let is_made = written.rows_affected() > 0 || {
            let earlier = sqlx::query_scalar(
                "SELECT EXISTS (SELECT FROM workspaces WHERE id = $1 AND lease_token = $2 AND last_commit = $3)",
            );
            earlier.bind(workspace).bind(token).bind(id).fetch_one(&self.store.pool).await?
        };
        *serial = next;
        Ok(is_made)
    }

    fn batch(&self, entries: &[Entry]) -> Result<Batch> {
        let vault = &self.store.vault;
        let mut batch = Batch::default();
        for entry in entries {
            match entry {
                Entry::Began => batch.began = true,
                Entry::StepStarted(step) => batch.push_event(*step, StepStatus::Running, None),
                Entry::StepEnded(step, StepOutcome::Done) => batch.push_event(*step, StepStatus::Done, None),
                Entry::StepEnded(step, StepOutcome::Skipped) => batch.push_event(*step, StepStatus::Skipped, None),
                Entry::StepEnded(step, StepOutcome::Failed(diagnostics)) => {
                    let sealed = vault.seal(PayloadId::StepDiagnostics(self.lease.apply, *step as i64), diagnostics)?;
                    batch.push_event(*step, StepStatus::Failed, Some(sealed));
                }
                Entry::Intended(intent) => {
                    let id = intent.id.0;
                    batch.settled.remove(&id);
                    batch.intended.insert(id, vault.seal(PayloadId::Intent(self.lease.workspace, id), intent)?);
                }
                Entry::Settled(id) => {
                    batch.intended.remove(&id.0);
                    batch.settled.insert(id.0);
                }
                Entry::Edited(_) => {}
            }
        }
        Ok(batch)
    }
}

impl Batch {
    fn push_event(&mut self, step: StepIndex, status: StepStatus, diagnostics: Option<Vec<u8>>) {
        self.a_step_ended |= status != StepStatus::Running;
        self.steps.push(step as i64);
        self.statuses.push(status);
        self.diagnostics.push(diagnostics);
    }
}
