//! `TF_LOG`: asks for a job's log, and shows it as Terraform would.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::cli::client::Client;
use crate::cli::flags::api_enum;
use crate::cli::{Console, Failure, Result};
use crate::engine::LogLevel;
use crate::render::Tone;

/// The level that the environment asks of providers. As in Terraform, a word that is no level means `trace`.
pub fn level() -> Option<LogLevel> {
    let word = |name| Some(std::env::var_os(name)?.to_string_lossy().trim().to_lowercase());
    let word = ["TF_LOG_PROVIDER", "TF_LOG"].into_iter().filter_map(word).find(|word| !word.is_empty())?;
    (word != "off").then(|| api_enum(&word).unwrap_or(LogLevel::Trace))
}

/// Shows the log of the job at `/{collection}/{id}`. The job has ended, so a failure here is only a warning.
pub async fn show(console: &Console, client: &Client, collection: &str, id: &str) {
    let shown = client.text(client.get(&[collection, id, "log"])).await.and_then(|log| write(console, &log));
    if let Err(failure) = shown {
        console.note(Tone::Caution, format_args!("warning: {} The log is at /{collection}/{id}/log.", failure.detail));
    }
}

fn write(console: &Console, log: &str) -> Result<()> {
    match std::env::var_os("TF_LOG_PATH").filter(|path| !path.is_empty() && level().is_some()) {
        Some(path) => {
            let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
            let written = file.and_then(|mut file| file.write_all(log.as_bytes()));
            written.map_err(|error| Failure::file("write", Path::new(&path), error))
        }
        None => {
            log.lines().for_each(|line| console.note(Tone::Plain, line));
            Ok(())
        }
    }
}
