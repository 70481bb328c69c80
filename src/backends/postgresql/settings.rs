//! The `provider "postgresql"` block, and libpq's variables that stand in for its arguments.

use super::client::{Access, SSL_REQUEST, Transport};
use crate::backends::toolkit::{Settings, Variables, invalid, without_arguments};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Attribute, BlockSchema, NestedBlock, Path, Quoted, Type};
use crate::net::{Dialer, Identity, Tls, Trust};

pub const VARIABLES: Variables = &[
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("database", "PGDATABASE"),
    ("username", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
];

const CLOUD_LOGINS: &str = "\
    aws_rds_iam_auth aws_rds_iam_profile aws_rds_iam_region aws_rds_iam_provider_role_arn azure_identity_auth \
    azure_tenant_id gcp_iam_impersonate_service_account";
const CREDENTIAL_COMMAND: &str = "Give the connection a credential command that prints the password.";
const ASKED: &str = "Has no effect: trueup asks the server.";
const PEM_OR_PATH: &str = "PEM, or the path of a file.";

pub fn schema() -> BlockSchema {
    let text = |name| Attribute::optional(name, Type::String);
    let ignored = |name, ty| Attribute::optional(name, ty).described("Has no effect.");
    let certificate = BlockSchema::new([
        Attribute::required("cert", Type::String).described(PEM_OR_PATH),
        Attribute::required("key", Type::String).described(PEM_OR_PATH).sensitive(),
        ignored("sslinline", Type::Bool),
    ]);
    let schema = BlockSchema::new([
        text("scheme")
            .described("Only postgres. The other schemes need the provider's plugin.")
            .normalised(|scheme, _| scheme.as_str().unwrap_or("postgres").into())
            .binds_connection(),
        text("host").described("A name, an address, or the folder of a socket.").binds_connection(),
        Attribute::optional("port", Type::Number)
            .normalised(|port, _| if port.is_null() { 5432.into() } else { port.clone() })
            .binds_connection(),
        text("database").described("The one to log in to, and that of a schema which names none."),
        text("username"),
        text("password").sensitive(),
        text("sslmode")
            .normalised(|mode, all| mode.as_str().or(all.get("ssl_mode").as_str()).unwrap_or("require").into())
            .binds_connection(),
        text("ssl_mode").described("An older name of sslmode.").binds_connection(),
        text("sslrootcert").described(PEM_OR_PATH).binds_connection(),
        Attribute::optional("superuser", Type::Bool).described(ASKED),
        text("database_username").described(ASKED),
        ignored("connect_timeout", Type::Number),
        ignored("max_connections", Type::Number),
        ignored("expected_version", Type::String),
    ]);
    let schema = schema.with_block(NestedBlock::list("clientcert", certificate).at_most(1));
    without_arguments(schema, CLOUD_LOGINS, CREDENTIAL_COMMAND)
}

pub async fn resolve(settings: Settings<'_>) -> Result<Access, BackendError> {
    check_scheme(settings)?;
    let host = settings.text("host");
    let host = host.ok_or_else(|| invalid("host", "must be set, in the provider block or in a connection"))?;
    let transport = if host.starts_with('/') {
        settings.context.require_host("A socket").map_err(|error| error.at(Path::ROOT.attribute("host")))?;
        Transport::Socket
    } else {
        let dialer = Dialer::new(tls(settings).await?.as_ref());
        Transport::Network(dialer.map_err(|error| BackendError::rejected(error.to_string()))?.after(SSL_REQUEST))
    };
    Ok(Access {
        host: host.trim().to_owned(),
        port: settings.parsed("port", "a whole number up to 65535")?.unwrap_or(5432),
        transport,
        database: settings.text("database").unwrap_or_else(|| "postgres".to_owned()),
        username: settings.text("username").unwrap_or_else(|| "postgres".to_owned()),
        password: settings.text("password"),
    })
}

fn check_scheme(settings: Settings<'_>) -> Result<(), BackendError> {
    match settings.text("scheme").as_deref() {
        None | Some("postgres") => Ok(()),
        Some(cloud @ ("awspostgres" | "gcppostgres")) => {
            let error = invalid("scheme", format!("{} needs the provider's plugin", Quoted(cloud)));
            Err(BackendError { class: ErrorClass::Unsupported, ..error })
        }
        Some(other) => {
            Err(invalid("scheme", format!("is postgres, awspostgres or gcppostgres, and not {}", Quoted(other))))
        }
    }
}

async fn tls(settings: Settings<'_>) -> Result<Option<Tls>, BackendError> {
    let trust = match settings.text("sslmode").or_else(|| settings.text("ssl_mode")).as_deref().unwrap_or("require") {
        "disable" => return Ok(None),
        "require" => settings.pem("sslrootcert").await?.map_or(Trust::Anyone, Trust::Roots),
        "verify-ca" | "verify-full" => settings.pem("sslrootcert").await?.map_or(Trust::SystemRoots, Trust::Roots),
        other => {
            let complaint = format!("is disable, require, verify-ca or verify-full, and not {}", Quoted(other));
            return Err(invalid("sslmode", complaint));
        }
    };
    let mut identity = None;
    if let [given] = settings.written.get("clientcert").items() {
        let part = |name| settings.context.pem_or_file("clientcert", given.get(name).as_str().unwrap_or_default());
        identity = Some(Identity { certificate: part("cert").await?, key: part("key").await? });
    }
    Ok(Some(Tls { trust, server_name: None, identity }))
}
