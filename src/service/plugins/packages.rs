//! Installs provider plugins from their registries, for every worker.

use crate::backends::plugin::{InstallError, InstallFailure, download, resolve};
use crate::domain::{ErrorCode, PackageRecord, Role};
use crate::engine::{BackendError, PluginRequest, StoredPackage};
use crate::model::{Release, Str};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

const REACH: &str = "An installed plugin can run in every workspace";

pub struct Installation {
    pub package: StoredPackage,
    /// The id of the publisher's key. An unsigned package was accepted by its lock file's checksum.
    pub signed_by: Option<Str>,
    pub is_new: bool,
}

impl Service {
    pub async fn packages(&self) -> Result<Vec<PackageRecord>> {
        Ok(self.store.package_records(None).await?)
    }

    /// The release that a plan would get, wherever it is installed, or why there is none.
    pub async fn find_plugin(&self, caller: &Caller, request: &PluginRequest) -> Result<Result<Release, BackendError>> {
        caller.require_somewhere(Role::Planner)?;
        Ok(self.plugins(None).load(request).await.map(|plugin| plugin.release.clone()))
    }

    /// Installs the newest release that `request` allows. `token` goes to the registry, and is not stored.
    pub async fn install_plugin(
        &self,
        caller: &Caller,
        request: &PluginRequest,
        token: Option<&str>,
    ) -> Result<Installation> {
        caller.require_everywhere(Role::Admin, REACH)?;
        let offer = resolve(request, token).await.map_err(not_installed)?;
        let (release, signed_by) = (offer.release.clone(), offer.signed_by.clone());
        let package = StoredPackage { release, platform: offer.platform.clone(), checksum: offer.checksum.clone() };
        while !self.has_package(&package).await? {
            let archive = download(&offer).await.map_err(not_installed)?;
            if self.store.put_package(&package, archive.path(), signed_by.as_deref(), &caller.actor).await? {
                return Ok(Installation { package, signed_by, is_new: true });
            }
        }
        Ok(Installation { package, signed_by, is_new: false })
    }

    pub async fn delete_plugin(&self, caller: &Caller, release: &Release) -> Result<()> {
        caller.require_everywhere(Role::Admin, REACH)?;
        if !release.version.contains(char::is_control) && self.store.delete_package(release, &caller.actor).await? {
            return Ok(());
        }
        let detail = format!("{} {:?} was not installed through the API.", release.source.as_str(), release.version);
        Err(Error::not_found(ErrorCode::ProviderNotFound, detail))
    }

    /// A release never changes under the workspaces that use it, whatever its registry offers later.
    async fn has_package(&self, wanted: &StoredPackage) -> Result<bool> {
        let Release { source, version } = &wanted.release;
        let mut stored = self.store.package_records(Some(source.name())).await?.into_iter().map(|it| it.package);
        match stored.find(|it| it.release == wanted.release && it.platform == wanted.platform) {
            Some(other) if other.checksum != wanted.checksum => Err(Error::invalid(
                ErrorCode::ProviderNotInstalled,
                format!(
                    "{} {version} is installed with the checksum {}, and its registry now has {}. To take the new \
                     package, delete the installed one first.",
                    source.short(),
                    other.checksum,
                    wanted.checksum
                ),
            )),
            found => Ok(found.is_some()),
        }
    }
}

fn not_installed(InstallError { kind, message }: InstallError) -> Error {
    match kind {
        InstallFailure::Request | InstallFailure::Untrusted => Error::invalid(ErrorCode::ProviderNotInstalled, message),
        InstallFailure::Unavailable => Error::unavailable(ErrorCode::RegistryUnavailable, message),
    }
}
