use std::time::{Duration, Instant};

use clap::Args;
use reqwest::Method;
use serde_json::json;

use super::token::describe;
use crate::api::types::{Login, LoginRequest};
use crate::cli::client::{Client, RETRY_PAUSE};
use crate::cli::failure::FailureCode;
use crate::cli::logins::Logins;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::{ErrorCode, LoginCode};
use crate::render::Tone;

const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Args)]
pub struct LoginArgs {
    /// The server [default: that of --url, or of the last login]
    #[arg(value_name = "URL")]
    server: Option<String>,
}

pub async fn login(context: &Context, LoginArgs { server }: LoginArgs) -> Result<Outcome> {
    let (console, client) = (&context.console, Client::without_token(server.as_deref().or(context.url()))?);
    let (request, started) = (LoginRequest { secret: hex::encode(rand::random::<[u8; 32]>()) }, Instant::now());
    let ask = async || match client.json::<Login>(client.request(Method::POST, &["logins"]).json(&request)).await {
        Err(failure) if failure.is(ErrorCode::LoginPending) && started.elapsed() < LONGEST_WAIT => Ok(None),
        answer => answer.map(Some),
    };
    // A server that has no issuer says so before anyone opens a browser.
    ask().await?;
    let (page, code) = (client.url().as_str().trim_end_matches('/'), LoginCode::of_secret(&request.secret).text());
    console.note(Tone::Plain, format_args!("Open {page}/ui/login in a browser, and type the code {code}"));
    let Login { token, identity } = loop {
        tokio::time::sleep(RETRY_PAUSE).await;
        if let Some(login) = ask().await? {
            break login;
        }
    };
    let mut logins = Logins::read()?;
    logins.tokens.insert(client.url().to_string(), token);
    logins.latest = Some(client.url().to_string());
    logins.save()?;
    if std::env::var("TRUEUP_TOKEN").is_ok_and(|token| !token.trim().is_empty()) {
        console.note(Tone::Caution, "TRUEUP_TOKEN is set, and commands use it until you unset it.");
    }
    console.success(&identity, format_args!("Signed in. {}", describe(&identity))).map(|()| Outcome::Done)
}

pub async fn logout(context: &Context) -> Result<Outcome> {
    let (server, mut logins) = (Client::without_token(context.url())?.url().clone(), Logins::read()?);
    let Some(token) = logins.tokens.remove(server.as_str()) else {
        return Err(Failure::new(FailureCode::NoToken, format!("You are not logged in to {server}.")));
    };
    let client = Client::at(server.clone(), Some(&token))?;
    match client.send(client.request(Method::DELETE, &["logins", "self"])).await {
        Err(failure) if !failure.is(ErrorCode::Unauthorized) => return Err(failure),
        _ => logins.save()?,
    }
    let message = format!("Signed out of {server}.");
    context.console.success(&json!({"signed_out": server.as_str()}), message).map(|()| Outcome::Done)
}
