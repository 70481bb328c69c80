use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::lang::StoredVariable;
use crate::model::{self, Str};

/// What `trueup console` evaluates against. Each value is tagged with its type and its marks, in trueup's own form.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct KnownValues {
    /// The value of `terraform.workspace`.
    pub terraform_workspace: String,
    /// The resources and data sources, by address. A sensitive or masked part is unknown, unless it is revealed.
    #[schema(value_type = BTreeMap<String, Object>)]
    pub objects: BTreeMap<String, model::Value>,
    /// The stored variables. A sensitive one is always unknown.
    #[schema(value_type = BTreeMap<String, Object>)]
    pub variables: BTreeMap<Str, StoredVariable>,
}
