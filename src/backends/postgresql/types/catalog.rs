//! Reads a server's catalog, and finds an object there again after a rename.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value as Json;

use super::definition::Definition;
use crate::backends::postgresql::client::{Client, Connection};
use crate::backends::toolkit::Found;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Object, ResourceSchema, UniqueKey, Value, tfstate};

/// The oids of an object, which a rename does not change. They are kept in an object's private bytes, as `SYSTEM OID[@DATABASE]`.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    /// See [`Client::system`].
    system: &'a str,
    oid: &'a str,
    /// The oid of the database that the object is in.
    database: Option<&'a str>,
}

impl<'a> Identity<'a> {
    /// An object from Terraform's state has none.
    pub fn of(object: &'a Object) -> Option<Self> {
        let (system, oids) = str::from_utf8(&object.private).ok()?.split_once(' ')?;
        let (oid, database) = oids.split_once('@').map_or((oids, None), |(oid, database)| (oid, Some(database)));
        Some(Self { system, oid, database })
    }

    fn to_bytes(self) -> Vec<u8> {
        let database = self.database.map(|oid| format!("@{oid}")).unwrap_or_default();
        format!("{} {}{database}", self.system, self.oid).into_bytes()
    }
}

/// All objects of one type in one database.
#[derive(Default)]
pub struct Catalog {
    pub by_key: HashMap<UniqueKey, Object>,
    by_oid: HashMap<String, UniqueKey>,
    pub built_in: BTreeSet<UniqueKey>,
}

impl Catalog {
    pub fn named(&self, schema: &ResourceSchema, attributes: &Value) -> Option<&Object> {
        self.by_key.get((schema.keys)(attributes).first()?)
    }

    pub fn identified(&self, identity: Identity<'_>) -> Option<&Object> {
        self.by_key.get(self.by_oid.get(identity.oid)?)
    }
}

/// An object to look for: by its identity if it has one, and otherwise by its name.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub attributes: &'a Value,
    pub identity: Option<Identity<'a>>,
}

/// Reads the objects of one type from one server.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub client: &'a Client,
    pub definition: &'a Definition,
    pub schema: &'a ResourceSchema,
}

impl<'a> Reader<'a> {
    /// The database to connect to for an object.
    pub fn database_of(self, attributes: &'a Value) -> &'a str {
        match attributes.get("database").as_str() {
            Some(own) if self.definition.is_in_a_database => own,
            _ => &self.client.access.database,
        }
    }

    /// The identity of `object`, unless another server gave it.
    pub fn identity(self, object: &'a Object) -> Option<Identity<'a>> {
        Identity::of(object).filter(|identity| identity.system == self.client.system)
    }

    pub async fn catalog(self, database: &str) -> Result<Catalog, BackendError> {
        match self.client.access.connect(database).await {
            Ok(connection) => self.catalog_on(&connection).await,
            Err(error) if error.class == ErrorClass::Absent && self.definition.is_in_a_database => {
                Ok(Catalog::default())
            }
            Err(error) => Err(error),
        }
    }

    pub async fn catalog_on(self, connection: &Connection) -> Result<Catalog, BackendError> {
        let Self { client, definition, schema } = self;
        let unexpected = || BackendError::rejected("Postgres has answered with a row of an unexpected shape");
        let mut catalog = Catalog::default();
        for row in connection.column(&format!("SELECT to_json(found) FROM ({}) found", definition.query)).await? {
            let row: Json = serde_json::from_str(&row).map_err(|_| unexpected())?;
            let attributes = schema.block.attributes.iter().map(|attribute| {
                Some((attribute.name.clone(), tfstate::decode(&row[attribute.name.as_str()], &attribute.ty).ok()?))
            });
            let attributes = Value::object(attributes.collect::<Option<Vec<_>>>().ok_or_else(unexpected)?);
            let (id, key) =
                (definition.id)(&attributes).zip((schema.keys)(&attributes).pop()).ok_or_else(unexpected)?;
            let oid = row["oid"].to_string();
            let private =
                Identity { system: &client.system, oid: &oid, database: row["database_oid"].as_str() }.to_bytes();
            catalog.by_oid.insert(oid, key.clone());
            if row["is_built_in"] == true {
                catalog.built_in.insert(key.clone());
            }
            let attributes = attributes.with("id", id.as_str().into());
            catalog
                .by_key
                .insert(key, Object { id: id.into(), attributes, schema_version: 0, private, identity: None });
        }
        Ok(catalog)
    }

    /// An object is followed through a rename of its database, unless another database has taken that
    /// name: the renamed one is then likely a backup, which must not be written to.
    pub async fn read_all(self, wanted: Vec<Wanted<'a>>) -> Vec<Found> {
        let may_have_moved = wanted.iter().any(|wanted| wanted.identity.is_some_and(|it| it.database.is_some()));
        let databases = match if may_have_moved { self.client.databases().await } else { Ok(HashMap::new()) } {
            Ok(databases) => databases,
            Err(error) => return vec![Err(error); wanted.len()],
        };
        let names: HashSet<&str> = databases.values().map(String::as_str).collect();
        let homes = Vec::from_iter(wanted.iter().map(|wanted| {
            let stored = self.database_of(wanted.attributes);
            match wanted.identity.and_then(|identity| databases.get(identity.database?)) {
                Some(renamed) if !names.contains(stored) => renamed.as_str(),
                _ => stored,
            }
        }));
        let mut catalogs = BTreeMap::new();
        for database in BTreeSet::from_iter(homes.iter().copied()) {
            catalogs.insert(database, self.catalog(database).await);
        }
        let read = |(wanted, home): (&Wanted, &str)| -> Found {
            let catalog = catalogs[home].as_ref().map_err(Clone::clone)?;
            let identified = wanted.identity.and_then(|identity| catalog.identified(identity));
            Ok(identified.or_else(|| catalog.named(self.schema, wanted.attributes)).cloned())
        };
        wanted.iter().zip(homes).map(read).collect()
    }

    /// The very object that was read as `live`, as it is now, and a connection to write it on. Statements
    /// go by name, so none may be sent on the strength of an earlier read.
    pub async fn read_again(self, live: &'a Object) -> Result<Option<(Connection, Object)>, BackendError> {
        let identity = self.identity(live);
        let home = match identity.and_then(|identity| identity.database) {
            Some(oid) => self.client.databases().await?.remove(oid),
            None => Some(self.database_of(&live.attributes).to_owned()),
        };
        let Some(home) = home else { return Ok(None) };
        let connection = self.client.access.connect(&home).await?;
        connection.execute(&(self.definition.await_renames)(&live.attributes)).await?;
        let catalog = self.catalog_on(&connection).await?;
        let found = identity.map_or_else(|| catalog.named(self.schema, &live.attributes), |it| catalog.identified(it));
        let Some(current) = found else { return Ok(None) };
        let name = current.attributes.get("name");
        if *name != live.attributes.get("name").revealed() {
            let message = format!("it has been renamed to {name} since it was read, and is left alone: plan again");
            return Err(BackendError::rejected(message));
        }
        Ok(Some((connection, current.clone())))
    }
}
