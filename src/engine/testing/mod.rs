//! Runs a module's test files, with the planner and the executor, on states that are held in memory.
//!
//! `suite` takes each file through its runs and its clean-up. `stage` sets up one run, with its `mock` backends, and
//! `deployment` plans and applies there. `verdict` says how the run went.

mod deployment;
mod mock;
mod report;
mod stage;
mod suite;
mod verdict;

pub use report::{CleanUp, RunReport, RunResult, TestEvent, TestStatus};
pub use suite::TestSuite;
