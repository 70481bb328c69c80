//! The commands that run the service, or reach its database directly.

mod data_folder;
mod demo;
mod key;
mod listener;
mod process;
mod server;

pub use demo::{DemoArgs, demo};
pub use key::KeyCommand;
pub use server::{ServeArgs, WorkerArgs, serve, worker};
