//! `kubernetes_config_map_v1`.

use super::definition::Definition;
use super::schema::{extended, string_map};
use super::{metadata, payload};
use crate::backends::kubernetes::names::{Kind, Scope};
use crate::model::ResourceSchema;

static KIND: Kind = Kind::v1("", "ConfigMap", "configmaps", Scope::Namespace);
pub static DEFINITION: Definition =
    Definition { plan: payload::plan, ..Definition::new("kubernetes_config_map_v1", &KIND, schema) };

fn schema(base: ResourceSchema) -> ResourceSchema {
    extended(base, [string_map("data"), payload::binary_data(), payload::immutable()], [])
        .with_keys(|it| metadata::keys(&KIND, it))
}
