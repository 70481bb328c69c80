use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Ruling;
use crate::domain::ErrorCode;

/// Whether a ready plan may be applied.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Review {
    /// The denials and warnings of the workspace's policies, denials first.
    #[schema(value_type = Vec<RulingSchema>)]
    pub rulings: Vec<Ruling>,
    pub approvals: Vec<Approval>,
    pub required_approvals: i64,
    /// The error that `POST /applies` would give now, if it would refuse the plan.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub approved_by: String,
    pub approved_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Obstacle {
    #[schema(value_type = String, example = "approval_required")]
    pub code: ErrorCode,
    pub detail: String,
}

/// The body of `PUT /workspaces/{name}/policies/{policy}`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyRequest {
    /// One Rego module.
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Policy {
    pub name: String,
    pub source: String,
    /// The names of the rules that deny or warn, such as `main.deny`. A library has none.
    pub rules: Vec<String>,
    /// The pattern that it is stored for, if it is shared among workspaces.
    pub shared_by: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// A denial or a warning from one policy rule.
#[derive(ToSchema)]
#[schema(as = Ruling)]
#[allow(dead_code, reason = "it describes a type of a layer that knows nothing of OpenAPI")]
struct RulingSchema {
    level: LevelSchema,
    /// The rule's name, such as `main.deny`. Null if the policies could not be evaluated.
    rule: Option<String>,
    message: String,
}

#[derive(ToSchema)]
#[schema(as = Level, rename_all = "snake_case")]
#[allow(dead_code, reason = "it describes a type of a layer that knows nothing of OpenAPI")]
enum LevelSchema {
    Deny,
    Warn,
}
