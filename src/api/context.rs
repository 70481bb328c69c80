//! The state that every handler and middleware gets.

use super::metrics::RequestMetrics;
use crate::service::{Access, Service};

#[derive(Clone)]
pub(super) struct Api {
    pub service: Service,
    pub access: Access,
    pub requests: RequestMetrics,
}
