//! The PostgreSQL backend on two versions, as an administrator who is no superuser.
//! What every type must do is in `conformance`.

mod access;
mod memberships;
mod objects;
mod owners;
mod renames;
mod roles;
mod whole_types;

use reqwest::Url;
use serde_json::{Value as Json, json};
use sqlx::postgres::PgSslMode;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::support::service::{Service, Workspace};
use crate::support::{provided, unique};

/// The server, as its superuser sees it through another client than trueup's.
pub struct Postgres {
    url: Url,
    /// The role that the provider logs in as, where that is not the superuser. Its password is its name.
    administrator: Option<String>,
}

/// Runs a test on the older server and then on the newest, each time with a new administrator and workspace.
async fn on_each_version(test: impl AsyncFn(&Postgres, &Workspace, &Service)) {
    let service = Service::start().await;
    for (postgres, version) in [(Postgres::older(), "older"), (Postgres::newest(), "newest")] {
        eprintln!("On the {version} version:");
        test(&postgres.hosted().await, &service.workspace(version), &service).await;
    }
}

impl Postgres {
    /// The server that also holds the tests' stores.
    pub fn find() -> Self {
        Self::at("TRUEUP_TEST_DATABASE_URL")
    }

    /// Version 15, with TLS 1.2 and a certificate of version 1.
    pub fn older() -> Self {
        Self::at("TRUEUP_TEST_OLDER_POSTGRES")
    }

    /// It has TLS 1.3, and a CA's self-signed certificate for 127.0.0.1.
    pub fn newest() -> Self {
        Self::at("TRUEUP_TEST_NEWEST_POSTGRES")
    }

    fn at(variable: &str) -> Self {
        Self { url: provided(variable).parse().expect("a URL"), administrator: None }
    }

    /// The provider then logs in as a hosted service's administrator does.
    pub async fn hosted(self) -> Self {
        let name = unique("admin_");
        self.run("postgres", format!("CREATE ROLE {name} LOGIN CREATEROLE CREATEDB PASSWORD '{name}'")).await;
        Self { administrator: Some(name), ..self }
    }

    pub fn user(&self) -> &str {
        self.administrator.as_deref().unwrap_or(self.url.username())
    }

    /// The provider block, and blocks in which a `;` ends a line.
    fn document(&self, blocks: &str) -> String {
        self.provider(json!({})) + &blocks.replace(';', "\n")
    }

    /// The value of an expression.
    pub async fn value(&self, database: &str, expression: &str) -> Json {
        self.row(database, &format!("SELECT ({expression}) AS it"), &[]).await.expect("a row")["it"].take()
    }

    pub fn settings(&self) -> Json {
        let Self { url, administrator } = self;
        let mut settings = json!({
            "host": url.host_str(), "port": url.port(), "username": self.user(),
            "password": administrator.as_deref().or(url.password()), "sslmode": "disable",
        });
        if administrator.is_some() {
            settings["superuser"] = false.into();
        }
        settings
    }

    /// The provider block, with some settings changed.
    pub fn provider(&self, changed: Json) -> String {
        let mut settings = self.settings();
        changed.as_object().into_iter().flatten().for_each(|(name, value)| settings[name] = value.clone());
        let lines = settings.as_object().into_iter().flatten().map(|(name, value)| format!("{name} = {value}\n"));
        format!("provider \"postgresql\" {{\n{}}}\n", lines.collect::<String>())
    }

    pub async fn connect(&self, database: &str) -> sqlx::Result<PgConnection> {
        PgConnection::connect_with(&self.options().database(database)).await
    }

    pub async fn accepts(&self, role: &str, password: &str) -> bool {
        PgConnection::connect_with(&self.options().username(role).password(password).database("postgres")).await.is_ok()
    }

    fn options(&self) -> sqlx::postgres::PgConnectOptions {
        // This client cannot read the older server's certificate.
        let options: sqlx::postgres::PgConnectOptions = self.url.as_str().parse().expect("a Postgres URL");
        if self.url.host_str() == Some("127.0.0.1") { options.ssl_mode(PgSslMode::Disable) } else { options }
    }

    pub async fn run(&self, database: &str, statement: String) {
        let mut connection = self.connect(database).await.expect("a connection");
        let outcome = sqlx::raw_sql(AssertSqlSafe(statement.clone())).execute(&mut connection).await;
        outcome.unwrap_or_else(|error| panic!("{statement}: {error}"));
        connection.close().await.expect("a clean end");
    }

    /// From version 16 on, only its grantor changes a grant, and a second one would stand beside it.
    pub async fn run_as_user(&self, statement: String) {
        self.run("postgres", format!("SET ROLE {}; {statement}", self.user())).await;
    }

    /// The row that the query finds for these names. `None` too where there is no such database.
    pub async fn row(&self, database: &str, query: &str, names: &[&str]) -> Option<Json> {
        let mut connection = match self.connect(database).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some("3D000") => return None,
            connected => connected.expect("a connection"),
        };
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT to_jsonb(found) FROM ({query}) found")));
        let row = names.iter().fold(query, |query, name| query.bind(*name)).fetch_optional(&mut connection).await;
        connection.close().await.expect("a clean end");
        row.expect("a query that works")
    }

    pub async fn role(&self, name: &str) -> Option<Json> {
        self.row("postgres", "SELECT * FROM pg_authid WHERE rolname = $1", &[name]).await
    }
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
