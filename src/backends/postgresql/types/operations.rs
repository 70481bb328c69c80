//! Reads, plans and writes any type from its [`Definition`].

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::catalog::{Catalog, Identity, Reader, Wanted};
use super::definition::{self, Change, Definition};
use super::{membership, role, schema};
use crate::backends::postgresql::client::{Client, Connection};
use crate::backends::toolkit::{Found, ResourceType, finish_write, invalid};
use crate::engine::{BackendError, ErrorClass, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Object, Quoted, ResourceSchema, Str, Type, UniqueKey, Value};

impl Definition {
    fn reader<'a>(&'a self, client: &'a Client, schema: &'a ResourceSchema) -> Reader<'a> {
        Reader { client, definition: self, schema }
    }
}

#[async_trait]
impl ResourceType<Client> for Definition {
    fn schema(&self) -> ResourceSchema {
        (self.schema)()
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        let reader = self.reader(client, schema);
        let wanted = objects.iter().map(|it| Wanted { attributes: &it.attributes, identity: reader.identity(it) });
        reader.read_all(wanted.collect()).await
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        let wanted = planned.iter().map(|&attributes| Wanted { attributes, identity: None });
        self.reader(client, schema).read_all(wanted.collect()).await
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        let databases = if self.is_in_a_database {
            // Both halves of DATABASE.SCHEMA may have dots of their own.
            id.match_indices('.').map(|(dot, _)| &id[..dot]).collect()
        } else {
            vec![&*client.access.database]
        };
        let mut found = Vec::new();
        for database in databases {
            let catalog = self.reader(client, schema).catalog(database).await?;
            found.extend(catalog.by_key.into_values().filter(|object| object.id == id));
        }
        match found.len() {
            0 | 1 => Ok(found.pop()),
            many => Err(BackendError::rejected(format!("{} fits {many} objects", Quoted(id)))),
        }
    }

    /// Looks for schemas only beside managed ones, and for memberships only of managed roles.
    async fn list(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        let databases = if self.is_in_a_database {
            let schemas = scopes.iter().filter(|key| key.kind == schema::KIND);
            schemas.filter_map(|key| key.parts.first()).map(Str::as_str).collect()
        } else {
            BTreeSet::from([&*client.access.database])
        };
        let is_in_scope = |key: &UniqueKey| {
            key.kind != membership::KIND
                || scopes.contains(&UniqueKey { kind: role::KIND.into(), parts: key.parts[..1].to_vec() })
        };
        let mut listed = Vec::new();
        for database in databases {
            let Catalog { by_key, built_in, .. } = self.reader(client, schema).catalog(database).await?;
            let made = by_key.into_iter().filter(|(key, _)| !built_in.contains(key) && is_in_scope(key));
            listed.extend(made.map(|(key, object)| Listed { key, id: object.id }));
        }
        Ok(listed)
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let arguments = request.schema.block.without_blanks(request.arguments);
        let proposal = PlanRequest { arguments: &arguments, ..request }.by_schema();
        let mut attributes = proposal.attributes;
        if self.is_in_a_database && arguments.get("database").is_null() {
            let tracked = request.tracked.map_or(Value::NULL, |tracked| tracked.attributes.clone());
            attributes = attributes.with("database", self.reader(client, request.schema).database_of(&tracked).into());
        }
        definition::check(&attributes)?;
        let is_secret = ["name", "database", "role", "grant_role"].iter().any(|it| attributes.get(it).is_hidden());
        let id = (self.id)(&attributes).map_or(Value::unknown(Type::String), Value::from).sensitive_if(is_secret);
        Ok(Proposal { attributes: attributes.with("id", id), ..proposal })
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let reader = self.reader(client, write.schema);
        let connection = client.access.connect(reader.database_of(write.planned)).await?;
        // A GRANT of what is granted already does not fail.
        if reader.catalog_on(&connection).await?.named(write.schema, write.planned).is_some() {
            return Err(BackendError::new(ErrorClass::Conflict, "it already exists"));
        }
        connection.execute(&(self.create)(write.planned)).await?;
        read_back(reader, &connection, write.planned).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let reader = self.reader(client, write.schema);
        let Some((connection, current)) = reader.read_again(live).await? else {
            return Err(BackendError::new(ErrorClass::Conflict, "it has been deleted since it was read"));
        };
        // Only a rename of the parent changes these, and that comes first.
        for parent in ["database", "role", "grant_role"] {
            let actual = current.attributes.get(parent);
            if *actual != write.planned.get(parent).revealed() {
                return Err(invalid(parent, format!("is now called {actual}: plan again")));
            }
        }
        connection.execute(&(self.update)(Change { live: &live.attributes, planned: write.planned })).await?;
        read_back(reader, &connection, write.planned).await
    }

    async fn delete(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        live: &Object,
        _: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let reader = self.reader(client, schema);
        let Some((connection, current)) = reader.read_again(live).await? else { return Ok(()) };
        let attributes = current.attributes.with("drop_cascade", live.attributes.get("drop_cascade").clone());
        for statement in (self.delete)(&attributes) {
            connection.execute(&[statement]).await?;
        }
        // A REVOKE of another grantor's grant only warns.
        let catalog = reader.catalog_on(&connection).await?;
        if Identity::of(&current).is_some_and(|identity| catalog.identified(identity).is_some()) {
            return Err(BackendError::new(ErrorClass::Denied, "Postgres has kept it, as another role has granted it"));
        }
        Ok(())
    }
}

async fn read_back(reader: Reader<'_>, connection: &Connection, planned: &Value) -> Result<Object, BackendError> {
    finish_write(Ok(()), async { Ok(reader.catalog_on(connection).await?.named(reader.schema, planned).cloned()) })
        .await
}
