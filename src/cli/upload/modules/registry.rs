//! Terraform's module registry protocol: from a name and a version constraint to a package.

use serde::Deserialize;

use super::error::failed;
use super::source::{Address, Package, RegistryModule, Source};
use crate::cli::Result;
use crate::cli::registry::Registry;
use crate::lang::{newest_allowed_module, version_allowed};
use crate::model::FilePath;

#[derive(Deserialize)]
struct Listing {
    modules: Vec<Releases>,
}

#[derive(Deserialize)]
struct Releases {
    versions: Vec<Release>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    location: String,
}

impl RegistryModule {
    /// The package of the newest version that `constraint` allows, and the module's folder in it.
    pub async fn locate(&self, constraint: Option<&str>) -> Result<(Package, FilePath)> {
        let registry = Registry { host: &self.host, kind: "module" };
        let module = registry.folder_of(&self.name).await?;
        let listing: Listing = registry.read(registry.get(&module.join("versions").map_err(failed)?).await?).await?;
        let versions = listing.modules.iter().take(1).flat_map(|module| &module.versions);
        let version =
            choose(&versions.map(|release| release.version.as_str()).collect::<Vec<_>>(), constraint)?.to_owned();

        let url = module.join(&format!("./{version}/download")).map_err(failed)?;
        let answer = registry.get(&url).await?;
        let mut location = match answer.headers().get("x-terraform-get") {
            Some(location) => String::from_utf8_lossy(location.as_bytes()).into_owned(),
            None => registry.read::<Download>(answer).await?.location,
        };
        if ["/", "./", "../"].iter().any(|start| location.starts_with(start)) {
            location = url.join(&location).map_err(failed)?.into();
        }
        match Source::parse(&location)? {
            Source { address: Address::Package(package), folder } => Ok((package, folder)),
            Source { address: Address::Registry(_), .. } => {
                Err(failed("The registry names another registry as its source."))
            }
        }
    }
}

fn choose<'a>(versions: &[&'a str], constraint: Option<&str>) -> Result<&'a str> {
    let constraint = constraint.unwrap_or(">= 0");
    version_allowed(constraint, "0").map_err(failed)?;
    newest_allowed_module(versions.iter().copied(), &[constraint.into()]).ok_or_else(|| {
        let newest =
            newest_allowed_module(versions.iter().copied(), &[]).map(|version| format!(" The newest is {version}."));
        failed(format!("No version matches {constraint:?}.{}", newest.unwrap_or_default()))
    })
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn the_newest_allowed_module_release_is_chosen() {
        let versions = ["1.9.0", "v1.10.0", "2.0.0", "3.0.0-rc1", "1.2.3"];
        for (constraint, expected) in [
            (None, "2.0.0"),
            (Some("~> 1.2"), "v1.10.0"),
            (Some("~> 1.2.0"), "1.2.3"),
            (Some(">= 1, != 2.0.0"), "v1.10.0"),
            (Some("= 3.0.0-rc1"), "3.0.0-rc1"),
        ] {
            assert_eq!(choose(&versions, constraint).unwrap(), expected);
        }
        assert_eq!(
            choose(&versions, Some("> 2")).unwrap_err().detail,
            r#"No version matches "> 2". The newest is 2.0.0."#
        );
    }
}
