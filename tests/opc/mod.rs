//! The Oracle Compute Classic backend, through the API and on a simulator.

mod example;
mod login;
mod names;
mod objects;
pub mod simulator;

use std::ops::Deref;

use serde_json::json;

use crate::support::service::{Service, Workspace, detail};
use simulator::{ANN, Opc};

/// A workspace with a stored connection, as Ann, to a site of its own. It derefs to the workspace.
struct Fixture {
    service: Service,
    workspace: Workspace,
    site: Opc,
}

impl Fixture {
    async fn new() -> Self {
        let (service, site) = (Service::start().await, Opc::new().await);
        let fixture = Self { workspace: service.workspace("w"), service, site };
        fixture.put("", json!({})).await;
        fixture.log_in_as(ANN).await;
        fixture
    }

    async fn having(document: &str) -> Self {
        let fixture = Self::new().await;
        fixture.converge(document).await;
        fixture
    }

    async fn log_in_as(&self, user: &str) {
        self.connect("opc", self.site.settings(user)).await;
    }

    /// Applies, checks that nothing is left to do, and gives the requests that wrote.
    async fn converge(&self, document: &str) -> Vec<String> {
        self.site.take_calls();
        self.apply(document).await;
        self.assert_settled(document).await;
        self.site.take_writes()
    }
}

impl Deref for Fixture {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

/// A resource block that is labelled and named `name`, in whose body a `;` ends a line.
fn resource(kind: &str, name: &str, body: &str) -> String {
    let label = name.rsplit('/').next().unwrap_or(name);
    format!("resource \"opc_compute_{kind}\" \"{label}\" {{\nname = {name:?}\n{}\n}}\n", body.replace(';', "\n"))
}

/// The rule `in`, from the internet to a security list.
fn rule(list: &str, application: &str) -> String {
    let from = r#"action = "permit"; source_list = "seciplist:/oracle/public/public-internet""#;
    resource(
        "sec_rule",
        "in",
        &format!(r#"{from}; destination_list = "seclist:{list}"; application = {application:?}"#),
    )
}
