use clap::Args;

use super::table::{or_dash, table, time};
use crate::api::types::{AuditAction, AuditEntry, AuditQuery};
use crate::cli::flags::api_enum;
use crate::cli::{Context, Outcome, Result};

#[derive(Args)]
pub struct AuditArgs {
    /// Only what the tokens of this name did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only this action, such as apply_create or state_export
    #[arg(long, value_parser = api_enum::<AuditAction>)]
    action: Option<AuditAction>,
    /// How many entries to list at most, newest first
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

/// Lists the entries of every workspace, unless one is named.
pub async fn audit(context: &Context, AuditArgs { actor, action, limit }: AuditArgs) -> Result<Outcome> {
    let (client, workspace) = (context.client()?, context.named_workspace().map(str::to_owned));
    let query = AuditQuery { workspace, actor, action, ..AuditQuery::default() };
    let entries: Vec<AuditEntry> = client.list(|| client.get(&["audit"]).query(&query), limit).await?;
    let rows = entries.iter().cloned().map(|AuditEntry { at, actor, action, workspace, detail, .. }| {
        [time(at), actor, action.to_string(), or_dash(workspace), detail]
    });
    let heading = ["TIME (UTC)", "BY", "ACTION", "WORKSPACE", "DETAIL"];
    context.console.result(&entries, |page| table(page, heading, rows, "The audit log has no such entry."))?;
    Ok(Outcome::Done)
}
