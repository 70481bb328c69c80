//! The `provider "opc"` block, and the `OPC_*` variables that stand in for its arguments.

use super::client::Access;
use super::names::Owner;
use crate::backends::toolkit::{Settings, Variables, invalid, without_arguments};
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, Type};

pub const VARIABLES: Variables = &[
    ("endpoint", "OPC_ENDPOINT"),
    ("identity_domain", "OPC_IDENTITY_DOMAIN"),
    ("user", "OPC_USERNAME"),
    ("password", "OPC_PASSWORD"),
    ("insecure", "OPC_INSECURE"),
];

pub fn schema() -> BlockSchema {
    let text = |name| Attribute::optional(name, Type::String);
    let block = BlockSchema::new([
        text("endpoint").binds_connection(),
        text("identity_domain").binds_connection(),
        text("user"),
        text("password").sensitive(),
        Attribute::optional("insecure", Type::Bool).binds_connection(),
        Attribute::optional("max_retries", Type::Number).described("trueup retries by its own rules instead."),
    ]);
    let unused = "storage_endpoint storage_service_id lbaas_endpoint";
    without_arguments(block, unused, "trueup has no storage or load balancer types.")
}

pub fn resolve(settings: Settings<'_>) -> Result<Access, BackendError> {
    let endpoint = settings.required("endpoint")?;
    let user = Owner::new(&settings.required("identity_domain")?, &settings.required("user")?);
    Ok(Access {
        endpoint: endpoint.trim().parse().map_err(|error| invalid("endpoint", format!("is not a URL: {error}")))?,
        user: user.ok_or_else(|| invalid("user", "and identity_domain must be plain names, without slashes"))?,
        password: settings.required("password")?,
        insecure: settings.flag("insecure")?.unwrap_or(false),
    })
}
