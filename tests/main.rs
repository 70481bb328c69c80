//! Every test that needs more than one layer, in one binary so that it links once.

mod api;
mod ci;
mod cli;
mod cloudstack;
mod conformance;
mod differential;
mod drift;
mod engine;
mod interop;
mod kafka;
mod keycloak;
mod kubernetes;
mod language;
mod layers;
mod opc;
mod plugin;
mod policy;
mod postgresql;
mod providers;
mod release;
mod rendering;
mod sql;
mod support;
mod testing;
mod web;
