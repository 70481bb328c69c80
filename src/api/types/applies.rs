use std::collections::BTreeMap;
use std::num::NonZeroU16;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ApplyStatus, Diagnostic, Json, Output, StepStatus};
use crate::domain::{ApplyId, PlanId};
use crate::engine::{LogLevel, Operation};

/// The variables are the plan's `withheld_variables`, in any of the three forms that a plan takes.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    #[schema(value_type = uuid::Uuid)]
    pub plan_id: PlanId,
    #[schema(value_type = BTreeMap<String, Value>)]
    #[serde(default)]
    pub variables: BTreeMap<String, Json>,
    #[serde(default)]
    pub text_variables: BTreeMap<String, String>,
    #[serde(default)]
    pub environment_variables: BTreeMap<String, String>,
    /// Keeps the log of the job's plugins: `error`, `warn`, `info`, `debug` or `trace`.
    #[schema(value_type = Option<String>)]
    pub log_level: Option<LogLevel>,
    /// How many objects are planned or written at once. If left out, as many as suit each provider.
    #[schema(value_type = Option<u16>, minimum = 1)]
    pub parallelism: Option<NonZeroU16>,
}

/// An apply as lists show it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ApplySummary {
    #[schema(value_type = uuid::Uuid)]
    pub id: ApplyId,
    #[schema(value_type = uuid::Uuid)]
    pub plan_id: PlanId,
    pub workspace: String,
    pub status: ApplyStatus,
    pub requested_by: String,
    /// Who asked to cancel it. Calls in flight finish before it ends.
    pub cancelled_by: Option<String>,
    /// The commit that the plan's files came from.
    pub commit: Option<String>,
    /// The serial of the state after the apply.
    pub serial: Option<i64>,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Apply {
    #[serde(flatten)]
    pub summary: ApplySummary,
    /// The plan's steps.
    pub steps: Vec<ApplyStep>,
    /// The workspace's outputs when the apply ended.
    pub outputs: BTreeMap<String, Output>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ApplyStep {
    pub index: usize,
    pub address: String,
    #[schema(value_type = String, example = "create")]
    pub operation: Operation,
    pub status: StepStatus,
    pub error: Option<String>,
}

/// The `data` of one event of `GET /applies/{id}/events`. The stream ends after a final status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum ApplyEvent {
    Status { at: DateTime<Utc>, status: ApplyStatus },
    Step { at: DateTime<Utc>, step: ApplyStep },
}
