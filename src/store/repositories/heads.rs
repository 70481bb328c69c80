//! The newest planned commit of a bound branch, and of each pull request to it.

use std::collections::BTreeSet;

use sqlx::FromRow;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use super::authors::note_authors;
use crate::domain::{Head, HeadId, NewPlan, Requester, WorkspaceId};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::workspaces::lock::lock_workspace;

impl FromRow<'_, PgRow> for Head {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, workspace_id, pull_request, version, commit, plan_id, problem, comment_id, reported, failures,
            last_error,
        }))
    }
}

pub enum HeadMove {
    Plan(Box<NewPlan>, Requester),
    Problem(String),
}

impl Store {
    /// The head of the pull request or of the branch. It is created if there is none.
    pub async fn head(&self, workspace: WorkspaceId, pull_request: Option<i64>) -> Result<Head> {
        let query = sqlx::query_as(
            "INSERT INTO heads (id, workspace_id, pull_request) VALUES ($1, $2, $3)
             ON CONFLICT (workspace_id, coalesce(pull_request, 0)) DO UPDATE SET version = heads.version RETURNING *",
        );
        Ok(query.bind(Uuid::new_v4()).bind(workspace).bind(pull_request).fetch_one(&self.pool).await?)
    }

    /// The branch's head comes first.
    pub async fn heads(&self, workspace: WorkspaceId) -> Result<Vec<Head>> {
        let query = sqlx::query_as("SELECT * FROM heads WHERE workspace_id = $1 ORDER BY pull_request NULLS FIRST");
        Ok(query.bind(workspace).fetch_all(&self.pool).await?)
    }

    pub async fn head_by_id(&self, id: HeadId) -> Result<Option<Head>> {
        Ok(sqlx::query_as("SELECT * FROM heads WHERE id = $1").bind(id).fetch_optional(&self.pool).await?)
    }

    /// Gives the head a new plan, so that its earlier one can no longer be applied. Gives `None` if the head has moved
    /// since it was read.
    pub async fn move_head(&self, head: &Head, commit: &str, to: &HeadMove) -> Result<Option<Head>> {
        self.advance_head(head, commit, to, &BTreeSet::new()).await
    }

    /// As [`Self::move_head`], to a commit that brings changes by `authors`.
    pub async fn advance_head(
        &self,
        head: &Head,
        commit: &str,
        to: &HeadMove,
        authors: &BTreeSet<String>,
    ) -> Result<Option<Head>> {
        let mut transaction = self.pool.begin().await?;
        // Applies are admitted under this lock.
        lock_workspace(&mut transaction, head.workspace_id).await?;
        let (plan, problem) = match to {
            HeadMove::Plan(plan, requester) => (Some(self.insert_plan(&mut transaction, plan, requester).await?), None),
            HeadMove::Problem(problem) => (None, Some(problem)),
        };
        let moved = sqlx::query_as(
            "WITH marked AS (UPDATE plans SET head_id = $1 WHERE id = $4)
             UPDATE heads SET version = version + 1, commit = $3, plan_id = $4, problem = $5, failures = 0
             WHERE id = $1 AND version = $2 RETURNING *",
        );
        let moved = moved.bind(head.id).bind(head.version).bind(commit).bind(plan).bind(problem);
        let Some(moved) = moved.fetch_optional(&mut *transaction).await? else { return Ok(None) };
        note_authors(&mut transaction, head.workspace_id, authors).await?;
        self.enqueue(&mut transaction, Job::Report(head.workspace_id, head.id), None).await?;
        transaction.commit().await?;
        Ok(Some(moved))
    }

    pub async fn forget_head(&self, head: &Head) -> Result<()> {
        sqlx::query("DELETE FROM heads WHERE id = $1").bind(head.id).execute(&self.pool).await?;
        Ok(())
    }

    /// Whether this report is the last one that reached the forge.
    pub fn was_reported(&self, head: &Head, report: &str) -> bool {
        head.reported.as_deref() == Some(&self.vault.hash(head.workspace_id, report.as_bytes()))
    }

    pub async fn note_reported(&self, head: &Head, report: &str, comment: Option<i64>) -> Result<()> {
        let update = sqlx::query(
            "UPDATE heads SET reported = $2, comment_id = $3, failures = 0, last_error = NULL WHERE id = $1",
        );
        let hash = self.vault.hash(head.workspace_id, report.as_bytes());
        update.bind(head.id).bind(hash).bind(comment).execute(&self.pool).await?;
        Ok(())
    }

    /// Records a failed report. A part of it may have arrived, so the next report is sent even if it is the same.
    pub async fn note_unreported(&self, head: &Head, cause: &str) -> Result<()> {
        let update =
            sqlx::query("UPDATE heads SET reported = NULL, failures = failures + 1, last_error = $2 WHERE id = $1");
        update.bind(head.id).bind(cause).execute(&self.pool).await?;
        Ok(())
    }
}
