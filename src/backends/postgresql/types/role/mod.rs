//! `postgresql_role`.

pub mod memberships;
pub mod password;
mod settings;

use super::batch::Batch;
use super::definition::{self, Change, Definition, GRANTS, Row, is_on};
use super::sql::{identifier, integer, literal};
use crate::backends::postgresql::client::Server;
use crate::engine::{BackendError, PlanRequest};
use crate::model::{Attribute, Path, Presence, ReferenceKind, ResourceSchema, Settings, Type, UniqueKey, Value};

pub const KIND: &str = "role";

/// Each attribute, with its keyword and its default.
const FLAGS: [(&str, &str, bool); 7] = [
    ("login", "LOGIN", false),
    ("superuser", "SUPERUSER", false),
    ("create_database", "CREATEDB", false),
    ("create_role", "CREATEROLE", false),
    ("inherit", "INHERIT", true),
    ("replication", "REPLICATION", false),
    ("bypass_row_level_security", "BYPASSRLS", false),
];

/// Release 0.1.0 stored roles without these, and left them to others. Such a role has null in each, and keeps it
/// until its document sets the attribute. The list comes last, since any role may hold null for an empty one.
const LATER_ATTRIBUTES: [&str; 5] =
    ["valid_until", "statement_timeout", "idle_in_transaction_session_timeout", "assume_role", "search_path"];
const FOREVER: &str = "infinity";

pub const ROLE: Definition = Definition {
    schema,
    query,
    id: definition::name_as_id,
    is_in_a_database: false,
    await_renames: |_| None,
    observe,
    omitted,
    select: |imported, arguments| arguments.get("roles").is_null().then(|| memberships::unlisted(imported)),
    plan,
    takes_over: |_| false,
    create,
    update,
    delete,
};

/// A superuser's grants are recorded as those of the first one, whose oid is 10.
fn query() -> String {
    let dependents = "SELECT FROM pg_shdepend WHERE refclassid = 'pg_authid'::regclass AND refobjid = r.oid";
    format!(
        "SELECT oid, rolname AS name, rolcanlogin AS login, rolsuper AS superuser, rolcreatedb AS create_database,
            rolcreaterole AS create_role, rolinherit AS inherit, rolreplication AS replication,
            rolbypassrls AS bypass_row_level_security, rolconnlimit AS connection_limit,
            coalesce(rolvaliduntil::text, '{FOREVER}') AS valid_until, coalesce(rolconfig, '{{}}') AS settings,
            ARRAY(SELECT DISTINCT pg_get_userbyid(roleid) FROM {GRANTS} WHERE member = r.oid) AS roles,
            ARRAY(
                SELECT pg_get_userbyid(roleid) FROM {GRANTS} WHERE member = r.oid AND inherit_option = rolinherit
                    AND grantor = (
                        SELECT CASE WHEN rolsuper THEN 10 ELSE oid END FROM pg_roles WHERE rolname = current_user
                    )
            ) AS plain_grants,
            EXISTS ({dependents} AND deptype = 'o' AND classid <> 'pg_default_acl'::regclass) AS owns_objects,
            EXISTS (
                {dependents} AND classid <> 'pg_auth_members'::regclass
                    AND dbid IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
            ) AS has_dependents_here,
            oid < 16384 OR rolname = session_user AS is_built_in
        FROM pg_roles r"
    )
}

fn schema() -> ResourceSchema {
    let own = [
        definition::name(),
        definition::connection_limit(),
        Attribute::defaulted("valid_until", Type::String, |_| FOREVER.into())
            .described("When the password expires, in any form that Postgres reads."),
        Attribute::optional("roles", Type::set(Type::String))
            .described("All the roles that it is a member of. Without it, memberships are left to others."),
        definition::switch("skip_drop_role", false).described("Whether a delete leaves the role on the server."),
        Attribute::new("skip_reassign_owned", Type::Bool, Presence::UnmanagedWhenOmitted)
            .described(
                "If false, a delete gives the role's objects to the provider's user. If true, it revokes nothing.",
            )
            .write_only(),
    ];
    let flags = FLAGS.map(|(name, _, on)| definition::flag(name, on));
    let block =
        definition::block(own.into_iter().chain(flags).chain(password::attributes()).chain(settings::attributes()));
    let block = block.assuming("encrypted_password", true).assuming("valid_until", FOREVER);
    let block = block.assuming("skip_drop_role", false).assuming("skip_reassign_owned", false);
    ResourceSchema { key_of_part: memberships::key_of, ..ResourceSchema::new("postgresql_role", block) }
        .with_keys(|role| Vec::from_iter(UniqueKey::of(KIND, [role.get("name")])))
        .with_references(|role| {
            let granted = role.get("roles").items().iter().map(|name| (name, "roles"));
            let named = granted.chain([(role.get("assume_role"), "assume_role")]);
            let named = named.filter(|(name, _)| definition::is_filled(name) && *name != role.get("name"));
            named.filter_map(|(name, at)| definition::reference(name, at, KIND, ReferenceKind::Loose)).collect()
        })
}

/// The attributes that a stored role leaves to others. See [`LATER_ATTRIBUTES`].
fn untracked(stored: &Value) -> impl Iterator<Item = &'static str> {
    let [scalars @ .., _] = LATER_ATTRIBUTES;
    let is_older = scalars.iter().any(|name| stored.get(name).is_null());
    LATER_ATTRIBUTES.into_iter().filter(move |name| is_older && stored.get(name).is_null())
}

fn without(attributes: Value, name: &str) -> Value {
    attributes.with(name, Value::null(attributes.get(name).ty()))
}

fn observe(row: &Row, known: Option<&Value>) -> Value {
    let attributes = settings::read_into(&row.object.attributes, &row.facts.settings);
    let Some(known) = known else { return attributes };
    let attributes = untracked(known).fold(attributes, without);
    if known.get("roles").is_null() { memberships::unlisted(&attributes) } else { attributes }
}

fn omitted(row: &Row, observed: &Value) -> Option<Settings> {
    let whole = observe(row, None);
    let names = untracked(observed).chain(observed.get("roles").is_null().then_some("roles"));
    Some(names.map(|name| (Path::ROOT.attribute(name), whole.get(name).clone())).collect())
}

fn plan(_: &Server, request: PlanRequest<'_>, mut planned: Value) -> Result<Value, BackendError> {
    if !request.was_applied {
        password::check(&request.schema.block.without_blanks(request.written))?;
    }
    definition::check(&planned)?;
    definition::check_names("roles", planned.get("roles").items())?;
    settings::check(&planned)?;
    if let Some(live) = request.live {
        let stays_null = |name: &&str| live.attributes.get(name).is_null() && request.arguments.get(name).is_null();
        planned = LATER_ATTRIBUTES.into_iter().filter(stays_null).fold(planned, without);
    } else if request.arguments.get("skip_reassign_owned").is_null() {
        planned = without(planned, "skip_reassign_owned");
    }
    Ok(password::without_write_only(&planned))
}

fn create(change: Change) -> Vec<Batch> {
    let create = format!("CREATE ROLE {} {}", change.name(), options(change).join(" "));
    vec![Batch::of([vec![create], memberships::statements(change, None), settings::statements(change)].concat())]
}

fn update(change: Change, current: &Row) -> Vec<Batch> {
    let options = options(change);
    let alter = (!options.is_empty()).then(|| format!("ALTER ROLE {} {}", change.name(), options.join(" ")));
    let own = change.rename("ROLE").into_iter().chain(alter);
    vec![Batch::of(own.chain(memberships::statements(change, Some(current))).chain(settings::statements(change)))]
}

/// A role's privileges go with it. Its objects change hands only where the document asks for that.
fn delete(stored: &Value, current: &Row) -> Vec<Batch> {
    let name = identifier(current.get("name"));
    let may_clear = stored.get("skip_reassign_owned").as_bool().map_or(!current.facts.owns_objects, |skips| !skips);
    // REASSIGN comes first even where it owns nothing, so that DROP OWNED spares an object made a moment ago.
    let clear = [format!("REASSIGN OWNED BY {name} TO CURRENT_USER"), format!("DROP OWNED BY {name}")];
    let clear = clear.into_iter().filter(|_| may_clear && current.facts.has_dependents_here);
    let drop = (!is_on(stored, "skip_drop_role")).then(|| format!("DROP ROLE IF EXISTS {name}"));
    vec![Batch::of(clear).acting_for(current.get("name")).ending_with(drop)]
}

/// Names only the options that change, because only a superuser may name some of them.
fn options(change: Change) -> Vec<String> {
    let flags = FLAGS.iter().filter_map(|(attribute, keyword, _)| {
        Some(format!("{}{keyword}", if change.of(attribute)?.as_bool()? { "" } else { "NO" }))
    });
    let limit = change.of("connection_limit").and_then(integer).map(|limit| format!("CONNECTION LIMIT {limit}"));
    let expiry = change.of("valid_until").and_then(Value::as_str).filter(|it| *it != FOREVER || !change.live.is_null());
    let expiry = expiry.map(|time| format!("VALID UNTIL {}", literal(time)));
    flags.chain(limit).chain(expiry).chain(password::option(change)).collect()
}
