//! A server that a user is logged in to. Every type is read and written alike.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use async_trait::async_trait;
use serde_json::Value as Json;

use super::catalog::{Catalog, Identity};
use super::client::{Access, Connection};
use super::kind::{self, Change, Kind};
use super::{invalid, membership, role, schema};
use crate::engine::{BackendError, ErrorClass, JobLog, Listed, Observation, PlanRequest, Proposal, Session, Write};
use crate::model::{Object, Quoted, ResourceSchema, Str, Type, UniqueKey, Value, tfstate};

pub struct Cluster {
    access: Access,
    /// See [`Identity::system`].
    system: String,
}

fn kind_of(schema: &ResourceSchema) -> &'static dyn Kind {
    kind::ALL.into_iter().find(|kind| kind.type_name() == schema.name).expect("the engine asks about declared types")
}

impl Cluster {
    pub async fn open(access: Access) -> Result<Self, BackendError> {
        let connection = access.connect(&access.database).await.map_err(|error| match error.class {
            ErrorClass::Absent => BackendError::rejected(error.message),
            _ => error,
        })?;
        let system = connection.column("SELECT system_identifier FROM pg_control_system()").await?.concat();
        Ok(Self { access, system })
    }

    fn database_of<'a>(&'a self, schema: &ResourceSchema, attributes: &'a Value) -> &'a str {
        let own = attributes.get("database").as_str().filter(|_| kind_of(schema).is_in_a_database());
        own.unwrap_or(&self.access.database)
    }

    async fn catalog(&self, schema: &ResourceSchema, database: &str) -> Result<Catalog, BackendError> {
        match self.access.connect(database).await {
            Ok(connection) => self.catalog_on(&connection, schema).await,
            Err(error) if error.class == ErrorClass::Absent && kind_of(schema).is_in_a_database() => {
                Ok(Catalog::default())
            }
            Err(error) => Err(error),
        }
    }

    async fn catalog_on(&self, connection: &Connection, schema: &ResourceSchema) -> Result<Catalog, BackendError> {
        let (kind, mut catalog) = (kind_of(schema), Catalog::default());
        let unexpected = || BackendError::rejected("Postgres has answered with a row of an unexpected shape");
        for row in connection.column(&format!("SELECT to_json(found) FROM ({}) found", kind.query())).await? {
            let row: Json = serde_json::from_str(&row).map_err(|_| unexpected())?;
            let attributes = schema.block.attributes.iter().map(|attribute| {
                Some((attribute.name.clone(), tfstate::decode(&row[attribute.name.as_str()], &attribute.ty).ok()?))
            });
            let attributes = Value::object(attributes.collect::<Option<Vec<_>>>().ok_or_else(unexpected)?);
            let (id, key) = kind.id(&attributes).zip((schema.keys)(&attributes).pop()).ok_or_else(unexpected)?;
            let oid = row["oid"].to_string();
            let private =
                Identity { system: &self.system, oid: &oid, database: row["database_oid"].as_str() }.to_bytes();
            catalog.by_oid.insert(oid, key.clone());
            catalog.built_in.extend((row["is_built_in"] == true).then(|| key.clone()));
            let attributes = attributes.with("id", id.as_str().into());
            catalog.by_key.insert(key, Object { id: id.into(), attributes, schema_version: 0, private });
        }
        Ok(catalog)
    }

    fn identity<'a>(&self, object: &'a Object) -> Option<Identity<'a>> {
        Identity::of(object).filter(|identity| identity.system == self.system)
    }

    /// The name of each database, by its oid.
    async fn databases(&self) -> Result<HashMap<String, String>, BackendError> {
        let connection = self.access.connect(&self.access.database).await?;
        let rows = connection.column("SELECT oid || ' ' || datname FROM pg_database").await?;
        Ok(rows.iter().filter_map(|row| row.split_once(' ')).map(|(oid, name)| (oid.into(), name.into())).collect())
    }

    /// An object is followed through a rename of its database, unless another database has taken that
    /// name: the renamed one is then likely a backup, which must not be written to.
    async fn observe(&self, schema: &ResourceSchema, wanted: Vec<(&Value, Option<Identity<'_>>)>) -> Vec<Observation> {
        let may_have_moved = wanted.iter().any(|(_, identity)| identity.is_some_and(|it| it.database.is_some()));
        let databases = match if may_have_moved { self.databases().await } else { Ok(HashMap::new()) } {
            Ok(databases) => databases,
            Err(error) => return vec![Observation::Unreadable(error); wanted.len()],
        };
        let names: HashSet<&str> = databases.values().map(String::as_str).collect();
        let homes = Vec::from_iter(wanted.iter().map(|&(attributes, identity)| {
            let stored = self.database_of(schema, attributes);
            let renamed = identity.and_then(|identity| databases.get(identity.database?));
            renamed.filter(|_| !names.contains(stored)).map_or(stored, String::as_str)
        }));
        let mut catalogs = BTreeMap::new();
        for database in BTreeSet::from_iter(homes.iter().copied()) {
            catalogs.insert(database, self.catalog(schema, database).await);
        }
        let observe = |(&(attributes, identity), home): (&(&Value, Option<Identity>), &str)| match &catalogs[home] {
            Ok(catalog) => (identity.and_then(|identity| catalog.identified(identity)))
                .or_else(|| catalog.named(schema, attributes))
                .map_or(Observation::Absent, |object| Observation::Present(object.clone())),
            Err(error) => Observation::Unreadable(error.clone()),
        };
        wanted.iter().zip(homes).map(observe).collect()
    }

    /// The very object that was read as `live`, as it is now, and a connection to write it on. Statements
    /// go by name, so none may be sent on the strength of an earlier read.
    async fn revisit(
        &self,
        schema: &ResourceSchema,
        live: &Object,
    ) -> Result<Option<(Connection, Object)>, BackendError> {
        let identity = self.identity(live);
        let home = match identity.and_then(|identity| identity.database) {
            Some(oid) => self.databases().await?.remove(oid),
            None => Some(self.database_of(schema, &live.attributes).to_owned()),
        };
        let Some(home) = home else { return Ok(None) };
        let connection = self.access.connect(&home).await?;
        connection.execute(&kind_of(schema).await_renames(&live.attributes)).await?;
        let catalog = self.catalog_on(&connection, schema).await?;
        let found = identity.map_or_else(|| catalog.named(schema, &live.attributes), |it| catalog.identified(it));
        let Some(current) = found else { return Ok(None) };
        let name = current.attributes.get("name");
        if *name != live.attributes.get("name").revealed() {
            let message = format!("it has been renamed to {name} since it was read, and is left alone: plan again");
            return Err(BackendError::rejected(message));
        }
        Ok(Some((connection, current.clone())))
    }

    /// Runs the statements, and reads what has come of them.
    async fn write(&self, on: &Connection, statements: &[String], write: Write<'_>) -> Result<Object, BackendError> {
        on.execute(statements).await?;
        let unseen = |message| BackendError::new(ErrorClass::OutcomeUnknown, message);
        let catalog = self.catalog_on(on, write.schema).await.map_err(|error| unseen(error.message))?;
        let written = catalog.named(write.schema, write.planned).cloned();
        written.ok_or_else(|| unseen("the object has gone since it was written".to_owned()))
    }
}

#[async_trait]
impl Session for Cluster {
    fn endpoint(&self) -> Str {
        self.access.endpoint().into()
    }

    fn concurrency(&self) -> usize {
        4
    }

    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        self.observe(schema, objects.iter().map(|object| (&object.attributes, self.identity(object))).collect()).await
    }

    async fn find(&self, schema: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        self.observe(schema, wanted.iter().map(|planned| (*planned, None)).collect()).await
    }

    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation {
        let mut databases = vec![&*self.access.database];
        if kind_of(schema).is_in_a_database() {
            // Both halves of DATABASE.SCHEMA may have dots of their own.
            databases = id.match_indices('.').map(|(dot, _)| &id[..dot]).collect();
        }
        let mut found = Vec::new();
        for database in databases {
            match self.catalog(schema, database).await {
                Ok(catalog) => found.extend(catalog.by_key.into_values().filter(|object| object.id == id)),
                Err(error) => return Observation::Unreadable(error),
            }
        }
        match found.len() {
            0 | 1 => found.pop().map_or(Observation::Absent, Observation::Present),
            many => Observation::Unreadable(BackendError::rejected(format!("{} fits {many} objects", Quoted(id)))),
        }
    }

    /// It looks for schemas beside managed ones, and for the memberships of managed roles.
    async fn list(&self, schema: &ResourceSchema, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        let mut databases = BTreeSet::from([&*self.access.database]);
        if kind_of(schema).is_in_a_database() {
            let schemas = scopes.iter().filter(|key| key.kind == schema::KIND);
            databases = schemas.filter_map(|key| key.parts.first()).map(Str::as_str).collect();
        }
        let is_in_scope = |key: &UniqueKey| {
            key.kind != membership::KIND
                || scopes.contains(&UniqueKey { kind: role::KIND.into(), parts: key.parts[..1].to_vec() })
        };
        let mut listed = Vec::new();
        for database in databases {
            let Catalog { by_key, built_in, .. } = self.catalog(schema, database).await?;
            let made = by_key.into_iter().filter(|(key, _)| !built_in.contains(key) && is_in_scope(key));
            listed.extend(made.map(|(key, object)| Listed { key, id: object.id }));
        }
        Ok(listed)
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let (kind, arguments) = (kind_of(request.schema), request.schema.block.without_blanks(request.arguments));
        let proposal = PlanRequest { arguments: &arguments, ..request }.by_schema();
        let mut attributes = proposal.attributes;
        if kind.is_in_a_database() && arguments.get("database").is_null() {
            let tracked = request.tracked.map_or(Value::NULL, |tracked| tracked.attributes.clone());
            attributes = attributes.with("database", self.database_of(request.schema, &tracked).into());
        }
        kind::check(&attributes)?;
        let is_secret = ["name", "database", "role", "grant_role"].iter().any(|it| attributes.get(it).is_hidden());
        let id = kind.id(&attributes).map_or(Value::unknown(Type::String), Value::from).sensitive_if(is_secret);
        Ok(Proposal { attributes: attributes.with("id", id), ..proposal })
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        let connection = self.access.connect(self.database_of(write.schema, write.planned)).await?;
        // A GRANT of what is granted already does not fail.
        if self.catalog_on(&connection, write.schema).await?.named(write.schema, write.planned).is_some() {
            return Err(BackendError::new(ErrorClass::Conflict, "it already exists"));
        }
        self.write(&connection, &kind_of(write.schema).create(write.planned), write).await
    }

    async fn update(&self, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let revisited = self.revisit(write.schema, live).await?;
        let (connection, current) = revisited
            .ok_or_else(|| BackendError::new(ErrorClass::Conflict, "it has been deleted since it was read"))?;
        // Only a rename of the parent changes these, and that comes first.
        for parent in ["database", "role", "grant_role"] {
            let actual = current.attributes.get(parent);
            if *actual != write.planned.get(parent).revealed() {
                return Err(invalid(parent, format!("is now called {actual}: plan again")));
            }
        }
        let statements = kind_of(write.schema).update(Change { live: &live.attributes, planned: write.planned });
        self.write(&connection, &statements, write).await
    }

    async fn delete(&self, schema: &ResourceSchema, live: &Object, _: &dyn JobLog) -> Result<(), BackendError> {
        let Some((connection, current)) = self.revisit(schema, live).await? else { return Ok(()) };
        let attributes = current.attributes.with("drop_cascade", live.attributes.get("drop_cascade").clone());
        for statement in kind_of(schema).delete(&attributes) {
            connection.execute(&[statement]).await?;
        }
        // To revoke another grantor's grant only warns.
        let catalog = self.catalog_on(&connection, schema).await?;
        match Identity::of(&current).is_some_and(|identity| catalog.identified(identity).is_some()) {
            true => Err(BackendError::new(ErrorClass::Denied, "Postgres has kept it, as another role has granted it")),
            false => Ok(()),
        }
    }

    async fn read_data(&self, schema: &ResourceSchema, _: &Value) -> Result<Value, BackendError> {
        Err(BackendError::new(ErrorClass::Unsupported, format!("trueup has no data source {}", schema.name)))
    }
}
