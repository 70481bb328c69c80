//! What all kinds of job share. Each job itself is in the folder of its subject.

pub mod attempts;
pub mod waiting;
pub mod worker;
