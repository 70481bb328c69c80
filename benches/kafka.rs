//! Many topics, with ten ACLs each.

use serde_json::json;

use crate::measure::{Times, report};
use crate::support::service::Service;

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/kafka/cluster.rs"]
mod cluster;

const TOPICS: usize = 500;

pub async fn run() {
    println!("{TOPICS} Kafka topics and {} ACLs", TOPICS * 10);
    let (kafka, service) = (cluster::Kafka::connect(), Service::start().await);
    let workspace = service.workspace("fleet");
    let order = json!({
        "files": {"provider.tf": kafka.provider(), "main.tf": include_str!("../tests/kafka/fleet.tf")},
        "variables": {"prefix": "fleet", "topics": TOPICS},
    });
    report("trueup: plan and apply from nothing", Times::once(workspace.apply(order.clone())).await);
    report("trueup: plan with no changes", Times::of_idle_plans(&workspace, order).await);
    report("trueup: drift check", Times::of(async || workspace.drift().await.with_status("clean")).await);
}
