//! `kubernetes_service_account_v1`.

use serde_json::Value as Json;

use super::definition::Definition;
use super::foreign::PrivateData;
use super::metadata;
use super::schema::{extended, timeouts};
use crate::backends::kubernetes::names::{Kind, Scope};
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, NestedBlock, Nesting, ResourceSchema, Type, Value};

pub static KIND: Kind = Kind::v1("", "ServiceAccount", "serviceaccounts", Scope::Namespace);
pub static DEFINITION: Definition =
    Definition { after_read, ..Definition::new("kubernetes_service_account_v1", &KIND, schema) };

fn schema(base: ResourceSchema) -> ResourceSchema {
    let names =
        |block| NestedBlock::new(block, Nesting::Set, BlockSchema::new([Attribute::optional("name", Type::String)]));
    let attributes = [
        Attribute::defaulted("automount_service_account_token", Type::Bool, |_| true.into()),
        Attribute::server_owned("default_secret_name", Type::String),
    ];
    extended(base, attributes, [names("image_pull_secret"), names("secret"), timeouts("create")])
        .with_keys(|it| metadata::keys(&KIND, it))
}

/// Before version 1.24, Kubernetes gave each account a secret, which Terraform's state still names.
fn after_read(object: &mut Json, known: &Value, _: &mut PrivateData) -> Result<(), BackendError> {
    if let (Some(Json::Array(secrets)), Some(generated)) =
        (object.get_mut("secrets"), known.get("default_secret_name").as_str())
    {
        secrets.retain(|secret| secret["name"] != generated);
    }
    Ok(())
}
