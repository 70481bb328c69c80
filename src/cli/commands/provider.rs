//! `trueup provider install`: from a provider's registry into a filesystem mirror.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use crate::backends::plugin::{
    InstallError, InstallFailure, archive_path, download, resolve, save_archive, token_variable,
};
use crate::cli::failure::FailureCode;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::engine::PluginRequest;
use crate::model::{ProviderSource, Quoted, Str};
use crate::render::Tone;

#[derive(Subcommand)]
pub enum ProviderCommand {
    /// Download a provider's plugin for this machine into a folder, and check its publisher's signature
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
    /// A zh: or h1: hash that the package must have, as in a lock file. A package that is not signed needs one
    #[arg(long, value_name = "HASH")]
    checksum: Vec<Str>,
}

impl ProviderCommand {
    pub async fn run(self, Context { console, .. }: &Context) -> Result<Outcome> {
        let Self::Install(InstallArgs { source, version, plugin_dir, checksum: checksums }) = self;
        let source = ProviderSource::parse(&source).ok_or_else(|| {
            Failure::new(
                FailureCode::Usage,
                format!("{} is neither NAMESPACE/NAME nor HOST/NAMESPACE/NAME.", Quoted(&source)),
            )
        })?;
        let token = std::env::var(token_variable(source.host())).ok();
        let request = PluginRequest { constraints: Vec::from_iter(version), checksums, ..PluginRequest::new(source) };
        let offer = resolve(&request, token.as_deref()).await.map_err(not_installed)?;
        let archive = download(&offer).await.map_err(not_installed)?;
        let (source, version, signed_by) = (&offer.release.source, &offer.release.version, &offer.signed_by);
        let path = plugin_dir.join(archive_path(source, version));
        save_archive(archive.path(), &path).map_err(|error| Failure::file("write", &path, error))?;

        let checksum = format!("zh:{}", offer.checksum);
        let result =
            json!({ "source": source, "version": version, "path": path, "checksum": checksum, "signed_by": signed_by });
        let signer = signed_by.as_ref().map_or("not signed".to_owned(), |key| format!("signed by the key {key}"));
        console.result(&result, |page| {
            page.say(Tone::Good, format_args!("Installed {} {version}, {signer}.", source.short()));
            page.say(Tone::Plain, format_args!("{}\n{checksum}", path.display()));
        })?;
        Ok(Outcome::Done)
    }
}

fn not_installed(InstallError { kind, message }: InstallError) -> Failure {
    match kind {
        InstallFailure::Request | InstallFailure::Unavailable => Failure::new(FailureCode::Download, message),
        InstallFailure::Untrusted => {
            Failure::new(FailureCode::ChecksumMismatch, message).with_advice("Nothing was installed.")
        }
    }
}
