use postgres_protocol::password::scram_sha_256;

use super::kind::{self, Change, Kind};
use super::sql::{identifier, integer, literal};
use crate::model::{Attribute, ResourceSchema, Type, UniqueKey, Value};

pub const KIND: &str = "role";

/// Each attribute, with its keyword and its default.
const SWITCHES: [(&str, &str, bool); 7] = [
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

pub struct Role;

impl Kind for Role {
    fn type_name(&self) -> &'static str {
        "postgresql_role"
    }

    fn schema(&self) -> ResourceSchema {
        let password = Attribute::optional("password", Type::String).sensitive().write_only();
        let password = password.normalised(|password, _| password_in(password).map_or(Value::NULL, Value::from));
        let attributes = [kind::name(), password, kind::connection_limit()].into_iter();
        let block = kind::block(attributes.chain(SWITCHES.map(|(name, _, on)| kind::switch(name, on))), UNSUPPORTED);
        let block = block.assuming("encrypted_password", true).assuming("valid_until", "infinity");
        ResourceSchema::new(self.type_name(), block.without("roles", "Use postgresql_grant_role."))
            .with_keys(|role| Vec::from_iter(UniqueKey::of(KIND, [role.get("name")])))
    }

    fn query(&self) -> &'static str {
        "SELECT oid, rolname AS name, rolcanlogin AS login, rolsuper AS superuser, rolcreatedb AS create_database,
             rolcreaterole AS create_role, rolinherit AS inherit, rolreplication AS replication,
             rolbypassrls AS bypass_row_level_security, rolconnlimit AS connection_limit,
             oid < 16384 OR rolname = session_user AS is_built_in
         FROM pg_roles"
    }

    fn create(&self, planned: &Value) -> Vec<String> {
        let options = options(Change { live: &Value::NULL, planned });
        vec![format!("CREATE ROLE {} {options}", identifier(planned.get("name")))]
    }

    fn update(&self, change: Change) -> Vec<String> {
        let mut statements = change.of_name_and_owner("ROLE");
        statements.push(format!("ALTER ROLE {} {}", identifier(change.planned.get("name")), options(change)));
        statements
    }

    fn delete(&self, live: &Value) -> Vec<String> {
        vec![format!("DROP ROLE IF EXISTS {}", identifier(live.get("name")))]
    }
}

/// Only those that change: to name some of them at all takes a superuser.
fn options(change: Change) -> String {
    let switches = SWITCHES.iter().filter_map(|(attribute, keyword, _)| {
        Some(format!("{}{keyword}", if change.of(attribute)?.as_bool()? { "" } else { "NO" }))
    });
    let limit = change.of("connection_limit").and_then(integer).map(|limit| format!("CONNECTION LIMIT {limit}"));
    let (old, new) = (password_in(change.live.get("password")), password_in(change.planned.get("password")));
    // A rename clears a password that is stored as MD5.
    let is_due = old != new || (new.is_some() && change.of("name").is_some());
    let password = is_due.then(|| format!("PASSWORD {}", new.map_or("NULL".to_owned(), verifier)));
    Vec::from_iter(switches.chain(limit).chain(password)).join(" ")
}

/// To the provider, an empty one and the word NULL are no password.
fn password_in(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("NULL"))
}

/// It is hashed here, so that the server's log of statements cannot show it.
fn verifier(password: &str) -> String {
    let is_md5 = |hash: &str| hash.len() == 32 && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    let is_hashed = password.starts_with("SCRAM-SHA-256$") || password.strip_prefix("md5").is_some_and(is_md5);
    if is_hashed { literal(password) } else { literal(&scram_sha_256(password.as_bytes())) }
}
