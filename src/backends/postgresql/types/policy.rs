//! A schema's `policy` blocks. Only the privileges that they name are managed, so others can grant more.

use std::collections::HashMap;

use super::definition::{self, Change, Row, is_on};
use super::sql::quoted;
use crate::model::{Attribute, BlockSchema, NestedBlock, Nesting, Type, Value};

/// Each flag, with its privilege and whether the role may pass that on.
const FLAGS: [(&str, &str, bool); 4] = [
    ("create", "CREATE", false),
    ("create_with_grant", "CREATE", true),
    ("usage", "USAGE", false),
    ("usage_with_grant", "USAGE", true),
];

/// For a role and a privilege, whether the role may pass it on.
type Privileges<'a> = HashMap<(&'a str, &'a str), bool>;

pub fn block() -> NestedBlock {
    let role = Attribute::defaulted("role", Type::String, |_| "".into()).described("Everyone, if it is empty.");
    let flags = FLAGS.map(|(name, ..)| definition::flag(name, false));
    NestedBlock::new("policy", Nesting::Set, BlockSchema::new([role].into_iter().chain(flags)))
        .described("Privileges on the schema. Without any such block, the earlier ones stay.")
}

/// The roles that a schema's blocks name.
pub fn roles(schema: &Value) -> impl Iterator<Item = &Value> {
    schema.get("policy").items().iter().map(|body| body.get("role")).filter(definition::is_filled)
}

/// The known blocks, with each flag off whose privilege the role lacks.
pub fn observe(row: &Row, known: &Value) -> Value {
    let held = held(row);
    let observed = known.get("policy").items().iter().map(|body| {
        let lost = FLAGS.iter().filter(|(flag, keyword, with_grant)| {
            is_on(body, flag) && held.get(&(grantee(body), *keyword)).is_none_or(|grantable| grantable < with_grant)
        });
        lost.fold(body.clone(), |body, (flag, ..)| body.with(flag, false.into()))
    });
    block().empty_value().with_items(observed)
}

/// These must follow a change of the owner, who grants the privileges.
pub fn statements(change: Change, current: Option<&Row>) -> Vec<String> {
    let (schema, wanted) = (change.name(), declared(change.planned));
    let (held, owner) = (current.map(held).unwrap_or_default(), change.planned.get("owner").as_str());
    let recipient = |role: &str| if role.is_empty() { "PUBLIC".to_owned() } else { quoted(role) };
    // A role that is no longer in the catalog under that name has nothing to revoke. The owner keeps its rights.
    let earlier = declared(change.live).into_iter().filter(|(key, _)| held.contains_key(key) && Some(key.0) != owner);
    let mut statements = Vec::from_iter(earlier.filter_map(|(key @ (role, keyword), was_grantable)| {
        let part = match wanted.get(&key) {
            None => "",
            Some(false) if was_grantable => "GRANT OPTION FOR",
            Some(_) => return None,
        };
        Some(format!("REVOKE {part} {keyword} ON SCHEMA {schema} FROM {}", recipient(role)))
    }));
    statements.extend(wanted.iter().map(|(&(role, keyword), &with_grant)| {
        let option = if with_grant { "WITH GRANT OPTION" } else { "" };
        format!("GRANT {keyword} ON SCHEMA {schema} TO {} {option}", recipient(role))
    }));
    statements.sort();
    statements
}

fn grantee(body: &Value) -> &str {
    body.get("role").as_str().filter(|role| !role.eq_ignore_ascii_case("public")).unwrap_or_default()
}

fn declared(schema: &Value) -> Privileges<'_> {
    strongest(schema.get("policy").items().iter().flat_map(|body| {
        let flags = FLAGS.into_iter().filter(|(flag, ..)| is_on(body, flag));
        flags.map(|(_, keyword, with_grant)| ((grantee(body), keyword), with_grant))
    }))
}

fn held(row: &Row) -> Privileges<'_> {
    strongest(row.facts.privileges.iter().map(|it| ((&*it.role, &*it.keyword), it.is_grantable)))
}

fn strongest<'a>(all: impl Iterator<Item = ((&'a str, &'a str), bool)>) -> Privileges<'a> {
    let mut privileges = Privileges::new();
    all.for_each(|(key, is_grantable)| *privileges.entry(key).or_default() |= is_grantable);
    privileges
}
