//! Workspaces, with their connections and variables.

pub mod connections;
pub mod environment;
pub mod lock;
pub mod overview;
pub mod settings;
pub mod variables;
