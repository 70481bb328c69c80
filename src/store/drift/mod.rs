//! Drift checks, their schedule and their open findings.

pub mod checks;
pub mod findings;
pub mod first_reads;
pub mod hints;
mod proposals;
pub mod schedule;
pub mod watches;
