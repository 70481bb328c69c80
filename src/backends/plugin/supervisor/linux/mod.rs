//! What a supervisor does on Linux, with no privilege. The confinement needs no namespace either.
//!
//! Landlock (`files`) decides what a program may open and signal. A seccomp `filter` refuses the calls that would get
//! around that, and hands over those that Landlock does not cover: `connect` and `chmod`. The supervisor makes these
//! itself, on its own copy of the arguments, so that the program cannot change them after they were checked.

mod call;
mod chmod;
mod connect;
mod dns;
mod family;
mod files;
mod filter;
mod kernel;
mod launch;
mod meter;
mod root;

pub use family::kill_descendants;
pub use launch::Launch;
pub use meter::Meter;
pub use root::link_upload;
