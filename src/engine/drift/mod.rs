//! Compares what is live with what was last applied.

mod check;
mod editors;
mod first_read;
mod ignored;
mod report;
mod undeclared;
mod unmanaged;

pub use check::{DriftInput, check_drift};
pub use first_read::FirstReads;
pub use ignored::IgnoredSettings;
pub use report::{DriftReport, ReadTimes};
pub use unmanaged::{IgnorePatterns, Unmanaged};
