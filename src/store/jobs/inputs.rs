//! What a request gives to its own job. A trigger erases it when the job ends.

use crate::domain::{ApplyId, JobInputs, PlanId};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    pub async fn plan_inputs(&self, id: PlanId) -> Result<JobInputs> {
        let query = sqlx::query_scalar("SELECT inputs FROM plans WHERE id = $1");
        self.open_inputs(PayloadId::PlanInputs(id), query.bind(id).fetch_one(&self.pool).await?)
    }

    pub async fn apply_inputs(&self, id: ApplyId) -> Result<JobInputs> {
        let query = sqlx::query_scalar("SELECT inputs FROM applies WHERE id = $1");
        self.open_inputs(PayloadId::ApplyInputs(id), query.bind(id).fetch_one(&self.pool).await?)
    }

    pub(in crate::store) fn seal_inputs(&self, id: PayloadId, inputs: &JobInputs) -> Result<Option<Vec<u8>>> {
        (*inputs != JobInputs::default()).then(|| self.vault.seal(id, inputs)).transpose()
    }

    fn open_inputs(&self, id: PayloadId, sealed: Option<Vec<u8>>) -> Result<JobInputs> {
        sealed.map_or_else(|| Ok(JobInputs::default()), |sealed| self.vault.open(id, &sealed))
    }
}
