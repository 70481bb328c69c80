//! Fetches remote modules into an upload.

use std::collections::BTreeMap;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::error::{Result, failed, refusal};
use super::registry::Located;
use super::source::{Address, Package, Source, without_credentials};
use super::transport::{Transport, body};
use super::unpack::unpack;
use super::walk::Collector;
use crate::lang::{FetchedModule, ModuleSource};
use crate::model::FilePath;

#[derive(Default)]
pub struct Fetcher {
    /// The folder of each package, and its commit if it is from git. Several modules often come from one package.
    placed: BTreeMap<Package, (FilePath, Option<String>)>,
}

impl Fetcher {
    /// Adds the module's whole package below `root`, as the module may call others in it.
    pub async fn fetch(
        &mut self,
        call: &ModuleSource,
        root: &FilePath,
        into: &mut Collector,
        transport: &dyn Transport,
    ) -> Result<FetchedModule> {
        let Source { address, folder } = Source::parse(&call.source)?;
        let (package, base, version, pinned_name) = match (address, &call.version) {
            (Address::Registry(module), constraint) => {
                let Located { version, package, folder } = module.locate(constraint.as_deref(), transport).await?;
                let name = format!("{}/{} {version}", module.host, module.name);
                (package, folder, Some(version), Some(name))
            }
            (Address::Package(package), None) => (package, FilePath::ROOT, None, None),
            (Address::Package(_), Some(_)) => {
                return Err(failed("Only a module from a registry has a version. For git, write ?ref=TAG."));
            }
        };
        let (mut place, commit) = match self.placed.get(&package) {
            Some(placed) => placed.clone(),
            None => {
                let place = root.join(&format!(".trueup/modules/{}", folder_name(call))).map_err(failed)?;
                let scratch =
                    tempfile::tempdir().map_err(|error| failed(format!("There is no temporary folder: {error}.")))?;
                let commit = download(&package, pinned_name, scratch.path(), transport).await?;
                into.add_fetched(scratch.path(), &place)?;
                self.placed.entry(package).or_insert((place, commit)).clone()
            }
        };
        for part in [base, folder].iter().flat_map(|folder| folder.as_str().split('/')) {
            place = descend(into, &place, part)?;
        }
        let ModuleSource { source, version: constraint } = call.clone();
        Ok(FetchedModule { source, version: constraint, folder: place, release: version.or(commit).map(Into::into) })
    }
}

/// Gives the commit of a package from git. An archive is cached only if it has a name that pins its content.
async fn download(
    package: &Package,
    pinned_name: Option<String>,
    folder: &Path,
    transport: &dyn Transport,
) -> Result<Option<String>> {
    let (archive, checksums) = match package {
        Package::Git { remote, reference } => return transport.check_out(remote, reference, folder).await.map(Some),
        Package::Stored { object, checksums } => (transport.read_object(object).await?.into(), checksums),
        Package::Archive { url, checksums } => {
            let get = async {
                match transport.get(url, None).await? {
                    answer if answer.status().is_success() => body(answer).await,
                    answer => {
                        let status = answer.status();
                        Err(refusal(status, format!("The server of its archive answered {status}.")))
                    }
                }
            };
            match transport.cache().zip(pinned_name) {
                Some((cache, name)) => (cache.get_or_fetch(&name, get).await?, checksums),
                None => (get.await?.into(), checksums),
            }
        }
    };
    checksums.iter().try_for_each(|checksum| checksum.verify(&archive))?;
    unpack(&archive, folder).map(|()| None)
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
