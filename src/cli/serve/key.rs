//! `trueup key rotate`. It goes to the database and not to the API, so that no key crosses the network.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::data_folder::{DataFolder, KEY_FILE, NEW_KEY_FILE, parse_key, variable};
use super::process;
use crate::store::{Database, MasterKey, PrivatePostgres, RotationDepth, Socket};

#[derive(Debug, clap::Subcommand)]
pub enum KeyCommand {
    /// Replace the key with TRUEUP_NEW_KEY or, where the key is the data folder's, with a generated one
    Rotate {
        /// Also encrypt all data again, under a new data key. Every server and worker must be stopped
        #[arg(long)]
        reencrypt: bool,
        /// As for `trueup serve`
        #[arg(long, env = "TRUEUP_DATA_DIR", value_name = "DIR")]
        data_dir: Option<PathBuf>,
    },
}

impl KeyCommand {
    /// It starts its own runtime.
    pub fn run(self) -> Result<()> {
        let Self::Rotate { reencrypt, data_dir } = self;
        let (folder, depth) =
            (DataFolder::at(data_dir)?, if reencrypt { RotationDepth::Data } else { RotationDepth::OperatorsKey });
        process::run(process::LOG_FILTER, async |process::Signals { shutdown, .. }| {
            let old = current_key(&folder)?;
            let rotate = async |database| {
                let rotated = shutdown.run_until_cancelled(rotate(database, &folder, &old, depth)).await;
                rotated.context("the rotation was interrupted. Run the same command again")?
            };
            if let Some(url) = variable("DATABASE_URL")? {
                return rotate(Database::at_url(&url).await?).await;
            }
            if let Ok(socket) = Socket::find(folder.path()).await {
                return rotate(Database::at_socket(&socket).await?).await;
            }
            let postgres = PrivatePostgres::start(folder.created()?).await?;
            let rotated = async { rotate(Database::at_socket(postgres.socket()).await?).await }.await;
            rotated.and(postgres.stop().await.map_err(Into::into))
        })
    }
}

fn current_key(folder: &DataFolder) -> Result<MasterKey> {
    match (variable("TRUEUP_KEY")?, folder.read(KEY_FILE)?) {
        (Some(text), _) => parse_key("TRUEUP_KEY", &text),
        (None, Some(text)) => parse_key("the data folder's key file", &text),
        (None, None) => bail!("there is no key to replace: set TRUEUP_KEY, or give the server's --data-dir"),
    }
}

/// A new key is on disk before the database needs it, and replaces the old one only afterwards.
async fn rotate(database: Database, folder: &DataFolder, old: &MasterKey, depth: RotationDepth) -> Result<()> {
    if !database.has_key().await? {
        bail!("no server has used this database yet. Check DATABASE_URL");
    }
    let is_in_folder = variable("TRUEUP_KEY")?.is_none();
    let given = variable("TRUEUP_NEW_KEY")?.map(|text| parse_key("TRUEUP_NEW_KEY", &text)).transpose()?;
    if given.as_ref() == Some(old) {
        bail!("TRUEUP_NEW_KEY is the current key");
    }
    let new = if is_in_folder {
        let draft = given.as_ref().map_or_else(|| MasterKey::generate().to_base64(), MasterKey::to_base64);
        let kept = parse_key(NEW_KEY_FILE, &folder.store_once(NEW_KEY_FILE, &draft)?)?;
        if given.is_some_and(|given| given != kept) {
            bail!("a rotation to another key was interrupted. Finish it first, without TRUEUP_NEW_KEY");
        }
        kept
    } else {
        given.context("set TRUEUP_NEW_KEY to the next key, as `openssl rand -base64 32` prints one")?
    };
    let payloads = database.rotate(old, &new, depth).await?;
    if is_in_folder {
        let file = folder.path().join(KEY_FILE);
        fs::rename(folder.path().join(NEW_KEY_FILE), &file)?;
        File::open(folder.path())?.sync_all()?;
        tracing::info!(payloads, "the new key is in {}. Keep a copy of it", file.display());
    } else {
        tracing::info!(payloads, "the database has the new key. Set TRUEUP_KEY to it before any process starts again");
    }
    Ok(())
}
