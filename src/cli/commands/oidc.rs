use clap::Subcommand;
use reqwest::Method;

use crate::api::types::{IssuerMetadata, Jwks};
use crate::cli::{Context, Outcome, Result};
use crate::render::Tone;

#[derive(Subcommand)]
pub enum OidcCommand {
    /// Show what a cloud needs to trust the tokens
    Show,
    /// Sign with a new key. The old one verifies for another day
    Rotate,
}

impl OidcCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, client) = (&context.console, context.client()?);
        match self {
            Self::Show => {
                let found: IssuerMetadata = client.json(client.get(&[".well-known", "openid-configuration"])).await?;
                console.result(&found, |page| {
                    page.say(Tone::Plain, format_args!("issuer    {}", found.issuer));
                    page.say(Tone::Plain, format_args!("keys      {}", found.jwks_uri));
                    page.say(Tone::Plain, "subjects  workspace:NAME:phase:plan, workspace:NAME:phase:apply");
                })?;
            }
            Self::Rotate => {
                let keys: Jwks = client.json(client.request(Method::POST, &["oidc", "rotations"])).await?;
                console.success(&keys, "A new key signs from now on. The old one verifies for another day.")?;
            }
        }
        Ok(Outcome::Done)
    }
}
