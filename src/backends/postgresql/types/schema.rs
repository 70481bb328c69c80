//! `postgresql_schema`.

use super::definition::{self, Change, Definition};
use super::sql::identifier;
use super::{database, role};
use crate::model::{Attribute, Presence, ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub const KIND: &str = "schema";

pub const SCHEMA: Definition = Definition {
    schema,
    query: QUERY,
    id,
    is_in_a_database: true,
    await_renames: |_| Vec::new(),
    create,
    update,
    delete,
};

const QUERY: &str = "\
    SELECT oid, nspname AS name, pg_get_userbyid(nspowner) AS owner, current_database() AS database,
        (SELECT oid::text FROM pg_database WHERE datname = current_database()) AS database_oid,
        nspname ~ '^(pg_.*|public|information_schema)$' OR EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e'
        ) AS is_built_in
    FROM pg_namespace n";

fn schema() -> ResourceSchema {
    let attributes = [
        definition::name(),
        definition::owner(),
        Attribute::new("database", Type::String, Presence::UnmanagedWhenOmitted)
            .described("At first, the provider's.")
            .replaces()
            .follows_rename(),
        definition::flag("drop_cascade", false)
            .described("Whether it is deleted with all that is in it. Otherwise only an empty one is.")
            .normalised(|cascades, _| cascades.as_bool().unwrap_or(false).into())
            .write_only(),
    ];
    let block = definition::block(attributes, "policy").without("if_not_exists", "Import a schema that exists.");
    let block = block.assuming("if_not_exists", true).assuming("drop_cascade", false).computing("policy");
    let schema = ResourceSchema::new("postgresql_schema", block)
        .with_keys(|schema| Vec::from_iter(UniqueKey::of(KIND, [schema.get("database"), schema.get("name")])))
        .with_references(|schema| {
            let owner = definition::reference(schema, "owner", role::KIND, ReferenceKind::Blocking);
            owner
                .into_iter()
                .chain(definition::reference(schema, "database", database::KIND, ReferenceKind::Parent))
                .collect()
        });
    ResourceSchema { data_loss: Some("its tables, where drop_cascade is set"), ..schema }
}

fn id(schema: &Value) -> Option<String> {
    Some(format!("{}.{}", schema.get("database").as_str()?, schema.get("name").as_str()?))
}

fn create(planned: &Value) -> Vec<String> {
    let owner = planned.get("owner");
    let owner = if owner.as_str().is_some() { format!("AUTHORIZATION {}", identifier(owner)) } else { String::new() };
    vec![format!("CREATE SCHEMA {} {owner}", identifier(planned.get("name")))]
}

fn update(change: Change) -> Vec<String> {
    change.of_name_and_owner("SCHEMA")
}

fn delete(live: &Value) -> Vec<String> {
    let behaviour = if live.get("drop_cascade").as_bool() == Some(true) { "CASCADE" } else { "RESTRICT" };
    vec![format!("DROP SCHEMA IF EXISTS {} {behaviour}", identifier(live.get("name")))]
}
