pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Postgres failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the queue failed: {0}")]
    Queue(#[from] graphile_worker::errors::GraphileWorkerError),
    #[error("a stored {record} cannot be used: {cause}")]
    Payload { record: &'static str, cause: &'static str },
}

impl StoreError {
    /// Whether the same call may work later.
    pub fn is_transient(&self) -> bool {
        !matches!(self, Self::Payload { .. })
    }
}

/// Why a database cannot be opened, or its key cannot be rotated.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use Postgres: {0}")]
    Connect(String),
    #[error("cannot migrate the database: {0}")]
    Migrate(String),
    #[error("the encryption key is not the one that this database was made with")]
    WrongKey,
    #[error("other trueup processes use this database, and could not read what a new data key seals. Stop them first")]
    InUse,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<sqlx::Error> for OpenError {
    fn from(error: sqlx::Error) -> Self {
        Self::Connect(error.to_string())
    }
}
