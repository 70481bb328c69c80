//! How OpenAPI describes the answers that are not simply one type as JSON, and a parameter that many routes have.

use utoipa::openapi::schema::{AnyOfBuilder, ObjectBuilder, Type};
use utoipa::openapi::{Ref, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::types::{ApplyEvent, Plan, State};

/// Declares a name for a schema, which `$build` makes around a reference to `$inner`.
macro_rules! shape {
    ($name:ident, $inner:ty, $build:expr) => {
        pub struct $name;

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                $build(Ref::from_schema_name(<$inner>::name())).into()
            }
        }

        impl ToSchema for $name {
            fn schemas(all: &mut Vec<(String, RefOr<Schema>)>) {
                all.push((<$inner>::name().into(), <$inner>::schema()));
                <$inner>::schemas(all);
            }
        }
    };
}

shape!(PlanInAnyFormat, Plan, |own| or_terraforms(own, "terraform-json", "format_version"));
shape!(StateInAnyFormat, State, |own| or_terraforms(own, "tfstate", "lineage"));
shape!(ApplyEventFrame, ApplyEvent, frame);

/// Either trueup's own schema or Terraform's format, which is recognised by the field `mark`.
fn or_terraforms(own: Ref, format: &str, mark: &str) -> Schema {
    let theirs = ObjectBuilder::new().description(Some(format!("Terraform's format, with `?format={format}`")));
    AnyOfBuilder::new().item(own).item(theirs.property(mark, String::schema()).required(mark)).into()
}

/// One server-sent event.
fn frame(content: Ref) -> Schema {
    let data = ObjectBuilder::new().schema_type(Type::String).content_media_type("application/json");
    let frame = ObjectBuilder::new().property("id", String::schema());
    frame.property("data", data.content_schema(Some(content))).required("data").into()
}

/// The `{name}` of a route for a setting that workspaces can share.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "It only describes the parameter.")]
pub struct OwnerPath {
    /// A workspace, or a pattern such as `prod-*`.
    name: String,
}
