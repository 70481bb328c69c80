//! Connections to a server. Each call has its own, so none is open when its database is renamed or dropped.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::{Config, NoTls, SimpleQueryMessage};
use tokio_util::task::AbortOnDropHandle;

use crate::backends::toolkit::RequestKind;
use crate::engine::{BackendError, ErrorClass};
use crate::model::Str;
use crate::net::{Dialer, StartTls, Stream};

const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// A new database is a copy of its template, which may be large.
const WRITE_TIMEOUT: Duration = Duration::from_secs(1800);
/// A database's owner could otherwise put functions of their own before the catalog's.
const SETUP: &str = "SET search_path = pg_catalog; SET lock_timeout = '60s'";
/// The message that asks a server to start TLS, and its answer if it will.
pub const SSL_REQUEST: StartTls = StartTls { request: &[0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f], consent: b'S' };

/// A server that has accepted the login.
pub struct Client {
    pub access: Access,
    pub server: Server,
    /// The roles that this job has read with their `roles`. None of their memberships is unmanaged.
    pub roles_with_memberships: Mutex<HashSet<Str>>,
}

/// What the server says of itself and of the login.
#[derive(Deserialize)]
pub struct Server {
    /// The system identifier, which tells its oids from those of a server restored from its dump.
    pub system: String,
    /// From version 16 on, each grant of a role has a grantor and options of its own.
    pub has_grant_options: bool,
    /// The role that statements run as, which need not have the name of the login.
    pub user: String,
    pub is_superuser: bool,
}

const SERVER: &str = "\
    SELECT system_identifier::text AS system, current_setting('server_version_num')::int >= 160000 AS has_grant_options,
        rolname AS user, rolsuper AS is_superuser
    FROM pg_control_system(), pg_roles WHERE rolname = current_user";

pub struct Access {
    pub host: String,
    pub port: u16,
    pub transport: Transport,
    pub database: String,
    pub username: String,
    pub password: Option<String>,
}

pub enum Transport {
    Network(Dialer),
    /// The host is the folder of a socket.
    Socket,
}

pub struct Connection {
    client: tokio_postgres::Client,
    _driver: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Client {
    pub async fn open(access: Access) -> Result<Self, BackendError> {
        let connection = access.connect(&access.database).await.map_err(|error| match error.class {
            ErrorClass::Absent => BackendError::rejected(error.message),
            _ => error,
        })?;
        let server = connection.rows(SERVER).await?.pop().ok_or_else(unexpected_row)?;
        Ok(Self { access, server, roles_with_memberships: Mutex::default() })
    }

    /// The name of each database, by its oid.
    pub async fn databases(&self) -> Result<HashMap<String, String>, BackendError> {
        let connection = self.access.connect(&self.access.database).await?;
        let rows = connection.column("SELECT oid || ' ' || datname FROM pg_database").await?;
        Ok(rows.iter().filter_map(|row| row.split_once(' ')).map(|(oid, name)| (oid.into(), name.into())).collect())
    }
}

impl Access {
    pub fn endpoint(&self) -> String {
        let host =
            if matches!(self.transport, Transport::Socket) { self.host.clone() } else { self.host.to_lowercase() };
        format!("postgresql://{host}:{}", self.port)
    }

    /// Fails with [`ErrorClass::Absent`] where there is no such database.
    pub async fn connect(&self, database: &str) -> Result<Connection, BackendError> {
        let mut login = Config::new();
        // The stream has its TLS already.
        login.user(&self.username).dbname(database).application_name("trueup").ssl_mode(SslMode::Disable);
        if let Some(password) = &self.password {
            login.password(password);
        }
        let stream = self.dial().await?;
        let (client, driver) = within_limit(RequestKind::Read, login.connect_raw(stream, NoTls)).await?;
        let connection = Connection { client, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) };
        connection.column(SETUP).await?;
        Ok(connection)
    }

    async fn dial(&self) -> Result<Box<dyn Stream>, BackendError> {
        let unreachable =
            |class, cause: String| BackendError::new(class, format!("cannot connect to {}: {cause}", self.endpoint()));
        match &self.transport {
            Transport::Network(dialer) => dialer
                .dial(&self.host, self.port)
                .await
                .map_err(|error| unreachable(RequestKind::Read.class_of_transport(&error), error.to_string())),
            Transport::Socket => match UnixStream::connect(format!("{}/.s.PGSQL.{}", self.host, self.port)).await {
                Ok(socket) => Ok(Box::new(socket)),
                Err(error) => Err(unreachable(ErrorClass::Transient, error.to_string())),
            },
        }
    }
}

impl Connection {
    /// The first column of each row, as text.
    pub async fn column(&self, query: &str) -> Result<Vec<String>, BackendError> {
        let messages = within_limit(RequestKind::Read, self.client.simple_query(query)).await?;
        let first = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok().flatten().map(str::to_owned),
            _ => None,
        };
        Ok(messages.iter().filter_map(first).collect())
    }

    /// Each row, with a field for each column.
    pub async fn rows<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>, BackendError> {
        let rows = self.column(&format!("SELECT to_json(found) FROM ({query}) found")).await?;
        rows.iter().map(|row| serde_json::from_str(row).map_err(|_| unexpected_row())).collect()
    }

    /// Runs the statements as one transaction.
    pub async fn execute(&self, statements: &[String]) -> Result<(), BackendError> {
        if statements.is_empty() {
            return Ok(());
        }
        within_limit(RequestKind::Write, self.client.batch_execute(&statements.join("; "))).await
    }
}

pub fn unexpected_row() -> BackendError {
    BackendError::rejected("Postgres has answered with a row of an unexpected shape")
}

async fn within_limit<T>(
    kind: RequestKind,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, BackendError> {
    let limit = if kind == RequestKind::Read { READ_TIMEOUT } else { WRITE_TIMEOUT };
    let late = |_| BackendError::new(kind.interrupted(), format!("Postgres did not answer within {limit:?}"));
    timeout(limit, call).await.map_err(late)?.map_err(|error| {
        let cause = std::error::Error::source(&error);
        match error.as_db_error() {
            Some(refusal) => refused(refusal, kind),
            None if error.is_closed() || cause.is_some_and(|cause| cause.is::<std::io::Error>()) => {
                BackendError::new(kind.interrupted(), format!("the connection to Postgres has failed: {error}"))
            }
            None => BackendError::rejected(cause.map_or(error.to_string(), |cause| format!("{error}: {cause}"))),
        }
    })
}

fn refused(refusal: &DbError, kind: RequestKind) -> BackendError {
    let class = match *refusal.code() {
        SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION => ErrorClass::Denied,
        SqlState::INSUFFICIENT_PRIVILEGE => ErrorClass::Denied,
        SqlState::DUPLICATE_OBJECT | SqlState::DUPLICATE_DATABASE | SqlState::DUPLICATE_SCHEMA => ErrorClass::Conflict,
        SqlState::UNIQUE_VIOLATION => ErrorClass::Conflict,
        SqlState::UNDEFINED_DATABASE => ErrorClass::Absent,
        SqlState::TOO_MANY_CONNECTIONS | SqlState::CANNOT_CONNECT_NOW => ErrorClass::Transient,
        SqlState::T_R_DEADLOCK_DETECTED | SqlState::LOCK_NOT_AVAILABLE => ErrorClass::Transient,
        // Two sessions have written one row of the catalog.
        SqlState::INTERNAL_ERROR if refusal.message().starts_with("tuple concurrently") => ErrorClass::Transient,
        SqlState::ADMIN_SHUTDOWN | SqlState::CRASH_SHUTDOWN => kind.interrupted(),
        _ => ErrorClass::Rejected,
    };
    let detail = refusal.detail().map(|detail| format!(" ({})", detail.replace('\n', "; "))).unwrap_or_default();
    BackendError::new(class, format!("Postgres says: {}{detail}", refusal.message()))
}
