//! Drift checks, and the ways out of drift.

pub mod checks;
pub mod job;
pub mod remedies;
