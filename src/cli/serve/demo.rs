//! `trueup demo`: a server and a second Postgres for it to manage, both in a temporary folder.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::data_folder::new_token;
use super::listener::{Listener, TlsArgs};
use super::process;
use super::server::{DEFAULT_ADDRESS, DEFAULT_RATE_LIMIT, router, with_private_postgres};
use crate::backends;
use crate::cli::commands::tour::{self, DemoServers};
use crate::cli::{Context, Failure};
use crate::service::{Access, Service};
use crate::store::{Database, MasterKey, Socket};

const WORKERS: usize = 2;

#[derive(Debug, clap::Args)]
pub struct DemoArgs {
    /// The address to serve on [default: 127.0.0.1:8080, or else a free port]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
}

/// Blocks until it is interrupted. It uses none of the settings that name a real server's data.
pub fn demo(context: &Context, DemoArgs { listen }: DemoArgs) -> Result<()> {
    process::run("warn", async |process::Signals { shutdown, .. }| {
        let plain = TlsArgs::default();
        let listener = match Listener::bind(listen.as_deref().unwrap_or(DEFAULT_ADDRESS), &plain).await {
            Err(_) if listen.is_none() => Listener::bind("127.0.0.1:0", &plain).await?,
            bound => bound?,
        };
        let folder = tempfile::Builder::new().prefix("trueup-demo-").tempdir().context("cannot make a folder")?;
        let inside = |name: &str| Path::join(folder.path(), name);
        tour::announce_start(&context.console);
        with_private_postgres(&inside("service"), async |own| {
            with_private_postgres(&inside("target"), async |target| {
                show(context, listener, own, target, shutdown).await
            })
            .await
        })
        .await
    })
}

async fn show(
    context: &Context,
    listener: Listener,
    own: &Socket,
    target: &Socket,
    shutdown: CancellationToken,
) -> Result<()> {
    let store = Database::at_socket(own).await?.unlock(&MasterKey::generate()).await?;
    let service = Service::new(store, backends::native(), None, None, shutdown.clone());
    let (url, token) = (listener.local_url()?, new_token());
    let router = router(&service, Access::new(&token, DEFAULT_RATE_LIMIT));
    let servers =
        DemoServers { url, token, postgres_settings: target.settings(), postgres_folder: target.folder().to_owned() };
    let by_hand = async |sql| target.execute(sql).await.map_err(|error| Failure::system("change Postgres", error));
    let guide = async {
        let toured = shutdown.run_until_cancelled(tour::run(context, &servers, by_hand)).await.unwrap_or(Ok(()));
        toured.inspect_err(|_| shutdown.cancel()).map_err(|failure| anyhow!(failure.detail))
    };
    tokio::join!(guide, listener.serve(router, &shutdown), service.work(WORKERS)).0
}
