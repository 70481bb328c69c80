//! Roles, databases, schemas and memberships, under the names of Terraform's `postgresql` provider.
//!
//! Each type is a [`kind::Kind`]: a schema, one query for all of its objects, and the statements that write one.

mod catalog;
mod client;
mod database;
mod kind;
mod membership;
mod role;
mod schema;
mod session;
mod settings;
mod sql;

use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;

use crate::engine::{Backend, BackendError, ConnectContext, Discovered, Session};
use crate::model::{Mode, Path, ProviderSchema, Value};

const LACKING_RESOURCES: &str = "\
    default_privileges extension function grant physical_replication_slot publication replication_slot \
    security_label server subscription user_mapping";
const LACKING_DATA_SOURCES: &str = "schemas sequences tables";

pub struct Postgresql(ProviderSchema);

impl Postgresql {
    pub fn new() -> Self {
        let resources = kind::ALL.iter().map(|kind| (kind.type_name().into(), Arc::new(kind.schema()))).collect();
        Self(ProviderSchema { settings: settings::schema(), resources, data_sources: Default::default(), lacks })
    }
}

fn lacks(mode: Mode, type_name: &str) -> bool {
    let known = if mode == Mode::Managed { LACKING_RESOURCES } else { LACKING_DATA_SOURCES };
    type_name.strip_prefix("postgresql_").is_some_and(|name| known.split(' ').any(|known| known == name))
}

#[async_trait]
impl Backend for Postgresql {
    fn schema(&self) -> &ProviderSchema {
        &self.0
    }

    async fn connect(&self, written: &Value, context: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        Ok(Arc::new(session::Cluster::open(settings::resolve(written, context).await?).await?))
    }

    async fn discover(&self, name: &str, given: &Value, context: &ConnectContext) -> Result<Discovered, BackendError> {
        let found = Discovered::from_variables(name, &self.0.settings, &settings::VARIABLES, given, context)?;
        Ok(Discovered { settings: settings::without_paths(found.settings, context).await?, command: None })
    }
}

fn invalid(attribute: &str, complaint: impl Display) -> BackendError {
    BackendError::rejected(format!("{attribute} {complaint}")).at(Path::ROOT.attribute(attribute))
}
