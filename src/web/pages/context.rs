//! The extractor that every page starts from.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;

use crate::service::Service;
use crate::web::context::Web;
use crate::web::session::Visitor;
use crate::web::view::{PageError, Result};

pub struct PageContext {
    pub service: Service,
    pub visitor: Visitor,
}

impl FromRequestParts<Web> for PageContext {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, web: &Web) -> Result<Self> {
        let visitor = parts.extensions.remove().ok_or_else(|| PageError::new(StatusCode::UNAUTHORIZED, "Sign in."))?;
        Ok(Self { service: web.service.clone(), visitor })
    }
}
