//! What the suites share: the servers and programs that `scripts/test` provides.

pub mod cluster;
pub mod database;
pub mod documents;
pub mod gate;
pub mod process;
pub mod project;
pub mod readme;
pub mod receiver;
pub mod relay;
pub mod service;
pub mod simulator;
pub mod typed;

use std::path::PathBuf;
use std::time::{Duration, Instant};

/// One of the variables that `scripts/test` sets. A test that needs one is marked as ignored, and names that need.
pub fn provided(variable: &str) -> String {
    let value = std::env::var(variable).ok().filter(|value| !value.is_empty());
    value.unwrap_or_else(|| panic!("{variable} is not set; scripts/test sets it"))
}

/// The prefix that holds `bin/tofu`, `bin/conftest` and, as a filesystem mirror, `plugins/`.
pub fn tools() -> PathBuf {
    provided("TRUEUP_TEST_TOOLS").into()
}

/// A name that no other test uses, fit for a namespace, a workspace or a database.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}{:010x}", rand::random::<u64>() >> 24)
}

/// Asks until there is an answer. The deadline only keeps a broken test from hanging.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
