use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use reqwest::Method;

use super::values;
use crate::api::types::{Json, Output, Outputs, OutputsQuery};
use crate::cli::failure::FailureCode;
use crate::cli::session::Session;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::model::nearest;

#[derive(Args)]
pub struct OutputArgs {
    /// Show only this output, even if it is sensitive
    name: Option<String>,
    /// Write a string, number or bool as it is, with no quotes and no newline
    #[arg(long, requires = "name", conflicts_with = "json")]
    raw: bool,
    /// Show sensitive outputs in the clear
    #[arg(long)]
    show_sensitive: bool,
}

pub async fn output(context: &Context, OutputArgs { name, raw, show_sensitive }: OutputArgs) -> Result<Outcome> {
    let (console, session) = (&context.console, context.session(Path::new(".")).await?);
    let mut outputs = read(&session, show_sensitive).await?;
    let Some(name) = name else {
        console.result(&outputs, |page| values::outputs(page, &outputs, show_sensitive))?;
        return Ok(Outcome::Done);
    };
    // Secrets are only asked for where one is needed.
    if !show_sensitive && outputs.get(&name).is_some_and(|output| output.sensitive) {
        outputs = read(&session, true).await?;
    }
    let Output { value, .. } = outputs.get(&name).ok_or_else(|| {
        let hint = nearest(&name, outputs.keys()).map(|near| format!(" Did you mean {near:?}?")).unwrap_or_default();
        Failure::new(
            FailureCode::OutputNotFound,
            format!("The workspace \"{}\" has no output {name:?}.{hint}", session.workspace),
        )
    })?;
    match value {
        _ if !raw => console.result(value, |page| page.assignment("", &values::value(value)))?,
        Json::String(text) => console.write_exactly(text)?,
        Json::Number(_) | Json::Bool(_) => console.write_exactly(&value.to_string())?,
        _ => {
            return Err(Failure::new(
                FailureCode::Usage,
                format!("{name:?} is no string, number or bool. Use --json for it."),
            ));
        }
    }
    Ok(Outcome::Done)
}

async fn read(session: &Session, reveal: bool) -> Result<BTreeMap<String, Output>> {
    let request = session.request(Method::GET, &["outputs"]).query(&OutputsQuery { reveal: Some(reveal) });
    Ok(session.client.json::<Outputs>(request).await?.outputs)
}
