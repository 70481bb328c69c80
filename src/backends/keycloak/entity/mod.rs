//! Reads and writes any kind of object that the server stores under an id.

mod import_id;
pub mod inventory;
mod mapping;
pub mod read;
pub mod write;

pub use mapping::{EXTRA, Entity, NameField, Written, imports_existing, object, schema};
