//! Where a cluster is, and how to sign in to it.

mod discover;
mod exec;
mod kubeconfig;
mod resolve;
mod settings;
#[cfg(test)]
mod tests;

pub use discover::discover;
pub use exec::ExecCredentials;
pub use resolve::Access;
pub use settings::{Login, VARIABLES, patterns, schema};
