//! Many workspaces that watch one cluster: what they cost at rest, and how soon a hand edit is announced.

use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::json;
use tokio::time::sleep;

use crate::fleet::Fleet;
use crate::measure::{Times, Usage, peak_memory, report, time};
use crate::support::cluster::Cluster;
use crate::support::receiver::Receiver;
use crate::support::service::Service;

const WORKSPACES: usize = 1000;
/// A namespace and nine objects in it.
const EACH: Fleet = Fleet { teams: 1, apps: 3 };
const REST: Duration = Duration::from_secs(60);
const EDITS: usize = 200;
const EDITORS: usize = 4;

pub async fn run() {
    println!("{WORKSPACES} workspaces of 10 Kubernetes resources, with the default settings");
    let (cluster, service) = (Cluster::connect(), Service::start().await);
    let names = Vec::from_iter((0..WORKSPACES).map(|number| format!("team{number}")));
    let create = async |name: &String| drop(service.workspace(name).apply(EACH.order(&cluster, name)).await);
    stream::iter(&names).for_each_concurrent(4, create).await;
    sleep(Duration::from_secs(10)).await;
    let usage = Usage::now();
    sleep(REST).await;
    report("processor time at rest, for each second", usage.since_for_each(REST.as_secs() as usize));

    let edit = async |name: &String| {
        let workspace = service.workspace(name);
        let receiver = Receiver::of(&workspace, &["drift.detected"]).await;
        let state = workspace.state().await;
        let mut resources = state["resources"].as_array().into_iter().flatten();
        let map = resources.find(|it| it["address"].to_string().contains("config_map")).expect("a config map");
        let path = format!("/api/v1/namespaces/{}", map["id"].as_str().expect("an id").replace('/', "/configmaps/"));
        time(async {
            cluster.patch(&path, json!({"data": {"edited": "by hand"}})).await;
            while !receiver.attempts().iter().any(|attempt| attempt.is_signed) {
                sleep(Duration::from_millis(2)).await;
            }
        })
        .await
    };
    let times = stream::iter(names.iter().step_by(WORKSPACES / EDITS)).map(edit).buffer_unordered(EDITORS);
    report("from a hand edit to its signed notification", Times::from(times.collect::<Vec<_>>().await));
    report("messages for those edits", service.database.count("outbox").await);
    report("trueup: peak memory", peak_memory(&service));
}
