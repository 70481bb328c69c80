//! The encryption of payloads, and the rotation of its keys.

pub mod rotation;
pub mod vault;
