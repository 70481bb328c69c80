//! Reading and editing state and its history.

mod backend;
pub mod edits;
pub mod files;
pub mod followed;
pub mod history;
pub mod lookups;
mod recovery;
pub mod values;
