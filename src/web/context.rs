//! The state that every handler and middleware gets.

use crate::service::{Access, Service};

#[derive(Clone)]
pub struct Web {
    pub service: Service,
    pub access: Access,
}
