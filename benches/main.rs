//! The figures of `docs/performance.md`. `scripts/bench` runs each benchmark on servers of its own.

mod fleet;
mod kafka;
mod keycloak;
mod measure;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;
mod tofu;
mod watching;
mod workspaces;

#[tokio::main]
async fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("fleet") => fleet::beside_opentofu().await,
        Some("large") => fleet::large().await,
        Some("kafka") => kafka::run().await,
        Some("keycloak") => keycloak::run().await,
        Some("watching") => watching::run().await,
        Some("workspaces") => workspaces::run().await,
        _ => eprintln!("The benchmarks need their servers. Run scripts/bench."),
    }
}
