//! `trueup serve` and `trueup worker`: puts the service together, and runs it until it is told to stop.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::data_folder::{DataFolder, variable};
use super::listener::{Listener, TlsArgs};
use super::process::{self, Signals};
use crate::cli::plugins::PluginArgs;
use crate::domain::Retention;
use crate::net::{self, Destination};
use crate::service::{Access, PublicUrl, Service};
use crate::store::{Database, PrivatePostgres, Socket};
use crate::{api, backends, web};

pub(super) const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
pub(super) const DEFAULT_RATE_LIMIT: NonZeroU32 = NonZeroU32::new(200).expect("it is not zero");

#[derive(Debug, clap::Args)]
pub struct ServeArgs {
    /// The address to serve the API on. Port 0 picks a free one
    #[arg(long, env = "TRUEUP_LISTEN", default_value = DEFAULT_ADDRESS, value_name = "HOST:PORT")]
    listen: String,

    /// How many plans, applies and drift checks may run at once, of each kind. 0 serves the API alone
    #[arg(long, env = "TRUEUP_WORKERS", default_value_t = 4, value_name = "N")]
    workers: u8,

    /// How many requests a second each token may send to this server
    #[arg(long, env = "TRUEUP_RATE_LIMIT", default_value_t = DEFAULT_RATE_LIMIT, value_name = "N")]
    rate_limit: NonZeroU32,

    /// How long ended plans, applies and drift reports are kept: such as 30d, or `forever`
    #[arg(long, env = "TRUEUP_KEEP_JOBS", default_value = "90d", value_name = "TIME", value_parser = period)]
    keep_jobs: Period,

    /// How long a snapshot of the state is kept after the next one was made
    #[arg(long, env = "TRUEUP_KEEP_HISTORY", default_value = "forever", value_name = "TIME", value_parser = period)]
    keep_history: Period,

    #[command(flatten)]
    tls: TlsArgs,

    #[command(flatten)]
    shared: SharedArgs,
}

/// How long something is kept. `None` is for ever.
type Period = Option<Duration>;

/// A period under an hour is refused, since `6m` is more likely meant as months than as minutes.
fn period(text: &str) -> Result<Period, &'static str> {
    match humantime::parse_duration(text) {
        _ if text == "forever" => Ok(None),
        Ok(period) if period >= Duration::from_secs(3600) => Ok(Some(period)),
        _ => Err("expected `forever`, or at least an hour, such as 12h, 30d or 2y"),
    }
}

#[derive(Debug, clap::Args)]
pub struct WorkerArgs {
    /// How many plans, applies and drift checks may run at once, of each kind
    #[arg(long, env = "TRUEUP_WORKERS", default_value_t = 4, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    workers: u8,

    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(Debug, clap::Args)]
struct SharedArgs {
    /// Where the private Postgres, the key and the admin token are kept [default: ~/.local/share/trueup]
    #[arg(long, env = "TRUEUP_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,

    /// The only hosts, *.DOMAINs and networks that backends may call, with commas between them [default: all]
    #[arg(long, env = "TRUEUP_ALLOW_OUTBOUND", value_delimiter = ',', value_name = "LIST")]
    allow_outbound: Vec<Destination>,

    /// The server's address as its users see it, for links in pull requests and notifications
    #[arg(long, env = "TRUEUP_PUBLIC_URL", value_name = "URL")]
    public_url: Option<PublicUrl>,

    /// How long the calls in flight may take after a SIGTERM, before they are asked to stop
    #[arg(long, env = "TRUEUP_SHUTDOWN_TIMEOUT", default_value_t = 600, value_name = "SECONDS")]
    shutdown_timeout: u32,

    #[command(flatten)]
    plugins: PluginArgs,
}

/// Blocks until the server has stopped. It starts its own runtime.
pub fn serve(args: ServeArgs) -> Result<()> {
    let folder = DataFolder::at(args.shared.data_dir.clone())?;
    process::run(process::LOG_FILTER, async |signals| {
        let listener = Listener::bind(&args.listen, &args.tls).await?;
        let server = Server { listener, args: &args, folder: &folder, signals };
        if let Some(url) = variable("DATABASE_URL")? {
            return server.run(Database::at_url(&url).await?).await;
        }
        with_private_postgres(folder.created()?, async |socket| server.run(Database::at_socket(socket).await?).await)
            .await
    })
}

/// Keeps a private Postgres running for as long as `work` takes.
pub(super) async fn with_private_postgres(
    data_dir: &Path,
    work: impl AsyncFnOnce(&Socket) -> Result<()>,
) -> Result<()> {
    let postgres = PrivatePostgres::start(data_dir).await?;
    let worked = tokio::select! {
        worked = work(postgres.socket()) => worked,
        never = postgres.keep_running() => match never {},
    };
    let stopped = postgres.stop().await;
    worked.and(stopped.map_err(Into::into))
}

/// Blocks until the worker has stopped. It starts its own runtime.
pub fn worker(args: WorkerArgs) -> Result<()> {
    let folder = DataFolder::at(args.shared.data_dir.clone())?;
    process::run(process::LOG_FILTER, async |signals| {
        let socket;
        let database = match variable("DATABASE_URL")? {
            Some(url) => Database::at_url(&url).await?,
            None => {
                socket = Socket::find(folder.path()).await?;
                Database::at_socket(&socket).await?
            }
        };
        let service = assemble(database, &folder, &args.shared, signals).await?;
        tracing::info!(workers = args.workers, "waiting for jobs");
        service.work(args.workers.into()).await;
        Ok(())
    })
}

async fn assemble(
    database: Database,
    folder: &DataFolder,
    args: &SharedArgs,
    Signals { shutdown, interrupt }: Signals,
) -> Result<Service> {
    let (begun, overdue, timeout) = (shutdown.clone(), interrupt.clone(), args.shutdown_timeout);
    tokio::spawn(async move {
        begun.cancelled().await;
        tokio::time::sleep(Duration::from_secs(timeout.into())).await;
        overdue.cancel();
    });
    net::allow_only(args.allow_outbound.clone());
    let store = folder.unlock(database).await?;
    let catalog = args.plugins.host(folder.path(), Arc::new(store.clone()))?;
    let service = Service::new(store, backends::native(), Some(catalog), args.public_url.clone(), shutdown);
    Ok(service.interrupted_by(interrupt))
}

pub(super) fn router(service: &Service, access: Access) -> axum::Router {
    api::router(service.clone(), access.clone(), web::router(service.clone(), access))
}

struct Server<'a> {
    listener: Listener,
    args: &'a ServeArgs,
    folder: &'a DataFolder,
    signals: Signals,
}

impl Server<'_> {
    async fn run(self, database: Database) -> Result<()> {
        let Self { listener, args, folder, signals } = self;
        let shutdown = signals.shutdown.clone();
        let service = assemble(database, folder, &args.shared, signals).await?;
        let router = router(&service, Access::new(&folder.admin_token()?, args.rate_limit));
        let url = listener.local_url()?;
        let _url_file = folder.write_url(&url);
        tracing::info!(
            workers = args.workers,
            "serving {url}, with the web page at /ui and the API's reference at /docs"
        );
        let retention = Retention { jobs: args.keep_jobs, history: args.keep_history };
        tokio::join!(
            listener.serve(router, &shutdown),
            service.work(args.workers.into()),
            service.keep_pruning(retention)
        );
        Ok(())
    }
}
