use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use reqwest::Method;
use serde::Serialize;

use super::values;
use crate::api::types::{Json, Output, Outputs, OutputsQuery};
use crate::cli::failure::FailureCode;
use crate::cli::session::{Session, real_folder};
use crate::cli::{Context, Failure, Outcome, Result, terragrunt};
use crate::domain::ErrorCode;
use crate::model::nearest;
use crate::render::Tone;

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

#[derive(Serialize)]
struct TypedOutput<'a> {
    #[serde(flatten)]
    output: &'a Output,
    r#type: Option<&'a Json>,
}

pub async fn output(context: &Context, OutputArgs { name, raw, show_sensitive }: OutputArgs) -> Result<Outcome> {
    let (console, session) = (&context.console, context.session(Path::new(".")).await?);
    let Outputs { mut outputs, mut types, .. } = read(&session, show_sensitive).await?;
    let Some(name) = name else {
        if console.json && outputs.values().any(|output| output.sensitive) && !show_sensitive && is_in_terragrunt()? {
            // Terragrunt passes these on as the inputs of other units, which must never get a null in place of a secret.
            match read(&session, true).await {
                Err(failure) if failure.is(ErrorCode::Forbidden) => {
                    console.note(
                        Tone::Caution,
                        "warning: The sensitive outputs are left out. Only an admin may read them.",
                    );
                    outputs.retain(|_, output| !output.sensitive);
                }
                revealed => Outputs { outputs, types, .. } = revealed?,
            }
        }
        let hidden =
            Vec::from_iter(outputs.iter().filter(|(_, it)| it.sensitive && it.value.is_null()).map(|it| &**it.0));
        if console.json && !show_sensitive && !hidden.is_empty() {
            let names = hidden.join(", ");
            console.note(
                Tone::Caution,
                format_args!("warning: Null stands for secrets in {names}. See --show-sensitive."),
            );
        }
        let typed = outputs.iter().map(|(name, output)| (name, TypedOutput { output, r#type: types.get(name) }));
        console.result(&BTreeMap::from_iter(typed), |page| values::outputs(page, &outputs, show_sensitive))?;
        return Ok(Outcome::Done);
    };
    // Secrets are only asked for where one is needed.
    if !show_sensitive && outputs.get(&name).is_some_and(|output| output.sensitive) {
        outputs = read(&session, true).await?.outputs;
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

fn is_in_terragrunt() -> Result<bool> {
    Ok(terragrunt::unit_of(&real_folder(Path::new("."))?).is_some())
}

async fn read(session: &Session, reveal: bool) -> Result<Outputs> {
    let request = session.request(Method::GET, &["outputs"]).query(&OutputsQuery { reveal: Some(reveal) });
    match session.client.json(request).await {
        // Terragrunt asks before a unit's first apply, and takes no outputs as the sign to use its mocks.
        Err(failure) if failure.is(ErrorCode::WorkspaceNotFound) && is_in_terragrunt()? => Ok(Outputs::default()),
        outputs => outputs,
    }
}
