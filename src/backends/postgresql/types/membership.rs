//! `postgresql_grant_role`.

use super::definition::{self, Change, Definition};
use super::role;
use super::sql::identifier;
use crate::model::{Attribute, ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub const KIND: &str = "membership";

pub const MEMBERSHIP: Definition = Definition {
    schema,
    query: QUERY,
    id,
    is_in_a_database: false,
    await_renames: |_| Vec::new(),
    create,
    update,
    delete,
};

/// From version 16 on, there is a row for each grantor.
const QUERY: &str = "\
    SELECT member || ' in ' || roleid AS oid, pg_get_userbyid(member) AS role,
        pg_get_userbyid(roleid) AS grant_role, bool_or(admin_option) AS with_admin_option,
        member < 16384 AS is_built_in
    FROM pg_auth_members GROUP BY member, roleid";

fn schema() -> ResourceSchema {
    let role = |name| Attribute::required(name, Type::String).replaces().follows_rename();
    let attributes = [
        role("role").described("The member."),
        role("grant_role").described("The role that it is a member of."),
        definition::flag("with_admin_option", false),
    ];
    ResourceSchema::new("postgresql_grant_role", definition::block(attributes, ""))
        .with_keys(|grant| Vec::from_iter(UniqueKey::of(KIND, [grant.get("role"), grant.get("grant_role")])))
        .with_references(|grant| {
            let to = |attribute| definition::reference(grant, attribute, role::KIND, ReferenceKind::Parent);
            ["role", "grant_role"].into_iter().filter_map(to).collect()
        })
}

fn id(grant: &Value) -> Option<String> {
    let (member, role) = (grant.get("role").as_str()?, grant.get("grant_role").as_str()?);
    Some(format!("{member}_{role}_{}", grant.get("with_admin_option").as_bool()?))
}

fn create(planned: &Value) -> Vec<String> {
    let (member, role) = names(planned);
    let option = if administers(planned) { "WITH ADMIN OPTION" } else { "" };
    vec![format!("GRANT {role} TO {member} {option}")]
}

fn update(change: Change) -> Vec<String> {
    let (member, role) = names(change.planned);
    match change.of("with_admin_option").and_then(Value::as_bool) {
        Some(true) => create(change.planned),
        Some(false) => vec![format!("REVOKE ADMIN OPTION FOR {role} FROM {member}")],
        None => Vec::new(),
    }
}

fn delete(live: &Value) -> Vec<String> {
    let (member, role) = names(live);
    vec![format!("REVOKE {role} FROM {member}")]
}

fn names(grant: &Value) -> (String, String) {
    (identifier(grant.get("role")), identifier(grant.get("grant_role")))
}

fn administers(grant: &Value) -> bool {
    grant.get("with_admin_option").as_bool() == Some(true)
}
