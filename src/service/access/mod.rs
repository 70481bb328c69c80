//! Who is calling and what they may do: tokens, sessions, trusts and the audit log.

pub mod audit;
pub mod caller;
pub mod sessions;
pub mod throttle;
pub mod tokens;
pub mod trusts;
