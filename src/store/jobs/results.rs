//! The logs of plans and applies.

use std::ops::RangeInclusive;

use tokio::task::block_in_place;

use crate::domain::{FilesId, PlanId};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;

/// The parts of an apply's log are numbered by fencing tokens, which are all higher.
pub const PLAN_PART: i64 = 0;

/// What a plan leaves besides its outcome.
#[derive(Default)]
pub struct JobResults {
    pub files: Option<FilesId>,
    pub log: String,
}

impl Store {
    pub async fn plan_log(&self, plan: PlanId) -> Result<String> {
        self.log(plan, PLAN_PART..=PLAN_PART).await
    }

    /// The log of the plan's apply, from every worker that has run it.
    pub async fn apply_log(&self, plan: PlanId) -> Result<String> {
        self.log(plan, PLAN_PART + 1..=i64::MAX).await
    }

    async fn log(&self, plan: PlanId, parts: RangeInclusive<i64>) -> Result<String> {
        let query = sqlx::query_as(
            "SELECT part, content FROM job_logs WHERE plan_id = $1 AND part BETWEEN $2 AND $3 ORDER BY part",
        );
        let rows: Vec<(i64, Vec<u8>)> =
            query.bind(plan).bind(parts.start()).bind(parts.end()).fetch_all(&self.pool).await?;
        let open =
            |(part, sealed): &(i64, Vec<u8>)| self.vault.open_compressed::<String>(PayloadId::Log(plan, *part), sealed);
        block_in_place(|| rows.iter().map(open).collect())
    }

    pub(in crate::store) fn seal_log(&self, plan: PlanId, part: i64, log: &str) -> Result<Option<Vec<u8>>> {
        let seal = || block_in_place(|| self.vault.seal_compressed(PayloadId::Log(plan, part), &log));
        (!log.is_empty()).then(seal).transpose()
    }
}
