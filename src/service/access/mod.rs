//! Who is calling and what they may do: people, tokens, sessions, trusts and the audit log.

pub mod audit;
pub mod authentication;
pub mod caller;
pub mod people;
pub mod sessions;
pub mod sign_in;
pub mod throttle;
pub mod tokens;
pub mod trusts;
