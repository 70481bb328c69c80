//! From a pull request to an apply: reviews, forges and pipelines.

mod forges;
mod gitea;
mod oidc;
mod pipelines;
mod proposals;
mod reviews;
pub mod stand_in;
