//! The way in from a Terraform state file, and the way back.
//!
//! `read` and `write` turn one object from and into its form in that file. Every backend can read that form, so it is
//! also how `adopt` passes an object from one backend to another.

mod adopt;
mod export;
mod import;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use adopt::Handover;
pub(super) use adopt::{adopt, awaits_adoption, is_beyond};
pub use export::export_tfstate;
pub use import::{TakenOver, import_tfstate};
