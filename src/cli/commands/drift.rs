use std::path::PathBuf;

use clap::Args;

use super::drift_check::{check, describe};
use super::remedy::RemedyCommand;
use crate::api::types::DriftStatus;
use crate::cli::{Context, Outcome, Result};

#[derive(Args)]
pub struct DriftArgs {
    #[command(subcommand)]
    remedy: Option<RemedyCommand>,
    /// The folder that names the workspace. Nothing is uploaded
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
    /// Exit with 0 for no drift, 1 for an error and 2 for drift
    #[arg(long)]
    detailed_exitcode: bool,
}

pub async fn drift(context: &Context, arguments: DriftArgs) -> Result<Outcome> {
    let session = context.session(&arguments.folder).await?;
    if let Some(remedy) = arguments.remedy {
        return remedy.run(context, &session, &arguments.folder).await;
    }
    let report = check(context, &session).await?;
    context.console.diagnostics(&report.diagnostics);
    context.console.result(&report, |page| describe(page, &report))?;
    Ok(match report.status {
        DriftStatus::Drifted if arguments.detailed_exitcode => Outcome::Different,
        DriftStatus::Drifted | DriftStatus::Clean => Outcome::Done,
        _ => Outcome::Failed,
    })
}
