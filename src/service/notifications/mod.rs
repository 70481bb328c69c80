//! Receivers of notifications, and the messages that they get.

pub mod job;
pub mod messages;
pub mod receivers;
