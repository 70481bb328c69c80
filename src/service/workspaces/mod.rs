//! Workspaces, with their connections and variables.

pub mod connection_schema;
pub mod connections;
pub mod environment;
pub mod environment_variables;
pub mod others;
pub mod owners;
pub mod settings;
pub mod variables;
