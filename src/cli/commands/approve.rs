use clap::Args;
use reqwest::Method;

use crate::api::types::Plan;
use crate::cli::{Context, Outcome, Result};
use crate::domain::PlanId;
use crate::render::Tone;

#[derive(Args)]
pub struct ApproveArgs {
    /// A plan that you have read, with `trueup show`
    #[arg(value_name = "PLAN_ID")]
    id: PlanId,
}

pub async fn approve(context: &Context, ApproveArgs { id }: ApproveArgs) -> Result<Outcome> {
    let client = context.client()?;
    let plan: Plan = client.json(client.request(Method::POST, &["plans", &id.to_string(), "approvals"])).await?;
    let next = match &plan.review.obstacle {
        Some(obstacle) if plan.summary.apply_id.is_none() => obstacle.detail.clone(),
        None if !plan.summary.from_branch => format!("To apply it: trueup apply --plan {id}"),
        _ => "It is being applied.".to_owned(),
    };
    context.console.result(&plan, |page| {
        page.say(Tone::Good, format_args!("Approved the plan for \"{}\".", plan.summary.workspace));
        page.say(Tone::Plain, next);
    })?;
    Ok(Outcome::Done)
}
