//! The state that every handler and middleware gets.

use super::metrics::RequestMetrics;
use crate::service::{Access, Service};

#[derive(Clone)]
pub(super) struct Api {
    pub service: Service,
    pub access: Access,
    pub requests: RequestMetrics,
}

/// The id of a request. The server always makes it and never takes a client's, since the audit log relies on it.
#[derive(Clone, Copy)]
pub struct RequestId(pub uuid::Uuid);
