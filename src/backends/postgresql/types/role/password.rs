//! A role's password: its arguments, and when and how it is sent.

use postgres_protocol::password::scram_sha_256;

use crate::backends::postgresql::types::definition::{self, Change};
use crate::backends::postgresql::types::sql::literal;
use crate::backends::toolkit::invalid;
use crate::engine::BackendError;
use crate::model::{Attribute, Type, Value};

const WRITE_ONLY: &str = "password_wo";
const VERSION: &str = "password_wo_version";

pub fn attributes() -> [Attribute; 5] {
    let unreadable = |name| {
        let normal = |text: &Value, _: &Value| filled(text).map_or(Value::NULL, Value::from);
        Attribute::optional(name, Type::String).normalised(normal).write_only()
    };
    [
        unreadable("password").sensitive().normalised(|it, _| password_in(it).map_or(Value::NULL, Value::from)),
        unreadable(WRITE_ONLY).sensitive().described("Kept out of the state. A change alone is not sent."),
        unreadable(VERSION).described("Change it to have password_wo sent again."),
        definition::switch("encrypted_password", true)
            .described("Whether trueup hashes a password before it is sent. Otherwise the server does."),
        unreadable("encrypted").described("Has no effect, as in the provider."),
    ]
}

pub fn check(written: &Value) -> Result<(), BackendError> {
    let is_set = |name| !written.get(name).is_null() && !written.get(name).is_unknown();
    let is_omitted = |name| written.get(name).is_null();
    for (one, other) in [(WRITE_ONLY, VERSION), (VERSION, WRITE_ONLY)] {
        if is_set(one) && is_set("password") {
            return Err(invalid(one, "cannot be set together with password"));
        } else if is_set(one) && is_omitted(other) {
            return Err(invalid(one, format!("needs {other}")));
        }
    }
    Ok(())
}

pub fn without_write_only(planned: &Value) -> Value {
    planned.with(WRITE_ONLY, Value::null(Type::String))
}

/// The option of `CREATE ROLE` or `ALTER ROLE`, if the password is to be sent.
pub fn option(change: Change) -> Option<String> {
    let Change { live, planned, arguments, .. } = change;
    // A rename clears a password that is stored as MD5.
    let is_renamed = change.of("name").is_some();
    let (password, must_send) = if filled(arguments.get(WRITE_ONLY)).is_some() {
        (
            password_in(arguments.get(WRITE_ONLY)),
            is_renamed || filled(live.get(VERSION)) != filled(planned.get(VERSION)),
        )
    } else {
        let (old, new) = (password_in(live.get("password")), password_in(planned.get("password")));
        (new, old != new || (new.is_some() && is_renamed))
    };
    let hashes = planned.get("encrypted_password").as_bool() != Some(false);
    let text = |password| if hashes { verifier(password) } else { literal(password) };
    must_send.then(|| format!("PASSWORD {}", password.map_or("NULL".to_owned(), text)))
}

/// Whether the server has refused a hash. Hosts that keep passwords elsewhere or rate them do, such as Neon.
pub fn wants_plain_text(refusal: &BackendError) -> bool {
    let message = refusal.message.to_lowercase();
    ["plaintext password", "password type is not a plain text"].iter().any(|phrase| message.contains(phrase))
}

/// `planned`, with a password that is sent as it is written.
pub fn unhashed(planned: &Value) -> Value {
    planned.with("encrypted_password", false.into())
}

fn filled(text: &Value) -> Option<&str> {
    text.as_str().filter(|text| !text.is_empty())
}

/// Terraform's provider takes an empty password, or the word NULL, to mean none.
fn password_in(value: &Value) -> Option<&str> {
    filled(value).filter(|text| !text.eq_ignore_ascii_case("NULL"))
}

/// The password is hashed here, so that the server's log of statements cannot show it.
fn verifier(password: &str) -> String {
    let is_md5 = |hash: &str| hash.len() == 32 && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    let is_hashed = password.starts_with("SCRAM-SHA-256$") || password.strip_prefix("md5").is_some_and(is_md5);
    if is_hashed { literal(password) } else { literal(&scram_sha_256(password.as_bytes())) }
}
