//! What `trueup demo` shows. It is a client like any other, and prints what the commands that it names print.

use std::path::PathBuf;

use reqwest::{Method, Url};
use serde_json::{Value as Json, json};

use super::apply::{self, Approval};
use super::{drift, plan, remedy};
use crate::api::types::{DriftStatus, PlanRequest};
use crate::cli::client::Client;
use crate::cli::failure::FailureCode;
use crate::cli::session::Session;
use crate::cli::{Console, Context, Failure, Outcome, Result};
use crate::render::{Page, Tone};

const DOCUMENT: &str = include_str!("../../../examples/postgresql/main.tf");
const WORKSPACE: &str = "shop";
const MEDDLING: &str = "ALTER ROLE shop_app SUPERUSER CONNECTION LIMIT 500";

/// The server, and the Postgres that it is to manage.
pub struct Venue {
    pub url: String,
    pub token: String,
    pub postgres_settings: Json,
    pub postgres_folder: PathBuf,
}

pub fn open(console: &Console) {
    console.note(Tone::Quiet, "Starting trueup, and a throwaway Postgres for it to manage...");
}

/// `by_hand` runs a statement behind the server's back.
pub async fn give(context: &Context, venue: &Venue, by_hand: impl AsyncFn(&'static str) -> Result<()>) -> Result<()> {
    let console = &context.console;
    let heading = |text: &str| {
        console.note(Tone::Plain, "");
        console.note(Tone::Strong, format_args!("==> {text}"));
    };
    let check = async |session: &Session, expected| {
        let report = drift::check(context, session).await?;
        console.diagnostics(&report.diagnostics);
        console.result(&report, |page| drift::describe(page, &report))?;
        require(report.status == expected)
    };
    let session = &prepare(venue).await?;

    heading("1. Apply a document with two roles, a database and its schemas (trueup apply)");
    let request = PlanRequest {
        workspace: Some(WORKSPACE.to_owned()),
        files: Some([("main.tf".to_owned(), DOCUMENT.to_owned())].into()),
        variables: [("app_password".to_owned(), hex::encode(rand::random::<[u8; 16]>()).into())].into(),
        ..PlanRequest::default()
    };
    let plan = plan::make(console, &session.client, &request).await?;
    require(apply::offer(context, &session.client, &plan, &Approval::GIVEN).await? == Outcome::Done)?;

    heading(&format!("2. Someone goes around it: {MEDDLING}"));
    by_hand(MEDDLING).await?;

    heading("3. Find out what has changed (trueup drift)");
    check(session, DriftStatus::Drifted).await?;

    heading("4. Repair it (trueup drift revert)");
    require(remedy::revert(context, session, Vec::new(), &Approval::GIVEN).await? == Outcome::Done)?;
    check(session, DriftStatus::Clean).await?;

    session.client.send(session.request(Method::PUT, &[]).json(&json!({"drift_interval": "10s"}))).await?;
    heading("5. Your turn");
    let Venue { url, token, postgres_folder, .. } = venue;
    let (link, postgres) = (format!("{url}/ui/sign-in#token={token}"), postgres_folder.display().to_string());
    let result = json!({"url": url, "token": token, "workspace": WORKSPACE, "sign_in": link, "postgres": postgres});
    console.result(&result, |page| invite(page, venue, &link))
}

async fn prepare(venue: &Venue) -> Result<Session> {
    let url = Url::parse(&venue.url).map_err(|error| Failure::system("reach its own server", error))?;
    let session = Session::named(Client::at(url, Some(&venue.token))?, WORKSPACE.to_owned());
    // A socket is one of the server's own files.
    let settings = session.request(Method::PUT, &[]).json(&json!({"host_credentials": true}));
    session.client.send(settings).await?;
    let connection = json!({"settings": venue.postgres_settings, "test": true});
    session.client.send(session.request(Method::PUT, &["connections", "postgresql"]).json(&connection)).await?;
    Ok(session)
}

fn require(went_well: bool) -> Result<()> {
    went_well
        .then_some(())
        .ok_or_else(|| Failure::new(FailureCode::Demo, "The demo has stopped, as that step went wrong."))
}

fn invite(page: &mut Page, Venue { url, token, postgres_folder, .. }: &Venue, link: &str) {
    let folder = postgres_folder.display().to_string().replace('\'', r"'\''");
    for (purpose, line) in [
        ("Sign in to the web page:", link.to_owned()),
        (
            "Change something by hand, and see it there within seconds:",
            format!("psql -h '{folder}' -p 5432 -U trueup shop -c 'DROP SCHEMA orders'"),
        ),
        ("Use the CLI:", format!("export TRUEUP_URL={url} TRUEUP_TOKEN={token} TRUEUP_WORKSPACE={WORKSPACE}")),
    ] {
        page.gap().say(Tone::Plain, purpose).say(Tone::Good, format_args!("  {line}"));
    }
    page.gap().say(Tone::Plain, "Ctrl-C stops the demo, and removes all that it has made.");
}
