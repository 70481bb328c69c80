//! Asking for plans, making them, and reviewing them.

pub mod basis;
pub mod carried_approvals;
pub mod documents;
pub mod follow_up;
pub mod job;
pub mod policies;
pub mod replans;
pub mod requests;
pub mod reviews;
pub mod view;
