//! What a server holds, and how an object is known again after a rename.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Object, ResourceSchema, UniqueKey, Value};

/// What a rename leaves as it is. It is kept in an object's private bytes, as `SYSTEM OID[@DATABASE]`.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    /// Tells a server's oids from those of one that was restored from its dump.
    pub system: &'a str,
    pub oid: &'a str,
    /// The oid of the database that the object is in.
    pub database: Option<&'a str>,
}

impl<'a> Identity<'a> {
    /// `None` for an object from Terraform's state.
    pub fn of(object: &'a Object) -> Option<Self> {
        let (system, oids) = str::from_utf8(&object.private).ok()?.split_once(' ')?;
        let (oid, database) = oids.split_once('@').map_or((oids, None), |(oid, database)| (oid, Some(database)));
        Some(Self { system, oid, database })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let database = self.database.map(|oid| format!("@{oid}")).unwrap_or_default();
        format!("{} {}{database}", self.system, self.oid).into_bytes()
    }
}

/// All objects of one type in one database.
#[derive(Default)]
pub struct Catalog {
    pub by_key: HashMap<UniqueKey, Object>,
    pub by_oid: HashMap<String, UniqueKey>,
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
