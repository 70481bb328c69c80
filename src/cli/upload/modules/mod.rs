//! Fetches remote modules into the upload, with the user's own credentials. The server fetches nothing.

mod bucket;
mod checksum;
mod download;
mod error;
mod registry;
mod source;

use std::collections::BTreeMap;
use std::path::Path;

use error::failed;
use sha2::{Digest, Sha256};
pub use source::without_credentials;
use source::{Address, Package, Source};

use super::walk::Collector;
use crate::cli::{Failure, Result};
use crate::lang::ModuleSource;
use crate::model::FilePath;

#[derive(Default)]
pub struct Fetcher {
    /// Several modules often come from one package.
    placed: BTreeMap<Package, FilePath>,
}

impl Fetcher {
    /// Adds the module's whole package below `root`, as the module may call others in it. Gives the module's own
    /// folder.
    pub async fn fetch(&mut self, call: &ModuleSource, root: &FilePath, into: &mut Collector) -> Result<FilePath> {
        let Source { address, folder } = Source::parse(&call.source)?;
        let (package, base) = match (address, &call.version) {
            (Address::Registry(module), version) => module.locate(version.as_deref()).await?,
            (Address::Package(package), None) => (package, FilePath::ROOT),
            (Address::Package(_), Some(_)) => {
                return Err(failed("Only a module from a registry has a version. For git, write ?ref=TAG."));
            }
        };
        let mut place = match self.placed.get(&package) {
            Some(place) => place.clone(),
            None => {
                let place = root.join(&format!(".trueup/modules/{}", folder_name(call))).map_err(failed)?;
                let scratch = tempfile::tempdir().map_err(|error| Failure::system("make a temporary folder", error))?;
                download::fetch(&package, scratch.path()).await?;
                into.add_fetched(scratch.path(), &place)?;
                self.placed.entry(package).or_insert(place).clone()
            }
        };
        for part in [base, folder].iter().flat_map(|folder| folder.as_str().split('/')) {
            place = descend(into, &place, part)?;
        }
        Ok(place)
    }
}

/// A folder name that is the same on every run, so that `path.module` is too.
fn folder_name(call: &ModuleSource) -> String {
    let name = format!("{} {}", without_credentials(&call.source), call.version.as_deref().unwrap_or_default());
    hex::encode(&Sha256::digest(name)[..8])
}

/// `*` stands for the one folder that an archive wraps its content in.
fn descend(collector: &Collector, folder: &FilePath, part: &str) -> Result<FilePath> {
    let mut inside =
        collector.files.keys().filter_map(|path| Path::new(path.as_str()).strip_prefix(folder.as_str()).ok());
    let found = match part {
        "*" => inside.find_map(|path| path.parent()?.iter().next()?.to_str()),
        _ => inside.any(|path| path.starts_with(part)).then_some(part),
    };
    folder.join(found.ok_or_else(|| failed(format!("It has no folder {part:?} with files in it.")))?).map_err(failed)
}
