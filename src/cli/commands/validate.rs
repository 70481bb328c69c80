use std::sync::Arc;

use serde_json::json;
use tokio::runtime::Handle;

use crate::api::types::Diagnostic;
use crate::cli::plugins::PluginArgs;
use crate::cli::upload::FolderArgs;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::engine::Plugins;
use crate::model::{Code, Severity};
use crate::render::Tone;
use crate::render::counted;
use crate::{backends, engine};

#[derive(clap::Args)]
pub struct ValidateArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    plugins: PluginArgs,
}

pub async fn validate(Context { console, .. }: &Context, arguments: ValidateArgs) -> Result<Outcome> {
    let bundle = arguments.folder.bundle(console).await?;
    let (files, root) = (bundle.files.clone(), bundle.root.clone());
    let unpacked = tempfile::tempdir().map_err(|error| Failure::system("make a temporary folder", error))?;
    let catalog = arguments.plugins.catalog(unpacked.path()).map_err(|error| Failure::system("find plugins", error))?;
    let (native, plugins) = (Arc::new(backends::native()), Plugins { catalog, ..Plugins::default() });
    let checking = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(engine::validate(&native, &plugins, files, &root))
    });
    let found = checking.await.map_err(|error| Failure::system("check the configuration", error))?;

    // The language also reports a module that could not be fetched, but without the cause, so its report is dropped.
    let is_explained = |place| bundle.problems.iter().any(|problem| problem.place.as_ref() == Some(place));
    let found = found.iter().filter(|problem| !problem.place.as_ref().is_some_and(is_explained));
    let mut diagnostics: Vec<Diagnostic> = bundle.problems.iter().chain(found).map(Into::into).collect();
    diagnostics.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    let errors: Vec<_> = diagnostics.iter().filter(|problem| problem.severity == Severity::Error).collect();
    let unsupported = errors.iter().filter(|problem| problem.code == Code::Unsupported).count();
    let warnings = counted(diagnostics.len() - errors.len(), "warning");

    console.diagnostics(&diagnostics);
    console.result(&json!({ "valid": errors.is_empty(), "diagnostics": diagnostics }), |page| {
        if errors.is_empty() {
            page.say(Tone::Good, "The configuration is valid.");
            page.then(Tone::Plain, format_args!(" {}, {warnings}.", counted(bundle.configuration_count(), "file")));
        } else {
            page.say(Tone::Danger, "trueup cannot plan this configuration.");
            let mistakes = counted(errors.len() - unsupported, "mistake");
            page.then(Tone::Plain, format_args!(" {mistakes}, {unsupported} unsupported, {warnings}."));
        }
    })?;
    Ok(if errors.is_empty() { Outcome::Done } else { Outcome::Failed })
}
