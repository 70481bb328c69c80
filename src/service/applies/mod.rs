//! Asking for applies, and running them.

pub mod job;
pub mod requests;
