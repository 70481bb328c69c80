//! The history of a workspace, and the edits of its state that no apply makes.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};
use tokio::task::block_in_place;

use super::entries::{KeysOf, write_state};
use super::terraform::{TerraformEdit, current_lock};
use crate::domain::{
    Actor, ApplyId, AuditAction, Listing, Snapshot, SnapshotCause, TerraformLock, Window, Workspace, WorkspaceId,
};
use crate::engine::{Intent, IntentId};
use crate::model::{Serial, StateEdit};
use crate::store::access::audit::write_audit_entry;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::workspaces::lock::lock_workspace;

impl FromRow<'_, PgRow> for Snapshot {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { serial, cause, apply_id, commit, documents, created_by, created_at }))
    }
}

/// Edits that together take the state from `base` to a snapshot at `serial`.
pub struct StateRevision {
    pub base: Serial,
    pub serial: Serial,
    pub cause: SnapshotCause,
    pub edits: Vec<StateEdit>,
    pub dismissed: Vec<IntentId>,
    /// Open intents, with their new addresses.
    pub moved: Vec<Intent>,
    pub import: Option<ImportedFile>,
    pub terraform: Option<TerraformEdit>,
}

/// What a workspace keeps of a state file, besides its content.
pub struct ImportedFile {
    pub lineage: String,
    pub serial: Serial,
    pub origin: Option<String>,
    pub terraform_workspace: String,
}

/// What came of an edit of the state.
pub enum EditOutcome {
    Stored,
    ApplyRunning(ApplyId),
    /// The state is no longer at the serial that the edit was made from.
    StateChanged,
    /// Terraform holds this lock, and the edit was not made under it.
    Locked(TerraformLock),
}

impl Store {
    pub async fn snapshot(&self, workspace: WorkspaceId, serial: Serial) -> Result<Option<Snapshot>> {
        let query = sqlx::query_as("SELECT * FROM snapshots WHERE workspace_id = $1 AND serial = $2");
        Ok(query.bind(workspace).bind(serial).fetch_optional(&self.pool).await?)
    }

    /// The commit of the latest apply that named one.
    pub async fn last_applied_commit(&self, workspace: WorkspaceId) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT commit FROM snapshots WHERE workspace_id = $1 AND commit IS NOT NULL ORDER BY serial DESC LIMIT 1",
        );
        Ok(query.bind(workspace).fetch_optional(&self.pool).await?)
    }

    /// The snapshots after `serial` that a move has made.
    pub async fn moves_since(&self, workspace: WorkspaceId, serial: Serial) -> Result<Vec<Serial>> {
        let query = sqlx::query_scalar(
            "SELECT serial FROM snapshots WHERE workspace_id = $1 AND serial > $2 AND cause = 'move' ORDER BY serial",
        );
        Ok(query.bind(workspace).bind(serial).fetch_all(&self.pool).await?)
    }

    pub async fn snapshots(&self, workspace: WorkspaceId, window: Window<Serial>) -> Result<Listing<Snapshot, Serial>> {
        let rows = sqlx::query_as(
            "SELECT * FROM snapshots WHERE workspace_id = $1 AND serial < $2 ORDER BY serial DESC LIMIT $3",
        )
        .bind(workspace)
        .bind(window.before.unwrap_or(Serial(i64::MAX)))
        .bind(window.row_limit())
        .fetch_all(&self.pool)
        .await?;
        Ok(window.listing(rows, |snapshot: &Snapshot| snapshot.serial))
    }

    /// Stores all of the revisions, or none.
    pub async fn revise_states(
        &self,
        revisions: &[(&Workspace, &StateRevision)],
        keys_of: &KeysOf,
        author: &Actor,
        action: AuditAction,
    ) -> Result<EditOutcome> {
        // Locking in one order keeps two opposite moves from waiting for each other.
        let mut revisions = revisions.to_vec();
        revisions.sort_by_key(|(workspace, _)| workspace.name.as_str());
        let mut transaction = self.pool.begin().await?;
        for (workspace, revision) in revisions {
            let entry = author.audit_entry(action, format!("serial {}", revision.serial)).about(&workspace.name);
            write_audit_entry(&mut transaction, entry).await?;
            match self.revise_state(&mut transaction, workspace.id, revision, keys_of, author).await? {
                EditOutcome::Stored => {}
                refusal => return Ok(refusal),
            }
        }
        transaction.commit().await?;
        Ok(EditOutcome::Stored)
    }

    async fn revise_state(
        &self,
        transaction: &mut PgConnection,
        workspace: WorkspaceId,
        revision: &StateRevision,
        keys_of: &KeysOf,
        author: &Actor,
    ) -> Result<EditOutcome> {
        let import = revision.import.as_ref();
        let rows = block_in_place(|| self.state_rows(workspace, revision.serial, &revision.edits, keys_of))?;
        let query = rows
            .into_query(concat!(
                "WITH held AS (
                     UPDATE workspaces SET serial = $7, lineage = coalesce($8, lineage),
                         imported_serial = coalesce($12, imported_serial), origin = coalesce($13, origin),
                         terraform_workspace = coalesce($14, terraform_workspace)
                     WHERE id = $6 RETURNING id, serial, documents
                 ), dismissed AS (
                     DELETE FROM intents WHERE workspace_id = $6 AND id = ANY($9)
                 ), ",
                write_state!(),
                "INSERT INTO snapshots (workspace_id, serial, documents, cause, created_by) SELECT *, $10, $11 FROM held"
            ))
            .bind(workspace)
            .bind(revision.serial)
            .bind(import.map(|file| &file.lineage))
            .bind(Vec::from_iter(revision.dismissed.iter().map(|id| id.0)))
            .bind(revision.cause)
            .bind(&author.name)
            .bind(import.map(|file| file.serial))
            .bind(import.and_then(|file| file.origin.as_ref()))
            .bind(import.map(|file| &file.terraform_workspace));

        let serial = lock_workspace(transaction, workspace).await?;
        let running = sqlx::query_scalar(
            "SELECT id FROM applies WHERE workspace_id = $1 AND finished_at IS NULL AND status = 'running'",
        );
        if let Some(apply) = running.bind(workspace).fetch_optional(&mut *transaction).await? {
            return Ok(EditOutcome::ApplyRunning(apply));
        }
        let own_lock = revision.terraform.as_ref().and_then(|edit| edit.lock_id.as_ref());
        if let Some(lock) = current_lock(transaction, workspace).await?
            && Some(&lock.request.id) != own_lock
        {
            return Ok(EditOutcome::Locked(lock));
        }
        if serial != revision.base {
            return Ok(EditOutcome::StateChanged);
        }
        query.execute(&mut *transaction).await?;
        self.enqueue(transaction, Job::FollowState(workspace), None).await?;
        if let Some(edit) = &revision.terraform {
            self.put_terraform_file(transaction, workspace, edit.file.as_ref()).await?;
        }
        for intent in &revision.moved {
            let sealed = self.vault.seal(PayloadId::Intent(workspace, intent.id.0), intent)?;
            let update = sqlx::query("UPDATE intents SET payload = $2 WHERE id = $1");
            update.bind(intent.id.0).bind(sealed).execute(&mut *transaction).await?;
        }
        Ok(EditOutcome::Stored)
    }
}
