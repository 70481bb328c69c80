//! `validate`: all that is wrong with a folder, and all that its first plan would refuse.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tokio::runtime::Handle;

use crate::api::types::{self, Json, ProviderFound, ProviderRequest};
use crate::cli::plugins::PluginArgs;
use crate::cli::upload::{Bundle, FolderArgs, VariableArgs};
use crate::cli::{Context, Failure, Outcome, Result};
use crate::engine::{MissingPlugin, PluginRequest, Plugins, Validation};
use crate::lang::{Configuration, IGNORE_FILE, Resource, offset_of};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Path, Str};
use crate::render::{Tone, counted};
use crate::{backends, engine};

/// The command needs no server, so it does not wait long for one.
const TIME_TO_ASK_THE_SERVER: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct ValidateArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    variables: VariableArgs,
    #[command(flatten)]
    plugins: PluginArgs,
    /// Only `trueup test` checks test files, so this changes nothing.
    #[arg(long, hide = true)]
    no_tests: bool,
}

pub async fn validate(context: &Context, arguments: ValidateArgs) -> Result<Outcome> {
    let console = &context.console;
    let bundle = arguments.folder.bundle_with(console, &arguments.variables).await?;
    let unpacked = tempfile::tempdir().map_err(|error| Failure::system("make a temporary folder", error))?;
    let catalog = arguments.plugins.or_initialised(&bundle.folders[0]).catalog(unpacked.path());
    let catalog = catalog.map_err(|error| Failure::system("find plugins", error))?;
    let (native, plugins) = (Arc::new(backends::native()), Plugins { catalog, ..Plugins::default() });
    let documents = bundle.documents();
    let checking = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(engine::validate(&native, &plugins, &documents))
    });
    let Validation { configuration, mut problems, missing_plugins } =
        checking.await.map_err(|error| Failure::system("check the configuration", error))?;
    for missing in missing_plugins {
        problems.extend(unless_on_the_server(context, missing).await);
    }
    problems.extend(configuration.resources().iter().flat_map(|it| paths_left_out(&bundle, &configuration, it)));

    // The language also reports a module that could not be fetched, but without the cause, so its report is dropped.
    let is_explained = |place| bundle.problems.iter().any(|problem| problem.place.as_ref() == Some(place));
    let found = problems.iter().filter(|problem| !problem.place.as_ref().is_some_and(is_explained));
    let mut all: Vec<&Diagnostic> = bundle.problems.iter().chain(found).collect();
    all.sort_by_key(|problem| &problem.place);
    let errors = all.iter().filter(|problem| problem.is_error()).count();
    let unsupported = all.iter().filter(|problem| problem.is_error() && problem.code == Code::Unsupported).count();
    let report = json!({
        "format_version": "1.0",
        "valid": errors == 0,
        "error_count": errors,
        "warning_count": all.len() - errors,
        "diagnostics": Vec::from_iter(all.iter().map(|problem| with_range(&bundle, problem))),
    });

    console.diagnostics(&Vec::from_iter(all.iter().map(|&problem| problem.into())));
    console.result(&report, |page| {
        let warnings = counted(all.len() - errors, "warning");
        if errors == 0 {
            page.say(Tone::Good, "The configuration is valid.");
            page.then(Tone::Plain, format_args!(" {}, {warnings}.", counted(bundle.configuration_count(), "file")));
        } else {
            page.say(Tone::Danger, "trueup cannot plan this configuration.");
            let mistakes = counted(errors - unsupported, "mistake");
            page.then(Tone::Plain, format_args!(" {mistakes}, {unsupported} unsupported, {warnings}."));
        }
    })?;
    Ok(if errors == 0 { Outcome::Done } else { Outcome::Failed })
}

/// A plan runs the server's plugins, so one that only this machine lacks is no error.
async fn unless_on_the_server(context: &Context, MissingPlugin { request, problems }: MissingPlugin) -> Diagnostics {
    let Some(version) = version_on_the_server(context, &request).await else { return problems };
    let summary = format!("The blocks that need {} were not checked", request.source.short());
    let detail = format!("The server has version {version}, and its plan checks them. --plugin-dir checks them here.");
    let place = problems.iter().find_map(|problem| problem.place.clone());
    Diagnostic::warning(Code::Incomplete, summary, detail).at(place).into()
}

async fn version_on_the_server(context: &Context, wanted: &PluginRequest) -> Option<String> {
    let client = context.client().ok()?;
    let [constraints, checksums] =
        [&wanted.constraints, &wanted.checksums].map(|all| all.iter().map(Str::to_string).collect());
    let body = ProviderRequest { source: wanted.source.as_str().into(), constraints, checksums, registry_token: None };
    let request = client.request(Method::POST, &["providers", "lookups"]).json(&body);
    let found: ProviderFound = tokio::time::timeout(TIME_TO_ASK_THE_SERVER, client.json(request)).await.ok()?.ok()?;
    found.version
}

/// The arguments that name a file or a folder which is on this machine, and which the server will not get.
fn paths_left_out(bundle: &Bundle, configuration: &Configuration, resource: &Resource) -> Vec<Diagnostic> {
    let left_out = |name: &Str, path: &str| {
        let is_uploaded = |inside: FilePath| {
            let later = bundle.files.range(inside.clone()..).map(|(file, _)| file);
            let mut nearby = later.take_while(|file| file.as_str().starts_with(inside.as_str()));
            nearby.any(|file| *file == inside || file.below(&inside).is_some())
        };
        let is_relative_path = ["./", "../"].iter().any(|start| path.starts_with(start));
        if !is_relative_path || bundle.root.join(path).is_ok_and(is_uploaded) || !bundle.folders[0].join(path).exists()
        {
            return None;
        }
        let detail =
            format!("The plan cannot read it. Add its folder with --include, and keep it out of {IGNORE_FILE}.");
        let problem = Diagnostic::error(Code::NotFound, format!("{path} is not uploaded"), detail)
            .at(resource.place_of(&Path::ROOT.attribute(name.clone())))
            .about(&resource.address);
        // Another argument may name a file that is only written, or may be no path at all.
        let is_read = name == "chart" && configuration.always_has_instance(resource);
        Some(if is_read { problem } else { problem.into_warning() })
    };
    let arguments = resource.fixed_arguments();
    let texts = arguments.entries().iter().filter(|(_, value)| !value.is_hidden());
    texts.filter_map(|(name, value)| left_out(name, value.as_str()?)).collect()
}

/// A diagnostic with Terraform's `range` too, whose file is named from the root module's folder. Only its start is
/// known.
fn with_range(bundle: &Bundle, problem: &Diagnostic) -> Json {
    let mut described = json!(types::Diagnostic::from(problem));
    if let Some(place) = &problem.place {
        let text = bundle.files.get(&place.file).and_then(|content| str::from_utf8(content).ok());
        let byte = text.and_then(|text| offset_of(text, place)).unwrap_or(0);
        let position = json!({"line": place.line, "column": place.column, "byte": byte});
        described["range"] =
            json!({"filename": place.file.relative_to(&bundle.root), "start": position, "end": position});
    }
    described
}
