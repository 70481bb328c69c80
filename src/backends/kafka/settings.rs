//! The `provider "kafka"` block, and the `KAFKA_*` variables that stand in for its arguments.

use std::time::Duration;

use super::client::{Access, Address, Issuer, Login, Mechanism, Scram};
use crate::backends::toolkit::{Settings, Variables, invalid, without_arguments};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Attribute, BlockSchema, Quoted, Type, Value};
use crate::net::{self, Dialer, Identity, Tls, Trust};

pub const VARIABLES: Variables = &[
    ("tls_enabled", "KAFKA_ENABLE_TLS"),
    ("skip_tls_verify", "KAFKA_SKIP_VERIFY"),
    ("ca_cert", "KAFKA_CA_CERT"),
    ("client_cert", "KAFKA_CLIENT_CERT"),
    ("client_key", "KAFKA_CLIENT_KEY"),
    ("sasl_mechanism", "KAFKA_SASL_MECHANISM"),
    ("sasl_username", "KAFKA_SASL_USERNAME"),
    ("sasl_password", "KAFKA_SASL_PASSWORD"),
    ("sasl_token_url", "KAFKA_SASL_TOKEN_URL"),
    ("sasl_token_url", "TOKEN_URL"),
];

const LONGEST_TIMEOUT: i64 = 24 * 60 * 60;
const OTHER_LOGINS: &str = "\
    sasl_aws_region sasl_aws_role_arn sasl_aws_external_id sasl_aws_profile \
    sasl_aws_access_key sasl_aws_secret_key sasl_aws_token sasl_aws_creds_debug sasl_aws_shared_config_files \
    sasl_aws_container_authorization_token_file sasl_aws_container_credentials_full_uri";
const LOGINS: &str =
    "trueup logs in with a client certificate, or with SASL plain, scram-sha256, scram-sha512 or oauthbearer.";
const DECRYPT: &str = "Give the key as `openssl pkey -in client.key` prints it: trueup encrypts what it stores.";

pub fn schema() -> BlockSchema {
    let text = |name| Attribute::optional(name, Type::String);
    let schema = BlockSchema::new([
        Attribute::optional("bootstrap_servers", Type::list(Type::String)).binds_connection(),
        Attribute::optional("tls_enabled", Type::Bool)
            .normalised(|enabled, _| enabled.as_bool().unwrap_or(true).into())
            .binds_connection(),
        Attribute::optional("skip_tls_verify", Type::Bool).binds_connection(),
        text("ca_cert").described("PEM, or the path of a file.").binds_connection(),
        text("client_cert").described("PEM, or the path of a file."),
        text("client_key").described("PEM, or the path of a file.").sensitive(),
        text("ca_cert_file").described("An older name of ca_cert.").binds_connection(),
        text("client_cert_file").described("An older name of client_cert."),
        text("client_key_file").described("An older name of client_key.").sensitive(),
        // PLAIN shows the broker, and without TLS the network, a password that SCRAM would hide.
        text("sasl_mechanism")
            .normalised(|mechanism, _| mechanism.as_str().unwrap_or("plain").into())
            .binds_connection(),
        text("sasl_username"),
        text("sasl_password").sensitive(),
        text("sasl_token_url").described("For oauthbearer: the issuer's token endpoint.").binds_connection(),
        Attribute::optional("sasl_oauth_scopes", Type::list(Type::String)),
        Attribute::defaulted("timeout", Type::Number, |_| 120.into()).described("In seconds."),
        text("kafka_version").described("Has no effect: versions are agreed with each broker."),
    ]);
    without_arguments(schema.without("client_key_passphrase", DECRYPT), OTHER_LOGINS, LOGINS)
}

pub async fn resolve(settings: Settings<'_>) -> Result<Access, BackendError> {
    let bootstrap = bootstrap(settings)?;
    let tls = if settings.flag("tls_enabled")?.unwrap_or(true) { Some(tls(settings).await?) } else { None };
    let seconds = settings.written.get("timeout").as_number().and_then(|seconds| seconds.as_i64());
    let seconds = seconds.filter(|seconds| (1..=LONGEST_TIMEOUT).contains(seconds));
    let seconds = seconds.ok_or_else(|| invalid("timeout", format!("must be 1 to {LONGEST_TIMEOUT} seconds")))?;
    Ok(Access {
        bootstrap,
        dialer: Dialer::new(tls.as_ref()).map_err(|error| BackendError::rejected(error.to_string()))?,
        login: login(settings)?,
        timeout: Duration::from_secs(seconds.unsigned_abs()),
    })
}

pub async fn inline_files(settings: Settings<'_>) -> Result<Value, BackendError> {
    let mut inlined = settings.written.clone();
    for argument in ["ca_cert", "client_cert", "client_key"] {
        if let Some(pem) = pem(settings, argument).await? {
            let pem = Value::from(&*String::from_utf8_lossy(&pem));
            inlined = inlined.with(argument, pem).with(&format!("{argument}_file"), Value::NULL);
        }
    }
    Ok(inlined)
}

/// Hosted services hand out their brokers as one string with commas, so that is taken too.
fn bootstrap(settings: Settings<'_>) -> Result<Vec<Address>, BackendError> {
    let written = settings.written.get("bootstrap_servers").items().iter().filter_map(Value::as_str);
    let servers = written.flat_map(|servers| servers.split(',')).filter(|server| !server.trim().is_empty());
    let wrong = |server| invalid("bootstrap_servers", format!("holds {}, which is not host:port", Quoted(server)));
    let servers = servers.map(|server| server.parse().map_err(|()| wrong(server))).collect::<Result<Vec<_>, _>>()?;
    if servers.is_empty() {
        let complaint = "must name a broker, in the provider block or in a connection of this workspace";
        return Err(invalid("bootstrap_servers", complaint));
    }
    Ok(servers)
}

async fn tls(settings: Settings<'_>) -> Result<Tls, BackendError> {
    let trust = if settings.flag("skip_tls_verify")?.unwrap_or(false) {
        Trust::Anyone
    } else {
        pem(settings, "ca_cert").await?.map_or(Trust::SystemRoots, Trust::ExtraRoots)
    };
    let identity = match (pem(settings, "client_cert").await?, pem(settings, "client_key").await?) {
        (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
        (None, None) => None,
        (Some(_), None) => return Err(invalid("client_cert", "needs client_key")),
        (None, Some(_)) => return Err(invalid("client_key", "needs client_cert")),
    };
    Ok(Tls { trust, server_name: None, identity })
}

/// Reads a PEM setting that also has an older name, which ends in `_file`.
async fn pem(settings: Settings<'_>, argument: &str) -> Result<Option<Vec<u8>>, BackendError> {
    let older = format!("{argument}_file");
    match (settings.argument(argument), settings.argument(&older)) {
        (Some(_), Some(_)) => Err(invalid(&older, format!("is an older name of {argument}: drop one"))),
        (None, Some(_)) => settings.pem(&older).await,
        (_, None) => settings.pem(argument).await,
    }
}

fn issuer(settings: Settings<'_>) -> Result<Issuer, BackendError> {
    let unusable = |cause: String| invalid("sasl_token_url", format!("cannot be used: {cause}"));
    let url =
        reqwest::Url::parse(settings.required("sasl_token_url")?.trim()).map_err(|it| unusable(it.to_string()))?;
    let http = net::Client::new(url, &Tls::default(), None).map_err(|error| unusable(error.to_string()))?;
    let scopes = settings.written.get("sasl_oauth_scopes").items().iter().filter_map(Value::as_str);
    Ok(Issuer::new(http, scopes.map(str::to_owned).collect()))
}

fn login(settings: Settings<'_>) -> Result<Option<Login>, BackendError> {
    let mechanism = match settings.text("sasl_mechanism").as_deref() {
        None | Some("plain") => Mechanism::Plain,
        Some("scram-sha256") => Mechanism::Scram(Scram::Sha256),
        Some("scram-sha512") => Mechanism::Scram(Scram::Sha512),
        Some("oauthbearer") => Mechanism::OAuthBearer(Box::new(issuer(settings)?)),
        Some(other) => {
            let error = invalid("sasl_mechanism", format!("cannot be {}. {LOGINS}", Quoted(other)));
            return Err(if other == "aws-iam" {
                BackendError { class: ErrorClass::Unsupported, ..error }
            } else {
                error
            });
        }
    };
    match (settings.text("sasl_username"), settings.text("sasl_password")) {
        (Some(username), Some(password)) => Ok(Some(Login { mechanism, username, password })),
        (None, None) => Ok(None),
        (Some(_), None) => Err(invalid("sasl_username", "needs sasl_password")),
        (None, Some(_)) => Err(invalid("sasl_password", "needs sasl_username")),
    }
}
