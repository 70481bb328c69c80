//! What is about Postgres itself: connecting to it, running a private one, and mapping rows to records.

pub mod columns;
pub mod database;
pub mod paging;
pub mod private;
