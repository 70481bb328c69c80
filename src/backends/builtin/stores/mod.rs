//! The places that state files are read from. Modules can come from the same buckets.

mod azure;
mod config;
mod followed;
mod gcs;
mod http;
mod s3;
mod store;
mod transport;

pub use followed::{Sighting, look_at};
pub use store::{Bucket, Store, download};
