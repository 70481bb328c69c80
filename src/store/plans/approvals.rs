//! Who has approved a plan.

use sqlx::FromRow;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, Approval, AuditAction, PlanId, PlanRecord, TokenId, TokenInChain};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;

impl FromRow<'_, PgRow> for Approval {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { approved_by, approved_at }))
    }
}

impl FromRow<'_, PgRow> for TokenInChain {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { id, name, trust, created_at }))
    }
}

impl Store {
    /// The plan's approvals, oldest first.
    pub async fn approvals(&self, plan: PlanId) -> Result<Vec<Approval>> {
        let query = sqlx::query_as("SELECT * FROM approvals WHERE plan_id = $1 ORDER BY approved_at");
        Ok(query.bind(plan).fetch_all(&self.pool).await?)
    }

    /// Stores an approval. Gives `false` if the token that it counts for has approved the plan before.
    pub async fn approve(&self, plan: &PlanRecord, counts_for: TokenId, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::PlanApprove, format!("plan {}", plan.id));
        let mut transaction = self.audited(entry.about(&plan.workspace)).await?;
        let insertion = sqlx::query("INSERT INTO approvals VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        if insertion.bind(plan.id).bind(counts_for).bind(&actor.name).execute(&mut *transaction).await?.rows_affected()
            == 0
        {
            return Ok(false);
        }
        self.enqueue(&mut transaction, Job::FollowPlan(plan.id), None).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// The token itself, then its issuer, and so on, up to but without the server's own.
    pub async fn token_chain(&self, token: TokenId) -> Result<Vec<TokenInChain>> {
        let query = sqlx::query_as(
            "WITH RECURSIVE chain AS (
                 SELECT *, 0 AS depth FROM tokens WHERE id = $1
                 UNION ALL SELECT t.*, depth + 1 FROM tokens t JOIN chain ON t.id = chain.issued_by
             )
             SELECT id, name, trust, created_at FROM chain ORDER BY depth",
        );
        Ok(query.bind(token).fetch_all(&self.pool).await?)
    }
}
