//! Reading and editing state and its history.

pub mod edits;
pub mod files;
pub mod history;
pub mod lookups;
mod recovery;
pub mod values;
