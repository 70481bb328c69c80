//! `trueup provider install`: Terraform's provider registry protocol, into a filesystem mirror.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{Context as Hasher, SHA256};
use clap::{Args, Subcommand};
use reqwest::{Response, Url};
use serde::Deserialize;
use serde_json::json;

use crate::backends::plugin::{archive_path, platform};
use crate::cli::failure::FailureCode;
use crate::cli::registry::{self, Registry, broke_off, failed};
use crate::cli::{Context, Failure, Outcome, Result};
use crate::lang::{newest_allowed, version_allowed};
use crate::model::{ProviderSource, Quoted, Str};
use crate::net::is_loopback;
use crate::render::Tone;

const MAX_MEBIBYTES: usize = 2048;

#[derive(Subcommand)]
pub enum ProviderCommand {
    /// Download a provider's plugin for this machine from its registry, and check its checksum
    Install(InstallArgs),
}

#[derive(Args)]
pub struct InstallArgs {
    /// As in required_providers: NAMESPACE/NAME, or HOST/NAMESPACE/NAME
    source: String,
    /// A version, or a constraint such as '~> 3.6' [default: the newest release]
    version: Option<Str>,
    /// The folder that `trueup serve` and `trueup worker` are given
    #[arg(long, env = "TRUEUP_PLUGIN_DIR", value_name = "DIR")]
    plugin_dir: PathBuf,
}

#[derive(Deserialize)]
struct Listing {
    versions: Vec<Release>,
}

#[derive(Deserialize)]
struct Release {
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

#[derive(Deserialize)]
struct Package {
    filename: String,
    download_url: String,
    shasum: String,
    /// The publisher's own list of checksums.
    shasums_url: String,
}

impl ProviderCommand {
    pub async fn run(self, Context { console, .. }: &Context) -> Result<Outcome> {
        let Self::Install(InstallArgs { source, version, plugin_dir }) = self;
        let source = ProviderSource::parse(&source).ok_or_else(|| {
            Failure::new(
                FailureCode::Usage,
                format!("{} is neither NAMESPACE/NAME nor HOST/NAMESPACE/NAME.", Quoted(&source)),
            )
        })?;
        version
            .iter()
            .try_for_each(|it| version_allowed(it, "0").map(drop))
            .map_err(|problem| Failure::new(FailureCode::Usage, format!("{}. {}", problem.summary, problem.detail)))?;
        let registry = Registry { host: source.host(), kind: "provider" };
        let folder = registry.folder_of(source.without_host()).await?;
        let listing: Listing = registry.read(registry.get(&folder.join("versions").map_err(failed)?).await?).await?;
        let version = listing.choose(version.as_slice())?;

        let (os, architecture) = platform();
        let url = folder.join(&format!("./{version}/download/{os}/{architecture}")).map_err(failed)?;
        let package: Package = registry.read(registry.get(&url).await?).await?;
        let path = plugin_dir.join(archive_path(&source, version));
        package.check_listed(&url).await?;
        package.save(&url, &path).await?;

        let checksum = format!("zh:{}", package.shasum.to_lowercase());
        let result = json!({ "source": source, "version": version, "path": path, "checksum": checksum });
        console.result(&result, |page| {
            page.say(Tone::Good, format_args!("Installed {} {version}.", source.short()));
            page.say(Tone::Plain, format_args!("{}\n{checksum}", path.display()));
        })?;
        Ok(Outcome::Done)
    }
}

impl Listing {
    fn choose(&self, constraints: &[Str]) -> Result<&str> {
        let usable = || self.versions.iter().filter(|release| release.runs_here()).map(|it| it.version.as_str());
        newest_allowed(usable(), constraints).ok_or_else(|| {
            let ((os, architecture), wanted) = (platform(), constraints.first().map_or("any version", Str::as_str));
            let newest = newest_allowed(usable(), &[]).map(|version| format!(" The newest is {version}."));
            failed(format!(
                "No release for {os}_{architecture} with plugin protocol 5 or 6 matches {}.{}",
                Quoted(wanted),
                newest.unwrap_or_default()
            ))
        })
    }
}

impl Release {
    /// A registry need not list protocols or platforms. The version goes into a URL and a file's name.
    fn runs_here(&self) -> bool {
        let is_supported = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
        let is_this = |Platform { os, arch }: &Platform| (os.as_str(), arch.as_str()) == platform();
        self.version.chars().all(|next| next.is_ascii_alphanumeric() || "+-.".contains(next))
            && self.protocols.as_ref().is_none_or(|all| all.is_empty() || all.iter().any(is_supported))
            && self.platforms.as_ref().is_none_or(|all| all.iter().any(is_this))
    }
}

impl Package {
    async fn check_listed(&self, base: &Url) -> Result<()> {
        let list = download(base, &self.shasums_url).await?.text().await.map_err(broke_off)?;
        let wanted = [self.shasum.to_lowercase(), self.filename.clone()];
        if list.lines().any(|line| line.split_whitespace().eq(&wanted)) {
            return Ok(());
        }
        Err(mismatch(format!(
            "The publisher's list does not give the registry's checksum for {}.",
            Quoted(&self.filename)
        )))
    }

    /// Downloads the package. The file only appears once it is complete and its checksum is right.
    async fn save(&self, base: &Url, path: &Path) -> Result<()> {
        let unwritable = |error: std::io::Error| Failure::file("write", path, error);
        let mut answer = download(base, &self.download_url).await?;
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder).map_err(unwritable)?;
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder);
        let (mut draft, mut hasher, mut size) = (draft.map_err(unwritable)?, Hasher::new(&SHA256), 0);
        while let Some(chunk) = answer.chunk().await.map_err(broke_off)? {
            size += chunk.len();
            if size >> 20 >= MAX_MEBIBYTES {
                return Err(failed(format!("The package is larger than the limit of {MAX_MEBIBYTES} MiB.")));
            }
            hasher.update(&chunk);
            draft.write_all(&chunk).map_err(unwritable)?;
        }
        let actual = hex::encode(hasher.finish());
        if !actual.eq_ignore_ascii_case(&self.shasum) {
            return Err(mismatch(format!("The package has the checksum {actual}, not {}.", Quoted(&self.shasum))));
        }
        draft.persist(path).map(drop).map_err(|failure| unwritable(failure.error))
    }
}

/// The registry's token is not sent along, as another party often hosts the package.
async fn download(base: &Url, location: &str) -> Result<Response> {
    let url = base.join(location).map_err(failed)?;
    if url.scheme() != "https" && !is_loopback(&url) {
        return Err(failed("The registry names a download that is not over HTTPS."));
    }
    match registry::get(&url, None).await? {
        answer if answer.status().is_success() => Ok(answer),
        answer => Err(failed(format!("The server of {} answered {}.", url.path(), answer.status()))),
    }
}

fn mismatch(detail: String) -> Failure {
    Failure::new(FailureCode::ChecksumMismatch, detail).with_advice("Nothing was installed.")
}
