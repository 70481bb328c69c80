//! Runs Terraform provider plugins, of protocol 5 or 6.
//!
//! `install` downloads a package, and `packages` finds an installed one. `catalog` and `job` hand plugins to the
//! engine. `host` gives them a folder, an environment and a log, and a `supervisor` confines each of them. `process`,
//! `grpc`, `protocol` and `wire` talk to a plugin, and `backend` and `session` make it a backend like any other.

mod backend;
mod catalog;
mod command;
mod diagnostics;
mod downloads;
mod endpoint;
mod functions;
mod grpc;
mod host;
mod install;
mod job;
mod launcher;
mod mirror;
mod output;
mod package;
mod packages;
mod process;
mod proposal;
mod protocol;
mod schema;
mod session;
mod signature;
mod spares;
mod supervisor;
mod transcript;
mod tree;
mod wire;

pub use catalog::PluginHost;
pub use downloads::Downloads;
pub use host::HostSettings;
pub use install::{InstallError, InstallFailure, Offer, download, resolve, token_variable};
pub use mirror::{archive_path, platform, platform_name, save_archive};
pub use packages::Packages;
pub use supervisor::run_if_asked;
