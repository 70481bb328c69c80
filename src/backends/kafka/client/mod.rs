//! Kafka's admin protocol: connections, logins, the choice of a broker, and batches.

mod access;
mod batch;
mod bounded;
mod cluster;
mod connection;
mod error;
mod oauth;
mod request;
mod sasl;
mod scram;

pub use access::{Access, Address, Login, Mechanism};
pub use batch::{Batched, Outcomes, in_order};
pub use cluster::{Broker, Client};
pub use error::{check, missing_answer};
pub use oauth::Issuer;
pub use request::str_bytes;
pub use scram::{ITERATIONS, Scram};
