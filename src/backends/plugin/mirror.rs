//! The layout of a filesystem mirror. A package for this machine is one of:
//!
//! ```text
//! HOST/NAMESPACE/NAME/VERSION/OS_ARCH/
//! HOST/NAMESPACE/NAME/terraform-provider-NAME_VERSION_OS_ARCH.zip
//! ```

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::model::{ProviderSource, Str};

pub const PROGRAM_PREFIX: &str = "terraform-provider-";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Package {
    pub source: ProviderSource,
    pub version: Str,
    /// Its folder, or its archive.
    pub path: PathBuf,
}

/// This machine's operating system and architecture, by Go's names.
pub fn platform() -> (&'static str, &'static str) {
    use std::env::consts::{ARCH, OS};
    let names = [("macos", "darwin"), ("x86_64", "amd64"), ("aarch64", "arm64"), ("x86", "386")];
    let in_go = |own| names.into_iter().find(|(rust, _)| *rust == own).map_or(own, |(_, go)| go);
    (in_go(OS), in_go(ARCH))
}

/// Such as `linux_amd64`.
pub fn platform_name() -> String {
    let (os, architecture) = platform();
    format!("{os}_{architecture}")
}

/// Where a mirror keeps a release's archive.
pub fn archive_path(source: &ProviderSource, version: &str) -> PathBuf {
    let (os, architecture) = platform();
    Path::new(source.as_str()).join(format!("{PROGRAM_PREFIX}{}_{version}_{os}_{architecture}.zip", source.name()))
}

/// The file only appears once it is complete, as a server may be reading the folder.
pub fn save_archive(archive: &Path, path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    io::copy(&mut File::open(archive)?, draft.as_file_mut())?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The packages of every provider that is called `name`.
pub fn packages(mirror: &Path, name: &str) -> io::Result<Vec<Package>> {
    let mut found = Vec::new();
    for host in folders(mirror)? {
        for namespace in folders(&mirror.join(&host))? {
            if let Some(source) = ProviderSource::parse(&format!("{host}/{namespace}/{name}")) {
                let folder = mirror.join(source.as_str());
                let entries = if folder.is_dir() { names(&folder)? } else { Vec::new() };
                found.extend(entries.iter().filter_map(|entry| package(&source, &folder, entry)));
            }
        }
    }
    Ok(found)
}

fn package(source: &ProviderSource, folder: &Path, entry: &str) -> Option<Package> {
    let (os, architecture) = platform();
    let packed = entry.strip_prefix(&format!("{PROGRAM_PREFIX}{}_", source.name()));
    let (version, path) = match packed {
        Some(rest) => (rest.strip_suffix(&format!("_{os}_{architecture}.zip"))?, folder.join(entry)),
        None => (entry, folder.join(entry).join(format!("{os}_{architecture}"))),
    };
    path.exists().then(|| Package { source: source.clone(), version: version.into(), path })
}

fn folders(parent: &Path) -> io::Result<Vec<String>> {
    Ok(names(parent)?.into_iter().filter(|name| parent.join(name).is_dir() && name != "lost+found").collect())
}

/// In order.
pub fn names(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}
