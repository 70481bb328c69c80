//! What plans and applies take and leave besides their documents and their outcome.

pub mod files;
pub mod inputs;
pub mod results;
