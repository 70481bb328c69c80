//! Terraform's module registry protocol: from a name and a version constraint to a package.

use std::collections::BTreeMap;

use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::{Result, failed, refusal};
use super::source::{Address, Package, RegistryModule, Source};
use super::transport::{Transport, body};
use crate::lang::{newest_allowed_module, version_allowed};
use crate::model::FilePath;
use crate::net::is_loopback;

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

/// The version that a constraint has led to.
pub struct Located {
    pub version: String,
    pub package: Package,
    /// The module's folder in the package.
    pub folder: FilePath,
}

struct Registry<'a> {
    host: &'a str,
    transport: &'a dyn Transport,
}

impl RegistryModule {
    /// Finds the newest version that `constraint` allows.
    pub async fn locate(&self, constraint: Option<&str>, transport: &dyn Transport) -> Result<Located> {
        let registry = Registry { host: &self.host, transport };
        let module = registry.folder_of(&self.name).await?;
        let listing: Listing = read(registry.get(&module.join("versions").map_err(failed)?).await?).await?;
        let versions = listing.modules.iter().take(1).flat_map(|module| &module.versions);
        let version =
            choose(&versions.map(|release| release.version.as_str()).collect::<Vec<_>>(), constraint)?.to_owned();

        let url = module.join(&format!("./{version}/download")).map_err(failed)?;
        let answer = registry.get(&url).await?;
        let mut location = match answer.headers().get("x-terraform-get") {
            Some(location) => String::from_utf8_lossy(location.as_bytes()).into_owned(),
            None => read::<Download>(answer).await?.location,
        };
        if ["/", "./", "../"].iter().any(|start| location.starts_with(start)) {
            location = url.join(&location).map_err(failed)?.into();
        }
        match Source::parse(&location)? {
            Source { address: Address::Package(package), folder } => Ok(Located { version, package, folder }),
            Source { address: Address::Registry(_), .. } => {
                Err(failed("The registry names another registry as its source."))
            }
        }
    }
}

impl Registry<'_> {
    /// The URL under which the registry keeps `name`, with a slash at its end.
    async fn folder_of(&self, name: &str) -> Result<Url> {
        let mut discovery = Url::parse(&format!("https://{}/.well-known/terraform.json", self.host)).map_err(failed)?;
        if is_loopback(&discovery) {
            _ = discovery.set_scheme("http");
        }
        let answer = self.get(&discovery).await?;
        // A relative address starts where the answer came from, after any redirect.
        let discovery = answer.url().clone();
        let services: BTreeMap<String, serde_json::Value> = read(answer).await?;
        let base = services.get("modules.v1").and_then(|base| base.as_str());
        let base = base.ok_or_else(|| failed(format!("{} has no module registry.", self.host)))?;
        discovery.join(&format!("{}/{name}/", base.trim_end_matches('/'))).map_err(failed)
    }

    async fn get(&self, url: &Url) -> Result<Response> {
        let is_private = url.scheme() == "https" || is_loopback(url);
        let token = if is_private { self.transport.registry_token(self.host)? } else { None };
        let answer = self.transport.get(url, token.as_deref()).await?;
        let advice = match answer.status() {
            status if status.is_success() => return Ok(answer),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                format!(
                    "\nCheck the name. A private module needs a token {}.",
                    self.transport.place_of_token(self.host)
                )
            }
            _ => String::new(),
        };
        Err(refusal(answer.status(), format!("The registry answered {} for {}.{advice}", answer.status(), url.path())))
    }
}

async fn read<T: DeserializeOwned>(answer: Response) -> Result<T> {
    let path = answer.url().path().to_owned();
    // The parser's own message could quote the answer of a host that is no registry.
    serde_json::from_slice(&body(answer).await?)
        .map_err(|_| failed(format!("The answer for {path} is not that of a module registry.")))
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
