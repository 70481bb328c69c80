//! Runs Terraform provider plugins, of protocol 5 or 6, from a folder that the operator fills.
//!
//! `mirror` and `package` find a plugin's program, `sandbox` and `process` run it, `grpc`, `protocol`
//! and `wire` talk to it, and `backend` and `session` make it a backend like any other.

mod backend;
mod diagnostics;
mod endpoint;
mod functions;
mod grpc;
mod mirror;
mod output;
mod package;
mod process;
mod proposal;
mod protocol;
mod sandbox;
mod schema;
mod session;
mod signature;
mod wire;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use tokio::sync::OnceCell;

pub use mirror::{archive_path, platform};

use crate::engine::{BackendError, ErrorClass, Plugin, PluginCatalog, PluginRequest, Upload};
use crate::lang::functions::ProviderFunction;
use crate::lang::newest_allowed;
use crate::model::{ProviderSource, Release, Str};
use backend::PluginBackend;
use functions::Function;
use mirror::Package;
use package::Unpacked;
use process::{Process, Program};
use schema::Description;

/// The folder of installed plugins. It is read anew for each job, so a plugin can be added without a restart.
pub struct PluginFolder {
    mirror: PathBuf,
    /// Where archives are unpacked.
    cache: PathBuf,
    /// How long one call to a plugin may take.
    time_limit: Duration,
    known: Mutex<HashMap<Package, Arc<CachedPackage>>>,
}

/// What is worked out once for a package, until that changes on disk.
struct CachedPackage {
    modified: SystemTime,
    unpacked: OnceCell<Unpacked>,
    checksums: OnceCell<Vec<String>>,
    description: OnceCell<Arc<Description>>,
}

impl PluginFolder {
    pub fn open(mirror: PathBuf, cache: PathBuf, time_limit: Duration) -> io::Result<Self> {
        mirror::names(&mirror)?;
        Ok(Self { mirror, cache, time_limit, known: Mutex::default() })
    }

    async fn packages(&self, name: &str) -> Result<Vec<Package>, BackendError> {
        let (mirror, name) = (self.mirror.clone(), name.to_owned());
        on_disk("The plugin folder", move || mirror::packages(&mirror, &name)).await
    }

    async fn known(&self, package: &Package) -> Result<Arc<CachedPackage>, BackendError> {
        let path = package.path.clone();
        let modified = on_disk("The plugin's package", move || path.metadata()?.modified()).await?;
        let mut all = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all.get(package).filter(|known| known.modified == modified) {
            return Ok(known.clone());
        }
        let (unpacked, checksums, description) = Default::default();
        let known = Arc::new(CachedPackage { modified, unpacked, checksums, description });
        all.insert(package.clone(), known.clone());
        Ok(known)
    }

    /// The package's files, unless the lock file expects others.
    async fn verify(&self, package: &Package, known: &CachedPackage, locked: &[Str]) -> Result<Unpacked, BackendError> {
        let label = format!("The package of {} {}", package.source.short(), package.version);
        let (own, cache) = (package.clone(), self.cache.clone());
        let unpacked = known.unpacked.get_or_try_init(|| on_disk(&label, move || Unpacked::of(&own, &cache))).await?;
        if locked.is_empty() {
            return Ok(unpacked.clone());
        }
        let files = unpacked.clone();
        let checksums = known.checksums.get_or_try_init(|| on_disk(&label, move || files.checksums())).await?;
        if checksums.iter().any(|checksum| locked.iter().any(|locked| locked == checksum)) {
            return Ok(unpacked.clone());
        }
        let (os, architecture) = platform();
        Err(BackendError::rejected(format!(
            "{label} on the server has the checksum {}, which .terraform.lock.hcl does not list. If the lock file \
             was made on another platform, add this one: terraform providers lock -platform={os}_{architecture}",
            checksums.join(" or ")
        )))
    }

    async fn plugin(&self, package: &Package, locked: &[Str]) -> Result<Plugin, BackendError> {
        let known = self.known(package).await?;
        let path = self.verify(package, &known, locked).await?.program;
        let program = Program { name: package.source.name().into(), path, time_limit: self.time_limit };
        let description = known.description.get_or_try_init(|| describe(&program, &package.source)).await?;
        let backend = Arc::new(PluginBackend::new(program, description.clone()));
        let functions = description.functions.iter().map(|(name, signature)| {
            let function = Function::new(name.clone(), signature.clone(), backend.clone());
            (name.clone(), Arc::new(function) as Arc<dyn ProviderFunction>)
        });
        let release = Release { source: package.source.clone(), version: package.version.clone() };
        Ok(Plugin { release, functions: functions.collect(), backend })
    }
}

#[async_trait]
impl PluginCatalog for PluginFolder {
    fn start_job(self: Arc<Self>, _: crate::engine::JobSetup) -> Arc<dyn crate::engine::PluginJob> {
        todo!()
    }

    async fn sources(&self, name: &str) -> Result<BTreeSet<ProviderSource>, BackendError> {
        Ok(self.packages(name).await?.into_iter().map(|package| package.source).collect())
    }

    async fn load(&self, request: &PluginRequest) -> Result<Plugin, BackendError> {
        let mut packages = self.packages(request.source.name()).await?;
        let same_name: BTreeSet<_> = packages.iter().map(|package| package.source.short().to_owned()).collect();
        packages.retain(|package| package.source.is_same_provider(&request.source));
        packages.sort_by_key(|package| package.source != request.source);
        if packages.is_empty() {
            return Err(not_installed(&request.source, same_name));
        }
        let version = choose(request, &packages.iter().map(|package| package.version.as_str()).collect())?;
        // The two public registries build a release apart, and a lock file may know either build.
        let mut refusal = not_installed(&request.source, BTreeSet::new());
        for package in packages.iter().filter(|package| package.version == version) {
            match self.plugin(package, &request.checksums).await {
                Ok(plugin) => return Ok(plugin),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }
}

fn choose<'a>(request: &PluginRequest, installed: &BTreeSet<&'a str>) -> Result<&'a str, BackendError> {
    let PluginRequest { source, constraints, preferred, .. } = request;
    let preferred = installed.iter().copied().filter(|version| preferred.as_deref() == Some(version));
    let best =
        newest_allowed(preferred, constraints).or_else(|| newest_allowed(installed.iter().copied(), constraints));
    best.ok_or_else(|| {
        BackendError::rejected(format!(
            "No installed version of {} matches \"{}\". The server has {}.",
            source.short(),
            constraints.join(", "),
            Vec::from_iter(installed.iter().copied()).join(", ")
        ))
    })
}

fn not_installed(source: &ProviderSource, same_name: BTreeSet<String>) -> BackendError {
    let source = source.short();
    let hint = same_name.first().map(|other| format!(" It has {other}, which required_providers can name."));
    let message = format!(
        "The server has no plugin {source}.{} An operator can add it: trueup provider install {source}",
        hint.unwrap_or_default()
    );
    BackendError::new(ErrorClass::Absent, message)
}

async fn describe(program: &Program, source: &ProviderSource) -> Result<Arc<Description>, BackendError> {
    let process = Process::start(program, Upload::default()).await?;
    let schemas = process.ask(&protocol::GetProviderSchemaRequest {}).await?;
    diagnostics::fail_on_errors(&schemas.diagnostics)?;
    // An older plugin lacks the call, and its types then have no identity.
    let identities =
        process.ask_if_supported(&protocol::GetResourceIdentitySchemasRequest {}).await?.unwrap_or_default();
    Description::new(&schemas, &identities, source.as_str()).map(Arc::new)
}

async fn on_disk<T: Send + 'static>(
    subject: &str,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, BackendError> {
    let done = tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten();
    done.map_err(|error| BackendError::rejected(format!("{subject} cannot be read: {error}.")))
}
