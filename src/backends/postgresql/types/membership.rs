//! `postgresql_grant_role`.

use super::batch::Batch;
use super::definition::{self, Change, Definition, GRANTS, Row, is_on};
use super::role::{self, memberships::KIND};
use super::sql::{identifier, literal, procedure};
use crate::backends::postgresql::client::Server;
use crate::backends::toolkit::invalid;
use crate::engine::{BackendError, PlanRequest};
use crate::model::{Attribute, ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

const ADMIN: &str = "with_admin_option";
const INHERIT: &str = "with_inherit_option";
const SET: &str = "with_set_option";

pub const MEMBERSHIP: Definition = Definition {
    schema,
    query,
    id,
    is_in_a_database: false,
    await_renames: |_| None,
    observe,
    omitted: |_, _| None,
    select,
    plan,
    takes_over: |_| false,
    create: |change| vec![Batch::of([grant(change)])],
    update,
    delete: |_, current| vec![Batch::of([format!("REVOKE {}", from_member(&current.object.attributes))])],
};

/// From version 16 on, there is a row for each grantor.
fn query() -> String {
    format!(
        "SELECT member || ' in ' || roleid AS oid, rolname AS role, pg_get_userbyid(roleid) AS grant_role,
            bool_or(admin_option) AS {ADMIN}, coalesce(bool_or(inherit_option), rolinherit) AS {INHERIT},
            coalesce(bool_or(set_option), true) AS {SET}, rolinherit AS member_inherits, member < 16384 AS is_built_in
        FROM {GRANTS} JOIN pg_roles r ON r.oid = member GROUP BY member, roleid, rolname, rolinherit"
    )
}

fn schema() -> ResourceSchema {
    let role = |name| Attribute::required(name, Type::String).replaces().follows_rename();
    let attributes = [
        role("role").described("The member."),
        role("grant_role").described("The role that it is a member of."),
        definition::flag(ADMIN, false),
        Attribute::optional(INHERIT, Type::Bool)
            .described("Only in trueup, from PostgreSQL 16 on. If omitted, the member's inherit."),
        Attribute::optional(SET, Type::Bool).described("Only in trueup, from PostgreSQL 16 on. If omitted, true."),
    ];
    let block = definition::block(attributes).keeping_to_itself([INHERIT, SET]);
    // A write changes the `roles` of its member.
    ResourceSchema { has_unknown_side_effects: true, ..ResourceSchema::new("postgresql_grant_role", block) }
        .with_keys(|grant| Vec::from_iter(UniqueKey::of(KIND, [grant.get("role"), grant.get("grant_role")])))
        .with_references(|grant| {
            let to = |at| definition::reference(grant.get(at), at, role::KIND, ReferenceKind::Parent);
            ["role", "grant_role"].into_iter().filter_map(to).collect()
        })
}

fn id(grant: &Value) -> Option<String> {
    let (member, role) = (grant.get("role").as_str()?, grant.get("grant_role").as_str()?);
    Some(format!("{member}_{role}_{}", grant.get(ADMIN).as_bool()?))
}

/// An option that the document omits is null while it has the value of a plain `GRANT`.
fn observe(row: &Row, known: Option<&Value>) -> Value {
    let usual = [(INHERIT, row.facts.member_inherits), (SET, true)].into_iter().filter(|(option, usual)| {
        known.is_none_or(|known| known.get(option).is_null()) && row.get(option).as_bool() == Some(*usual)
    });
    usual.fold(row.object.attributes.clone(), |grant, (option, _)| grant.with(option, Value::null(Type::Bool)))
}

/// The next read then gives the options that the document sets, even where they have their usual values.
fn select(imported: &Value, arguments: &Value) -> Option<Value> {
    let unseen = [INHERIT, SET].into_iter().filter(|it| imported.get(it).is_null() && !arguments.get(it).is_null());
    unseen.fold(None, |grant, option| Some(grant.as_ref().unwrap_or(imported).with(option, true.into())))
}

fn plan(server: &Server, _: PlanRequest<'_>, planned: Value) -> Result<Value, BackendError> {
    match [INHERIT, SET].into_iter().find(|option| planned.get(option).as_bool().is_some()) {
        Some(option) if !server.has_grant_options => Err(invalid(option, "needs PostgreSQL 16 or later")),
        _ => Ok(planned),
    }
}

fn update(change: Change, _: &Row) -> Vec<Batch> {
    let admin = change.of(ADMIN).and_then(Value::as_bool);
    let demote = (admin == Some(false)).then(|| format!("REVOKE ADMIN OPTION FOR {}", from_member(change.planned)));
    let must_grant = admin == Some(true) || [INHERIT, SET].iter().any(|option| change.of(option).is_some());
    vec![Batch::of(demote.into_iter().chain(must_grant.then(|| grant(change))))]
}

/// From version 16 on it names every option, since a grant that exists would keep those that are left out.
fn grant(Change { server, planned, .. }: Change) -> String {
    let grant = format!("GRANT {} TO {}", identifier(planned.get("grant_role")), identifier(planned.get("role")));
    let administers = is_on(planned, ADMIN);
    if !server.has_grant_options {
        return if administers { format!("{grant} WITH ADMIN OPTION") } else { grant };
    }
    let may_set = planned.get(SET).as_bool().unwrap_or(true);
    let start = format!("{grant} WITH ADMIN {administers}, SET {may_set}, INHERIT ");
    if let Some(inherits) = planned.get(INHERIT).as_bool() {
        return format!("{start}{inherits}");
    }
    let member = literal(planned.get("role").as_str().unwrap_or_default());
    let inherits = format!("coalesce((SELECT rolinherit FROM pg_roles WHERE rolname = {member}), true)");
    procedure(&format!("BEGIN EXECUTE {} || {inherits}; END", literal(&start)))
}

fn from_member(grant: &Value) -> String {
    format!("{} FROM {}", identifier(grant.get("grant_role")), identifier(grant.get("role")))
}
