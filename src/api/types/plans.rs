use std::collections::BTreeMap;
use std::num::NonZeroU16;

use chrono::{DateTime, Utc};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::{Diagnostic, Difference, DriftedResource, Json, Output, PlanStatus, Review};
use crate::domain::{ApplyId, PlanId};
use crate::engine::{Action, LogLevel, Operation, PlanMode};
use crate::model;

/// The JSON body of `POST /plans`. With no files, the last applied documents are planned again, and
/// any variables given here replace theirs of the same name.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PlanRequest {
    /// The workspace, which its first plan creates. It may be given in the query instead.
    pub workspace: Option<String>,
    /// Text files, by path.
    #[schema(example = json!({"main.tf": "resource \"terraform_data\" \"a\" {}"}))]
    pub files: Option<BTreeMap<String, String>>,
    /// Other files in Base64, by path.
    pub binary_files: BTreeMap<String, String>,
    /// The paths of the files that are executable.
    pub executable_files: Vec<String>,
    /// The root module's folder, if it is not the top of the upload.
    pub root: Option<String>,
    /// Values for variables. They override any `*.tfvars` file.
    #[schema(value_type = BTreeMap<String, Value>)]
    #[serde(deserialize_with = "variables")]
    pub variables: BTreeMap<String, Json>,
    /// Variables as text, as with `-var`. Each is parsed according to its declared type.
    pub text_variables: BTreeMap<String, String>,
    /// Variables as in `TF_VAR_*`, without the prefix. Any `*.tfvars` file overrides them.
    pub environment_variables: BTreeMap<String, String>,
    /// Plans the documents and variables of this snapshot instead of files: a rollback.
    pub snapshot: Option<i64>,
    pub destroy: bool,
    /// Takes what is live as the new baseline, and changes nothing.
    pub refresh_only: bool,
    /// With `false`, plans from the stored objects. The apply still reads what it touches.
    pub refresh: Option<bool>,
    /// Plans only these addresses, and what they need.
    pub targets: Vec<String>,
    /// Leaves out these addresses, and what needs them.
    pub excludes: Vec<String>,
    /// Replaces these instances even if nothing forces it.
    pub replace: Vec<String>,
    /// Allows the plan although a provider now points to another endpoint than the one where its objects were created.
    pub accept_endpoint_change: bool,
    /// The commit that the files come from.
    pub commit: Option<String>,
    /// The folder or repository that the files come from.
    pub origin: Option<String>,
    /// The number of the pull request that the files come from. Such a plan cannot be applied.
    pub pull_request: Option<u32>,
    /// Keeps the log of the job's plugins: `error`, `warn`, `info`, `debug` or `trace`.
    #[schema(value_type = Option<String>)]
    pub log_level: Option<LogLevel>,
    /// How many objects are planned or written at once. If left out, as many as suit each provider.
    #[schema(value_type = Option<u16>, minimum = 1)]
    pub parallelism: Option<NonZeroU16>,
}

/// Documents and their variables, as in a request for a plan.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Upload {
    pub files: Option<BTreeMap<String, String>>,
    pub binary_files: BTreeMap<String, String>,
    pub root: Option<String>,
    #[schema(value_type = BTreeMap<String, Value>)]
    #[serde(deserialize_with = "variables")]
    pub variables: BTreeMap<String, Json>,
    pub text_variables: BTreeMap<String, String>,
    pub environment_variables: BTreeMap<String, String>,
}

/// Parsed values take many times the memory of their text, so variables have a lower limit than files.
fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Json>, D::Error> {
    const MAX_MEBIBYTES: usize = 8;
    let text = Box::<RawValue>::deserialize(deserializer)?;
    if text.get().len() > MAX_MEBIBYTES << 20 {
        return Err(D::Error::custom(format!("more than the limit of {MAX_MEBIBYTES} MiB; put large data in a file")));
    }
    serde_json::from_str(text.get())
        .map_err(|_| D::Error::custom(format!("expected an object, nested at most {} deep", model::Value::MAX_DEPTH)))
}

impl From<Upload> for PlanRequest {
    fn from(upload: Upload) -> Self {
        let Upload { files, binary_files, root, variables, text_variables, environment_variables } = upload;
        Self { files, binary_files, root, variables, text_variables, environment_variables, ..Self::default() }
    }
}

/// The query of `POST /plans`. All but `wait` stand in for the JSON body's fields of the same names.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    /// Holds the answer until the job ends, for at most this many seconds (up to 300).
    pub wait: Option<u32>,
    /// Required where the body is one document or an archive.
    pub workspace: Option<String>,
    pub root: Option<String>,
    pub destroy: Option<bool>,
    pub refresh_only: Option<bool>,
    pub commit: Option<String>,
    pub origin: Option<String>,
    #[param(value_type = Option<String>)]
    pub log_level: Option<LogLevel>,
}

/// The query of `GET /plans/{id}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PlanQuery {
    /// Holds the answer until the job ends, for at most this many seconds (up to 300).
    pub wait: Option<u32>,
    /// The format of the answer. All but `json` need a plan that is ready.
    #[param(inline)]
    pub format: Option<PlanFormat>,
    /// Whether `text` has terminal colours.
    pub color: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PlanFormat {
    #[default]
    Json,
    Text,
    Markdown,
    TerraformJson,
}

/// A plan as lists show it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanSummary {
    #[schema(value_type = uuid::Uuid)]
    pub id: PlanId,
    pub workspace: String,
    pub status: PlanStatus,
    /// `normal`, `destroy` or `refresh_only`.
    #[schema(value_type = String)]
    pub mode: PlanMode,
    /// Whether applying it would change anything.
    pub has_changes: bool,
    /// The serial of the state that it was made from.
    pub base_serial: Option<i64>,
    /// The apply that has used it.
    #[schema(value_type = Option<uuid::Uuid>)]
    pub apply_id: Option<ApplyId>,
    pub requested_by: String,
    pub commit: Option<String>,
    pub origin: Option<String>,
    pub pull_request: Option<i64>,
    /// Whether it was made from the workspace's bound branch, after a merge or a push.
    pub from_branch: bool,
    /// The forge login of the change's author.
    pub author: Option<String>,
    /// The stale plan that it was made in place of.
    #[schema(value_type = Option<uuid::Uuid>)]
    pub replaces: Option<PlanId>,
    /// The ephemeral variables whose values came with the request. No plan keeps those, so its apply needs them again.
    pub withheld_variables: Vec<String>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    #[serde(flatten)]
    pub summary: PlanSummary,
    pub counts: ChangeCounts,
    /// The changes, sorted by address. Unchanged resources are left out.
    pub changes: Vec<Change>,
    /// The data sources that only the apply can read.
    pub reads: Vec<Change>,
    /// The apply's steps. Each comes after those that it waits for.
    pub steps: Vec<Step>,
    pub outputs: BTreeMap<String, Output>,
    /// What was changed outside trueup since the last apply.
    pub drift: Vec<DriftedResource>,
    /// The blocks that only a follow-up plan can plan.
    pub deferred: Vec<Deferred>,
    /// The stored objects that pass to another version of a plugin, or between a native backend and a plugin.
    #[serde(default)]
    pub handovers: Vec<Handover>,
    /// The versions or commits that each remote module was pinned to, by its source.
    #[serde(default)]
    pub modules: BTreeMap<String, Vec<String>>,
    pub review: Review,
    pub diagnostics: Vec<Diagnostic>,
}

/// How many changes have each action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ChangeCounts {
    pub create: usize,
    pub update: usize,
    pub replace: usize,
    pub delete: usize,
    pub import: usize,
    pub r#move: usize,
    pub forget: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub address: String,
    pub r#type: String,
    /// `create`, `update`, `replace`, `delete`, `import`, `move` or `forget`; among `reads`, `read`.
    #[schema(value_type = String)]
    pub action: Action,
    /// What serves the type: `native`, or a plugin such as `plugin hashicorp/random 3.9.0`.
    pub served_by: String,
    pub diff: Vec<Difference>,
    /// The reason for the change, if the diff does not show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What a delete or replacement destroys for good.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub data_loss: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_address: Option<String>,
    /// Set for an old object that an earlier replacement left behind at this address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    /// The `local-exec` provisioners that the apply runs for it, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Command {
    /// Whether it runs before the delete, and not after the create.
    pub at_destroy: bool,
    pub continues_on_failure: bool,
    /// Those of `command`, `interpreter`, `working_dir`, `environment` and `quiet` that are set.
    pub arguments: BTreeMap<String, Output>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub index: usize,
    pub address: String,
    /// `create`, `update`, `delete`, `detach`, `read`, or `wait`, which only joins other steps.
    #[schema(value_type = String)]
    pub operation: Operation,
    pub after: Vec<Edge>,
}

/// A step that must be done first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Edge {
    pub step: usize,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Handover {
    /// What served the types so far, written like a change's `served_by`.
    pub from: String,
    pub to: String,
    pub types: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deferred {
    pub address: String,
    pub reason: String,
}
