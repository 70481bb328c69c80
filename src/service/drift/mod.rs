//! Drift checks, and the remedies for what they find.

pub mod accept;
pub mod adopt;
pub mod checks;
mod events;
pub mod job;
mod own_writes;
pub mod pull_requests;
pub mod remedies;
