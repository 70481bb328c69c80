//! The PostgreSQL backend on the tests' own Postgres. What every type must do is in `conformance`.

mod access;
mod objects;
mod renames;

use reqwest::Url;
use serde_json::{Value as Json, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::support::provided;

/// The server, as its superuser sees it through another client than trueup's.
pub struct Postgres(Url);

impl Postgres {
    pub fn find() -> Self {
        Self(provided("TRUEUP_TEST_DATABASE_URL").parse().expect("a URL"))
    }

    pub fn settings(&self) -> Json {
        let Self(url) = self;
        json!({
            "host": url.host_str(), "port": url.port(), "username": url.username(), "password": url.password(),
            "sslmode": "disable",
        })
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
        self.0.as_str().parse().expect("a Postgres URL")
    }

    pub async fn run(&self, database: &str, statement: String) {
        let mut connection = self.connect(database).await.expect("a connection");
        let outcome = sqlx::raw_sql(AssertSqlSafe(statement.clone())).execute(&mut connection).await;
        outcome.unwrap_or_else(|error| panic!("{statement}: {error}"));
        connection.close().await.expect("a clean end");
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
