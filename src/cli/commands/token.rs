use chrono::Utc;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use super::table::{or_dash, table, time};
use crate::api::types::{Identity, IssuedToken, RevocationQuery, Role, Token, TokenRequest};
use crate::cli::client::Client;
use crate::cli::failure::FailureCode;
use crate::cli::flags::api_enum;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::{ErrorCode, TokenId};
use crate::render::{Page, Tone};

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Issue a token, and write it alone to standard output
    Create {
        /// The name under which the token's actions are recorded
        name: String,
        /// viewer, planner, applier or admin
        #[arg(long, value_parser = api_enum::<Role>)]
        role: Role,
        #[command(flatten)]
        scope: ScopeArgs,
        /// Such as 12h or 30d, or `never` [default: 90d]
        #[arg(long, value_name = "TIME")]
        expires_in: Option<String>,
    },
    /// List the tokens, newest first
    List,
    /// Revoke a token, and the tokens that it has issued
    Revoke {
        /// Its id, or a name that only one working token has
        token: String,
        /// Keep the tokens that it has issued, as when it is only being replaced
        #[arg(long)]
        keep_issued: bool,
    },
    /// Show what the token in use may do
    Show,
}

impl TokenCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, client) = (&context.console, context.client()?);
        match self {
            Self::Create { name, role, scope, expires_in } => {
                let request = TokenRequest { name, role, workspaces: scope.workspaces(context)?, expires_in };
                let issued: IssuedToken = client.json(client.request(Method::POST, &["tokens"]).json(&request)).await?;
                console.result(&issued, |page| _ = page.say(Tone::Plain, &issued.token))?;
                console.note(Tone::Quiet, format_args!("{} It is not shown again.", describe(&issued.record.identity)));
            }
            Self::List => {
                let tokens = list(&client).await?;
                console.result(&tokens, |page| tabulate(page, &tokens))?;
            }
            Self::Revoke { token, keep_issued } => {
                let id = find(&client, &token).await?;
                let query = RevocationQuery { keep_issued: Some(keep_issued) };
                client.send(client.request(Method::DELETE, &["tokens", &id.to_string()]).query(&query)).await?;
                let others = if keep_issued { "" } else { ", and any tokens that it has issued" };
                let message = format!("Revoked {id}{others}.");
                console.success(&json!({"revoked": id}), message)?;
            }
            Self::Show => {
                let identity: Identity = client.json(client.get(&["tokens", "self"])).await?;
                console.result(&identity, |page| _ = page.say(Tone::Plain, describe(&identity)))?;
            }
        }
        Ok(Outcome::Done)
    }
}

#[derive(Args)]
pub struct ScopeArgs {
    /// The workspaces that it is for, such as a,b or 'prod-*' [default: that of --workspace]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    workspaces: Vec<String>,
    /// Make it for every workspace, now and later
    #[arg(long, conflicts_with = "workspaces")]
    all_workspaces: bool,
}

impl ScopeArgs {
    /// `None` means all workspaces. That must be asked for, and is never the default.
    pub fn workspaces(mut self, context: &Context) -> Result<Option<Vec<String>>> {
        if self.workspaces.is_empty() && !self.all_workspaces {
            let missing =
                || Failure::new(FailureCode::Usage, "Say where it holds: --workspaces A,B or --all-workspaces.");
            self.workspaces.push(context.named_workspace().ok_or_else(missing)?.to_owned());
        }
        Ok((!self.all_workspaces).then_some(self.workspaces))
    }
}

async fn list(client: &Client) -> Result<Vec<Token>> {
    client.list(|| client.get(&["tokens"]), u32::MAX).await
}

/// Finds a token by id or name. Errors do not quote `given`, as it may be the token itself.
async fn find(client: &Client, given: &str) -> Result<TokenId> {
    if let Ok(id) = given.parse() {
        return Ok(id);
    }
    let tokens = list(client).await?;
    let mut matching = tokens.iter().filter(|token| token.identity.name == given && status(token) == "working");
    let (code, detail) = match (matching.next().and_then(|token| token.identity.id), matching.next()) {
        (Some(id), None) => return Ok(id),
        (Some(_), Some(_)) => (FailureCode::Usage, "Several working tokens have that name."),
        (None, _) => (ErrorCode::TokenNotFound.into(), "No working token has that name."),
    };
    Err(Failure::new(code, detail).with_advice("`trueup token list` has their ids."))
}

fn status(token: &Token) -> &'static str {
    match (token.revoked_at, token.identity.expires_at) {
        (Some(_), _) => "revoked",
        (None, Some(end)) if end <= Utc::now() => "expired",
        _ => "working",
    }
}

pub(super) fn workspaces(patterns: &Option<Vec<String>>) -> String {
    patterns.as_ref().map_or_else(|| "all workspaces".to_owned(), |patterns| patterns.join(", "))
}

pub(super) fn describe(identity: &Identity) -> String {
    let end = identity.expires_at.map_or_else(|| "with no end".to_owned(), |end| format!("until {} UTC", time(end)));
    let roles =
        identity.roles.iter().map(|grant| format!("the role {} in {}", grant.role, workspaces(&grant.workspaces)));
    format!("\"{}\" has {}, {end}.", identity.name, Vec::from_iter(roles).join(" and "))
}

fn tabulate(page: &mut Page, tokens: &[Token]) {
    let rows = tokens.iter().map(|token @ Token { identity, .. }| {
        [
            or_dash(identity.id.map(|id| id.to_string())),
            identity.name.clone(),
            identity.role.to_string(),
            status(token).to_owned(),
            or_dash(identity.expires_at.map(time)),
            or_dash(token.last_used_at.map(time)),
            workspaces(&identity.workspaces),
        ]
    });
    table(
        page,
        ["ID", "NAME", "ROLE", "STATUS", "EXPIRES (UTC)", "LAST USED", "FOR"],
        rows,
        "No token has been issued.",
    );
}
