//! The Keycloak backend on a real server. What every type must do is in `conformance`.

mod access;
pub mod admin;
mod cascades;
mod drift;
mod example;
mod groups;
mod objects;
mod proxy;
mod reading;
mod settings;
mod state_file;

use serde_json::Value as Json;

use crate::support::service::{Job, Service, Workspace};
use crate::support::unique;
use admin::Admin;

/// A trueup with a workspace, and an independent client of Keycloak.
struct Fixture {
    admin: Admin,
    service: Service,
    workspace: Workspace,
    /// The name of the test's own realm, which is not made yet.
    realm: String,
}

impl Fixture {
    async fn open() -> Self {
        let (admin, service) = (Admin::connect().await, Service::start().await);
        Self { admin, workspace: service.workspace("test"), service, realm: unique("realm-") }
    }

    async fn with_a_realm() -> Self {
        let fixture = Self::open().await;
        fixture.admin.add_realm(&fixture.realm).await;
        fixture
    }

    /// `blocks` with the provider block. A `;` ends a line, and `IN_REALM` is the `realm_id` argument.
    fn document(&self, blocks: &str) -> String {
        self.document_with(&self.admin.provider(), blocks)
    }

    fn document_with(&self, provider: &str, blocks: &str) -> String {
        provider.replace(';', "\n")
            + &blocks.replace(';', "\n").replace("IN_REALM", &format!("realm_id = {:?}", self.realm))
    }

    /// Applies, and checks that nothing is left to do.
    async fn converge(&self, blocks: &str) -> Job {
        let document = self.document(blocks);
        let plan = self.workspace.apply(&document).await;
        assert_eq!(self.workspace.plan(&document).await.changes(), [""; 0]);
        plan
    }

    /// The detail of the plan's first error, which must have this code.
    async fn refusal(&self, blocks: &str, code: &str) -> String {
        detail(&self.workspace.try_plan(self.document(blocks)).await, code)
    }

    fn path(&self, below_the_realm: &str) -> String {
        format!("/{}{below_the_realm}", self.realm)
    }

    async fn get(&self, below_the_realm: &str) -> Json {
        self.admin.get(&self.path(below_the_realm)).await.unwrap_or_else(|| panic!("{below_the_realm} is not there"))
    }

    async fn post(&self, below_the_realm: &str, body: Json) -> String {
        self.admin.post(&self.path(below_the_realm), body).await
    }

    async fn attribute(&self, address: &str, name: &str) -> String {
        let state = self.workspace.state().await;
        let found = state["resources"].as_array().into_iter().flatten().find(|it| it["address"] == address);
        found.and_then(|it| it["attributes"][name].as_str()).unwrap_or_else(|| panic!("no {address}.{name}")).to_owned()
    }

    /// The path of a client's resource server, below the realm.
    async fn resource_server(&self, client_id: &str) -> String {
        let found = self.get(&format!("/clients?clientId={client_id}")).await;
        format!("/clients/{}/authz/resource-server", found[0]["id"].as_str().expect("the client"))
    }
}

#[track_caller]
fn detail(job: &Job, code: &str) -> String {
    assert_eq!(job.error()["code"], code, "{job}");
    job.error()["detail"].as_str().unwrap_or_default().to_owned()
}

/// The sorted names in a list of the server's.
#[track_caller]
fn names(list: &Json) -> Vec<String> {
    let mut names = crate::support::service::each(list, &["name"]);
    names.sort();
    names
}
