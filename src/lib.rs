//! trueup keeps real systems equal to a desired-state document.
//!
//! `docs/architecture.md` describes the layers. Imports only ever point down them.

pub mod api;
pub mod backends;
pub mod cli;
pub mod domain;
pub mod engine;
pub mod forge;
pub mod lang;
pub mod model;
pub mod modules;
pub mod net;
pub mod notify;
pub mod policy;
pub mod render;
pub mod service;
pub mod store;
pub mod web;
