//! Bound repositories: their heads, their webhooks and their authors.

pub mod authors;
pub mod bindings;
pub mod deliveries;
pub mod heads;
