//! Who has approved a plan.

use sqlx::FromRow;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, Approval, AuditAction, PlanId, PlanRecord, PrincipalId, Signatory, TokenId, Voice};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;

impl FromRow<'_, PgRow> for Approval {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { approved_by, approved_at }))
    }
}

impl FromRow<'_, PgRow> for Signatory {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { id, login, is_pipeline, issued_at }))
    }
}

impl Store {
    /// The plan's approvals, oldest first.
    pub async fn approvals(&self, plan: PlanId) -> Result<Vec<Approval>> {
        let query = sqlx::query_as("SELECT * FROM approvals WHERE plan_id = $1 ORDER BY approved_at");
        Ok(query.bind(plan).fetch_all(&self.pool).await?)
    }

    /// Stores an approval. Gives `false` if whoever it counts for has approved the plan before.
    pub async fn approve(&self, plan: &PlanRecord, voice: &Voice, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::PlanApprove, format!("plan {}", plan.id));
        let mut transaction = self.audited(entry.about(&plan.workspace)).await?;
        let insertion = sqlx::query(
            "INSERT INTO approvals (plan_id, voice, login, approved_by) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        let insertion = insertion.bind(plan.id).bind(voice.principal).bind(&voice.login).bind(&actor.name);
        if insertion.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        self.enqueue(&mut transaction, Job::FollowPlan(plan.id), None).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Gives a plan the approvals of the one that it replaces.
    pub async fn copy_approvals(&self, from: PlanId, to: PlanId) -> Result<()> {
        let copy = sqlx::query(
            "INSERT INTO approvals (plan_id, voice, login, approved_by, approved_at)
             SELECT $2, voice, login, approved_by, approved_at FROM approvals WHERE plan_id = $1 ON CONFLICT DO NOTHING",
        );
        copy.bind(from).bind(to).execute(&self.pool).await?;
        Ok(())
    }

    /// Whether the principal's own approval is among the plan's.
    pub async fn has_approved(&self, plan: PlanId, principal: PrincipalId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM approvals WHERE plan_id = $1 AND voice = $2)");
        Ok(query.bind(plan).bind(principal).fetch_one(&self.pool).await?)
    }

    /// The token itself, then its issuer, and so on, up to but without the first admin.
    pub async fn token_chain(&self, token: TokenId) -> Result<Vec<Signatory>> {
        let query = sqlx::query_as(
            "WITH RECURSIVE chain AS (
                 SELECT *, 0 AS depth FROM tokens WHERE id = $1
                 UNION ALL SELECT t.*, depth + 1 FROM tokens t JOIN chain ON t.id = chain.issued_by
             )
             SELECT id, name AS login, trust IS NOT NULL AS is_pipeline, created_at AS issued_at FROM chain ORDER BY depth",
        );
        Ok(query.bind(token).fetch_all(&self.pool).await?)
    }
}
