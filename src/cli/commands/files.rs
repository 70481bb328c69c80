use std::path::{Path, PathBuf};

use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::table;
use super::write_back::{Destination, Overwrite};
use crate::api::types::{WrittenFile, WrittenFiles};
use crate::cli::{Context, Outcome, Result};
use crate::render::Tone;

#[derive(Subcommand)]
pub enum FilesCommand {
    /// List the files that the workspace keeps
    List,
    /// Write them into the folder
    Pull {
        /// The root module's folder
        #[arg(default_value = ".", value_name = "DIR")]
        folder: PathBuf,
        /// Also replace or delete files that the jobs have never seen
        #[arg(long)]
        force: bool,
    },
    /// Forget them, so that plans see only what is uploaded
    Clear,
}

impl FilesCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let folder = match &self {
            Self::Pull { folder, .. } => folder.as_path(),
            Self::List | Self::Clear => Path::new("."),
        };
        let (console, session) = (&context.console, context.session(folder).await?);
        let list = || session.client.json::<WrittenFiles>(session.request(Method::GET, &["files"]));
        match &self {
            Self::List => {
                let kept = list().await?;
                let (heading, none) = (["MODE", "BYTES", "PATH"], "The workspace keeps no file.");
                console.result(&kept, |page| table(page, heading, kept.files.iter().map(row), none))?;
            }
            Self::Pull { force, .. } => {
                let overwrite = if *force { Overwrite::All } else { Overwrite::Outdated };
                let (kept, owner) = (list().await?, ["workspaces", session.workspace.as_str()]);
                let destination = Destination::around(folder).await?;
                let report = destination.write(&session.client, owner, &kept, overwrite).await?;
                console.result(&report, |page| {
                    report.describe(page);
                    if page.is_empty() {
                        page.say(Tone::Good, "The folder has all that the workspace keeps.");
                    }
                })?;
                if !report.skipped.is_empty() {
                    return Ok(Outcome::Failed);
                }
            }
            Self::Clear => {
                session.client.send(session.request(Method::DELETE, &["files"])).await?;
                let message = format!("The workspace \"{}\" keeps no file now.", session.workspace);
                console.success(&json!({"cleared": session.workspace}), message)?;
            }
        }
        Ok(Outcome::Done)
    }
}

fn row(WrittenFile { path, content, .. }: &WrittenFile) -> [String; 3] {
    match content {
        Some(content) => [format!("{:04o}", content.mode), content.size.to_string(), path.clone()],
        None => ["-".to_owned(), "deleted".to_owned(), path.clone()],
    }
}
