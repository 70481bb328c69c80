//! Tokens, sessions and trusts, and the audit log of what was done with them.

pub mod audit;
pub mod groups;
pub mod people;
pub mod sessions;
pub mod sign_in;
pub mod signing_keys;
pub mod tokens;
pub mod trusts;
