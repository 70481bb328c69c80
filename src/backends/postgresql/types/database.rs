//! `postgresql_database`.

use super::definition::{self, Change, Definition};
use super::role;
use super::sql::{identifier, integer, literal};
use crate::model::{Attribute, Presence, ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub const KIND: &str = "database";

/// The only template that takes any encoding and locale.
const TEMPLATE: &str = "template0";

pub const DATABASE: Definition = Definition {
    schema,
    query: QUERY,
    id: definition::name_as_id,
    is_in_a_database: false,
    await_renames,
    create,
    update,
    delete,
};

const QUERY: &str = "\
    SELECT oid, datname AS name, pg_get_userbyid(datdba) AS owner, datconnlimit AS connection_limit,
        datallowconn AS allow_connections, datistemplate AS is_template, pg_encoding_to_char(encoding) AS encoding,
        datcollate AS lc_collate, datctype AS lc_ctype, oid < 16384 OR datname = current_database() AS is_built_in
    FROM pg_database";

fn schema() -> ResourceSchema {
    let fixed = |name| Attribute::new(name, Type::String, Presence::UnmanagedWhenOmitted).replaces();
    let attributes = [
        definition::name(),
        definition::owner(),
        definition::connection_limit(),
        definition::flag("allow_connections", true),
        Attribute::new("is_template", Type::Bool, Presence::UnmanagedWhenOmitted).described("At first, false."),
        fixed("encoding").described("At first, UTF8.").normalised(spelling_of_encoding),
        fixed("lc_collate"),
        fixed("lc_ctype"),
        Attribute::new("template", Type::String, Presence::UnmanagedWhenOmitted)
            .described("What a new database is a copy of: template0 if omitted. A change does nothing.")
            .normalised(|template, _| template.as_str().filter(|it| !it.is_empty()).unwrap_or(TEMPLATE).into())
            .write_only(),
    ];
    let block = definition::block(attributes, "tablespace_name alter_object_ownership");
    let block = block.assuming("alter_object_ownership", false).computing("tablespace_name");
    let schema = ResourceSchema::new("postgresql_database", block)
        .with_keys(|database| Vec::from_iter(UniqueKey::of(KIND, [database.get("name")])))
        .with_references(|database| {
            let owner = definition::reference(database, "owner", role::KIND, ReferenceKind::Blocking);
            owner.into_iter().chain(definition::reference(database, "template", KIND, ReferenceKind::Loose)).collect()
        });
    ResourceSchema { data_loss: Some("all of its tables"), ..schema }
}

/// A comment is the only statement that locks a database and needs no more rights than its delete.
fn await_renames(live: &Value) -> Vec<String> {
    let comment = format!("COMMENT ON DATABASE {} IS NULL", identifier(live.get("name")));
    vec!["BEGIN".to_owned(), comment, "ROLLBACK".to_owned()]
}

fn create(planned: &Value) -> Vec<String> {
    let text = |attribute| planned.get(attribute).as_str();
    let template = match text("template").unwrap_or(TEMPLATE) {
        // Terraform's provider takes this word to mean the server's own choice.
        word if word.eq_ignore_ascii_case("DEFAULT") => "DEFAULT".to_owned(),
        name => identifier(&name.into()),
    };
    let mut options = vec![format!("TEMPLATE {template}"), options(Change { live: &Value::NULL, planned })];
    options.push(format!("ENCODING {}", literal(text("encoding").unwrap_or("UTF8"))));
    if text("owner").is_some() {
        options.push(format!("OWNER {}", identifier(planned.get("owner"))));
    }
    options.extend(["lc_collate", "lc_ctype"].iter().filter_map(|it| Some(format!("{it} {}", literal(text(it)?)))));
    vec![format!("CREATE DATABASE {} {}", identifier(planned.get("name")), options.join(" "))]
}

fn update(change: Change) -> Vec<String> {
    let mut statements = change.of_name_and_owner("DATABASE");
    statements.push(format!("ALTER DATABASE {} {}", identifier(change.planned.get("name")), options(change)));
    statements
}

fn delete(live: &Value) -> Vec<String> {
    let (name, is_template) = (identifier(live.get("name")), live.get("is_template").as_bool() == Some(true));
    let demote = is_template.then(|| format!("ALTER DATABASE {name} IS_TEMPLATE false"));
    demote.into_iter().chain([format!("DROP DATABASE IF EXISTS {name}")]).collect()
}

fn options(change: Change) -> String {
    let flag = |name: &str| Some(format!("{name} {}", change.of(name)?.as_bool()?));
    let limit = change.of("connection_limit").and_then(integer).map(|limit| format!("CONNECTION LIMIT {limit}"));
    Vec::from_iter([flag("allow_connections"), flag("is_template"), limit].into_iter().flatten()).join(" ")
}

/// Postgres reads `utf-8` as `UTF8`.
fn spelling_of_encoding(encoding: &Value, _: &Value) -> Value {
    let plain = |name: &str| name.to_uppercase().replace(['-', '_'], "").into();
    encoding.as_str().map_or(Value::NULL, plain)
}
