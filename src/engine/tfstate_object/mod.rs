//! One object in the form that it has in a Terraform state file.
//!
//! Every backend can read that form, so it is also how an object migrates from one backend to another.

pub(super) mod read;
pub(super) mod write;
