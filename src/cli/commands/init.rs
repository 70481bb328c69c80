//! `trueup init`: gets the providers of a folder onto the server, by its lock file.

use std::collections::BTreeMap;

use clap::Args;
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use crate::api::types::{Identity, InstalledProvider, ProviderFound, ProviderRequest, Role};
use crate::cli::client::Client;
use crate::cli::failure::FailureCode;
use crate::cli::upload::{Bundle, FolderArgs, VariableArgs};
use crate::cli::{Console, Context, Failure, Outcome, Result};
use crate::domain::ErrorCode;
use crate::lang::{ProviderLock, newest_allowed, read_locks};
use crate::model::{Code, Diagnostic, Diagnostics, ProviderSource, Str};
use crate::render::Tone;

/// The provider of `terraform_data`, which has no plugin.
const BUILT_IN: &str = "terraform";

#[derive(Args)]
pub struct InitArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    variables: VariableArgs,
    /// Install the newest allowed version of each provider that the lock file does not pin
    #[arg(long)]
    upgrade: bool,
    #[arg(long, hide = true)]
    backend_config: Vec<String>,
    #[command(flatten)]
    _without_effect: BackendFlags,
}

/// Terraform's flags for what trueup does not have: backends and a local cache. Scripts pass them.
#[derive(Args)]
struct BackendFlags {
    #[arg(long, hide = true)]
    backend: bool,
    #[arg(long, hide = true)]
    get: bool,
    #[arg(long, hide = true)]
    lockfile: Option<String>,
    #[arg(long, hide = true)]
    reconfigure: bool,
}

/// What the configuration and its lock file ask of one provider.
struct Wanted {
    source: ProviderSource,
    constraints: Vec<Str>,
    checksums: Vec<Str>,
}

#[derive(Serialize)]
struct Provided {
    source: String,
    /// Whether a native backend serves it, so that only some types need the plugin.
    native: bool,
    version: Option<String>,
    downloaded: bool,
    signed_by: Option<String>,
    /// Why the server lacks it.
    problem: Option<String>,
}

pub async fn init(context: &Context, arguments: InitArgs) -> Result<Outcome> {
    let InitArgs { folder, variables, upgrade, backend_config, .. } = arguments;
    let (console, client) = (&context.console, context.client()?);
    if !backend_config.is_empty() {
        let warning =
            "warning: --backend-config has no effect. The server holds each state: choose one with --workspace.";
        console.note(Tone::Caution, warning);
    }
    let wanted = wanted_by(&folder.bundle_with(console, &variables).await?)?;
    let token: Identity = client.json(client.get(&["tokens", "self"])).await?;
    let may_install = token.role == Role::Admin && token.workspaces.is_none();
    let (native, mut providers) = (crate::backends::native(), Vec::new());
    for wanted in &wanted {
        let mut provided = wanted.find(console, &client, native.contains_key(wanted.source.name())).await?;
        if may_install && (provided.version.is_none() || upgrade) {
            provided = wanted.install(console, &client, provided).await?;
        }
        providers.push(provided);
    }
    if upgrade && !may_install {
        console.note(Tone::Caution, "warning: Nothing was upgraded, as only an admin of all workspaces may install.");
    }
    let is_ready = providers.iter().all(|provided| provided.native || provided.problem.is_none());
    console.result(&json!({"ready": is_ready, "providers": providers}), |page| {
        providers.iter().map(Provided::describe).for_each(|(tone, line)| _ = page.say(tone, line));
        match (is_ready, may_install) {
            (true, _) => page.say(Tone::Good, "The server has all that this configuration needs."),
            (false, true) => page.say(Tone::Danger, "The server lacks providers that this configuration needs."),
            (false, false) => page.say(
                Tone::Danger,
                "The server lacks providers. An admin of all workspaces can install them, with `trueup init` in this folder.",
            ),
        };
    })?;
    Ok(if is_ready { Outcome::Done } else { Outcome::Failed })
}

/// The providers of every module, whether it declares them or only uses their types.
fn wanted_by(bundle: &Bundle) -> Result<Vec<Wanted>> {
    let configuration = bundle.configuration()?;
    let (requirements, locks) = (configuration.requirements(), read_locks(&bundle.files, &bundle.root)?);
    let used = configuration.providers().map(|provider| (&provider.address.name, &provider.source));
    let declared = requirements.iter().filter_map(|(name, required)| Some((name, &required.sources.first()?.0)));
    let (mut wanted, mut problems) = (Vec::new(), Diagnostics::default());
    for (name, source) in BTreeMap::from_iter(used.chain(declared)) {
        let Some(source) = ProviderSource::parse(source).filter(|_| name != BUILT_IN) else { continue };
        let pins = requirements.get(name).into_iter().flat_map(|required| &required.constraints);
        let constraints = pins.map(|pin| pin.constraint.clone()).collect();
        wanted.extend(problems.absorb(Wanted { source, constraints, checksums: Vec::new() }.locked_by(&locks)));
    }
    Ok(problems.or_ok(wanted)?)
}

impl Wanted {
    /// The lock file also says which of the public registries its checksums come from.
    fn locked_by(self, locks: &[ProviderLock]) -> std::result::Result<Self, Diagnostic> {
        let Some(lock) = locks.iter().find(|lock| lock.source.is_same_provider(&self.source)) else { return Ok(self) };
        if newest_allowed([lock.version.as_str()], &self.constraints).is_some() {
            let (source, checksums) = (lock.source.clone(), lock.checksums.clone());
            return Ok(Self { source, constraints: vec![lock.version.clone()], checksums });
        }
        let detail = format!(
            "It has {} {}, and the documents ask for \"{}\". trueup never writes that file: run `terraform init \
             -upgrade`, or remove the entry.",
            self.source.short(),
            lock.version,
            self.constraints.join(", ")
        );
        Err(Diagnostic::error(Code::Invalid, "The lock file is out of date", detail).at(lock.place.clone()))
    }

    fn request(&self, registry_token: Option<String>) -> ProviderRequest {
        let [constraints, checksums] =
            [&self.constraints, &self.checksums].map(|all| all.iter().map(Str::to_string).collect());
        ProviderRequest { source: self.source.as_str().to_owned(), constraints, checksums, registry_token }
    }

    async fn find(&self, console: &Console, client: &Client, native: bool) -> Result<Provided> {
        let source = self.source.short().to_owned();
        let request = client.request(Method::POST, &["providers", "lookups"]).json(&self.request(None));
        let ProviderFound { version, problem } =
            console.during(|| format!("Looking for {source}"), client.json(request)).await?;
        Ok(Provided { source, native, version, downloaded: false, signed_by: None, problem })
    }

    async fn install(&self, console: &Console, client: &Client, found: Provided) -> Result<Provided> {
        let token = crate::cli::registry::token_for(self.source.host())?;
        let request = client.request(Method::POST, &["providers"]).json(&self.request(token));
        let is_about_it = |failure: &Failure| {
            [ErrorCode::ProviderNotInstalled, ErrorCode::RegistryUnavailable]
                .map(FailureCode::from)
                .contains(&failure.code)
        };
        match console.during(|| format!("Installing {}", found.source), client.json(request)).await {
            // It is stored, so what the look-up found wrong with it still stands.
            Ok(InstalledProvider { downloaded: false, .. }) => Ok(found),
            Ok(InstalledProvider { version, signed_by, .. }) => {
                Ok(Provided { version: Some(version), downloaded: true, signed_by, problem: None, ..found })
            }
            Err(failure) if is_about_it(&failure) => Ok(Provided { problem: Some(failure.detail), ..found }),
            Err(failure) => Err(failure),
        }
    }
}

impl Provided {
    fn describe(&self) -> (Tone, String) {
        let (source, version) = (&self.source, self.version.as_deref().unwrap_or_default());
        match (&self.problem, &self.signed_by) {
            (Some(problem), _) if self.native => {
                (Tone::Caution, format!("warning: {source} has only the types that trueup serves natively. {problem}"))
            }
            (Some(problem), _) => (Tone::Danger, format!("{source} was not installed. {problem}")),
            _ if !self.downloaded => (Tone::Plain, format!("{source} {version} is there already.")),
            (None, Some(key)) => (Tone::Plain, format!("Installed {source} {version}, signed by the key {key}.")),
            (None, None) => {
                (Tone::Plain, format!("Installed {source} {version}, unsigned, by the lock file's checksum."))
            }
        }
    }
}
