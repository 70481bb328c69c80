//! The one suite that every native type passes, on its real server or else on a simulator.
//!
//! A backend joins with a file here that has a [`System`], which reaches the server without trueup's
//! code, a [`Case`] for each type, and a test that calls [`check`]; and with a line in [`all_cases`].
//! `kubernetes.rs` is the model. `trial.rs` says what is done to each case, and `coverage.rs` fails
//! while any type or settable attribute is in none.
//!
//! `TRUEUP_TEST_TYPE=kubernetes_secret_v1` runs the cases of one type only.

mod case;
mod cloudstack;
mod coverage;
mod document;
mod kafka;
mod keycloak;
mod kubernetes;
mod opc;
mod postgresql;
mod trial;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use serde_json::Value as Json;
use trueup::api::types::Resource;
use trueup::model::ResourceSchema;

use crate::support::service::Service;
use case::{Case, Setting, vary};
use trial::Trial;

/// A case mostly waits for its server, so many run at a time.
const CASES_AT_ONCE: usize = 16;

fn all_cases() -> Vec<Case> {
    [cloudstack::cases(), kafka::cases(), keycloak::cases(), kubernetes::cases(), opc::cases(), postgresql::cases()]
        .into_iter()
        .flatten()
        .collect()
}

/// A server, as someone with a client of their own sees it. Objects are named as trueup's state has them.
trait System {
    /// The `provider` block.
    fn provider(&self) -> String;

    /// The object, in whatever shape the cases' pointers expect. `None` where it, or its parent, is gone.
    async fn read(&self, object: &Resource) -> Option<Json>;

    /// Makes the object equal to `edited`: what `read` gave, changed at `pointer` and at its companions'.
    async fn edit(&self, object: &Resource, pointer: &str, edited: Json);

    /// Deletes the object and all that is in it, and returns once it is gone.
    async fn delete(&self, object: &Resource);
}

/// Runs every case to its end or its first fault, and names all that failed.
async fn check(system: &impl System, mut cases: Vec<Case>) {
    if let Ok(only) = std::env::var("TRUEUP_TEST_TYPE") {
        assert!(all_cases().iter().any(|case| case.type_name == only), "no case is of the type {only}");
        cases.retain(|case| case.type_name == only);
    }
    let service = Service::start().await;
    let outcomes = stream::iter(&cases).map(async |case| {
        let mut trial = Trial::new(system, service.fresh_workspace(), case);
        let outcome = AssertUnwindSafe(trial.run()).catch_unwind().await;
        outcome.err().map(|_| format!("{}: {}", case.type_name, trial.stage))
    });
    let failures: Vec<_> = outcomes.buffer_unordered(CASES_AT_ONCE).filter_map(std::future::ready).collect().await;
    assert!(failures.is_empty(), "these failed, for the reasons above:\n{}", failures.join("\n"));
}

fn schema(type_name: &str) -> Arc<ResourceSchema> {
    let backends = trueup::backends::native();
    let found = backends.values().find_map(|backend| backend.schema().resources.get(type_name));
    found.unwrap_or_else(|| panic!("no backend has the type {type_name}")).clone()
}
