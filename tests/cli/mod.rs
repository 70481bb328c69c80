//! The CLI, run as a user runs it, against a real server.

mod access;
mod apply;
mod console;
mod demo;
mod environments;
mod errors;
mod fmt;
mod kubernetes;
pub mod modules;
mod pipelines;
mod recovery;
mod remote_state;
mod schema;
mod state;
mod upload;
mod validate;

/// A resource `terraform_data.NAME` with this `input`.
fn data(name: &str, input: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  input = {input}\n}}\n")
}

fn output(name: &str, value: &str) -> String {
    format!("output \"{name}\" {{\n  value = {value}\n}}\n")
}
