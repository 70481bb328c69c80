//! The ways to give a client its secret: written out, write-only, or made anew by the server.

use serde_json::Value as Json;

use crate::backends::keycloak::client::Outcome;
use crate::backends::keycloak::keys::text;
use crate::backends::toolkit::invalid;
use crate::model::{Type, Value};

const STORED: &str = "client_secret";
const WRITE_ONLY: &str = "client_secret_wo";
const VERSION: &str = "client_secret_wo_version";
const TRIGGERS: &str = "client_secret_regenerate_when_changed";

pub fn plan(planned: Value, arguments: &Value, live: Option<&Value>) -> Outcome<Value> {
    let is_set = |name| !arguments.get(name).is_null() && !arguments.get(name).is_unknown();
    let is_due = live.is_none_or(|live| live.get(VERSION) != arguments.get(VERSION));
    if (is_set(WRITE_ONLY) && arguments.get(VERSION).is_null())
        || (is_set(VERSION) && is_due && arguments.get(WRITE_ONLY).is_null())
    {
        return Err(invalid(WRITE_ONLY, format!("and {VERSION} must be set together")));
    }
    let changes = live.is_some_and(|live| is_due || is_triggered(live, &planned));
    let secret = match planned.get(STORED) {
        written if !arguments.get(STORED).is_null() => written.clone(),
        _ if is_set(VERSION) => Value::null(Type::String),
        _ if changes => Value::unknown(Type::String).sensitive(),
        kept => kept.clone(),
    };
    Ok(planned.with(STORED, secret).with(WRITE_ONLY, Value::null(Type::String)))
}

/// Whether the server is to make a new secret.
pub fn is_triggered(live: &Value, planned: &Value) -> bool {
    let triggers = planned.get(TRIGGERS);
    triggers.is_unknown() || live.get(TRIGGERS).entries() != triggers.entries()
}

pub fn add_write_only(body: &mut Json, arguments: &Value, live: &Value) {
    if live.get(VERSION) != arguments.get(VERSION) && !text(arguments, WRITE_ONLY).is_empty() {
        body["secret"] = text(arguments, WRITE_ONLY).into();
    }
}

/// Keeps a secret that was given as write-only out of the attributes.
pub fn hide_write_only(client: Value) -> Value {
    if client.get(VERSION).is_null() { client } else { client.with(STORED, Value::null(Type::String)) }
}

/// Gives a client that is to get a write-only secret an empty version, so its secret is not read and is then sent.
/// It also gets the document's triggers, since taking a client over is no reason to change its secret.
pub fn as_never_sent(client: &Value, arguments: &Value) -> Value {
    let client = client.with(TRIGGERS, arguments.get(TRIGGERS).clone());
    if arguments.get(VERSION).is_null() { client } else { client.with(VERSION, "".into()) }
}
