//! Terraform's provider registry protocol.

use std::collections::BTreeMap;

use bytes::Bytes;
use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::InstallError;
use super::error::InstallFailure::{Request, Unavailable};
use crate::backends::plugin::mirror::platform;
use crate::model::ProviderSource;
use crate::net::{Downloader, TransportError, is_loopback};

const LARGEST_DOCUMENT: usize = 16 << 20;

/// One provider at its registry.
pub struct Registry {
    downloader: Downloader,
    host: String,
    token: Option<String>,
    /// The provider's own URL, with a slash at its end.
    folder: Url,
}

#[derive(Deserialize)]
struct Listing {
    versions: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
    /// Such as `5.0`.
    protocols: Option<Vec<String>>,
    platforms: Option<Vec<Platform>>,
}

#[derive(Deserialize)]
struct Platform {
    os: String,
    arch: String,
}

/// What the registry says of one release's package for one platform.
#[derive(Deserialize)]
pub struct Announcement {
    pub filename: String,
    pub download_url: String,
    pub shasum: String,
    /// The publisher's own list of checksums.
    pub shasums_url: String,
    pub shasums_signature_url: Option<String>,
    signing_keys: Option<SigningKeys>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

impl Registry {
    pub async fn discover(source: &ProviderSource, token: Option<&str>) -> Result<Self, InstallError> {
        let host = source.host().to_owned();
        let mut discovery = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
            .map_err(|error| Request.saying(format!("{host} is not a host: {error}.")))?;
        if is_loopback(&discovery) {
            _ = discovery.set_scheme("http");
        }
        let downloader =
            Downloader::starting_at(&discovery).map_err(|error| Unavailable.saying(format!("{error}.")))?;
        let mut registry = Self { downloader, host, token: token.map(str::to_owned), folder: discovery.clone() };
        // A relative address starts where the answer came from, after any redirect.
        let (services, discovery): (BTreeMap<String, serde_json::Value>, _) = registry.ask_with_url(&discovery).await?;
        let base = services.get("providers.v1").and_then(|base| base.as_str());
        let base = base.ok_or_else(|| Request.saying(format!("{} has no provider registry.", registry.host)))?;
        registry.folder = join(&discovery, &format!("{}/{}/", base.trim_end_matches('/'), source.without_host()))?;
        Ok(registry)
    }

    /// The versions that run on this machine.
    pub async fn versions(&self) -> Result<Vec<String>, InstallError> {
        let Listing { versions } = self.ask(&join(&self.folder, "versions")?).await?;
        Ok(versions.into_iter().filter(Listed::runs_here).map(|listed| listed.version).collect())
    }

    /// Gives the URL too that the announcement's own URLs start from.
    pub async fn announcement(&self, version: &str) -> Result<(Announcement, Url), InstallError> {
        let (os, architecture) = platform();
        let url = join(&self.folder, &format!("./{version}/download/{os}/{architecture}"))?;
        Ok((self.ask(&url).await?, url))
    }

    /// The registry's token is not sent along, as another party often hosts the files.
    pub async fn file(&self, url: &Url) -> Result<Response, InstallError> {
        match self.get(url, None).await? {
            answer if answer.status().is_success() => Ok(answer),
            answer => Err(Unavailable.saying(format!("The server of {} answered {}.", url.path(), answer.status()))),
        }
    }

    async fn ask<T: DeserializeOwned>(&self, url: &Url) -> Result<T, InstallError> {
        Ok(self.ask_with_url(url).await?.0)
    }

    async fn ask_with_url<T: DeserializeOwned>(&self, url: &Url) -> Result<(T, Url), InstallError> {
        let (answer, path) = (self.get(url, self.token.as_deref()).await?, url.path());
        let answered_at = answer.url().clone();
        let refusal = format!("The registry answered {} for {path}.", answer.status());
        match answer.status() {
            status if status.is_success() => {
                serde_json::from_slice(&whole(answer).await?).map(|it| (it, answered_at)).map_err(|error| {
                    Unavailable.saying(format!("The answer for {path} is not that of a provider registry: {error}."))
                })
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Err(Request.saying(format!(
                "{refusal} Check the name. A private provider needs a token in {}.",
                token_variable(&self.host)
            ))),
            _ => Err(Unavailable.saying(refusal)),
        }
    }

    async fn get(&self, url: &Url, token: Option<&str>) -> Result<Response, InstallError> {
        self.downloader.get(url, token).await.map_err(|cause| Unavailable.saying(format!("Cannot reach {cause}.")))
    }
}

impl Listed {
    /// A registry need not list protocols or platforms. The version goes into a URL and a file's name.
    fn runs_here(&self) -> bool {
        let is_supported = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
        let is_this = |Platform { os, arch }: &Platform| (os.as_str(), arch.as_str()) == platform();
        self.version.chars().all(|next| next.is_ascii_alphanumeric() || "+-.".contains(next))
            && self.protocols.as_ref().is_none_or(|all| all.is_empty() || all.iter().any(is_supported))
            && self.platforms.as_ref().is_none_or(|all| all.iter().any(is_this))
    }
}

impl Announcement {
    /// The publisher's keys, in OpenPGP's text form.
    pub fn keys(&self) -> Vec<&str> {
        let keys = self.signing_keys.iter().flat_map(|keys| keys.gpg_public_keys.iter().flatten());
        keys.map(|key| key.ascii_armor.as_str()).collect()
    }
}

/// The environment variable in which Terraform looks for the token of the registry at `host`.
pub fn token_variable(host: &str) -> String {
    format!("TF_TOKEN_{}", host.replace('-', "__").replace(['.', ':'], "_"))
}

pub fn join(base: &Url, location: &str) -> Result<Url, InstallError> {
    base.join(location).map_err(|error| Unavailable.saying(format!("The registry names a malformed URL: {error}.")))
}

pub async fn next_chunk(answer: &mut Response) -> Result<Option<Bytes>, InstallError> {
    let chunk = answer.chunk().await.map_err(TransportError::from);
    chunk.map_err(|error| Unavailable.saying(format!("A download broke off: {error}.")))
}

pub async fn whole(mut answer: Response) -> Result<Vec<u8>, InstallError> {
    let mut body = Vec::new();
    while let Some(chunk) = next_chunk(&mut answer).await? {
        if body.len() + chunk.len() > LARGEST_DOCUMENT {
            let (path, limit) = (answer.url().path(), LARGEST_DOCUMENT >> 20);
            return Err(Unavailable.saying(format!("The answer for {path} is larger than {limit} MiB.")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
