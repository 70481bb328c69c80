//! What a person does in a browser, on the real cluster.

use serde_json::json;

use super::MARKUP;
use super::browser::{Browser, ENTER};
use crate::support::cluster::Cluster;
use crate::support::documents::{config_map_path, data};
use crate::support::gate::Gate;
use crate::support::service::{Service, TOKEN};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, Chromium)"]
async fn from_signing_in_to_reverted_drift() {
    let (service, gate) = (Service::start().await, Gate::start().await);
    let (cluster, browser) = (Cluster::connect(), Browser::start(false).await);
    let (workspace, first) = (service.workspace("shop"), config_map_path("first", &gate.namespace));
    browser.open(&service.url).await;
    browser.inspect("sign-in").await;
    browser.type_into("#token", &format!("a guess{ENTER}")).await;
    browser.shows(&["Sign in", "not valid"]).await;
    browser.type_into("#token:focus", &format!("{TOKEN}{ENTER}")).await;
    browser.shows(&["No workspaces yet"]).await;
    browser.inspect("empty").await;
    assert_eq!(browser.evaluate("document.cookie").await, "");

    let plan = workspace.plan(gate.document() + &data("note", MARKUP)).await;
    // Only the latest report has its buttons, so no check may come unasked.
    workspace.put("", json!({"drift_interval": "never"})).await.ok();
    browser.click("shop").await;
    browser.click(&plan.id()[28..]).await;
    browser.shows(&["4 to add", "kubernetes_config_map.second", MARKUP]).await;
    browser.inspect("plan").await;
    browser.type_into("body", "/").await;
    browser.type_into("#q:focus", &format!("THIRD{ENTER}")).await;
    browser.shows(&["create 1"]).await;
    assert!(!browser.shows(&["kubernetes_config_map.third"]).await.contains("kubernetes_config_map.second"));
    browser.click("Order of steps").await;
    browser.shows(&["Comes after"]).await;
    let drawn = browser.evaluate("document.querySelector('figure svg').textContent").await.to_string();
    assert_eq!(drawn.matches("is used by").count(), 2, "{drawn}");
    browser.inspect("order").await;

    browser.click("Apply").await;
    browser.shows(&["Apply running", "2 of 4 steps done"]).await;
    browser.inspect("apply").await;
    browser.evaluate("window.wasNotReloaded = true").await;
    gate.open();
    browser.shows(&["Apply succeeded", "4 of 4 steps done"]).await;
    assert_eq!(browser.evaluate("window.wasNotReloaded").await, true);

    cluster.patch(&first, json!({"data": {"level": MARKUP}})).await;
    cluster
        .create(config_map_path("", &gate.namespace).trim_end_matches('/'), json!({"metadata": {"name": "stray"}}))
        .await;
    browser.click("shop").await;
    browser.click("Check for drift").await;
    browser.shows(&["Drift drifted", "kubernetes_config_map.first", "data[\"level\"]", MARKUP, "stray"]).await;
    browser.inspect("drift").await;
    for (button, name, result) in [("Accept", "accept", MARKUP), ("Adopt", "adopt", "import {")] {
        browser.click(button).await;
        browser.shows(&["Back to the checks", result]).await;
        browser.inspect(name).await;
        browser.go_back().await;
    }
    browser.click("trueup").await;
    browser.shows(&["drifted 1 object", "succeeded"]).await;
    browser.inspect("workspaces").await;
    browser.click("drifted").await;
    browser.click("Revert").await;
    browser.shows(&["0 to add, 1 to change"]).await;
    browser.click("Apply").await;
    browser.shows(&["Apply succeeded"]).await;
    assert_eq!(cluster.get(&first).await.unwrap()["data"], json!({"level": "info"}));

    browser.click("shop").await;
    for (link, name, words) in [
        ("Plans", "plans", "used by apply"),
        ("Applies", "applies", "succeeded"),
        ("Drift", "checks", "1 managed, 1 unmanaged"),
        ("History", "history", "Compare"),
        ("Compare", "comparison", "with the same arguments"),
        ("Audit log", "audit", "sign_in"),
    ] {
        browser.click(link).await;
        browser.shows(&[words]).await;
        browser.inspect(name).await;
    }
    browser.click("Sign out").await;
    browser.shows(&["An admin issues one"]).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, Chromium)"]
async fn a_link_signs_in_and_a_loss_of_data_needs_an_approval_and_a_tick() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let browser = Browser::start(true).await;
    let (workspace, name) = (service.workspace("shop"), crate::support::unique("shop"));
    let namespace = format!("resource \"kubernetes_namespace\" \"shop\" {{\n  metadata {{ name = \"{name}\" }}\n}}\n");
    let release = |version| format!("resource \"terraform_data\" \"release\" {{ triggers_replace = {version} }}\n");
    workspace.apply(cluster.provider() + &namespace + &release(1)).await;
    cluster.create(&format!("/api/v1/namespaces/{name}/configmaps"), json!({"metadata": {"name": "stray"}})).await;
    workspace.put("", json!({"required_approvals": 1})).await.ok();
    let policy =
        "package main\nwarn contains \"<b>a delete</b>\" if \"delete\" in input.resource_changes[_].change.actions";
    workspace.put("/policies/deletes", json!({"source": policy})).await.ok();
    let author = service.issue("planner", None).await;
    let plan = author.workspace("shop").plan(cluster.provider() + &release(2)).await;

    browser.open(&format!("{}/ui/sign-in?next=/ui/plans/{}#token={TOKEN}", service.url, plan.id())).await;
    browser.shows(&["Data loss in 1 change", "stray", "forces replacement", "<b>a delete</b>", "has 0 of 1"]).await;
    assert_eq!(browser.evaluate("location.hash").await, "");
    assert_eq!(browser.evaluate("matchMedia('(prefers-color-scheme: dark)').matches").await, true);
    browser.click("Approve").await;
    browser.shows(&["Approved by admin"]).await;
    browser.inspect("loss").await;
    browser.click("Apply").await;
    browser.click("I accept the loss of data").await;
    browser.click("Apply").await;
    browser.shows(&["steps done"]).await;
}
