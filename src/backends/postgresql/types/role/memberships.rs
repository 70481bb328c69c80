//! A role's `roles`. It is null while the document omits it, so that `postgresql_grant_role` can be used instead.

use std::collections::BTreeSet;

use crate::backends::postgresql::types::definition::{Change, Row};
use crate::backends::postgresql::types::sql::quoted;
use crate::model::{Code, Diagnostic, Difference, Path, Quoted, Type, UniqueKey, Value};

/// The kind of a membership's key.
pub const KIND: &str = "membership";

/// The key of the membership that one difference in `roles` adds or removes.
pub fn key_of(role: &Value, Difference { path, before, after, .. }: &Difference) -> Option<UniqueKey> {
    let granted = if after.is_null() { before } else { after };
    UniqueKey::of(KIND, [role.get("name"), granted]).filter(|_| *path == Path::ROOT.attribute("roles"))
}

pub fn unlisted(role: &Value) -> Value {
    role.with("roles", Value::null(Type::set(Type::String)))
}

pub fn are_newly_listed(live: &Value, planned: &Value) -> bool {
    live.get("roles").is_null() && !planned.get("roles").is_null() && !planned.get("roles").has_unknown()
}

/// The plan that first lists a role's memberships has no earlier list, and so cannot show those that go.
pub fn warn_of_losses(current: &Row, planned: &Value) -> Option<Diagnostic> {
    let lost = &names(current.get("roles")) - &names(planned.get("roles"));
    let lost = Vec::from_iter(lost.iter().map(|name| Quoted(name).to_string())).join(", ");
    let detail = format!("It is a member of {lost}, which roles does not list.");
    (!lost.is_empty()).then(|| Diagnostic::warning(Code::InUse, "The role will lose memberships", detail))
}

/// These go by what the role has now, since a granted role may have been renamed or dropped since the plan.
pub fn statements(change: Change, current: Option<&Row>) -> Vec<String> {
    let (member, held) = (change.name(), current.map(|row| names(row.get("roles"))).unwrap_or_default());
    let inherits = change.planned.get("inherit").as_bool() != Some(false);
    let wanted = match change.of("roles") {
        None => held.clone(),
        // A list that leaves the document takes only its own memberships along.
        Some(roles) if roles.is_null() => &held - &names(change.live.get("roles")),
        Some(roles) => names(roles),
    };
    let options =
        if change.server.has_grant_options { format!("WITH INHERIT {inherits}, SET true") } else { "".into() };
    let revokes = held.difference(&wanted).map(|role| format!("REVOKE {} FROM {member}", quoted(role)));
    let grants = wanted.difference(&held).map(|role| format!("GRANT {} TO {member} {options}", quoted(role)));
    // From version 16 on, a grant keeps the `inherit` that its member had when it was made.
    let plain = current.filter(|_| change.of("inherit").is_some()).into_iter().flat_map(|row| &row.facts.plain_grants);
    let regrants = (plain.filter(|role| wanted.contains(role.as_str())))
        .map(|role| format!("GRANT {} TO {member} WITH INHERIT {inherits}", quoted(role)));
    revokes.chain(grants).chain(regrants).collect()
}

fn names(roles: &Value) -> BTreeSet<&str> {
    roles.items().iter().filter_map(Value::as_str).collect()
}
