//! State and its history.

pub mod entries;
pub mod snapshots;
pub mod terraform;
