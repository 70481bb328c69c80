//! Retention and metrics.

pub mod metrics;
pub mod retention;
