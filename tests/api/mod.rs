//! The service, through its HTTP interface and its process.

mod access;
mod applies;
mod connections;
mod feeding;
mod history;
mod openapi;
mod operations;
mod plans;
mod proxy;
mod recovery;
mod requests;
mod secrets;
mod server;
mod shared_settings;
mod state;
mod terraform;
mod uploads;
mod variables;
mod workspaces;

use crate::support::documents::{config_map, config_map_path, data};
