//! What a long-running process needs around its work: a log, a runtime and signals.

use std::io::IsTerminal;
use std::panic::PanicHookInfo;

use anyhow::{Context, Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::data_folder::variable;

pub(super) const LOG_FILTER: &str = "warn,trueup=info";
/// The stack size, which is enough to decode and compare the deepest values. Only the pages that are touched take
/// memory.
const STACK: usize = 32 << 20;

/// What SIGTERM, SIGHUP and Ctrl-C ask for.
#[derive(Clone, Default)]
pub(super) struct Signals {
    /// The first one starts the shutdown.
    pub shutdown: CancellationToken,
    /// The second one asks the calls in flight to stop.
    pub interrupt: CancellationToken,
}

/// Runs `work`. `TRUEUP_LOG` overrides `log_filter`.
pub(super) fn run(log_filter: &str, work: impl AsyncFnOnce(Signals) -> Result<()>) -> Result<()> {
    start_logging(log_filter)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK).build()?;
    let ended = runtime.block_on(async { work(on_signal()?).await });
    // An abandoned plan may still be computing, and nothing depends on its result.
    runtime.shutdown_background();
    ended
}

fn on_signal() -> Result<Signals> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hang_up = (!ignores_hang_up()).then(|| signal(SignalKind::hangup())).transpose()?;
    let signals = Signals::default();
    let stages = [
        (signals.shutdown.clone(), "stopping, once the calls in flight have finished"),
        (signals.interrupt.clone(), "asking the calls in flight to stop"),
    ];
    tokio::spawn(async move {
        for (stage, message) in stages {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                Some(()) = async { hang_up.as_mut()?.recv().await } => {}
            }
            stage.cancel();
            tracing::info!("{message}");
        }
    });
    Ok(signals)
}

/// Whether SIGHUP is ignored, as under `nohup`. Installing a handler would undo that. This is only known on Linux.
fn ignores_hang_up() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 == 1)
}

fn start_logging(default_filter: &str) -> Result<()> {
    let filter = variable("TRUEUP_LOG")?.unwrap_or_else(|| default_filter.to_owned());
    let filter = EnvFilter::try_new(filter).context("TRUEUP_LOG is not a filter such as `warn,trueup=debug`")?;
    // That library quotes the answers of a cluster, and a secret's annotations may hold its data.
    let filter = filter.add_directive("kube_client=off".parse()?).add_directive("kube_runtime=off".parse()?);
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    // Once the terminal has gone, reporting a failed write would panic.
    let log = log.with_target(false).log_internal_errors(false);
    match variable("TRUEUP_LOG_FORMAT")?.as_deref() {
        None | Some("text") => log.with_ansi(std::io::stderr().is_terminal()).init(),
        Some("json") => log.json().flatten_event(true).with_span_list(false).init(),
        Some(_) => bail!("TRUEUP_LOG_FORMAT is neither `text` nor `json`"),
    }
    std::panic::set_hook(Box::new(log_panic));
    Ok(())
}

/// A formatted message can quote a secret, so only a constant one is logged.
fn log_panic(panic: &PanicHookInfo) {
    let (place, cause) = (panic.location().map(ToString::to_string), panic.payload().downcast_ref::<&str>());
    tracing::error!(place, cause, "a thread panicked");
}
