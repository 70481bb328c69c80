//! Reads, plans and writes any type from its [`Definition`].

use std::collections::BTreeSet;
use std::sync::PoisonError;

use async_trait::async_trait;

use super::batch::{Batch, Turn};
use super::catalog::{Reader, Wanted};
use super::definition::{self, Change, Definition};
use super::role::{memberships, password};
use super::{role, schema};
use crate::backends::postgresql::client::{Client, Connection};
use crate::backends::toolkit::{Found, ResourceType, finish_write, invalid};
use crate::engine::{BackendError, ErrorClass, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Object, Quoted, ResourceSchema, Str, Type, UniqueKey, Value, tfstate};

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

    /// The provider stores an empty `roles` whether or not the document has the argument.
    fn upgrade(&self, schema: &ResourceSchema, version: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        if version != schema.version || stored.get("roles").length() != Some(0) {
            return None;
        }
        let attributes = tfstate::decode(&stored.to_json(), &schema.block.ty()).ok()?;
        Some(Ok(Object::new(stored.get("id").as_text()?, memberships::unlisted(&attributes), version)))
    }

    fn select_managed(&self, _: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        (self.select)(imported, arguments)
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        let reader = self.reader(client, schema);
        let wanted = objects.iter().map(|it| Wanted { attributes: &it.attributes, identity: reader.identity(it) });
        let found = reader.read_all(wanted.collect()).await;
        let listing = found.iter().flatten().flatten().filter(|role| !role.attributes.get("roles").is_null());
        let mut names = client.roles_with_memberships.lock().unwrap_or_else(PoisonError::into_inner);
        names.extend(listing.map(|role| role.id.clone()));
        found
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        let wanted = planned.iter().map(|&attributes| Wanted { attributes, identity: None });
        let found = self.reader(client, schema).read_all(wanted.collect()).await;
        // An object that the create would take over is not in its way.
        let obstacle = |(found, planned): (Found, &&Value)| Ok(found?.filter(|_| !(self.takes_over)(planned)));
        found.into_iter().zip(planned).map(obstacle).collect()
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        let databases = if self.is_in_a_database {
            // Both halves of DATABASE.SCHEMA may have dots of their own.
            id.match_indices('.').map(|(dot, _)| &id[..dot]).collect()
        } else {
            vec![&*client.access.database]
        };
        let (reader, mut found) = (self.reader(client, schema), Vec::new());
        for database in databases {
            let catalog = reader.catalog(database).await?;
            found
                .extend(catalog.by_key.values().filter(|row| row.object.id == id).map(|row| reader.observe(row, None)));
        }
        match found.len() {
            0 | 1 => Ok(found.pop()),
            many => Err(BackendError::rejected(format!("{} fits {many} objects", Quoted(id)))),
        }
    }

    /// Looks for schemas only beside managed ones, and for memberships only of managed roles without `roles`.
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
        let listing = client.roles_with_memberships.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let is_in_scope = |key: &UniqueKey| {
            let member = UniqueKey { kind: role::KIND.into(), parts: key.parts[..1].to_vec() };
            key.kind != memberships::KIND || (scopes.contains(&member) && !listing.contains(&key.parts[0]))
        };
        let mut listed = Vec::new();
        for database in databases {
            let catalog = self.reader(client, schema).catalog(database).await?;
            let made = catalog.by_key.into_iter().filter(|(key, row)| !row.facts.is_built_in && is_in_scope(key));
            listed.extend(made.map(|(key, row)| Listed { key, id: row.object.id }));
        }
        Ok(listed)
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let arguments = request.schema.block.without_blanks(request.arguments);
        let request = PlanRequest { arguments: &arguments, ..request };
        let proposal = request.by_schema();
        let mut attributes = proposal.attributes;
        if self.is_in_a_database && arguments.get("database").is_null() {
            let tracked = request.tracked.map_or(Value::NULL, |tracked| tracked.attributes.clone());
            attributes = attributes.with("database", self.reader(client, request.schema).database_of(&tracked).into());
        }
        let attributes = (self.plan)(&client.server, request, attributes)?;
        definition::check(&attributes)?;
        let is_secret = ["name", "database", "role", "grant_role"].iter().any(|it| attributes.get(it).is_hidden());
        let id = (self.id)(&attributes).map_or(Value::unknown(Type::String), Value::from).sensitive_if(is_secret);
        let mut diagnostics = proposal.diagnostics;
        if let Some(live) = request.live.filter(|live| memberships::are_newly_listed(&live.attributes, &attributes)) {
            let connection = client.access.connect(&client.access.database).await?;
            let current = self.reader(client, request.schema).current(&connection, live).await?;
            diagnostics.extend(current.and_then(|current| memberships::warn_of_losses(&current, &attributes)));
        }
        Ok(Proposal { attributes: attributes.with("id", id), diagnostics, ..proposal })
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let reader = self.reader(client, write.schema);
        let _turn = turn(client, write.schema, write.planned).await?;
        let connection = client.access.connect(reader.database_of(write.planned)).await?;
        // A GRANT of what is granted already does not fail.
        match reader.named(&connection, write.planned).await? {
            None => carry_out(reader, &connection, &Value::NULL, write, &self.create).await,
            Some(found) if (self.takes_over)(write.planned) => {
                let live = reader.observe(&found, None).attributes;
                carry_out(reader, &connection, &live, write, &|change| (self.update)(change, &found)).await
            }
            Some(_) => Err(BackendError::new(ErrorClass::Conflict, "it already exists")),
        }
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let reader = self.reader(client, write.schema);
        let _turn = turn(client, write.schema, write.planned).await?;
        let Some((connection, current)) = reader.read_again(live).await? else {
            return Err(BackendError::new(ErrorClass::Conflict, "it has been deleted since it was read"));
        };
        // Only a rename of the parent changes these, and that comes first.
        for parent in ["database", "role", "grant_role"] {
            let actual = current.get(parent);
            if *actual != *write.planned.get(parent) {
                return Err(invalid(parent, format!("is now called {actual}: plan again")));
            }
        }
        carry_out(reader, &connection, &live.attributes, write, &|change| (self.update)(change, &current)).await
    }

    async fn delete(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        live: &Object,
        _: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let reader = self.reader(client, schema);
        let _turn = if client.server.is_superuser { None } else { Some(Turn::take(client).await?) };
        let Some((connection, current)) = reader.read_again(live).await? else { return Ok(()) };
        for batch in (self.delete)(&live.attributes, &current) {
            batch.run(client, &connection).await?;
        }
        // A REVOKE of another grantor's grant only warns.
        if schema.block.has("grant_role") && reader.current(&connection, &current.object).await?.is_some() {
            return Err(BackendError::new(ErrorClass::Denied, "Postgres has kept it, as another role has granted it"));
        }
        Ok(())
    }
}

/// Waits for the user's turn, if a create or an update may change its memberships or the owner of another object.
async fn turn(client: &Client, schema: &ResourceSchema, planned: &Value) -> Result<Option<Turn>, BackendError> {
    let is_the_user = |attribute: &&str| planned.get(attribute).as_str() == Some(&client.server.user);
    let concerns_memberships = schema.block.has("owner") || ["name", "role"].iter().any(is_the_user);
    let is_needed =
        (concerns_memberships && !client.server.is_superuser) || definition::is_on(planned, "alter_object_ownership");
    Ok(if is_needed { Some(Turn::take(client).await?) } else { None })
}

/// Runs the batches of a create or an update, and reads the object back.
async fn carry_out(
    reader: Reader<'_>,
    connection: &Connection,
    live: &Value,
    Write { planned, arguments, .. }: Write<'_>,
    batches: &(dyn Fn(Change) -> Vec<Batch> + Sync),
) -> Result<Object, BackendError> {
    let (client, change) = (reader.client, Change { server: &reader.client.server, live, planned, arguments });
    let mut outcome = run(client, connection, batches(change)).await;
    if outcome.as_ref().is_err_and(password::wants_plain_text) {
        let unhashed = password::unhashed(planned);
        outcome = run(client, connection, batches(Change { planned: &unhashed, ..change })).await;
    }
    let read_back = async {
        let Some(row) = reader.named(connection, planned).await? else { return Ok(None) };
        let mut object = reader.observe(&row, Some(planned));
        reader.keep_spellings(vec![(&mut object, planned)]).await?;
        Ok(Some(object))
    };
    finish_write(outcome?, read_back).await
}

/// The outer error is that of the first batch, when nothing has been changed. The inner one is that of a later batch.
async fn run(
    client: &Client,
    connection: &Connection,
    batches: Vec<Batch>,
) -> Result<Result<(), BackendError>, BackendError> {
    for (position, batch) in batches.into_iter().enumerate() {
        if let Err(error) = batch.run(client, connection).await {
            return if position == 0 { Err(error) } else { Ok(Err(error)) };
        }
    }
    Ok(Ok(()))
}
