//! `trueup version`, for the tools that ask Terraform for its version before they run it.

use serde_json::json;

use crate::cli::{Context, Outcome, Result};
use crate::lang::TERRAFORM_VERSION;
use crate::render::Tone;

const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Those tools read the first two words, and refuse a version as low as trueup's own.
pub fn version(Context { console, .. }: &Context) -> Result<Outcome> {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let platform = format!("{}_{architecture}", std::env::consts::OS);
    let result = json!({
        "trueup_version": OWN_VERSION,
        "terraform_version": TERRAFORM_VERSION,
        "platform": platform,
        "provider_selections": {},
    });
    console.result(&result, |page| {
        page.say(Tone::Plain, format_args!("Terraform v{TERRAFORM_VERSION} is the language of trueup {OWN_VERSION}"));
        page.say(Tone::Plain, format_args!("on {platform}"));
    })?;
    Ok(Outcome::Done)
}
