//! What all native backends share.
//!
//! A backend implements [`Provider`] once, and [`ResourceType`] or [`DataSource`] for each type or family of
//! types. [`backend`] makes the engine's `Backend` and `Session` from those.

mod dispatch;
mod errors;
mod helpers;
mod partial_write;
mod provider;
mod settings;
mod types;

pub use dispatch::backend;
pub use errors::{RequestKind, invalid, is_retryable, unless_absent};
pub use helpers::{concurrently, decode_provider_state, endpoint_of, id_attribute, without_arguments};
pub use partial_write::{finish_write, half_done, in_doubt};
pub use provider::{Lacking, Provider};
pub use settings::{Settings, Variables};
pub use types::{DataSource, Found, ResourceType, Types};
