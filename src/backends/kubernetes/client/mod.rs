//! The Kubernetes API, for objects of any kind.

mod bulk;
mod cache;
mod discovery;
mod error;
mod http;
mod objects;
mod wait;

pub use bulk::{Listed, ListedMetadata, concurrently};
pub use error::ApiError;
pub use http::Client;
pub use objects::{ApplyMode, FIELD_MANAGER, cannot};
pub use wait::{Readiness, timeout_attribute};
