//! The Kafka backend on a real cluster, checked by Kafka's own admin client.

mod access;
mod acls;
pub mod cluster;
mod example;
mod imports;
mod oauth;
mod proxy;
mod scale;
mod topics;
mod users;

use serde_json::json;

use crate::support::service::{Job, Service, Workspace};
use crate::support::unique;
use cluster::{ACL_ATTRIBUTES, Acl, Kafka};

/// A cluster, a workspace of a server of its own, and a name that no other test uses.
struct Fixture {
    kafka: Kafka,
    service: Service,
    workspace: Workspace,
    name: String,
}

impl Fixture {
    async fn new() -> Self {
        let (kafka, service) = (Kafka::connect(), Service::start().await);
        Self { kafka, workspace: service.workspace("kafka"), service, name: unique("k") }
    }

    /// A document that connects as a super user.
    fn document(&self, blocks: &str) -> String {
        self.kafka.provider() + blocks
    }

    /// Applies, and checks that nothing is left to do. Gives the plan.
    async fn converge(&self, blocks: &str) -> Job {
        let plan = self.workspace.apply(self.document(blocks)).await;
        let next = self.workspace.plan(self.document(blocks)).await;
        assert_eq!(next["has_changes"], false, "{next}");
        self.workspace.drift().await.with_status("clean");
        plan
    }

    /// The plan must fail, with an error that says `complaint`.
    async fn assert_refused(&self, blocks: &str, complaint: &str) {
        assert_says(&self.workspace.try_plan(self.document(blocks)).await, complaint);
    }
}

#[track_caller]
fn assert_says(job: &Job, complaint: &str) {
    assert_eq!(job["status"], "failed", "it does not fail with {complaint:?}: {job}");
    assert!(job.to_string().contains(complaint), "it does not say {complaint:?}: {job}");
}

fn topic(label: &str, name: &str, partitions: i64, replicas: i64, config: &str) -> String {
    let shape = format!("partitions = {partitions}\n  replication_factor = {replicas}");
    format!(
        "resource \"kafka_topic\" {label:?} {{\n  name = {}\n  {shape}\n  config = {{ {config} }}\n}}\n",
        json!(name)
    )
}

fn acl(label: &str, fields: Acl<'_>) -> String {
    let lines = ACL_ATTRIBUTES.iter().zip(fields).map(|(name, value)| format!("  {name} = {}\n", json!(value)));
    format!("resource \"kafka_acl\" {label:?} {{\n{}}}\n", lines.collect::<String>())
}

fn quota(label: &str, ty: &str, name: Option<&str>, config: &str) -> String {
    let entity = format!("entity_type = {ty:?}\n  entity_name = {}", json!(name));
    format!("resource \"kafka_quota\" {label:?} {{\n  {entity}\n  config = {{ {config} }}\n}}\n")
}

fn credential(label: &str, user: &str, mechanism: &str, arguments: &str) -> String {
    let identity = format!("username = {}\n  scram_mechanism = {mechanism:?}", json!(user));
    format!("resource \"kafka_user_scram_credential\" {label:?} {{\n  {identity}\n  {arguments}\n}}\n")
}

const SHA_256: &str = "SCRAM-SHA-256";
const SHA_512: &str = "SCRAM-SHA-512";
