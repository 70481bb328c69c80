//! The `provider "keycloak"` block, and the `KEYCLOAK_*` variables that stand in for its arguments.

use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::client::{Client, Grant, Login, Outcome, Transport};
use crate::backends::toolkit::{Settings, Variables, invalid, without_arguments};
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, Type};
use crate::net::{self, Identity, Tls, Trust};

pub fn schema() -> BlockSchema {
    let text = |name| Attribute::optional(name, Type::String);
    let flag = |name| Attribute::optional(name, Type::Bool);
    let needless = "It has no effect: trueup does not depend on the server's version number.";
    let settings = BlockSchema::new([
        text("url").binds_connection(),
        text("admin_url").binds_connection(),
        text("base_path").binds_connection(),
        text("realm").binds_connection().described("The realm to log in to; master by default."),
        text("client_id"),
        text("client_secret").sensitive(),
        text("username"),
        text("password").sensitive(),
        text("access_token").sensitive(),
        text("root_ca_certificate").binds_connection(),
        flag("tls_insecure_skip_verify").binds_connection(),
        text("tls_client_certificate"),
        text("tls_client_private_key").sensitive(),
        // A header can choose the backend of a proxy, and often holds the proxy's own credentials.
        Attribute::optional("additional_headers", Type::map(Type::String)).binds_connection().sensitive(),
        Attribute::optional("client_timeout", Type::Number).described("Seconds for each request."),
        flag("initial_login").described("Whether to log in before the first request needs it."),
        flag("red_hat_sso").described(needless),
        text("keycloak_version").described(needless),
    ]);
    let advice = "Log in with client_secret, username and password, or a client certificate.";
    without_arguments(settings, "jwt_signing_alg jwt_signing_key jwt_token jwt_token_file", advice)
}

pub const VARIABLES: Variables = &[
    ("url", "KEYCLOAK_URL"),
    ("admin_url", "KEYCLOAK_ADMIN_URL"),
    ("base_path", "KEYCLOAK_BASE_PATH"),
    ("realm", "KEYCLOAK_REALM"),
    ("client_id", "KEYCLOAK_CLIENT_ID"),
    ("client_secret", "KEYCLOAK_CLIENT_SECRET"),
    ("username", "KEYCLOAK_USER"),
    ("password", "KEYCLOAK_PASSWORD"),
    ("access_token", "KEYCLOAK_ACCESS_TOKEN"),
    ("client_timeout", "KEYCLOAK_CLIENT_TIMEOUT"),
];

pub fn client(settings: Settings<'_>) -> Outcome<Client> {
    let url = base_url(settings, "url", &settings.required("url")?)?;
    let admin_url = match settings.text("admin_url") {
        Some(text) => base_url(settings, "admin_url", &text)?,
        None => url.clone(),
    };
    let (tls, headers, timeout) = (tls(settings)?, headers(settings)?, timeout(settings)?);
    let transport = |url: Url| -> Outcome<Transport> {
        let http = net::Client::new(url.clone(), &tls, None);
        let http = http.map_err(|error| BackendError::rejected(error.to_string()))?;
        Ok(Transport { url, http, headers: headers.clone(), timeout })
    };
    let public = transport(url)?;
    let admin = if admin_url == public.url { public.clone() } else { transport(admin_url)? };
    Ok(Client::new(admin, Login::new(public, grant(settings)?)))
}

/// Parses the URL in `argument`, and appends the base path.
fn base_url(settings: Settings<'_>, argument: &str, text: &str) -> Outcome<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query(), url.fragment()) == ("", None, None, None)
    };
    let mut url = Url::parse(text.trim()).ok().filter(is_plain).ok_or_else(|| {
        invalid(argument, "must be like https://keycloak.example.com, without credentials or a query")
    })?;
    let base_path = settings.text("base_path").unwrap_or_default();
    let segments = url.path().split('/').chain(base_path.split('/')).filter(|segment| !segment.is_empty());
    url.set_path(&segments.collect::<Vec<_>>().join("/"));
    Ok(url)
}

fn grant(settings: Settings<'_>) -> Outcome<Grant> {
    if let Some(token) = settings.text("access_token") {
        return Ok(Grant::AccessToken(token.trim().into()));
    }
    let (client_id, secret) = (settings.required("client_id")?, settings.text("client_secret"));
    let mut form = if settings.text("username").is_some() || settings.text("password").is_some() {
        let (username, password) = (settings.required("username")?, settings.required("password")?);
        vec![("grant_type", "password".into()), ("username", username), ("password", password)]
    } else if secret.is_some() || settings.text("tls_client_certificate").is_some() {
        vec![("grant_type", "client_credentials".into())]
    } else {
        return Err(invalid("client_secret", "is not set, and neither are username and password"));
    };
    form.push(("client_id", client_id));
    form.extend(secret.map(|secret| ("client_secret", secret)));
    Ok(Grant::Form { realm: settings.text("realm").unwrap_or_else(|| "master".into()), form })
}

fn tls(settings: Settings<'_>) -> Outcome<Tls> {
    let pem = |name| settings.text(name).map(String::into_bytes);
    let trust = match (settings.flag("tls_insecure_skip_verify")?, pem("root_ca_certificate")) {
        (Some(true), _) => Trust::Anyone,
        (_, roots) => roots.map_or(Trust::SystemRoots, Trust::Roots),
    };
    let identity = match (pem("tls_client_certificate"), pem("tls_client_private_key")) {
        (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
        (Some(_), None) => return Err(invalid("tls_client_certificate", "needs tls_client_private_key")),
        (None, Some(_)) => return Err(invalid("tls_client_private_key", "needs tls_client_certificate")),
        (None, None) => None,
    };
    Ok(Tls { trust, identity, server_name: None })
}

fn headers(settings: Settings<'_>) -> Outcome<HeaderMap> {
    let headers = settings.written.get("additional_headers").entries().iter().map(|(name, value)| {
        let value = HeaderValue::from_str(value.as_str().unwrap_or_default());
        (HeaderName::try_from(name.as_str()).ok().zip(value.ok()))
            .ok_or_else(|| invalid("additional_headers", format!("holds {name:?}, which is not a valid header")))
    });
    headers.collect()
}

/// Zero seconds mean the HTTP client's default.
fn timeout(settings: Settings<'_>) -> Outcome<Option<Duration>> {
    let seconds: u16 = settings.parsed("client_timeout", "a number of seconds")?.unwrap_or(0);
    Ok((seconds > 0).then(|| Duration::from_secs(seconds.into())))
}
