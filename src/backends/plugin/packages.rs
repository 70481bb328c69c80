//! The installed packages: those of the operator's mirror, and those that came through the API.
//!
//! Both are asked anew for each job, so a plugin can be added without a restart.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tokio::sync::OnceCell;

use super::downloads::Downloads;
use super::host::blocking;
use super::mirror::{self, Package, platform_name};
use super::package::{Unpacked, archive_checksum};
use super::process::Program;
use super::schema::Description;
use crate::engine::{BackendError, ErrorClass, PackageStore, PluginRequest, StoredPackage};
use crate::lang::newest_allowed;
use crate::model::{ProviderSource, Release, Str};

pub struct Packages {
    mirrors: Vec<PathBuf>,
    /// Only a command on the user's own machine downloads what it lacks.
    downloads: Option<Downloads>,
    store: Option<Arc<dyn PackageStore>>,
    /// Where archives are unpacked.
    cache: PathBuf,
    known: Mutex<HashMap<Package, Arc<CachedPackage>>>,
}

pub struct Candidate {
    package: Package,
    /// The store's entry, unless the package is the mirror's.
    stored: Option<StoredPackage>,
}

/// What is worked out once for a package, until that changes on disk.
pub struct CachedPackage {
    modified: SystemTime,
    unpacked: OnceCell<Unpacked>,
    checksums: OnceCell<Vec<String>>,
    pub description: OnceCell<Arc<Description>>,
}

impl Candidate {
    pub fn release(&self) -> Release {
        Release { source: self.package.source.clone(), version: self.package.version.clone() }
    }
}

impl Packages {
    /// Fails where the mirror cannot be read.
    pub fn open(mirror: Option<PathBuf>, store: Option<Arc<dyn PackageStore>>, cache: PathBuf) -> io::Result<Self> {
        mirror.as_deref().map(mirror::names).transpose()?;
        Ok(Self { mirrors: Vec::from_iter(mirror), downloads: None, store, cache, known: Mutex::default() })
    }

    /// Looks in `mirrors` too, and downloads what none of them has.
    pub fn on_own_machine(mut self, mirrors: Vec<PathBuf>, downloads: Downloads) -> Self {
        self.mirrors.extend(mirrors);
        Self { downloads: Some(downloads), ..self }
    }

    /// The packages of every provider that is called `name`, with the mirror's first.
    pub(super) async fn named(&self, name: &str) -> Result<Vec<Candidate>, BackendError> {
        let mut found = Vec::new();
        let downloaded = self.downloads.iter().map(|it| &it.folder).filter(|folder| folder.is_dir());
        for mirror in Vec::from_iter(self.mirrors.iter().chain(downloaded).cloned()) {
            let name = name.to_owned();
            let packages = on_disk("The plugin folder", move || mirror::packages(&mirror, &name)).await?;
            found.extend(packages.into_iter().map(|package| Candidate { package, stored: None }));
        }
        let Some(store) = &self.store else { return Ok(found) };
        for stored in store.packages(name).await?.into_iter().filter(|stored| stored.platform == platform_name()) {
            let Release { source, version } = stored.release.clone();
            let package = Package { source, version, path: self.cache.join(&stored.checksum) };
            found.push(Candidate { package, stored: Some(stored) });
        }
        Ok(found)
    }

    /// The packages of the best version. The two public registries build a release apart, so there may be several.
    pub(super) async fn candidates(&self, request: &PluginRequest) -> Result<Vec<Candidate>, BackendError> {
        match (self.installed(request).await, &self.downloads) {
            (Err(_), Some(downloads)) => downloads.fetch(request).await?,
            (found, _) => return found,
        }
        self.installed(request).await
    }

    async fn installed(&self, request: &PluginRequest) -> Result<Vec<Candidate>, BackendError> {
        let mut all = self.named(request.source.name()).await?;
        let same_name = all.iter().map(|it| it.package.source.short().to_owned()).min();
        all.retain(|it| it.package.source.is_same_provider(&request.source));
        all.sort_by_key(|it| it.package.source != request.source);
        if all.is_empty() {
            return Err(not_installed(&request.source, same_name));
        }
        let version = choose(request, &all.iter().map(|it| it.package.version.as_str()).collect())?.to_owned();
        all.retain(|it| it.package.version == version);
        Ok(all)
    }

    /// The package's program, unless the lock file expects other files.
    pub(super) async fn prepare(
        &self,
        candidate: &Candidate,
        locked: &[Str],
    ) -> Result<(Program, Arc<CachedPackage>), BackendError> {
        let (Package { source, version, .. }, known) = (&candidate.package, self.known(candidate).await?);
        let label = format!("The package of {} {version}", source.short());
        let package = known.unpacked.get_or_try_init(|| self.unpack(candidate, &label)).await?.clone();
        if !locked.is_empty() {
            let files = package.clone();
            let checksums = known.checksums.get_or_try_init(|| on_disk(&label, move || files.checksums())).await?;
            if !checksums.iter().any(|checksum| locked.iter().any(|locked| locked == checksum)) {
                return Err(BackendError::rejected(format!(
                    "{label} on the server has the checksum {}, which .terraform.lock.hcl does not list. If the lock \
                     file was made on another platform, add this one: terraform providers lock -platform={}",
                    checksums.join(" or "),
                    platform_name()
                )));
            }
        }
        Ok((Program { name: source.name().into(), package, modified: known.modified }, known))
    }

    async fn known(&self, Candidate { package, stored }: &Candidate) -> Result<Arc<CachedPackage>, BackendError> {
        let path = package.path.clone();
        let modified = match stored {
            // Its path holds its checksum, so it never changes.
            Some(_) => SystemTime::UNIX_EPOCH,
            None => on_disk("The plugin's package", move || path.metadata()?.modified()).await?,
        };
        let mut all = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all.get(package).filter(|known| known.modified == modified) {
            return Ok(known.clone());
        }
        let (unpacked, checksums, description) = Default::default();
        let known = Arc::new(CachedPackage { modified, unpacked, checksums, description });
        all.insert(package.clone(), known.clone());
        Ok(known)
    }

    async fn unpack(&self, candidate: &Candidate, label: &str) -> Result<Unpacked, BackendError> {
        let (Package { source, path, .. }, cache) = (candidate.package.clone(), self.cache.clone());
        let (Some(stored), Some(store)) = (&candidate.stored, &self.store) else {
            return on_disk(label, move || Unpacked::of(&path, source.name(), &cache)).await;
        };
        let checksum = stored.checksum.clone();
        if tokio::fs::try_exists(&path).await.unwrap_or(false) {
            return on_disk(label, move || Unpacked::in_cache(&checksum, source.name(), &cache)).await;
        }
        let parent = cache.clone();
        let draft =
            on_disk(label, move || std::fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(parent)))
                .await?;
        let archive = draft.path().join("package.zip");
        store.fetch(stored, &archive).await?;
        on_disk(label, move || match archive_checksum(&archive)? {
            actual if actual == checksum => Unpacked::of(&archive, source.name(), &cache),
            actual => Err(io::Error::other(format!("its stored archive has the checksum {actual}, not {checksum}"))),
        })
        .await
    }
}

fn choose<'a>(request: &PluginRequest, installed: &BTreeSet<&'a str>) -> Result<&'a str, BackendError> {
    let PluginRequest { source, constraints, preferred, .. } = request;
    let preferred = installed.iter().copied().filter(|version| preferred.as_deref() == Some(version));
    let best =
        newest_allowed(preferred, constraints).or_else(|| newest_allowed(installed.iter().copied(), constraints));
    best.ok_or_else(|| {
        BackendError::rejected(format!(
            "No installed version of {} matches \"{}\". The server has {}. `trueup init` installs another.",
            source.short(),
            constraints.join(", "),
            Vec::from_iter(installed.iter().copied()).join(", ")
        ))
    })
}

pub fn not_installed(source: &ProviderSource, same_name: Option<String>) -> BackendError {
    let source = source.short();
    let hint = same_name.map(|other| format!(" It has {other}, which required_providers can name."));
    let message =
        format!("The server has no plugin {source}.{} Run `trueup init` to install it.", hint.unwrap_or_default());
    BackendError::new(ErrorClass::Absent, message)
}

async fn on_disk<T: Send + 'static>(
    subject: &str,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, BackendError> {
    blocking(work).await.map_err(|error| BackendError::rejected(format!("{subject} cannot be read: {error}.")))
}
