//! `trueup plans` and `trueup applies`: what was asked for, by whom, and what came of it.

use std::path::Path;

use clap::Args;
use serde::de::DeserializeOwned;

use super::table::{or_dash, short_commit, table, time};
use crate::api::types::{ApplySummary, JobListQuery, PlanStatus, PlanSummary};
use crate::cli::{Context, Outcome, Result};

#[derive(Args)]
pub struct ListArgs {
    /// List those of every workspace that you may see
    #[arg(long)]
    all: bool,
    /// How many to list at most
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

impl ListArgs {
    async fn list<T: DeserializeOwned>(&self, context: &Context, collection: &str) -> Result<Vec<T>> {
        let workspace = if self.all { None } else { Some(context.session(Path::new(".")).await?.workspace) };
        let (client, query) = (context.client()?, JobListQuery { workspace, cursor: None, limit: None });
        client.list(|| client.get(&[collection]).query(&query), self.limit).await
    }
}

pub async fn plans(context: &Context, arguments: ListArgs) -> Result<Outcome> {
    let plans: Vec<PlanSummary> = arguments.list(context, "plans").await?;
    let rows = plans.iter().map(|plan| {
        let status = match plan.status {
            PlanStatus::Ready if !plan.has_changes => "no changes".to_owned(),
            PlanStatus::Ready if plan.apply_id.is_some() => "has an apply".to_owned(),
            other => other.to_string(),
        };
        let (workspace, by) = (plan.workspace.clone(), plan.requested_by.clone());
        [plan.id.to_string(), time(plan.created_at), workspace, status, short_commit(plan.commit.as_deref()), by]
    });
    let heading = ["ID", "TIME (UTC)", "WORKSPACE", "STATUS", "COMMIT", "BY"];
    context.console.result(&plans, |page| table(page, heading, rows, "There is no plan."))?;
    Ok(Outcome::Done)
}

pub async fn applies(context: &Context, arguments: ListArgs) -> Result<Outcome> {
    let applies: Vec<ApplySummary> = arguments.list(context, "applies").await?;
    let rows = applies.iter().map(|apply| {
        [
            apply.plan_id.to_string(),
            time(apply.created_at),
            apply.workspace.clone(),
            apply.status.to_string(),
            or_dash(apply.serial.map(|serial| serial.to_string())),
            short_commit(apply.commit.as_deref()),
            apply.requested_by.clone(),
        ]
    });
    let heading = ["PLAN", "TIME (UTC)", "WORKSPACE", "STATUS", "SERIAL", "COMMIT", "BY"];
    context.console.result(&applies, |page| table(page, heading, rows, "There is no apply."))?;
    Ok(Outcome::Done)
}
