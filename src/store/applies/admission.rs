//! Queues applies. The rule that admits one is [`AdmissionFacts::obstacle`], and it is asked under the workspace's
//! lock.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use crate::domain::{AdmissionFacts, ApplyId, AuditAction, JobInputs, Obstacle, PlanId, PlanRecord, Requester};
use crate::store::access::audit::write_audit_entry;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::workspaces::lock::lock_workspace;

/// What came of asking for an apply.
pub enum Admission {
    /// It was queued now, or earlier under the same idempotency key.
    Queued(ApplyId),
    Refused(Obstacle),
}

impl FromRow<'_, PgRow> for AdmissionFacts {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            apply_id, pull_request, is_superseded, is_terraforms, is_from_elsewhere, replaced_by, base_serial, serial,
            due_revision, denied, approvals, required_approvals,
        }))
    }
}

impl Store {
    /// Queues the apply of a ready plan. There is no other way to create an apply.
    pub async fn queue_apply(&self, plan: &PlanRecord, requester: &Requester, inputs: &JobInputs) -> Result<Admission> {
        let mut transaction = self.pool.begin().await?;
        lock_workspace(&mut transaction, plan.workspace_id).await?;
        let repeated = sqlx::query_scalar("SELECT id FROM applies WHERE workspace_id = $1 AND idempotency_key = $2");
        let repeated = repeated.bind(plan.workspace_id).bind(&requester.idempotency_key);
        if let Some(first) = repeated.fetch_optional(&mut *transaction).await? {
            return Ok(Admission::Queued(first));
        }
        if let Some(obstacle) = admission_facts(&mut transaction, plan.id).await?.obstacle() {
            return Ok(Admission::Refused(obstacle));
        }

        let id = ApplyId(Uuid::now_v7());
        sqlx::query(
            "INSERT INTO applies (id, workspace_id, plan_id, requested_by, idempotency_key, inputs)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(id)
        .bind(plan.workspace_id)
        .bind(plan.id)
        .bind(&requester.actor.name)
        .bind(&requester.idempotency_key)
        .bind(self.seal_inputs(PayloadId::ApplyInputs(id), inputs)?)
        .execute(&mut *transaction)
        .await?;
        let entry = requester.actor.audit_entry(AuditAction::ApplyCreate, format!("apply {id} of plan {}", plan.id));
        write_audit_entry(&mut transaction, entry.about(&plan.workspace)).await?;
        self.enqueue(&mut transaction, Job::Apply(plan.workspace_id), None).await?;
        transaction.commit().await?;
        Ok(Admission::Queued(id))
    }

    /// The plan must be ready.
    pub async fn admission_facts(&self, plan: PlanId) -> Result<AdmissionFacts> {
        admission_facts(&mut *self.pool.acquire().await?, plan).await
    }
}

async fn admission_facts(connection: &mut PgConnection, plan: PlanId) -> Result<AdmissionFacts> {
    let query = sqlx::query_as(
        "SELECT a.id AS apply_id, p.pull_request, p.base_serial, w.serial, p.denied,
             p.head_id IS NOT NULL AND NOT EXISTS (SELECT FROM heads WHERE plan_id = p.id) AS is_superseded,
             w.managed_by = 'terraform' OR EXISTS (SELECT FROM terraform_locks WHERE workspace_id = w.id) AS is_terraforms,
             w.repository_only AND p.head_id IS NULL AND NOT p.restores AS is_from_elsewhere,
             (SELECT id FROM plans WHERE replaces = p.id LIMIT 1) AS replaced_by,
             CASE WHEN a.id IS NULL AND p.policy_revision < policies.revision THEN policies.revision END AS due_revision,
             (SELECT count(*) FROM approvals WHERE plan_id = p.id) AS approvals,
             CASE WHEN p.has_changes AND p.pull_request IS NULL THEN w.required_approvals ELSE 0 END::bigint
                 AS required_approvals
         FROM plans p JOIN workspaces w ON w.id = p.workspace_id LEFT JOIN applies a ON a.plan_id = p.id,
             LATERAL (SELECT sum(policy_revision)::bigint AS revision FROM owners_of(w.name)) policies
         WHERE p.id = $1",
    );
    Ok(query.bind(plan).fetch_one(connection).await?)
}
