//! Converts the service's results to the API's types. Only [`revealed`] lets a sensitive value through.

mod access;
mod common;
mod drift;
mod integrations;
mod jobs;
mod plugins;
mod repositories;
mod reviews;
mod state;

pub(super) use common::{all, masked, outputs, page, revealed};
pub(super) use jobs::event;
pub(super) use repositories::{delivery, repository, stacks_repository};
