//! `postgresql_schema`.

use super::batch::Batch;
use super::definition::{self, Change, Definition, Row, is_on};
use super::sql::identifier;
use super::{database, policy, role};
use crate::backends::postgresql::client::Server;
use crate::engine::{BackendError, PlanRequest};
use crate::model::{Attribute, Presence, ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub const KIND: &str = "schema";

pub const SCHEMA: Definition = Definition {
    schema,
    query: || QUERY.to_owned(),
    id,
    is_in_a_database: true,
    await_renames: |_| None,
    observe: |row, known| {
        row.object.attributes.with("policy", policy::observe(row, known.unwrap_or(const { &Value::NULL })))
    },
    omitted: |_, _| None,
    select: |_, _| None,
    plan,
    takes_over,
    create,
    update,
    delete,
};

const QUERY: &str = "\
    SELECT oid, nspname AS name, pg_get_userbyid(nspowner) AS owner, current_database() AS database,
        (SELECT oid::text FROM pg_database WHERE datname = current_database()) AS database_oid,
        ARRAY(
            SELECT json_build_object(
                'role', CASE grantee WHEN 0 THEN '' ELSE pg_get_userbyid(grantee) END,
                'keyword', privilege_type, 'is_grantable', is_grantable
            ) FROM aclexplode(coalesce(nspacl, acldefault('n', nspowner)))
        ) AS privileges,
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
        definition::switch("drop_cascade", false)
            .described("Whether it is deleted with all that is in it. Otherwise only an empty one is."),
        Attribute { presence: Presence::Optional, ..definition::switch("if_not_exists", true) }
            .described("Whether a create takes over a schema that exists. If omitted, only public is taken over."),
    ];
    let block = definition::block(attributes).with_block(policy::block());
    let schema =
        ResourceSchema::new("postgresql_schema", block.assuming("if_not_exists", true).assuming("drop_cascade", false))
            .with_keys(|schema| Vec::from_iter(UniqueKey::of(KIND, [schema.get("database"), schema.get("name")])))
            .with_references(|schema| {
                let owner = definition::reference(schema.get("owner"), "owner", role::KIND, ReferenceKind::Blocking);
                let home =
                    definition::reference(schema.get("database"), "database", database::KIND, ReferenceKind::Parent);
                let grantee = |name| definition::reference(name, "policy", role::KIND, ReferenceKind::Loose);
                owner.into_iter().chain(home).chain(policy::roles(schema).filter_map(grantee)).collect()
            });
    ResourceSchema { data_loss: Some("its tables, where drop_cascade is set"), ..schema }
}

fn id(schema: &Value) -> Option<String> {
    Some(format!("{}.{}", schema.get("database").as_str()?, schema.get("name").as_str()?))
}

/// As in Terraform's provider, a document without any `policy` block keeps the earlier ones.
fn plan(_: &Server, request: PlanRequest<'_>, planned: Value) -> Result<Value, BackendError> {
    definition::check_names("policy", policy::roles(&planned))?;
    Ok(match request.live.map(|live| live.attributes.get("policy")) {
        Some(earlier) if planned.get("policy").length() == Some(0) => planned.with("policy", earlier.clone()),
        _ => planned,
    })
}

/// Every new database has a `public`. Any other schema that exists may be someone else's.
fn takes_over(planned: &Value) -> bool {
    planned.get("if_not_exists").as_bool().unwrap_or(planned.get("name").as_str() == Some("public"))
}

fn create(change: Change) -> Vec<Batch> {
    let owner = change.planned.get("owner");
    let authorization = owner.as_str().map(|_| format!("AUTHORIZATION {}", identifier(owner))).unwrap_or_default();
    let create = format!("CREATE SCHEMA {} {authorization}", change.name());
    let grants = policy::statements(change, None);
    let grantor = if grants.is_empty() { const { &Value::NULL } } else { owner };
    let batch = Batch::of([create].into_iter().chain(grants));
    vec![batch.giving_to(owner).acting_for(grantor).needing_create_on_database(true)]
}

fn update(change: Change, current: &Row) -> Vec<Batch> {
    let new_owner = change.lacking_in(current, "owner");
    let handover = new_owner.map(|owner| change.give_to("SCHEMA", owner));
    let own = Vec::from_iter(change.rename("SCHEMA").into_iter().chain(handover));
    let (needs_create, new_owner) = (!own.is_empty(), new_owner.unwrap_or(const { &Value::NULL }));
    let batch = Batch::of([own, policy::statements(change, Some(current))].concat());
    let batch = batch.acting_for(current.get("owner")).acting_for(new_owner).giving_to(new_owner);
    vec![batch.needing_create_on_database(needs_create)]
}

fn delete(stored: &Value, current: &Row) -> Vec<Batch> {
    let behaviour = if is_on(stored, "drop_cascade") { "CASCADE" } else { "RESTRICT" };
    let drop = format!("DROP SCHEMA IF EXISTS {} {behaviour}", identifier(current.get("name")));
    vec![Batch::of([drop]).acting_for(current.get("owner"))]
}
