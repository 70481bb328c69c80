//! A database of its own for one test, on the Postgres that `scripts/test` provides.

use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

pub struct Database {
    pub url: String,
    pub name: String,
    superuser_url: String,
}

impl Database {
    pub async fn create() -> Self {
        let (superuser_url, name) = (super::provided("TRUEUP_TEST_DATABASE_URL"), super::unique("test_"));
        execute(&superuser_url, format!("CREATE DATABASE {name}")).await.expect("a new database");
        let mut url: Url = superuser_url.parse().expect("the test database's URL");
        url.set_path(&name);
        Self { url: url.into(), name, superuser_url }
    }

    /// Ends every connection to it, and refuses new ones.
    pub async fn go_away(&self) {
        self.administer(format!("ALTER DATABASE {} ALLOW_CONNECTIONS false", self.name)).await;
        let sessions = format!("pg_stat_activity WHERE datname = '{}'", self.name);
        self.administer(format!("SELECT pg_terminate_backend(pid, 60000) FROM {sessions}")).await;
    }

    pub async fn come_back(&self) {
        self.administer(format!("ALTER DATABASE {} ALLOW_CONNECTIONS true", self.name)).await;
    }

    async fn administer(&self, statement: String) {
        execute(&self.superuser_url, statement).await.expect("a superuser's rights");
    }

    /// Runs statements in it.
    pub async fn run(&self, statement: impl sqlx::SqlSafeStr) {
        sqlx::raw_sql(statement).execute(&mut self.connect().await).await.expect("a statement that works");
    }

    /// `rows` is a table, with any conditions.
    pub async fn count(&self, rows: &str) -> i64 {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT count(*) FROM {rows}")));
        query.fetch_one(&mut self.connect().await).await.expect("a count")
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.expect("a connection to the test database")
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let dropping = execute(&self.superuser_url, format!("DROP DATABASE {} WITH (FORCE)", self.name));
        // The test's own runtime cannot be blocked on from here.
        let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(dropping);
        std::thread::scope(|scope| drop(scope.spawn(run).join()));
    }
}

async fn execute(url: &str, statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::query(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}
