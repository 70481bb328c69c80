//! `kubernetes_namespace_v1`.

use std::time::Duration;

use super::definition::{Awaited, Definition};
use super::schema::{extended, timeouts};
use super::{metadata, service_account};
use crate::backends::kubernetes::names::{Kind, Name, Scope};
use crate::model::{Attribute, ResourceSchema, Type, Value};

pub static KIND: Kind = Kind::v1("", "Namespace", "namespaces", Scope::Cluster);
pub static DEFINITION: Definition = Definition { awaits, ..Definition::new("kubernetes_namespace_v1", &KIND, schema) };

fn schema(base: ResourceSchema) -> ResourceSchema {
    let waits = Attribute::defaulted("wait_for_default_service_account", Type::Bool, |_| false.into());
    let schema = extended(base, [waits], [timeouts("delete")]).with_keys(|it| metadata::keys(&KIND, it));
    ResourceSchema { data_loss: Some("everything in the namespace"), ..schema }
}

fn awaits(planned: &Value) -> Option<Awaited> {
    let name = Name::new(metadata::of(planned).get("name").as_str(), "default").ok()?;
    let awaited = Awaited { kind: &service_account::KIND, name, field: "/metadata", timeout: Duration::from_secs(120) };
    planned.get("wait_for_default_service_account").as_bool()?.then_some(awaited)
}
