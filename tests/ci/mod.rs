//! From a pull request to an apply: reviews, forges and pipelines.

mod forges;
mod gitea;
mod gitea_stacks;
mod oidc;
mod pipelines;
mod proposals;
mod reviews;
mod stacks;
pub mod stand_in;
