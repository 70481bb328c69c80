use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use reqwest::Method;

use crate::api::types::{GeneratedConfig, LookupRequest, LookupResponse, Upload};
use crate::cli::session::Session;
use crate::cli::upload::{FolderArgs, VariableArgs};
use crate::cli::{Console, Context, Failure, Outcome, Result};
use crate::render::{Tone, counted, name_for_import};

#[derive(Args)]
pub struct ImportArgs {
    /// A resource type, or the whole address that the object is to have
    #[arg(value_name = "TYPE")]
    target: String,
    /// The object's id, as in an import block
    id: String,
    /// The provider configuration to look with, as NAME.ALIAS
    #[arg(long)]
    provider: Option<String>,
    /// Add the blocks to this file instead of printing them
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also upload this folder, for a file() that reaches outside the modules
    #[arg(long, value_name = "DIR")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    variables: VariableArgs,
}

/// The state is left alone: the next plan shows the import, and its apply makes it.
pub async fn import(context: &Context, arguments: ImportArgs) -> Result<Outcome> {
    let ImportArgs { target, id, provider, out, include, variables } = arguments;
    let (console, source) = (&context.console, FolderArgs { folder: ".".into(), include });
    let session = context.session(&source.folder).await?;
    let documents = documents_of(console, &session, &source, &variables).await?;
    let address = if target.contains('.') { target } else { format!("{target}.{}", name_for_import(&id)) };
    let request = session.request(Method::POST, &["lookups"]).json(&LookupRequest { address, id, provider, documents });
    let found: LookupResponse = console.during(|| "Looking it up".to_owned(), session.client.json(request)).await?;

    if let Some(path) = &out {
        append(path, &found.hcl).map_err(|error| Failure::file("write", path, error))?;
    }
    match out {
        _ if console.json => console.write_json(&found)?,
        Some(path) => console.note(Tone::Good, format_args!("Added to {}. `trueup apply` imports it.", path.display())),
        None => {
            console.write_exactly(&found.hcl)?;
            console.note(
                Tone::Quiet,
                "Add these blocks to the configuration, as --out FILE does, and run `trueup apply`.",
            );
        }
    }
    Ok(Outcome::Done)
}

/// Writes the new file `path`, with a `resource` block for each `import` block that lacks one.
pub async fn generate_config(
    console: &Console,
    session: &Session,
    source: &FolderArgs,
    variables: &VariableArgs,
    path: &Path,
) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(Failure::file("generate", path, "it exists already").with_advice("Name a new file."));
    }
    let documents = documents_of(console, session, source, variables).await?;
    let request = session.request(Method::POST, &["generated-config"]).json(&documents);
    let GeneratedConfig { addresses, hcl } =
        console.during(|| "Generating".to_owned(), session.client.json(request)).await?;
    if !addresses.is_empty() {
        append(path, &hcl).map_err(|error| Failure::file("write", path, error))?;
        let blocks = counted(addresses.len(), "resource block");
        console.note(Tone::Good, format_args!("Wrote {blocks} to {}. Review them before you apply.", path.display()));
    }
    Ok(())
}

async fn documents_of(
    console: &Console,
    session: &Session,
    source: &FolderArgs,
    variables: &VariableArgs,
) -> Result<Upload> {
    if !source.has_configuration() {
        return variables.alone();
    }
    let documents = source.bundle_with(console, variables).await?.upload_with(console, variables)?;
    session.announce_selection().await?;
    Ok(documents)
}

pub fn append(path: &Path, blocks: &str) -> std::io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    let gap = if file.metadata()?.len() == 0 { "" } else { "\n" };
    write!(file, "{gap}{blocks}")
}
