//! `kubernetes_role_v1`.

use super::definition::Definition;
use super::metadata;
use super::schema::extended;
use crate::backends::kubernetes::names::{Kind, RBAC, Scope};
use crate::model::{Attribute, BlockSchema, NestedBlock, ResourceSchema, Type};

static KIND: Kind = Kind::v1(RBAC, "Role", "roles", Scope::Namespace);
pub static DEFINITION: Definition = Definition::new("kubernetes_role_v1", &KIND, schema);

fn schema(base: ResourceSchema) -> ResourceSchema {
    let strings = || Type::set(Type::String);
    let rule = BlockSchema::new([
        Attribute::required("api_groups", strings()),
        Attribute::required("resources", strings()),
        Attribute::optional("resource_names", strings()),
        Attribute::required("verbs", strings()),
    ]);
    extended(base, [], [NestedBlock::list("rule", rule).at_least(1)]).with_keys(|it| metadata::keys(&KIND, it))
}
