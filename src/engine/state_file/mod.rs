//! The way in from a Terraform state file, and the way back.

mod export;
mod import;
#[cfg(test)]
mod tests;

pub use export::export_tfstate;
pub use import::{ImportedState, import_tfstate};
