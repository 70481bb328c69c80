//! The service's side of the plugin host: what each job starts with, and what is kept of it.

pub mod files;
pub mod job;
pub mod logs;
pub mod packages;
pub mod results;
