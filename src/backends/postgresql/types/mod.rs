//! The resource types. Each is a `Definition`: a schema, one query for all of its objects, and the statements
//! that write one. `operations` reads, plans and writes any of them.

mod batch;
mod catalog;
mod database;
mod definition;
mod membership;
mod operations;
mod policy;
mod role;
mod schema;
mod sql;

pub use database::DATABASE;
pub use membership::MEMBERSHIP;
pub use role::ROLE;
pub use schema::SCHEMA;
