//! CloudStack's signed HTTP API.

mod answer;
mod catalog;
mod command;
mod http;
mod jobs;
mod listing;

pub use answer::{Id, decode};
pub use command::{Command, Keys};
pub use http::{Access, Client};
pub use jobs::JobOutcome;
pub use listing::{Identity, Kind, Locator, Record, concurrently};
