//! The receivers of notifications, and the messages that wait for them.

pub mod outbox;
pub mod receivers;
