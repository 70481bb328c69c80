use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::table;
use super::token::ScopeArgs;
use crate::api::types::{ExchangeRequest, IssuedToken, Page, Role, Trust, TrustRequest};
use crate::cli::client::Client;
use crate::cli::console::read_secret;
use crate::cli::flags::api_enum;
use crate::cli::{Context, Outcome, Result};
use crate::render::Tone;

#[derive(Subcommand)]
pub enum TrustCommand {
    /// Create or replace a trust, which says which OIDC tokens are accepted and what they may do
    Set {
        name: String,
        /// Such as https://token.actions.githubusercontent.com
        #[arg(long, value_name = "URL")]
        issuer: String,
        /// The audience that pipelines ask their token to be for
        #[arg(long)]
        audience: String,
        /// What a claim must be, with * for any text
        #[arg(long, required = true, value_name = "NAME=PATTERN", value_parser = claim)]
        claim: Vec<(String, String)>,
        /// viewer, planner or applier
        #[arg(long, value_parser = api_enum::<Role>)]
        role: Role,
        #[command(flatten)]
        scope: ScopeArgs,
        /// How long its tokens last [default: 1h]
        #[arg(long, value_name = "TIME")]
        expires_in: Option<String>,
    },
    /// List the trusts
    List,
    /// Delete a trust, and revoke its tokens
    #[command(alias = "delete")]
    Rm { name: String },
    /// Read a pipeline's OIDC token from standard input, and write one of trueup's to standard output
    Exchange { name: String },
}

fn claim(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, pattern)| (name.to_owned(), pattern.to_owned())).ok_or("expected NAME=PATTERN")
}

impl TrustCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let console = &context.console;
        let client = if matches!(self, Self::Exchange { .. }) {
            Client::without_token(context.url())
        } else {
            context.client()
        }?;
        let trusts: Vec<Trust> = match self {
            Self::Set { name, issuer, audience, claim, role, scope, expires_in } => {
                let (claims, workspaces) = (claim.into_iter().collect(), scope.workspaces(context)?);
                let request = TrustRequest { issuer, audience, claims, role, workspaces, expires_in };
                vec![client.json(client.request(Method::PUT, &["trusts", &name]).json(&request)).await?]
            }
            Self::List => client.json::<Page<Trust>>(client.get(&["trusts"])).await?.items,
            Self::Rm { name } => {
                client.send(client.request(Method::DELETE, &["trusts", &name])).await?;
                let message = format!("Deleted {name}, and revoked its tokens.");
                return console.success(&json!({"deleted": name}), message).map(|()| Outcome::Done);
            }
            Self::Exchange { name } => {
                let request = ExchangeRequest { id_token: read_secret("the OIDC token")? };
                let issued: IssuedToken =
                    client.json(client.request(Method::POST, &["trusts", &name, "tokens"]).json(&request)).await?;
                return console
                    .result(&issued, |page| _ = page.say(Tone::Plain, &issued.token))
                    .map(|()| Outcome::Done);
            }
        };
        let rows = trusts.iter().map(|it| {
            let claims = Vec::from_iter(it.claims.iter().map(|(name, pattern)| format!("{name}={pattern}")));
            let scope = it.workspaces.as_ref().map_or("all workspaces".to_owned(), |names| names.join(", "));
            [it.name.clone(), it.role.to_string(), scope, it.issuer.clone(), claims.join(" ")]
        });
        console.result(&trusts, |page| {
            table(page, ["NAME", "ROLE", "FOR", "ISSUER", "CLAIMS"], rows, "No pipeline is trusted.")
        })?;
        for (name, problem) in trusts.iter().filter_map(|trust| Some((&trust.name, trust.problem.as_ref()?))) {
            console.note(Tone::Caution, format_args!("{name} gives no tokens. {problem}"));
        }
        Ok(Outcome::Done)
    }
}
