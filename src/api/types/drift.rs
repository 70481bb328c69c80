use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{CheckCause, Diagnostic, Difference, DriftStatus};
use crate::domain::{DriftCheckId, FindingId};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DriftRequest {
    pub workspace: String,
}

/// The query of `GET /drift`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DriftQuery {
    pub workspace: Option<String>,
    #[param(inline)]
    pub status: Option<DriftStatus>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// From 1 to 1000; 100 if left out.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DriftReport {
    #[schema(value_type = uuid::Uuid)]
    pub id: DriftCheckId,
    pub workspace: String,
    pub status: DriftStatus,
    pub cause: CheckCause,
    /// The serial of the state that was checked.
    pub serial: Option<i64>,
    pub requested_by: String,
    pub checked_at: Option<DateTime<Utc>>,
    /// The resources that have drifted or could not be read.
    pub resources: Vec<DriftedResource>,
    /// Objects that this workspace does not manage, of the same types and in the same places as those that it does.
    /// They do not count as drift.
    pub unmanaged: Vec<UnmanagedObject>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnmanagedObject {
    pub r#type: String,
    /// The object's id, as in an `import` block.
    pub id: String,
    pub provider: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DriftedResource {
    pub address: String,
    pub status: Finding,
    /// The differences from what was applied to what is there now.
    pub diff: Vec<Difference>,
    /// It is missing, and another object has its name. `diff` then leads to that one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recreated: bool,
    /// Why it is unreadable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Set for an old object that an earlier replacement left behind at this address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    /// The finding's id, which lasts as long as the finding stays the same. A plan's `drift` has neither this field nor
    /// `first_seen`, `changed_by` and `acknowledged`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<uuid::Uuid>)]
    pub id: Option<FindingId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<DateTime<Utc>>,
    /// Who changed the object, latest first, if the system can tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_by: Vec<Edit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<Acknowledgement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Edit {
    #[schema(example = "kubectl-edit")]
    pub by: String,
    pub at: Option<DateTime<Utc>>,
    /// The paths of the differences that this editor has made, if the system can tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

/// What a cloud's audit events have led to.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EventsReceived {
    /// How many objects they name. Those are checked within seconds.
    pub objects: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    pub by: String,
    pub at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Modified,
    Missing,
    Unreadable,
}
