//! Puts jobs in the queue, which is graphile_worker's.
//!
//! A job is only a hint to look at a row, and may arrive twice. What has been done, how often it was
//! started and who may write are all in trueup's own tables.

use std::time::Duration;

use chrono::{DateTime, Utc};
use graphile_worker::{JobSpec, WorkerUtils};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::domain::{BindingId, DeliveryId, DriftCheckId, PlanId, PrincipalId, ReceiverId, RefId, WorkspaceId};
use crate::store::error::Result;
use crate::store::handle::Store;

pub const QUEUE_SCHEMA: &str = "graphile_worker";

/// How often the queue tries a job. Only errors of Postgres cause another try, and the pauses add up to hours.
pub const MAX_ATTEMPTS: i16 = 12;

/// Each kind has its own workers, so that a plan never waits behind applies, drift checks or a forge that is down.
pub const LANES: [&str; 6] = ["plan", "apply", "drift_check", "errand", "forge", "event_check"];

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Plan(PlanId),
    /// Runs the workspace's oldest unfinished apply, whichever that is by then.
    Apply(WorkspaceId),
    DriftCheck(DriftCheckId),
    /// A drift check that yields to those that someone waits for.
    ScheduledCheck(DriftCheckId),
    /// A drift check of the objects that events have named.
    EventCheck(DriftCheckId),
    /// Reads the state that the workspace follows.
    LookAtBucket(WorkspaceId),
    /// Does whatever is due now that the plan was approved, or its apply has ended.
    FollowPlan(PlanId),
    /// Sends the receiver's pending messages.
    Notify(ReceiverId),
    /// Asks the issuer whether the person is still there, and in which groups.
    CheckPerson(PrincipalId),
    /// Plans again what a new state of the workspace has made stale, and the workspaces that read its outputs.
    FollowState(WorkspaceId),
    Delivery(BindingId, DeliveryId),
    /// Asks the forge for what no webhook has announced.
    Poll(BindingId),
    /// Reports on a ref to the forge.
    Report(BindingId, RefId),
}

impl Job {
    pub fn lane(self) -> &'static str {
        match self {
            Self::Plan(_) => LANES[0],
            Self::Apply(_) => LANES[1],
            Self::DriftCheck(_) | Self::ScheduledCheck(_) => LANES[2],
            Self::FollowPlan(_) | Self::FollowState(_) | Self::Notify(_) => LANES[3],
            Self::Delivery(..) | Self::Poll(_) | Self::Report(..) | Self::LookAtBucket(_) | Self::CheckPerson(_) => {
                LANES[4]
            }
            Self::EventCheck(_) => LANES[5],
        }
    }

    /// Jobs with the same queue name run one at a time.
    pub(super) fn queue_name(self) -> Option<Uuid> {
        match self {
            Self::Notify(ReceiverId(id))
            | Self::CheckPerson(PrincipalId(id))
            | Self::Delivery(BindingId(id), _)
            | Self::Poll(BindingId(id))
            | Self::Report(BindingId(id), _) => Some(id),
            _ => None,
        }
    }
}

impl Store {
    pub(in crate::store) async fn enqueue(
        &self,
        connection: &mut PgConnection,
        job: Job,
        delay: Option<Duration>,
    ) -> Result<()> {
        self.enqueue_at(connection, job, delay.map(|delay| Utc::now() + delay)).await
    }

    pub(in crate::store) async fn enqueue_at(
        &self,
        connection: &mut PgConnection,
        job: Job,
        run_at: Option<DateTime<Utc>>,
    ) -> Result<()> {
        let spec = JobSpec {
            run_at,
            max_attempts: Some(MAX_ATTEMPTS),
            queue_name: job.queue_name().map(|id| id.to_string()),
            // One report tells of all that has happened before it runs, and one poll finds all.
            job_key: match job {
                Job::Report(_, id) => Some(format!("report {id}")),
                Job::Poll(id) => Some(format!("poll {id}")),
                _ => None,
            },
            priority: matches!(job, Job::ScheduledCheck(_)).then_some(1),
            ..JobSpec::default()
        };
        let queue = WorkerUtils::new(self.pool.clone(), QUEUE_SCHEMA);
        queue.with_executor(connection).add_raw_job(job.lane(), job, spec).await?;
        Ok(())
    }

    pub async fn queue(&self, job: Job) -> Result<()> {
        self.enqueue(&mut *self.pool.acquire().await?, job, None).await
    }
}
