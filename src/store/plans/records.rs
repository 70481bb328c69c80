//! Plans, from the request to the outcome.

use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row as _};
use tokio::task::block_in_place;
use uuid::Uuid;

use crate::domain::{
    AuditAction, Listing, NewPlan, PlanId, PlanOutcome, PlanRecord, PlanStatus, Provenance, Requester, Scope,
    StepOutline, Window, WorkspaceId,
};
use crate::engine::Plan;
use crate::model::{Code, Diagnostic, Serial};
use crate::store::access::audit::write_audit_entry;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::jobs::results::{JobResults, PLAN_PART};
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::queue::signals::Topic;

/// Postgres takes no statement of more than a gigabyte.
const LARGEST_PLAN_IN_MEBIBYTES: usize = 900;

/// A plan's outcome, as the columns that hold it.
struct OutcomeColumns {
    status: PlanStatus,
    outcome: Vec<u8>,
    outline: Vec<u8>,
    has_changes: bool,
    base_serial: Option<Serial>,
}

macro_rules! select_plans {
    () => {
        "SELECT p.id, p.workspace_id, w.name AS workspace, p.status, p.documents, p.options, p.has_changes,
             p.base_serial, a.id AS apply_id, p.commit, p.origin, p.pull_request, p.author, p.head_id, p.reverts,
             p.requested_by, p.requester_id, p.created_at, p.finished_at, p.withheld, p.files, p.follows_outputs,
             p.replaces, coalesce(p.asked_at, p.created_at) AS asked_at
         FROM plans p JOIN workspaces w ON w.id = p.workspace_id LEFT JOIN applies a ON a.plan_id = p.id "
    };
}

impl Store {
    /// The plan that was asked for earlier with the requester's idempotency key.
    pub async fn repeated_plan(&self, workspace: WorkspaceId, requester: &Requester) -> Result<Option<PlanId>> {
        let Some(key) = &requester.idempotency_key else { return Ok(None) };
        let query = sqlx::query_scalar("SELECT id FROM plans WHERE workspace_id = $1 AND idempotency_key = $2");
        Ok(query.bind(workspace).bind(key).fetch_optional(&self.pool).await?)
    }

    pub async fn queue_plan(&self, plan: &NewPlan, requester: &Requester) -> Result<PlanId> {
        let mut transaction = self.pool.begin().await?;
        let id = self.insert_plan(&mut transaction, plan, requester, plan.follows_outputs).await?;
        transaction.commit().await?;
        Ok(id)
    }

    /// A plan that `is_held` gets its job from [`Self::release_plans`].
    pub(in crate::store) async fn insert_plan(
        &self,
        transaction: &mut PgConnection,
        plan: &NewPlan,
        requester: &Requester,
        is_held: bool,
    ) -> Result<PlanId> {
        let id = PlanId(Uuid::now_v7());
        // The update changes nothing, but makes a repeated idempotency key return the first request's row.
        let stored: PlanId = sqlx::query_scalar(
            "INSERT INTO plans (id, workspace_id, documents, options, commit, origin, requested_by, idempotency_key,
                 requester_id, pull_request, author, reverts, withheld, inputs, restores, follows_outputs, is_held,
                 replaces, asked_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,
                 (SELECT coalesce(asked_at, created_at) FROM plans WHERE id = $18))
             ON CONFLICT (workspace_id, idempotency_key) DO UPDATE SET starts = plans.starts RETURNING id",
        )
        .bind(id)
        .bind(plan.workspace.id)
        .bind(plan.documents)
        .bind(self.vault.seal(PayloadId::PlanOptions(id), &plan.options)?)
        .bind(&plan.provenance.commit)
        .bind(&plan.provenance.origin)
        .bind(&requester.actor.name)
        .bind(&requester.idempotency_key)
        .bind(requester.actor.principal)
        .bind(plan.provenance.pull_request)
        .bind(&plan.provenance.author)
        .bind(plan.reverts)
        .bind(&plan.withheld)
        .bind(self.seal_inputs(PayloadId::PlanInputs(id), &plan.inputs)?)
        .bind(plan.options.revert)
        .bind(plan.follows_outputs)
        .bind(is_held)
        .bind(plan.replaces)
        .fetch_one(&mut *transaction)
        .await?;
        if stored == id {
            let entry = requester.actor.audit_entry(AuditAction::PlanCreate, format!("plan {id}"));
            write_audit_entry(transaction, entry.about(&plan.workspace.name)).await?;
            if !is_held {
                self.enqueue(transaction, Job::Plan(id), None).await?;
            }
        }
        Ok(stored)
    }

    pub async fn plan(&self, id: PlanId) -> Result<Option<PlanRecord>> {
        let row = sqlx::query(concat!(select_plans!(), "WHERE p.id = $1")).bind(id).fetch_optional(&self.pool).await?;
        row.map(|row| self.plan_record(&row)).transpose()
    }

    /// A plan that a job or an apply refers to, and which therefore must exist.
    pub async fn existing_plan(&self, id: PlanId) -> Result<PlanRecord> {
        self.plan(id).await?.ok_or_else(|| PayloadId::Plan(id).unusable("it is missing"))
    }

    pub async fn plans(&self, scope: &Scope, window: Window) -> Result<Listing<PlanRecord>> {
        let rows = sqlx::query(concat!(
            select_plans!(),
            "WHERE in_scope(w.name, $1) AND p.id < $2 ORDER BY p.id DESC LIMIT $3"
        ))
        .bind(scope.patterns())
        .bind(window.upper_bound())
        .bind(window.row_limit())
        .fetch_all(&self.pool)
        .await?;
        let records = rows.iter().map(|row| self.plan_record(row)).collect::<Result<_>>()?;
        Ok(window.listing(records, |plan| plan.id.0))
    }

    /// The plan must have ended.
    pub async fn plan_outcome(&self, id: PlanId) -> Result<PlanOutcome> {
        let sealed: Vec<u8> =
            sqlx::query_scalar("SELECT outcome FROM plans WHERE id = $1").bind(id).fetch_one(&self.pool).await?;
        block_in_place(|| self.vault.open_compressed(PayloadId::Plan(id), &sealed))
    }

    /// The plan must have ended.
    pub async fn plan_outline(&self, id: PlanId) -> Result<Vec<StepOutline>> {
        let sealed: Vec<u8> =
            sqlx::query_scalar("SELECT outline FROM plans WHERE id = $1").bind(id).fetch_one(&self.pool).await?;
        block_in_place(|| self.vault.open(PayloadId::PlanOutline(id), &sealed))
    }

    /// Marks the plan as running, and says how often it has been started. Gives `None` if it has ended.
    pub async fn start_plan(&self, id: PlanId) -> Result<Option<i32>> {
        let query = sqlx::query_scalar(
            "UPDATE plans SET status = 'running', starts = starts + 1
             WHERE id = $1 AND finished_at IS NULL RETURNING starts",
        );
        Ok(query.bind(id).fetch_optional(&self.control).await?)
    }

    /// Stores the outcome. If two workers have made the same plan, the first to finish counts.
    pub async fn finish_plan(&self, id: PlanId, outcome: PlanOutcome, results: &JobResults) -> Result<PlanStatus> {
        let columns = block_in_place(|| self.seal_outcome(id, outcome))?;
        sqlx::query(
            "WITH ended AS (
                 UPDATE plans SET status = $2, outcome = $3, outline = $4, has_changes = $5, base_serial = $6,
                     files = $8, finished_at = now()
                 WHERE id = $1 AND finished_at IS NULL RETURNING id, pg_notify('trueup', $7)
             )
             INSERT INTO job_logs SELECT id, $9, $10 FROM ended WHERE $10::bytea IS NOT NULL",
        )
        .bind(id)
        .bind(columns.status)
        .bind(columns.outcome)
        .bind(columns.outline)
        .bind(columns.has_changes)
        .bind(columns.base_serial)
        .bind(Topic::Ended(id.0).text())
        .bind(results.files)
        .bind(PLAN_PART)
        .bind(self.seal_log(id, PLAN_PART, &results.log)?)
        .execute(&self.pool)
        .await?;
        Ok(columns.status)
    }

    fn seal_outcome(&self, id: PlanId, outcome: PlanOutcome) -> Result<OutcomeColumns> {
        let plan = outcome.plan();
        let steps = plan.iter().flat_map(|plan| &plan.steps);
        let outline = steps.map(|step| StepOutline { subject: step.subject.to_string(), operation: step.operation });
        let columns = OutcomeColumns {
            status: if plan.is_some() { PlanStatus::Ready } else { PlanStatus::Failed },
            outcome: self.vault.seal_compressed(PayloadId::Plan(id), &outcome)?,
            outline: self.vault.seal(PayloadId::PlanOutline(id), &Vec::from_iter(outline))?,
            has_changes: plan.is_some_and(Plan::has_changes),
            base_serial: plan.map(|plan| plan.base_serial),
        };
        if plan.is_some() && columns.outcome.len() + columns.outline.len() > LARGEST_PLAN_IN_MEBIBYTES << 20 {
            let detail = format!("The limit is {LARGEST_PLAN_IN_MEBIBYTES} MiB. Plan a part of it, with targets.");
            return self.seal_outcome(
                id,
                PlanOutcome::Failed(Diagnostic::error(Code::LimitExceeded, "Plan too large", detail).into()),
            );
        }
        Ok(columns)
    }

    fn plan_record(&self, row: &PgRow) -> Result<PlanRecord> {
        Ok(from_columns!(row => PlanRecord {
            id, workspace_id, workspace, status, documents, has_changes, base_serial, apply_id, head_id, reverts,
            requested_by, requester_id, created_at, finished_at, withheld, files, follows_outputs, replaces, asked_at;
            options: self.vault.open(PayloadId::PlanOptions(row.try_get("id")?), row.try_get("options")?)?,
            provenance: from_columns!(row => Provenance { commit, origin, pull_request, author }),
        }))
    }
}
