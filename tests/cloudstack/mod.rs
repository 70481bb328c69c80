//! The CloudStack backend, through the API and on a simulator.

mod example;
mod failures;
mod independent_client;
mod instances;
mod listing;
mod objects;
mod recovery;
mod rules;
pub mod simulator;
mod state_file;

use std::ops::Deref;

use serde_json::{Value as Json, json};

use crate::support::service::{Order, Service, Workspace, detail};
use simulator::CloudStack;

const GROUP: &str = "resource \"cloudstack_security_group\" \"web\" {\n  name = \"web\"\n}\n";
const RULES: &str = "cloudstack_security_group_rule.web";
const NETWORK: &str = r#"
resource "cloudstack_network" "lan" {
  name             = "lan"
  cidr             = "10.1.1.0/24"
  zone             = "east"
  network_offering = "isolated"
}
"#;

/// A workspace with a stored connection to a cloud of its own. It derefs to the workspace.
struct Fixture {
    service: Service,
    workspace: Workspace,
    cloud: CloudStack,
}

impl Fixture {
    async fn new() -> Self {
        let (service, cloud) = (Service::start().await, CloudStack::new().await);
        let workspace = service.workspace("w");
        workspace.put("", json!({})).await;
        workspace.connect("cloudstack", cloud.settings()).await;
        Self { service, workspace, cloud }
    }

    async fn having(document: &str) -> Self {
        let fixture = Self::new().await;
        fixture.converge(document).await;
        fixture
    }

    /// Applies, checks that nothing is left to do, and gives the commands that wrote.
    async fn converge(&self, order: impl Into<Order> + Copy) -> Vec<String> {
        self.cloud.take_calls();
        self.apply(order).await;
        self.assert_settled(order).await;
        self.cloud.take_writes()
    }

    /// The detail of the first error of the plan, which must fail.
    async fn refusal(&self, order: impl Into<Order>) -> String {
        detail(&self.try_plan(order).await)
    }

    async fn attributes(&self, address: &str) -> Json {
        let state = self.state().await;
        let mut resources = state["resources"].as_array().into_iter().flatten();
        resources.find(|it| it["address"] == address).expect("that address")["attributes"].clone()
    }

    /// The first port of each of a group's ingress rules, in order.
    fn ports(&self, group: &str) -> Vec<i64> {
        let group = self.cloud.model().named("securitygroup", group);
        let rules = group["ingressrule"].as_array().into_iter().flatten();
        let mut ports = Vec::from_iter(rules.filter_map(|rule| rule["startport"].as_i64()));
        ports.sort_unstable();
        ports
    }

    /// Adds a rule by hand, and gives its id.
    fn open_port(&self, group: &str, port: u16) -> String {
        let mut cloud = self.cloud.model();
        let rule = format!("protocol=tcp startport={port} endport={port} cidrlist=10.0.0.0/8");
        let command =
            format!("authorizeSecurityGroupIngress securitygroupid={} {rule}", cloud.id_of("securitygroup", group));
        cloud.by_hand(&command)["securitygroup"]["ingressrule"][0]["ruleid"].as_str().expect("an id").to_owned()
    }
}

impl Deref for Fixture {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

/// A resource block, in whose body a `;` ends a line.
fn resource(kind: &str, label: &str, body: &str) -> String {
    format!("resource \"cloudstack_{kind}\" \"{label}\" {{\n{}\n}}\n", body.replace(';', "\n"))
}

/// A resource of rules for [`GROUP`], with a tcp block for each list of ports.
fn tcp_rules(label: &str, blocks: &[&[u16]]) -> String {
    let block = |ports| format!(r#"rule {{; protocol = "tcp"; cidr_list = ["10.0.0.0/8"]; ports = {ports:?}; }};"#);
    let blocks = String::from_iter(blocks.iter().map(block));
    resource("security_group_rule", label, &format!("security_group_id = cloudstack_security_group.web.id; {blocks}"))
}

/// [`NETWORK`] and an instance in it.
fn instance(offering: &str, more: &str) -> String {
    let base =
        r#"name = "app"; zone = "east"; template = "debian"; network_id = cloudstack_network.lan.id; expunge = true"#;
    NETWORK.to_owned() + &resource("instance", "app", &format!("{base}; service_offering = {offering:?}; {more}"))
}

fn import(address: &str, id: &str) -> String {
    format!("import {{\n  to = cloudstack_{address}\n  id = {id:?}\n}}\n")
}

/// An object whose delete comes before that of `address`, and which [`destroy_around`] holds up.
pub fn gate_after(address: &str) -> String {
    resource("affinity_group", "gate", &format!(r#"name = "gate"; type = "host affinity"; depends_on = [{address}]"#))
}

/// Destroys all, and has `meanwhile` happen between the apply's check and the deletes that wait for the gate.
pub async fn destroy_around(service: &Service, workspace: &Workspace, cloud: &CloudStack, meanwhile: impl Future) {
    cloud.model().holds = Some("deleteAffinityGroup");
    let apply = workspace.start_apply(&workspace.plan(json!({"destroy": true})).await).await;
    cloud.until_called("deleteAffinityGroup").await;
    meanwhile.await;
    cloud.model().holds = None;
    let ended = service.get(&format!("/applies/{}?wait=120", apply.id())).await.ok();
    assert_eq!(ended["status"], "succeeded", "{ended:#}");
}
