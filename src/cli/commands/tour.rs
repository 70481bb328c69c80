//! What `trueup demo` shows. It is a client like any other, and prints what the commands that it names print.

use std::path::PathBuf;

use reqwest::{Method, Url};
use serde_json::{Value as Json, json};

use super::apply::{self, Approval};
use super::{drift_check, plan, remedy};
use crate::api::types::{DriftStatus, PlanRequest};
use crate::cli::client::Client;
use crate::cli::failure::FailureCode;
use crate::cli::session::Session;
use crate::cli::{Console, Context, Failure, Outcome, Result};
use crate::render::{Page, Tone};

const DOCUMENT: &str = include_str!("../../../examples/postgresql/main.tf");
const WORKSPACE: &str = "shop";
const MANUAL_CHANGE: &str = "ALTER ROLE shop_app SUPERUSER CONNECTION LIMIT 500";

/// The server, and the Postgres that it is to manage.
pub struct DemoServers {
    pub url: String,
    pub token: String,
    pub postgres_settings: Json,
    pub postgres_folder: PathBuf,
}

pub fn announce_start(console: &Console) {
    console.note(Tone::Quiet, "Starting trueup, and a throwaway Postgres for it to manage...");
}

/// Runs the demo's steps. `by_hand` runs a statement on the managed Postgres without going through trueup.
pub async fn run(
    context: &Context,
    servers: &DemoServers,
    by_hand: impl AsyncFn(&'static str) -> Result<()>,
) -> Result<()> {
    let console = &context.console;
    let heading = |text: &str| {
        console.note(Tone::Plain, "");
        console.note(Tone::Strong, format_args!("==> {text}"));
    };
    let check = async |session: &Session, expected| {
        let report = drift_check::check(context, session).await?;
        console.diagnostics(&report.diagnostics);
        console.result(&report, |page| drift_check::describe(page, &report))?;
        require(report.status == expected)
    };
    let session = &prepare(servers).await?;

    heading("1. Apply a document with two roles, a database and its schemas (trueup apply)");
    let request = PlanRequest {
        workspace: Some(WORKSPACE.to_owned()),
        files: Some([("main.tf".to_owned(), DOCUMENT.to_owned())].into()),
        variables: [("app_password".to_owned(), hex::encode(rand::random::<[u8; 16]>()).into())].into(),
        ..PlanRequest::default()
    };
    let plan = plan::make(context, &session.client, &request).await?;
    require(
        apply::confirm_and_apply(context, &session.client, &plan, &Approval::GIVEN, &Default::default()).await?
            == Outcome::Done,
    )?;

    heading(&format!("2. Someone goes around it: {MANUAL_CHANGE}"));
    by_hand(MANUAL_CHANGE).await?;

    heading("3. Find out what has changed (trueup drift)");
    check(session, DriftStatus::Drifted).await?;

    heading("4. Repair it (trueup drift revert)");
    require(remedy::revert(context, session, Vec::new(), &Approval::GIVEN).await? == Outcome::Done)?;
    check(session, DriftStatus::Clean).await?;

    session.client.send(session.request(Method::PUT, &[]).json(&json!({"drift_interval": "10s"}))).await?;
    heading("5. Your turn");
    let DemoServers { url, token, postgres_folder, .. } = servers;
    let (link, postgres) = (format!("{url}/ui/sign-in#token={token}"), postgres_folder.display().to_string());
    let result = json!({"url": url, "token": token, "workspace": WORKSPACE, "sign_in": link, "postgres": postgres});
    console.result(&result, |page| next_steps(page, servers, &link))
}

async fn prepare(servers: &DemoServers) -> Result<Session> {
    let url = Url::parse(&servers.url).map_err(|error| Failure::system("reach its own server", error))?;
    let session = Session::named(Client::at(url, Some(&servers.token))?, WORKSPACE.to_owned());
    // The managed Postgres is reached through a Unix socket, which counts as one of the server's own files.
    let settings = session.request(Method::PUT, &[]).json(&json!({"host_credentials": true}));
    session.client.send(settings).await?;
    let connection = json!({"settings": servers.postgres_settings, "test": true});
    session.client.send(session.request(Method::PUT, &["connections", "postgresql"]).json(&connection)).await?;
    Ok(session)
}

fn require(went_well: bool) -> Result<()> {
    if went_well {
        Ok(())
    } else {
        Err(Failure::new(FailureCode::Demo, "The demo has stopped, as that step went wrong."))
    }
}

fn next_steps(page: &mut Page, DemoServers { url, token, postgres_folder, .. }: &DemoServers, link: &str) {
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
