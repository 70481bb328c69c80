//! Gathers the files of modules: a folder's own, and remote ones from git, registries and archives.
//!
//! The CLI and the server share all of it but the [`Transport`]. The CLI's has the user's credentials and runs `git`.
//! The server's keeps to the outbound rules, and runs no program.

mod bucket;
mod checksum;
mod error;
mod fetcher;
mod git_http;
mod git_pack;
mod registry;
mod server;
mod source;
mod transport;
mod unpack;
mod walk;

pub use bucket::StoredObject;
pub use error::{ModuleError, ModuleErrorKind};
pub use fetcher::Fetcher;
pub use git_pack::is_lfs_pointer;
pub use server::{ForgeLogin, ServerTransport};
pub use source::{source_name, without_credentials};
pub use transport::Transport;
pub use walk::{Collector, configuration_files};
