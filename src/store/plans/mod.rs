//! Plans, with their documents, policies and approvals.

pub mod approvals;
pub mod documents;
pub mod policies;
pub mod reads;
pub mod records;
pub mod waiting;
