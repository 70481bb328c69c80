//! Workspaces, with their connections and variables.

pub mod connections;
pub mod lock;
pub mod overview;
pub mod settings;
pub mod variables;
