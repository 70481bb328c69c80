//! `postgresql_role`.

use postgres_protocol::password::scram_sha_256;

use super::definition::{self, Change, Definition};
use super::sql::{identifier, integer, literal};
use crate::model::{Attribute, ResourceSchema, Type, UniqueKey, Value};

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

const UNSUPPORTED: &str = "\
    valid_until search_path statement_timeout idle_in_transaction_session_timeout assume_role encrypted \
    encrypted_password password_wo password_wo_version skip_drop_role skip_reassign_owned";

pub const ROLE: Definition = Definition {
    schema,
    query: QUERY,
    id: definition::name_as_id,
    is_in_a_database: false,
    await_renames: |_| Vec::new(),
    create,
    update,
    delete,
};

const QUERY: &str = "\
    SELECT oid, rolname AS name, rolcanlogin AS login, rolsuper AS superuser, rolcreatedb AS create_database,
        rolcreaterole AS create_role, rolinherit AS inherit, rolreplication AS replication,
        rolbypassrls AS bypass_row_level_security, rolconnlimit AS connection_limit,
        oid < 16384 OR rolname = session_user AS is_built_in
    FROM pg_roles";

fn schema() -> ResourceSchema {
    let password = Attribute::optional("password", Type::String).sensitive().write_only();
    let password = password.normalised(|password, _| password_in(password).map_or(Value::NULL, Value::from));
    let attributes = [definition::name(), password, definition::connection_limit()].into_iter();
    let block = definition::block(attributes.chain(FLAGS.map(|(name, _, on)| definition::flag(name, on))), UNSUPPORTED);
    let block = block.assuming("encrypted_password", true).assuming("valid_until", "infinity");
    ResourceSchema::new("postgresql_role", block.without("roles", "Use postgresql_grant_role."))
        .with_keys(|role| Vec::from_iter(UniqueKey::of(KIND, [role.get("name")])))
}

fn create(planned: &Value) -> Vec<String> {
    let options = options(Change { live: &Value::NULL, planned });
    vec![format!("CREATE ROLE {} {options}", identifier(planned.get("name")))]
}

fn update(change: Change) -> Vec<String> {
    let mut statements = change.of_name_and_owner("ROLE");
    statements.push(format!("ALTER ROLE {} {}", identifier(change.planned.get("name")), options(change)));
    statements
}

fn delete(live: &Value) -> Vec<String> {
    vec![format!("DROP ROLE IF EXISTS {}", identifier(live.get("name")))]
}

/// Names only the options that change, because only a superuser may name some of them.
fn options(change: Change) -> String {
    let flags = FLAGS.iter().filter_map(|(attribute, keyword, _)| {
        Some(format!("{}{keyword}", if change.of(attribute)?.as_bool()? { "" } else { "NO" }))
    });
    let limit = change.of("connection_limit").and_then(integer).map(|limit| format!("CONNECTION LIMIT {limit}"));
    let (old, new) = (password_in(change.live.get("password")), password_in(change.planned.get("password")));
    // A rename clears a password that is stored as MD5.
    let must_send = old != new || (new.is_some() && change.of("name").is_some());
    let password = must_send.then(|| format!("PASSWORD {}", new.map_or("NULL".to_owned(), verifier)));
    Vec::from_iter(flags.chain(limit).chain(password)).join(" ")
}

/// Terraform's provider takes an empty password, or the word NULL, to mean none.
fn password_in(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("NULL"))
}

/// The password is hashed here, so that the server's log of statements cannot show it.
fn verifier(password: &str) -> String {
    let is_md5 = |hash: &str| hash.len() == 32 && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    let is_hashed = password.starts_with("SCRAM-SHA-256$") || password.strip_prefix("md5").is_some_and(is_md5);
    if is_hashed { literal(password) } else { literal(&scram_sha_256(password.as_bytes())) }
}
