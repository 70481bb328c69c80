//! Applies: their admission, their lease, their journal and their events.

pub mod admission;
pub mod journal;
pub mod lease;
pub mod records;
pub mod results;
