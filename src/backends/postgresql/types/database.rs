//! `postgresql_database`.

use super::batch::Batch;
use super::definition::{self, Change, Definition, Row, is_on};
use super::role;
use super::sql::{identifier, integer, literal, procedure};
use crate::backends::postgresql::client::Server;
use crate::engine::{BackendError, PlanRequest};
use crate::model::{Attribute, Presence, ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub const KIND: &str = "database";

/// The only template that takes any encoding and locale.
const TEMPLATE: &str = "template0";
const TABLESPACE: &str = "tablespace_name";
/// The attributes that a new database takes from its template, each with its keyword.
const INHERITED: [(&str, &str); 4] =
    [("encoding", "ENCODING"), ("lc_collate", "LC_COLLATE"), ("lc_ctype", "LC_CTYPE"), (TABLESPACE, "TABLESPACE")];

pub const DATABASE: Definition = Definition {
    schema,
    query: || QUERY.to_owned(),
    id: definition::name_as_id,
    is_in_a_database: false,
    // A comment is the only statement that locks a database without changing what it does.
    await_renames: |live| Some(format!("COMMENT ON DATABASE {} IS NULL", identifier(live.get("name")))),
    observe,
    omitted: |_, _| None,
    select: |_, _| None,
    plan,
    takes_over: |_| false,
    create,
    update,
    delete,
};

const QUERY: &str = "\
    SELECT oid, datname AS name, pg_get_userbyid(datdba) AS owner, datconnlimit AS connection_limit,
        datallowconn AS allow_connections, datistemplate AS is_template, pg_encoding_to_char(encoding) AS encoding,
        (SELECT spcname FROM pg_tablespace WHERE oid = dattablespace) AS tablespace_name,
        datcollate AS lc_collate, datctype AS lc_ctype, oid < 16384 OR datname = current_database() AS is_built_in
    FROM pg_database";

fn schema() -> ResourceSchema {
    let chosen = |name| Attribute::new(name, Type::String, Presence::UnmanagedWhenOmitted);
    let inherited = |name| chosen(name).described("At first, or as DEFAULT, the template's.");
    let attributes = [
        definition::name(),
        definition::owner(),
        definition::connection_limit(),
        definition::flag("allow_connections", true),
        Attribute::new("is_template", Type::Bool, Presence::UnmanagedWhenOmitted).described("At first, false."),
        chosen("encoding")
            .described("At first, UTF8. DEFAULT is the template's.")
            .normalised(spelling_of_encoding)
            .replaces(),
        inherited("lc_collate").replaces(),
        inherited("lc_ctype").replaces(),
        inherited(TABLESPACE),
        chosen("template")
            .described("What a new database is a copy of: template0 if omitted. A change does nothing.")
            .normalised(|template, _| template.as_str().filter(|it| !it.is_empty()).unwrap_or(TEMPLATE).into())
            .write_only(),
        definition::switch("alter_object_ownership", false)
            .described("Whether a new owner also gets what the old one has inside the database."),
    ];
    let block = definition::block(attributes).assuming("alter_object_ownership", false);
    let schema = ResourceSchema::new("postgresql_database", block)
        .with_keys(|database| Vec::from_iter(UniqueKey::of(KIND, [database.get("name")])))
        .with_references(|database| {
            let to = |at, target, kind| definition::reference(database.get(at), at, target, kind);
            let owner = to("owner", role::KIND, ReferenceKind::Blocking);
            owner.into_iter().chain(to("template", KIND, ReferenceKind::Loose)).collect()
        });
    ResourceSchema { data_loss: Some("all of its tables"), ..schema }
}

/// Release 0.1.0 stored no tablespace, so such a database has none until its document names one.
fn observe(row: &Row, known: Option<&Value>) -> Value {
    match known {
        Some(known) if known.get(TABLESPACE).is_null() => {
            row.object.attributes.with(TABLESPACE, Value::null(Type::String))
        }
        _ => row.object.attributes.clone(),
    }
}

/// Terraform's provider takes this word to mean the server's own choice.
fn is_default(value: &Value) -> bool {
    value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("DEFAULT"))
}

fn plan(_: &Server, request: PlanRequest<'_>, planned: Value) -> Result<Value, BackendError> {
    let chosen = |name| request.live.map_or(Value::unknown(Type::String), |live| live.attributes.get(name).clone());
    let defaults = INHERITED.iter().filter(|(name, _)| is_default(request.arguments.get(name)));
    Ok(defaults.fold(planned, |planned, (name, _)| planned.with(name, chosen(name))))
}

fn create(change: Change) -> Vec<Batch> {
    let Change { planned, arguments, .. } = change;
    let template = match planned.get("template") {
        word if is_default(word) => "DEFAULT".to_owned(),
        name => identifier(&name.as_str().unwrap_or(TEMPLATE).into()),
    };
    let mut options = [vec![format!("TEMPLATE {template}")], options(change)].concat();
    for (attribute, keyword) in INHERITED {
        let fallback = (attribute == "encoding" && !is_default(arguments.get(attribute))).then_some("UTF8");
        options.extend(planned.get(attribute).as_str().or(fallback).map(|it| format!("{keyword} {}", literal(it))));
    }
    let owner = planned.get("owner");
    options.extend(owner.as_str().map(|_| format!("OWNER {}", identifier(owner))));
    vec![Batch::alone(format!("CREATE DATABASE {} {}", change.name(), options.join(" "))).giving_to(owner)]
}

fn update(change: Change, current: &Row) -> Vec<Batch> {
    let (old_owner, new_owner) = (current.get("owner"), change.lacking_in(current, "owner"));
    let for_both = |batch: Batch| {
        let new_owner = new_owner.unwrap_or(const { &Value::NULL });
        batch.acting_for(old_owner).acting_for(new_owner).giving_to(new_owner)
    };
    let reassign = new_owner.filter(|_| is_on(change.planned, "alter_object_ownership"));
    let reassign =
        reassign.map(|new_owner| Batch::of([reassignment(old_owner, new_owner)]).inside(current.get("name")));
    let options = options(change);
    let alter = (!options.is_empty()).then(|| format!("ALTER DATABASE {} {}", change.name(), options.join(" ")));
    let handover = new_owner.map(|owner| change.give_to("DATABASE", owner));
    let own = Batch::of(change.rename("DATABASE").into_iter().chain(alter).chain(handover));
    let relocate = change.lacking_in(current, TABLESPACE).map(|tablespace| {
        let statement = format!("ALTER DATABASE {} SET TABLESPACE {}", change.name(), identifier(tablespace));
        Batch::alone(statement).acting_for(new_owner.unwrap_or(old_owner))
    });
    reassign.into_iter().chain([own]).map(for_both).chain(relocate).collect()
}

/// `REASSIGN OWNED` also hands over the role's other databases and its tablespaces, so those are handed back.
fn reassignment(old_owner: &Value, new_owner: &Value) -> String {
    let (old, new) = (identifier(old_owner), identifier(new_owner));
    let name = literal(old_owner.as_str().unwrap_or_default());
    procedure(&format!(
        "DECLARE
            other text;
            others text[] := ARRAY(
                SELECT format('DATABASE %I', datname) FROM pg_database
                    WHERE pg_get_userbyid(datdba) = {name} AND datname <> current_database()
                UNION ALL SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace
                    WHERE pg_get_userbyid(spcowner) = {name}
            );
        BEGIN
            REASSIGN OWNED BY {old} TO {new};
            FOREACH other IN ARRAY others LOOP EXECUTE format('ALTER %s OWNER TO %I', other, {name}); END LOOP;
        END"
    ))
}

fn delete(_: &Value, current: &Row) -> Vec<Batch> {
    let name = identifier(current.get("name"));
    let is_template = is_on(&current.object.attributes, "is_template");
    let demote = Batch::of(is_template.then(|| format!("ALTER DATABASE {name} IS_TEMPLATE false")));
    let drop = Batch::alone(format!("DROP DATABASE IF EXISTS {name}"));
    [demote, drop].map(|batch| batch.acting_for(current.get("owner"))).into()
}

fn options(change: Change) -> Vec<String> {
    let flag = |name: &str| Some(format!("{name} {}", change.of(name)?.as_bool()?));
    let limit = change.of("connection_limit").and_then(integer).map(|limit| format!("CONNECTION LIMIT {limit}"));
    [flag("allow_connections"), flag("is_template"), limit].into_iter().flatten().collect()
}

/// Postgres reads `utf-8` as `UTF8`.
fn spelling_of_encoding(encoding: &Value, _: &Value) -> Value {
    let plain = |name: &str| name.to_uppercase().replace(['-', '_'], "").into();
    encoding.as_str().map_or(Value::NULL, plain)
}
