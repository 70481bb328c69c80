//! Bound repositories: their webhooks, the plans that those start, and the reports that go back.

pub mod bindings;
pub mod branch;
pub mod delivery_job;
pub mod poll_job;
pub mod progress;
pub mod pulls;
pub mod reading;
pub mod report_job;
pub mod stacks;
pub mod views;
pub mod webhooks;
