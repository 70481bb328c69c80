//! The data folder, and the secrets that come from it where the environment has none.

use std::env::VarError;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use crate::api::LocalServer;
use crate::store::{Database, MasterKey, OpenError, Store};

pub(super) const KEY_FILE: &str = "key";
/// Holds the next key while it is being put in place.
pub(super) const NEW_KEY_FILE: &str = "key.new";

/// The server's data folder. It is only created once something has to be stored in it.
pub(super) struct DataFolder(PathBuf);

/// The file that tells the local CLI where the server is. It is deleted when this is dropped.
pub(super) struct UrlFile(PathBuf);

impl DataFolder {
    pub fn at(given: Option<PathBuf>) -> Result<Self> {
        given.or_else(LocalServer::default_data_dir).map(Self).context("there is no home folder: give --data-dir")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn created(&self) -> Result<&Path> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        created.with_context(|| format!("cannot create the data folder {}", self.0.display()))?;
        Ok(&self.0)
    }

    /// A key is generated only for a database that has never had one.
    pub async fn unlock(&self, database: Database) -> Result<Store> {
        let file = self.0.join(KEY_FILE).display().to_string();
        let has_key = database.has_key().await?;
        let (source, text) = match variable("TRUEUP_KEY")? {
            Some(text) => ("TRUEUP_KEY", text),
            None => match self.read(KEY_FILE)? {
                Some(text) => (&*file, text),
                None if has_key => bail!(
                    "the database is encrypted, and its key is missing. Set TRUEUP_KEY to it, or restore the file {file}"
                ),
                None => (&*file, self.store_once(KEY_FILE, &MasterKey::generate().to_base64())?),
            },
        };
        database.unlock(&parse_key(source, &text)?).await.map_err(|error| match error {
            OpenError::WrongKey if self.0.join(NEW_KEY_FILE).exists() => {
                anyhow!("a rotation of the key was interrupted. Run `trueup key rotate` again")
            }
            OpenError::WrongKey => anyhow!("the key in {source} is not the one that the database was encrypted with"),
            error => error.into(),
        })
    }

    pub fn admin_token(&self) -> Result<String> {
        let (name, file) = (LocalServer::TOKEN_FILE, self.0.join(LocalServer::TOKEN_FILE));
        let (source, token) = match variable("TRUEUP_ADMIN_TOKEN")? {
            Some(token) => ("TRUEUP_ADMIN_TOKEN".to_owned(), token),
            None => {
                (file.display().to_string(), self.read(name)?.map_or_else(|| self.store_once(name, &new_token()), Ok)?)
            }
        };
        if token.is_empty() || !token.chars().all(|character| character.is_ascii_graphic()) {
            bail!("{source} holds no token: a token is printable ASCII without spaces");
        }
        tracing::info!("the admin token is in {source}");
        Ok(token)
    }

    /// Writes the server's URL for the local CLI. A failure is only logged, as a container may have no writable folder.
    pub fn write_url(&self, url: &str) -> Option<UrlFile> {
        let file = self.0.join(LocalServer::URL_FILE);
        let written = self.created().and_then(|_| Ok(fs::write(&file, format!("{url}\n"))?));
        written
            .inspect_err(|error| tracing::info!("the CLI will need TRUEUP_URL to find this server: {error:#}"))
            .ok()?;
        Some(UrlFile(file))
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        let file = self.0.join(name);
        match fs::read_to_string(&file) {
            Ok(text) => Ok(Some(text.trim().to_owned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", file.display())),
        }
    }

    /// Stores `secret` atomically and durably, unless another process has stored one first. Gives the one that is
    /// stored.
    pub fn store_once(&self, name: &str, secret: &str) -> Result<String> {
        let folder = self.created()?;
        let (draft, file) = (folder.join(format!(".{name}.{:x}", rand::random::<u64>())), folder.join(name));
        let keep = || -> io::Result<String> {
            let mut writer = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            writeln!(writer, "{secret}")?;
            writer.sync_all()?;
            let linked = fs::hard_link(&draft, &file);
            fs::remove_file(&draft)?;
            linked.or_else(|error| if file.exists() { Ok(()) } else { Err(error) })?;
            File::open(folder)?.sync_all()?;
            Ok(fs::read_to_string(&file)?.trim().to_owned())
        };
        keep().with_context(|| format!("cannot write {}", file.display()))
    }
}

impl Drop for UrlFile {
    fn drop(&mut self) {
        // A file that stays only makes the CLI say that the server does not answer.
        let _ = fs::remove_file(&self.0);
    }
}

pub(super) fn new_token() -> String {
    format!("trueup_{}", hex::encode(rand::random::<[u8; 24]>()))
}

pub(super) fn parse_key(source: &str, text: &str) -> Result<MasterKey> {
    text.parse().map_err(|cause| anyhow!("{source} holds no key: {cause}"))
}

/// Reads an environment variable. An empty one counts as unset, which is how Compose passes on one that it does not
/// have.
pub(super) fn variable(name: &str) -> Result<Option<String>> {
    match std::env::var(name) {
        Ok(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{name} is not UTF-8"),
    }
}
