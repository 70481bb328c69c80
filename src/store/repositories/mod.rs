//! Bound repositories: their stacks, their refs and heads, their webhooks and their authors.

pub mod authors;
pub mod bindings;
pub mod deliveries;
pub mod heads;
pub mod refs;
pub mod stacks;
