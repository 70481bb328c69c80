//! Plans, with their documents, policies and approvals.

pub mod approvals;
pub mod documents;
pub mod policies;
pub mod records;
