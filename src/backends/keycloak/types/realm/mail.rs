//! A realm's `smtp_server`, which the server keeps as one map of strings.

use serde_json::{Value as Json, json};

use crate::backends::keycloak::client::Outcome;
use crate::backends::keycloak::field::{Field, Switch, flag, section, slot, text};
use crate::backends::keycloak::keys;
use crate::backends::toolkit::invalid;
use crate::model::Value;

const MAP: &str = "smtpServer";

pub fn smtp_server() -> Field {
    let username = || text("username", "smtpServer/user").required();
    let by_password = vec![username(), text("password", "smtpServer/password").required().sensitive()];
    let by_token = vec![
        username(),
        text("url", "smtpServer/authTokenUrl").required(),
        text("client_id", "smtpServer/authTokenClientId").required(),
        text("client_secret", "smtpServer/authTokenClientSecret").required().sensitive(),
        text("scope", "smtpServer/authTokenScope").required(),
    ];
    let password = Switch::Custom {
        is_on: |realm, _| realm[MAP]["auth"] == "true" && realm[MAP]["authType"] != "token",
        turn: |is_on, realm| turn_login(is_on, "basic", realm),
    };
    let token = Switch::Custom {
        is_on: |realm, _| realm[MAP]["auth"] == "true" && realm[MAP]["authType"] == "token",
        turn: |is_on, realm| turn_login(is_on, "token", realm),
    };
    let fields = vec![
        text("host", "smtpServer/host").required(),
        text("port", "smtpServer/port"),
        text("from", "smtpServer/from").required(),
        text("from_display_name", "smtpServer/fromDisplayName"),
        text("reply_to", "smtpServer/replyTo"),
        text("reply_to_display_name", "smtpServer/replyToDisplayName"),
        text("envelope_from", "smtpServer/envelopeFrom"),
        flag("starttls", "smtpServer/starttls"),
        flag("ssl", "smtpServer/ssl"),
        flag("allow_utf8", "smtpServer/allowutf8"),
        section("auth", password, by_password),
        section("token_auth", token, by_token),
    ];
    let switch = Switch::Custom {
        is_on: |realm, _| realm[MAP].as_object().is_some_and(|entries| !entries.is_empty()),
        turn: |is_on, realm| {
            if !is_on {
                *slot(realm, MAP) = json!({});
            }
        },
    };
    section("smtp_server", switch, fields).on_demand()
}

fn turn_login(is_on: bool, kind: &str, realm: &mut Json) {
    let server = slot(realm, MAP);
    *slot(server, "auth") = is_on.then_some("true").into();
    *slot(server, "authType") = is_on.then_some(kind).into();
}

pub fn check(arguments: &Value) -> Outcome<()> {
    let server = arguments.get("smtp_server").item(0);
    if ["auth", "token_auth"].iter().all(|login| !server.get(login).items().is_empty()) {
        return Err(invalid("smtp_server", "can have auth or token_auth, and not both"));
    }
    Ok(())
}

/// The server replaces the whole map, so an entry is removed by leaving it out. The secrets are sent every time,
/// because it does not always keep one that comes back masked.
pub fn prepare(body: &mut Json, planned: &Value) {
    let Some(entries) = body.get_mut(MAP).and_then(Json::as_object_mut) else { return };
    entries.retain(|_, value| !value.is_null());
    let server = planned.get("smtp_server").item(0);
    for (login, name, key) in
        [("auth", "password", "password"), ("token_auth", "client_secret", "authTokenClientSecret")]
    {
        let secret = keys::text(server.get(login).item(0), name);
        if !secret.is_empty() {
            entries.insert(key.into(), secret.into());
        }
    }
}
