//! Reading and editing state and its history.

pub mod edits;
pub mod history;
