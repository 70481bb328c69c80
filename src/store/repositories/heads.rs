//! The newest planned commit of each stack, on the bound branch and on each pull request to it.

use std::collections::BTreeSet;

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::authors::note_authors;
use crate::domain::{Head, HeadId, NewPlan, PlanId, Ref, RefId, RefName, Requester, WorkspaceId};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::workspaces::lock::lock_workspace;

macro_rules! select_heads {
    () => {
        "SELECT h.*, w.name AS workspace
         FROM heads h JOIN workspaces w ON w.id = h.workspace_id JOIN refs r ON r.id = h.ref_id "
    };
}

impl FromRow<'_, PgRow> for Head {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, ref_id, workspace_id, workspace, commit, plan_id, problem, merge_plan_id, is_preview, is_reported,
        }))
    }
}

/// A ref's new commit, and what that means for its stacks.
pub struct RefMove {
    pub commit: String,
    /// Whether the next commit of the branch is to be compared with this one.
    pub is_base: bool,
    pub problem: Option<String>,
    pub notes: Vec<String>,
    pub heads: Vec<HeadMove>,
    pub requester: Requester,
}

pub struct HeadMove {
    pub workspace: WorkspaceId,
    /// The plan, or why the commit's files cannot be used.
    pub plan: Result<NewPlan, String>,
    /// Who wrote what is new on the branch.
    pub authors: BTreeSet<String>,
    /// Whether it waits for no stack that it depends on.
    pub skips_order: bool,
    /// A head that exists already keeps its own value.
    pub is_preview: bool,
}

impl Store {
    /// Each comes after those that it depends on.
    pub async fn heads(&self, of: RefId) -> Result<Vec<Head>> {
        let query = sqlx::query_as(concat!(
            select_heads!(),
            "WHERE r.id = $1 ORDER BY (SELECT count(*) FROM upstream(w.id)), w.name"
        ));
        Ok(query.bind(of).fetch_all(&self.pool).await?)
    }

    /// The workspace's heads on all refs.
    pub async fn heads_of(&self, workspace: WorkspaceId) -> Result<Vec<Head>> {
        Ok(sqlx::query_as(concat!(select_heads!(), "WHERE w.id = $1")).bind(workspace).fetch_all(&self.pool).await?)
    }

    pub async fn branch_head(&self, workspace: WorkspaceId) -> Result<Option<Head>> {
        let query = sqlx::query_as(concat!(select_heads!(), "WHERE w.id = $1 AND r.pull_request IS NULL"));
        Ok(query.bind(workspace).fetch_optional(&self.pool).await?)
    }

    /// The head whose newest plan this is.
    pub async fn head_with(&self, plan: PlanId) -> Result<Option<Head>> {
        let query = sqlx::query_as(concat!(select_heads!(), "WHERE h.plan_id = $1"));
        Ok(query.bind(plan).fetch_optional(&self.pool).await?)
    }

    /// Gives the stacks their new plans, so that their earlier ones can no longer be applied. A pull request loses the
    /// heads of its earlier commits. Gives `false` if the ref has moved since it was read.
    pub async fn move_ref(&self, from: &Ref, to: RefMove) -> Result<bool> {
        let RefMove { commit, is_base, problem, notes, mut heads, requester } = to;
        let mut transaction = self.pool.begin().await?;
        // Applies are admitted under these locks.
        heads.sort_by_key(|head| head.workspace);
        for head in &heads {
            lock_workspace(&mut transaction, head.workspace).await?;
        }
        let update = sqlx::query(
            "WITH dropped AS (DELETE FROM heads WHERE ref_id = $1 AND $7 AND commit <> $3)
             UPDATE refs SET version = version + 1, commit = $3, base = CASE WHEN $4 THEN $3 ELSE base END, problem = $5,
                 notes = $6, failures = 0
             WHERE id = $1 AND version = $2",
        );
        let update = update.bind(from.id).bind(from.version).bind(&commit).bind(is_base).bind(problem).bind(notes);
        if update.bind(from.name != RefName::Branch).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        for head in &heads {
            self.write_head(&mut transaction, from.id, &commit, head, &requester).await?;
        }
        if from.name == RefName::Branch {
            let planned = sqlx::query("UPDATE stacks SET is_changed = false WHERE workspace_id = ANY($1)");
            planned.bind(Vec::from_iter(heads.iter().map(|head| head.workspace))).execute(&mut *transaction).await?;
        }
        self.enqueue(&mut transaction, Job::Report(from.binding_id, from.id), None).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Gives a head of the branch another plan of the same files, unless it has got one since it was read. Once its
    /// last plan is applied, the new one belongs to the status of the branch's newest commit.
    pub async fn replan_head(&self, head: &Head, plan: NewPlan, requester: &Requester) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        lock_workspace(&mut transaction, head.workspace_id).await?;
        let unmoved = sqlx::query_as(
            "SELECT skips_order, CASE WHEN is_reported THEN coalesce(r.base, h.commit) ELSE h.commit END
             FROM heads h JOIN refs r ON r.id = h.ref_id WHERE h.id = $1 AND plan_id = $2",
        );
        let unmoved = unmoved.bind(head.id).bind(head.plan_id).fetch_optional(&mut *transaction).await?;
        let Some((skipped, commit)): Option<(bool, String)> = unmoved else {
            return Ok(());
        };
        let skips_order = skipped && plan.replaces.is_some();
        let to = HeadMove {
            workspace: head.workspace_id,
            plan: Ok(plan),
            authors: BTreeSet::new(),
            skips_order,
            is_preview: false,
        };
        let plan = self.write_head(&mut transaction, head.ref_id, &commit, &to, requester).await?;
        transaction.commit().await?;
        if let Some(plan) = plan { self.queue_reports(plan).await } else { Ok(()) }
    }

    async fn write_head(
        &self,
        transaction: &mut PgConnection,
        of: RefId,
        commit: &str,
        HeadMove { workspace, plan, authors, skips_order, is_preview }: &HeadMove,
        requester: &Requester,
    ) -> Result<Option<PlanId>> {
        let (plan, problem) = match plan {
            Ok(plan) => (Some(self.insert_plan(transaction, plan, requester, true).await?), None),
            Err(problem) => (None, Some(problem)),
        };
        // A merged pull request follows the branch's plans until one of them is applied.
        let put = sqlx::query(
            "WITH head AS (
                 INSERT INTO heads (id, ref_id, workspace_id, commit, plan_id, problem, skips_order, is_preview)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (workspace_id, ref_id)
                 DO UPDATE SET commit = $4, plan_id = $5, problem = $6, skips_order = $7, is_reported = false
                 RETURNING id
             ), merged AS (
                 UPDATE heads h SET merge_plan_id = $5 FROM refs pull, refs own
                 WHERE own.id = $2 AND own.pull_request IS NULL AND pull.id = h.ref_id AND pull.is_merged
                     AND h.workspace_id = $3 AND NOT h.is_preview AND NOT EXISTS (
                         SELECT FROM applies WHERE plan_id = h.merge_plan_id AND status NOT IN ('failed', 'cancelled')
                     )
             )
             UPDATE plans SET head_id = head.id FROM head WHERE plans.id = $5",
        );
        let put = put.bind(HeadId(Uuid::now_v7())).bind(of).bind(workspace).bind(commit).bind(plan).bind(problem);
        put.bind(skips_order).bind(is_preview).execute(&mut *transaction).await?;
        note_authors(transaction, *workspace, authors).await?;
        Ok(plan)
    }

    /// Notes that the forge knows of these plans' applies.
    pub async fn note_applies_reported(&self, plans: &[PlanId]) -> Result<()> {
        sqlx::query("UPDATE heads SET is_reported = true WHERE plan_id = ANY($1)")
            .bind(plans)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
