//! How jobs reach workers, and how news of jobs reaches whoever waits for it.

pub mod jobs;
pub mod signals;
pub mod workers;
