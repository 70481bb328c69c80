//! State and its history.

pub mod entries;
pub mod followed;
pub mod snapshots;
pub mod terraform;
