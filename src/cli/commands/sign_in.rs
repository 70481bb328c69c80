use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use super::table::or_dash;
use crate::api::types::{SignIn, SignInRequest};
use crate::cli::console::read_secret;
use crate::cli::{Context, Outcome, Result};
use crate::render::{Page, Tone};

#[derive(Subcommand)]
pub enum SignInCommand {
    /// Set the OpenID Connect issuer, with the client's secret from standard input
    Set(Settings),
    /// Show the issuer and the redirect URI
    Show,
    /// Turn signing in off, which ends every person's access
    #[command(alias = "delete")]
    Rm,
}

#[derive(Args)]
pub struct Settings {
    #[arg(long, value_name = "URL")]
    issuer: String,
    #[arg(long, value_name = "ID")]
    client_id: String,
    /// The client has no secret
    #[arg(long)]
    public_client: bool,
    /// The scopes besides openid [default: those of profile,groups,offline_access that the issuer has]
    #[arg(long, value_delimiter = ',', value_name = "SCOPES")]
    scopes: Option<Vec<String>>,
    /// The claim with a person's name [default: preferred_username]
    #[arg(long, value_name = "CLAIM")]
    name_claim: Option<String>,
    /// The claim with a person's groups [default: groups]
    #[arg(long, value_name = "CLAIM")]
    groups_claim: Option<String>,
    /// How often each person is checked at the issuer [default: 5min]
    #[arg(long, value_name = "TIME")]
    check_interval: Option<String>,
}

impl SignInCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, client) = (&context.console, context.client()?);
        let request = match self {
            Self::Set(settings) => client.request(Method::PUT, &["sign-in"]).json(&SignInRequest {
                client_secret: (!settings.public_client).then(|| read_secret("the client's secret")).transpose()?,
                issuer: settings.issuer,
                client_id: settings.client_id,
                scopes: settings.scopes,
                name_claim: settings.name_claim,
                groups_claim: settings.groups_claim,
                check_interval: settings.check_interval,
            }),
            Self::Show => client.get(&["sign-in"]),
            Self::Rm => {
                client.send(client.request(Method::DELETE, &["sign-in"])).await?;
                return console.success(&json!({"deleted": true}), "Only tokens sign in now.").map(|()| Outcome::Done);
            }
        };
        let settings: SignIn = client.json(request).await?;
        console.result(&settings, |page| describe(page, &settings)).map(|()| Outcome::Done)
    }
}

fn describe(page: &mut Page, settings: &SignIn) {
    page.say(Tone::Strong, format_args!("People sign in at {}", settings.issuer));
    for (name, value) in [
        ("client_id", &settings.client_id),
        ("redirect_uri", &or_dash(settings.redirect_uri.clone())),
        ("scopes", &format!("openid {}", settings.scopes.join(" "))),
        ("name_claim", &settings.name_claim),
        ("groups_claim", &settings.groups_claim),
        ("check_interval", &settings.check_interval),
    ] {
        page.say(Tone::Plain, format_args!("  {name:16}{value}"));
    }
}
