//! Connects, migrates and unlocks.

use std::sync::Arc;
use std::time::Duration;

use graphile_worker::WorkerUtils;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgPool};

use super::private::Socket;
use crate::store::encryption::vault::{MasterKey, Vault};
use crate::store::error::{OpenError, Result};
use crate::store::handle::Store;
use crate::store::queue::jobs::QUEUE_SCHEMA;
use crate::store::queue::signals::Signals;

/// A database whose schema is up to date, and which has not been given its key yet.
pub struct Database {
    pub(in crate::store) pool: PgPool,
    control: PgPool,
}

/// A frozen process must not keep its locks from the worker that takes over. Compiling a query takes a
/// second, and Postgres does so for a recursive one that runs in a millisecond.
const SESSION: &str =
    "SET idle_in_transaction_session_timeout = '10s'; SET client_min_messages = warning; SET jit = off";
/// A table can grow a thousandfold within one apply, and a query plan kept from before would scan all of it.
const FRESH_QUERY_PLANS: &str = "SET plan_cache_mode = force_custom_plan";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Names the advisory lock under which one process at a time migrates.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"\0\0trueup");

impl Database {
    pub async fn at_url(url: &str) -> Result<Self, OpenError> {
        Self::connect(url.parse()?).await
    }

    /// `socket` must outlive the database's use.
    pub async fn at_socket(socket: &Socket) -> Result<Self, OpenError> {
        Self::connect(socket.options()).await
    }

    async fn connect(options: PgConnectOptions) -> Result<Self, OpenError> {
        // The name tells this process's sessions from those of the others.
        let name = format!("trueup {:08x}", rand::random::<u32>());
        let options = options.application_name(&name).disable_statement_logging();
        // A connection of its own reports why it failed, where a pool would only time out.
        let mut migrator = tokio::time::timeout(CONNECT_TIMEOUT, options.connect())
            .await
            .map_err(|_| OpenError::Connect(format!("{} does not answer", options.get_host())))??;
        let database = Self {
            pool: pool(&options, 10, FRESH_QUERY_PLANS),
            control: pool(&options, 10, "SET synchronous_commit = off"),
        };

        migrator.execute(SESSION).await?;
        sqlx::query("SELECT pg_advisory_lock($1)").bind(MIGRATION_LOCK).execute(&mut migrator).await?;
        let failed = |error: &dyn std::error::Error| OpenError::Migrate(error.to_string());
        sqlx::migrate!().run(&mut migrator).await.map_err(|error| failed(&error))?;
        WorkerUtils::new(database.pool.clone(), QUEUE_SCHEMA).migrate().await.map_err(|error| failed(&error))?;
        migrator.close().await?;
        Ok(database)
    }

    /// Whether it has been unlocked before, and so accepts only that key.
    pub async fn has_key(&self) -> Result<bool> {
        Ok(sqlx::query_scalar("SELECT EXISTS (SELECT FROM keys)").fetch_one(&self.pool).await?)
    }

    pub async fn unlock(self, key: &MasterKey) -> Result<Store, OpenError> {
        let vault = Arc::new(Vault::unlock(&self.pool, key).await?);
        let signals = Signals::listen(&self.pool).await?;
        Ok(Store { pool: self.pool, control: self.control, vault, signals })
    }
}

fn pool(options: &PgConnectOptions, size: u32, setup: &'static str) -> PgPool {
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(CONNECT_TIMEOUT)
        .after_connect(move |connection, _| {
            Box::pin(async move {
                connection.execute(SESSION).await?;
                connection.execute(setup).await.map(drop)
            })
        })
        .connect_lazy_with(options.clone())
}
