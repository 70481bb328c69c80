//! A binding's branch, pull requests and merge queue, and what the forge has been told of each.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};
use uuid::Uuid;

use crate::domain::{BindingId, PlanId, Ref, RefId, RefName};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;

impl FromRow<'_, PgRow> for Ref {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, binding_id, version, commit, base, problem, notes, is_merged, reviewers, comment_id, reported, failures,
            last_error;
            name: ref_name_of(row)?,
        }))
    }
}

/// The ref that a row's `pull_request` and `queue_branch` name.
pub fn ref_name_of(row: &PgRow) -> sqlx::Result<RefName> {
    Ok(match (row.try_get("pull_request")?, row.try_get("queue_branch")?) {
        (None, _) => RefName::Branch,
        (Some(number), None) => RefName::PullRequest(number),
        (Some(pull_request), Some(branch)) => RefName::QueueEntry { pull_request, branch },
    })
}

impl Store {
    /// The ref, which is created if there is none.
    pub async fn ensure_ref(&self, binding: BindingId, name: &RefName) -> Result<Ref> {
        let query = sqlx::query_as(
            "INSERT INTO refs (id, binding_id, pull_request, queue_branch) VALUES ($1, $2, $3, $4)
             ON CONFLICT (binding_id, coalesce(pull_request, 0), coalesce(queue_branch, ''))
             DO UPDATE SET version = refs.version RETURNING *",
        );
        let query = query.bind(Uuid::new_v4()).bind(binding).bind(name.pull_request()).bind(name.queue_branch());
        Ok(query.fetch_one(&self.pool).await?)
    }

    pub async fn find_ref(&self, id: RefId) -> Result<Option<Ref>> {
        Ok(sqlx::query_as("SELECT * FROM refs WHERE id = $1").bind(id).fetch_optional(&self.pool).await?)
    }

    /// The branch comes first.
    pub async fn refs(&self, binding: BindingId) -> Result<Vec<Ref>> {
        let query = sqlx::query_as("SELECT * FROM refs WHERE binding_id = $1 ORDER BY pull_request NULLS FIRST");
        Ok(query.bind(binding).fetch_all(&self.pool).await?)
    }

    pub async fn forget_ref(&self, id: RefId) -> Result<()> {
        sqlx::query("DELETE FROM refs WHERE id = $1").bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// Links each head of a merged pull request to the plan that the branch has now.
    pub async fn note_merged(&self, pull: &Ref, reviewers: &[String]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        // Whoever gives the branch another plan holds this lock too, and then moves the link on.
        let lock = sqlx::query(
            "SELECT FROM workspaces WHERE id IN (SELECT workspace_id FROM heads WHERE ref_id = $1)
             ORDER BY id FOR NO KEY UPDATE",
        );
        lock.bind(pull.id).execute(&mut *transaction).await?;
        let link = sqlx::query_scalar(
            "WITH merged AS (UPDATE refs SET is_merged = true, reviewers = $2, version = version + 1 WHERE id = $1)
             UPDATE heads own SET merge_plan_id = branch.plan_id FROM heads branch JOIN refs r ON r.id = branch.ref_id
             WHERE own.ref_id = $1 AND branch.workspace_id = own.workspace_id AND r.pull_request IS NULL
                 AND branch.plan_id IS NOT NULL AND NOT own.is_preview
             RETURNING branch.plan_id",
        );
        for plan in link.bind(pull.id).bind(reviewers).fetch_all(&mut *transaction).await? {
            self.enqueue(&mut transaction, Job::FollowPlan(plan), None).await?;
        }
        self.enqueue(&mut transaction, Job::Report(pull.binding_id, pull.id), None).await?;
        Ok(transaction.commit().await?)
    }

    /// Queues a report on each ref that tells of the plan.
    pub async fn queue_reports(&self, plan: PlanId) -> Result<()> {
        let query = sqlx::query_as(
            "SELECT r.binding_id, r.id FROM heads h JOIN refs r ON r.id = h.ref_id WHERE plan_id = $1 OR merge_plan_id = $1",
        );
        for (binding, id) in query.bind(plan).fetch_all(&self.pool).await? {
            self.queue(Job::Report(binding, id)).await?;
        }
        Ok(())
    }

    /// How a status or a comment is remembered. A comment can quote values, so the hash has a key.
    pub fn report_hash(&self, of: &Ref, text: &str) -> Vec<u8> {
        self.vault.hash(of.binding_id, text.as_bytes()).to_vec()
    }

    /// Stores what the forge has now, and why it lacks the rest.
    pub async fn note_reported(&self, of: &Ref, error: Option<String>) -> Result<()> {
        let update = sqlx::query(
            "UPDATE refs SET reported = $2, comment_id = $3, last_error = $4,
                 failures = CASE WHEN $4::text IS NULL THEN 0 ELSE failures + 1 END
             WHERE id = $1",
        );
        update.bind(of.id).bind(&of.reported).bind(of.comment_id).bind(error).execute(&self.pool).await?;
        Ok(())
    }
}
