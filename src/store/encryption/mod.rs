//! The encryption of payloads, and the rotation of its keys.

pub mod payload_id;
pub mod rotation;
pub mod vault;
