//! Reads a server's catalog, and finds an object there again after a rename.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value as Json;

use super::definition::{Definition, Facts, Row};
use super::sql::{array, literal};
use crate::backends::postgresql::client::{Client, Connection, unexpected_row};
use crate::backends::toolkit::Found;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Object, ResourceSchema, UniqueKey, Value, tfstate};

/// The oids of an object, which a rename does not change. They are kept in an object's private bytes, as `SYSTEM OID[@DATABASE]`.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    /// The system identifier of the server.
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

/// Objects of one type in one database.
#[derive(Default)]
pub struct Catalog {
    pub by_key: HashMap<UniqueKey, Row>,
    by_oid: HashMap<String, UniqueKey>,
}

impl Catalog {
    fn named(&self, schema: &ResourceSchema, attributes: &Value) -> Option<&Row> {
        self.by_key.get((schema.keys)(attributes).first()?)
    }

    fn identified(&self, identity: Identity<'_>) -> Option<&Row> {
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
        Identity::of(object).filter(|identity| identity.system == self.client.server.system)
    }

    pub async fn catalog(self, database: &str) -> Result<Catalog, BackendError> {
        match self.client.access.connect(database).await {
            Ok(connection) => self.select(&connection, "true").await,
            Err(error) if error.class == ErrorClass::Absent && self.definition.is_in_a_database => {
                Ok(Catalog::default())
            }
            Err(error) => Err(error),
        }
    }

    /// The object that has the name in `attributes`.
    pub async fn named(self, connection: &Connection, attributes: &Value) -> Result<Option<Row>, BackendError> {
        let equals = |column: &str| Some(format!("{column} = {}", literal(attributes.get(column).as_str()?)));
        let conditions = Vec::from_iter(["name", "role", "grant_role"].into_iter().filter_map(equals));
        Ok(self.select(connection, &conditions.join(" AND ")).await?.by_key.into_values().next())
    }

    /// `object` as it is now: by its identity if it has one, and otherwise by its name.
    pub async fn current(self, connection: &Connection, object: &Object) -> Result<Option<Row>, BackendError> {
        let Some(identity) = self.identity(object) else { return self.named(connection, &object.attributes).await };
        let condition = format!("to_json(oid)::text = {}", literal(identity.oid));
        Ok(self.select(connection, &condition).await?.by_key.into_values().next())
    }

    async fn select(self, connection: &Connection, condition: &str) -> Result<Catalog, BackendError> {
        let Self { client, definition, schema } = self;
        let (mut catalog, ty) = (Catalog::default(), schema.block.ty());
        let query = format!("SELECT * FROM ({}) objects WHERE {condition}", (definition.query)());
        for row in connection.rows::<Json>(&query).await? {
            let attributes = tfstate::decode(&row, &ty).map_err(|_| unexpected_row())?;
            let facts = Facts::deserialize(&row).map_err(|_| unexpected_row())?;
            let (id, key) =
                (definition.id)(&attributes).zip((schema.keys)(&attributes).pop()).ok_or_else(unexpected_row)?;
            let oid = row["oid"].to_string();
            let private =
                Identity { system: &client.server.system, oid: &oid, database: facts.database_oid.as_deref() }
                    .to_bytes();
            let attributes = attributes.with("id", id.as_str().into());
            let object =
                Object { id: id.into(), attributes, schema_version: 0, private, identity: None, omitted: None };
            catalog.by_oid.insert(oid, key.clone());
            catalog.by_key.insert(key, Row { object, facts });
        }
        Ok(catalog)
    }

    /// A row as an object. `known` is the same object as it was stored or planned.
    pub fn observe(self, row: &Row, known: Option<&Value>) -> Object {
        let attributes = (self.definition.observe)(row, known);
        Object { omitted: (self.definition.omitted)(row, &attributes), attributes, ..row.object.clone() }
    }

    /// Gives each object the known spelling of its `valid_until`, if that is the same moment. Only the server can
    /// tell, as it reads many forms and has a time zone of its own.
    pub async fn keep_spellings(self, found: Vec<(&mut Object, &Value)>) -> Result<(), BackendError> {
        const TIME: &str = "valid_until";
        let doubtful = Vec::from_iter(found.into_iter().filter_map(|(object, known)| {
            let known = known.get(TIME).as_str()?;
            (object.attributes.get(TIME).as_str() != Some(known)).then_some((object, known))
        }));
        if doubtful.is_empty() {
            return Ok(());
        }
        let texts = array(doubtful.iter().map(|(_, known)| *known));
        let query = format!("SELECT it::timestamptz FROM unnest({texts}) WITH ORDINALITY times(it, n) ORDER BY n");
        let connection = self.client.access.connect(&self.client.access.database).await?;
        for ((object, known), normal) in doubtful.into_iter().zip(connection.column(&query).await?) {
            if object.attributes.get(TIME).as_str() == Some(&normal) {
                object.attributes = object.attributes.with(TIME, known.into());
            }
        }
        Ok(())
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
            let row = identified.or_else(|| catalog.named(self.schema, wanted.attributes));
            Ok(row.map(|row| self.observe(row, Some(wanted.attributes))))
        };
        let mut found = Vec::from_iter(wanted.iter().zip(homes).map(read));
        let present = (found.iter_mut().zip(&wanted))
            .filter_map(|(found, wanted)| Some((found.as_mut().ok()?.as_mut()?, wanted.attributes)));
        let present = Vec::from_iter(present);
        match self.keep_spellings(present).await {
            Ok(()) => found,
            Err(error) => vec![Err(error); wanted.len()],
        }
    }

    /// The very object that was read as `live`, as it is now, and a connection to write it on. Statements
    /// go by name, so none may be sent on the strength of an earlier read.
    pub async fn read_again(self, live: &'a Object) -> Result<Option<(Connection, Row)>, BackendError> {
        let home = match self.identity(live).and_then(|identity| identity.database) {
            Some(oid) => self.client.databases().await?.remove(oid),
            None => Some(self.database_of(&live.attributes).to_owned()),
        };
        let Some(home) = home else { return Ok(None) };
        let connection = self.client.access.connect(&home).await?;
        if let Some(statement) = (self.definition.await_renames)(&live.attributes) {
            // Postgres takes the lock before it checks the user's rights, so a denied statement has waited too.
            match connection.execute(&["BEGIN".to_owned(), statement]).await {
                Err(error) if error.class != ErrorClass::Denied => return Err(error),
                _ => connection.execute(&["ROLLBACK".to_owned()]).await?,
            }
        }
        let Some(current) = self.current(&connection, live).await? else { return Ok(None) };
        let name = current.get("name");
        if *name != *live.attributes.get("name") {
            let message = format!("it has been renamed to {name} since it was read, and is left alone: plan again");
            return Err(BackendError::rejected(message));
        }
        Ok(Some((connection, current)))
    }
}
