//! Reading and editing state and its history.

pub mod edits;
pub mod files;
pub mod history;
pub mod lookups;
pub mod values;
