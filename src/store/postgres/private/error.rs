use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum PrivatePostgresError {
    #[error(
        "Postgres is not installed. Install it (`apt install postgresql`, `brew install postgresql`), put its \
         `initdb` on the PATH, or set DATABASE_URL to one that runs elsewhere"
    )]
    NotInstalled,
    #[error("the data folder was made by Postgres {0}, which is not installed")]
    VersionNotInstalled(u32),
    #[error("Postgres does not run as root, and there is no user `postgres` or `nobody` to run it as")]
    NoAccount,
    #[error("Postgres runs as `{0}`, and its data belongs to another user. Run `chown -R {0}` on {1}")]
    ForeignData(String, PathBuf),
    #[error("another `trueup serve` is using the data folder {0}")]
    InUse(PathBuf),
    #[error("no private Postgres runs in {0}. Start `trueup serve` there first, or set DATABASE_URL")]
    NotRunning(PathBuf),
    #[error("the private Postgres did not {0}. Its log ends:\n{1}")]
    Failed(&'static str, String),
    #[error("cannot run the private Postgres")]
    Io(#[from] io::Error),
}
