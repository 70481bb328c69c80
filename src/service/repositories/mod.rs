//! Bound repositories: their webhooks, the plans that those start, and the reports that go back.

pub mod bindings;
pub mod delivery_job;
pub mod report_job;
pub mod webhooks;
