//! The subcommands of `trueup drift`. All but `history` run a new check first.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::apply::{self, Approval};
use super::table::{or_dash, table, time};
use super::{drift_check, import, plan};
use crate::api::types::{
    Acceptance, AdoptRequest, Adoption, DriftReport, EditedFile, Left, Plan, PullRequest, RemedyRequest,
};
use crate::cli::session::{Session, real_folder};
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::ErrorCode;
use crate::model::{FilePath, Selector};
use crate::render::{Tone, counted};

#[derive(Subcommand)]
pub enum RemedyCommand {
    /// Undo drift: plan to put each drifted object back to what was applied to it, ask, and apply
    Revert {
        /// Instances, resources or modules [default: all drift that is not acknowledged]
        addresses: Vec<String>,
        #[command(flatten)]
        approval: Approval,
    },
    /// Keep drift: print the patch that makes the documents match the live objects, and open a pull request with it
    Accept {
        /// Instances, resources or modules [default: all drift that is not acknowledged]
        addresses: Vec<String>,
        /// Edit the files instead
        #[arg(long)]
        write: bool,
        #[command(flatten)]
        proposal: ProposalArgs,
    },
    /// Print the import and resource blocks for unmanaged objects, and open a pull request with them
    Adopt {
        /// The objects to adopt [default: all]
        #[arg(value_name = "TYPE:ID")]
        objects: Vec<String>,
        /// Add the blocks to this file instead
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        proposal: ProposalArgs,
    },
    /// Make reverts skip this drift until it changes
    #[command(alias = "ack")]
    Acknowledge {
        #[arg(required = true)]
        addresses: Vec<Selector>,
        /// Withdraw the acknowledgement
        #[arg(long)]
        undo: bool,
    },
    /// List earlier checks, newest first
    History {
        #[arg(long, default_value_t = 20, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
}

#[derive(Args)]
pub struct ProposalArgs {
    /// Open no pull request, although the workspace is bound to a repository
    #[arg(long)]
    no_pull_request: bool,
}

impl RemedyCommand {
    pub async fn run(self, context: &Context, session: &Session, folder: &Path) -> Result<Outcome> {
        let (console, client) = (&context.console, &session.client);
        let check_now = async || {
            drift_check::check(context, session).await.inspect(|report| console.diagnostics(&report.diagnostics))
        };
        match self {
            Self::Revert { addresses, approval } => {
                approval.check_json_mode(context)?;
                check_now().await?;
                return revert(context, session, addresses, &approval).await;
            }
            Self::Accept { addresses, write, proposal } => {
                check_now().await?;
                let pull_request = Some(!write && !proposal.no_pull_request);
                let request = RemedyRequest { addresses, pull_request, report: None };
                let acceptance: Acceptance =
                    client.json(session.request(Method::POST, &["drift", "accept"]).json(&request)).await?;
                announce(context, acceptance.pull_request.as_ref());
                if write {
                    edit_files(&real_folder(folder)?, &acceptance)?;
                }
                let edited = format!("Edited {}.", counted(acceptance.files.len(), "file"));
                return report_edits(
                    context,
                    &acceptance,
                    (&acceptance.patch, write.then_some(edited)),
                    &acceptance.left,
                );
            }
            Self::Adopt { objects, out, proposal } => {
                check_now().await?;
                let request = AdoptRequest { objects, pull_request: Some(out.is_none() && !proposal.no_pull_request) };
                let request = session.request(Method::POST, &["drift", "adopt"]).json(&request);
                let adoption: Adoption = console.during(|| "Looking them up".to_owned(), client.json(request)).await?;
                announce(context, adoption.pull_request.as_ref());
                if let Some(path) = &out {
                    import::append(path, &adoption.hcl).map_err(|error| Failure::file("write", path, error))?;
                }
                let added = out.map(|path| format!("Added to {}.", path.display()));
                return report_edits(context, &adoption, (&adoption.hcl, added), &adoption.left);
            }
            Self::Acknowledge { addresses, undo } => {
                acknowledge(context, session, &check_now().await?, &addresses, undo).await?
            }
            Self::History { limit } => {
                let request = || client.get(&["drift", "checks"]).query(&[("workspace", &session.workspace)]);
                let checks: Vec<DriftReport> = client.list(request, limit).await?;
                let rows = checks.iter().map(|check| {
                    let [drifted, unmanaged] =
                        [check.resources.len(), check.unmanaged.len()].map(|count| count.to_string());
                    [
                        or_dash(check.checked_at.map(time)),
                        check.status.to_string(),
                        drifted,
                        unmanaged,
                        check.requested_by.clone(),
                    ]
                });
                let heading = ["CHECKED (UTC)", "STATUS", "FINDINGS", "UNMANAGED", "ASKED BY"];
                console
                    .result(&checks, |page| table(page, heading, rows, "The workspace has not been checked yet."))?;
            }
        }
        Ok(Outcome::Done)
    }
}

/// Plans a revert from the latest report, asks, and applies it.
pub async fn revert(
    context: &Context,
    session: &Session,
    addresses: Vec<String>,
    approval: &Approval,
) -> Result<Outcome> {
    let Session { client, workspace, .. } = session;
    let request = RemedyRequest { addresses, ..RemedyRequest::default() };
    let queued: Plan = client.submit(&["workspaces", workspace, "drift", "revert"], &request).await?;
    let plan = context.console.during(|| "Planning".to_owned(), plan::finished(client, queued.summary.id)).await?;
    apply::confirm_and_apply(context, client, &plan, approval, &apply::Local::from_environment()?).await
}

fn announce(Context { console, .. }: &Context, pull_request: Option<&PullRequest>) {
    match pull_request.filter(|_| !console.json) {
        Some(PullRequest { url: Some(url), .. }) => console.note(Tone::Good, format_args!("The edits are in {url}")),
        Some(PullRequest { error: Some(cause), .. }) => {
            console.note(Tone::Caution, format_args!("No pull request was opened: {cause}."));
        }
        _ => {}
    }
}

/// Prints `text`, or else `stored`, which says where it was written. The command fails if anything is `left` to do by
/// hand.
fn report_edits(
    context: &Context,
    result: &impl serde::Serialize,
    (text, stored): (&str, Option<String>),
    left: &[Left],
) -> Result<Outcome> {
    let console = &context.console;
    match stored {
        _ if console.json => console.write_json(result)?,
        Some(stored) => console.note(Tone::Good, format_args!("{stored} `trueup apply` records that.")),
        None => console.write_exactly(text)?,
    }
    if !console.json {
        for Left { subject, reason } in left {
            console.note(Tone::Caution, format_args!("Left for you: {subject}: {reason}"));
        }
    }
    Ok(if left.is_empty() { Outcome::Done } else { Outcome::Failed })
}

/// Applies the edits. No file is written unless all of them are still as they were applied.
fn edit_files(root: &Path, acceptance: &Acceptance) -> Result<()> {
    let top = root.ancestors().nth(Path::new(&acceptance.root).components().count()).unwrap_or(root);
    let mut edited = Vec::new();
    for EditedFile { path, sha256, hunks } in &acceptance.files {
        let path =
            top.join(FilePath::new(path).map_err(|error| Failure::file("edit", Path::new(path), error))?.as_str());
        let text = std::fs::read_to_string(&path).map_err(|error| Failure::file("read", &path, error))?;
        if hex::encode(Sha256::digest(&text)) != *sha256 {
            return Err(Failure::file("edit", &path, "it is not as it was last applied")
                .with_advice("Run this again without --write, and make the edits that it prints."));
        }
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        for hunk in hunks.iter().rev() {
            let end = (hunk.offset + hunk.removed.len()).min(lines.len());
            lines.splice(hunk.offset.min(end)..end, hunk.added.iter().map(String::as_str));
        }
        edited.push((path, lines.concat()));
    }
    edited
        .iter()
        .try_for_each(|(path, text)| std::fs::write(path, text).map_err(|error| Failure::file("write", path, error)))
}

async fn acknowledge(
    context: &Context,
    session: &Session,
    report: &DriftReport,
    addresses: &[Selector],
    undo: bool,
) -> Result<()> {
    let mut ids = Vec::new();
    for selector in addresses {
        let before = ids.len();
        let selected =
            report.resources.iter().filter(|it| it.address.parse().is_ok_and(|address| selector.selects(&address)));
        ids.extend(selected.filter(|it| it.error.is_none()).filter_map(|it| it.id));
        if ids.len() == before {
            return Err(Failure::new(ErrorCode::FindingNotFound, format!("There is no drift at {selector}.")));
        }
    }
    let (method, action) =
        if undo { (Method::DELETE, "No longer acknowledged") } else { (Method::PUT, "Acknowledged") };
    for id in &ids {
        session.client.send(session.request(method.clone(), &["drift", "acknowledgements", &id.to_string()])).await?;
    }
    let message = format!("{action}: {}.", counted(ids.len(), "finding"));
    context.console.success(&json!({"findings": ids, "acknowledged": !undo}), message)
}
