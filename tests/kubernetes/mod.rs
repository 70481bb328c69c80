//! The Kubernetes backend, through the HTTP API, on a real API server.

mod access;
mod admission;
mod data_sources;
mod example;
mod failures;
mod manifest;
mod manifest_plan;
mod namespaces;
mod reading;
mod spellings;
mod typed;

use std::collections::BTreeMap;

use serde_json::Value as Json;
use trueup::api::types::{Difference, DriftReport, Finding, Plan};
use trueup::engine::Action;

use crate::support::cluster::Cluster;
use crate::support::service::Service;

/// A service, the cluster, and a namespace of the test's own.
async fn start() -> (Service, Cluster, String) {
    let cluster = Cluster::connect();
    let (service, namespace) = tokio::join!(Service::start(), cluster.namespace());
    (service, cluster, namespace)
}

/// `kubernetes_config_map_v1.NAME`.
fn config_map(namespace: &str, name: &str, data: &str) -> String {
    format!(
        r#"resource "kubernetes_config_map_v1" "{name}" {{
             metadata {{
               name      = "{name}"
               namespace = "{namespace}"
             }}
             data = {data}
           }}
        "#
    )
}

/// `kubernetes_manifest.LABEL`, with more arguments or blocks in `rest`.
fn manifest(label: &str, object: &Json, rest: &str) -> String {
    format!("resource \"kubernetes_manifest\" \"{label}\" {{\n  manifest = {object}\n  {rest}\n}}\n")
}

fn config_maps(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps")
}

/// The test cluster's kubeconfig and the files that it names, as an upload with them in `folder`.
fn kubeconfig_files(cluster: &Cluster, folder: &str) -> BTreeMap<String, String> {
    let names = ["kubeconfig", "ca.crt", "client.crt", "client.key"];
    names.into_iter().map(|name| (format!("{folder}{name}"), cluster.file(name))).collect()
}

fn actions(plan: &Plan) -> Vec<(&str, Action)> {
    plan.changes.iter().map(|change| (change.address.as_str(), change.action)).collect()
}

fn findings(report: &DriftReport) -> Vec<(&str, Finding)> {
    report.resources.iter().map(|found| (found.address.as_str(), found.status)).collect()
}

/// Each difference as `path: before -> after`.
fn lines(diff: &[Difference]) -> Vec<String> {
    diff.iter().map(|it| format!("{}: {} -> {}", it.path, it.before, it.after)).collect()
}
