//! Drift checks, their schedule and their open findings.

pub mod checks;
pub mod findings;
pub mod schedule;
