//! The one value type of documents, plans and state. It is what `cty.Value` is to Terraform.

mod access;
mod construction;
mod decoding;
mod display;
mod marks;
mod ordering;
mod representation;
mod secrets;
mod storage;
#[cfg(test)]
mod tests;
mod unknown;

pub use representation::{Data, Entries, Items, Mark, Unknown, Value};
pub use secrets::Secrets;
