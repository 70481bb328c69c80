//! Tokens, sessions and trusts, and the audit log of what was done with them.

pub mod audit;
pub mod sessions;
pub mod signing_keys;
pub mod tokens;
pub mod trusts;
