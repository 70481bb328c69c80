use crate::backends;
use crate::cli::failure::FailureCode;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::model::{Quoted, nearest};
use crate::render::{Reference, Tone};

#[derive(clap::Args)]
pub struct SchemaArgs {
    /// A resource type, data.TYPE, or a backend for its provider block [default: list them all]
    #[arg(value_name = "TYPE")]
    name: Option<String>,
}

pub fn schema(Context { console, .. }: &Context, SchemaArgs { name }: SchemaArgs) -> Result<Outcome> {
    let native = backends::native();
    let all = Vec::from_iter(native.iter().flat_map(|(name, backend)| Reference::all_of(name, backend.schema())));
    let Some(name) = name else {
        console.result(&Vec::from_iter(all.iter().flat_map(labels)), |page| {
            for reference in &all {
                match (reference.keyword, Vec::from_iter(labels(reference)).join(", ")) {
                    ("provider", label) => page.gap().say(Tone::Strong, label),
                    (_, label) => page.say(Tone::Plain, format_args!("  {label}")),
                };
            }
        })?;
        return Ok(Outcome::Done);
    };
    let Some(found) = all.iter().find(|reference| labels(reference).any(|label| label == name)) else {
        let guess = nearest(&name, all.iter().flat_map(labels)).map(|near| format!(" Did you mean {near}?"));
        let detail = format!("{} is no native type or backend.{}", Quoted(&name), guess.unwrap_or_default());
        let advice = "`trueup schema` lists them. A plugin's types are in its provider's documentation.";
        return Err(Failure::new(FailureCode::UnknownType, detail).with_advice(advice));
    };
    console.result(found, |page| found.describe(page)).map(|()| Outcome::Done)
}

/// The names by which it is asked for.
fn labels(reference: &Reference) -> impl Iterator<Item = String> {
    let prefix = if reference.keyword == "data" { "data." } else { "" };
    reference.names.iter().map(move |name| format!("{prefix}{name}"))
}
