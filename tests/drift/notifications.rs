use serde_json::json;

use super::Fixture;
use crate::support::documents::{config_map, data};
use crate::support::eventually;
use crate::support::project::Project;
use crate::support::receiver::Receiver;
use crate::support::service::Service;

const DRIFT: [&str; 3] = ["drift.detected", "drift.cleared", "drift.check_failed"];

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn each_change_is_told_once_and_an_outage_clears_nothing() {
    let fixture = Fixture::new().await;
    let (workspace, cluster) = (&fixture.workspace, &fixture.cluster);
    let receiver = Receiver::of(workspace, &DRIFT).await;
    let check_twice = async |status| {
        workspace.drift().await.with_status(status);
        workspace.drift().await.with_status(status);
    };
    check_twice("clean").await;
    fixture.edit("app", json!({"level": "debug", "size": "1"})).await;
    check_twice("drifted").await;
    fixture.edit("app", json!({"size": null})).await;
    check_twice("drifted").await;
    workspace.connect("kubernetes", cluster.connection("wrong")).await;
    check_twice("failed").await;
    workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    check_twice("drifted").await;
    fixture.edit("app", json!({"level": "info"})).await;
    check_twice("clean").await;

    assert_eq!(receiver.types(3).await, ["drift.detected", "drift.check_failed", "drift.cleared"]);
    let attempts = receiver.attempts();
    assert!(attempts.iter().all(|attempt| attempt.is_signed));
    let details = json!(["kubernetes_config_map.app was changed by kubectl-edit: data[\"level\"], data[\"size\"]"]);
    assert_eq!(attempts[0].body["data"]["details"], details);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn messages_outlast_a_failing_endpoint_and_a_crash_in_their_order() {
    let mut service = Service::start().await;
    let workspace = service.workspace("w");
    let receiver = Receiver::of(&workspace, &["apply.ended"]).await;
    receiver.answer_with(&[500, 302, 429]);
    let mut applies = Vec::new();
    for input in ["x", "y"] {
        applies.push(json!(workspace.carry_out(&workspace.plan(data("a", input)).await).await.id()));
    }
    eventually("a failure", async || {
        workspace.get("/notifications").await["items"][0]["last_error"].as_str().map(drop)
    })
    .await;
    service.restart().await;
    assert_eq!(Vec::from_iter(receiver.taken(2).await.iter().map(|body| body["data"]["id"].clone())), applies);
    let attempts = receiver.attempts();
    assert!(attempts[..4].iter().all(|attempt| attempt.id == attempts[0].id) && attempts[4].id != attempts[0].id);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_endpoint_that_is_gone_gets_no_more_until_it_is_stored_again() {
    let service = Service::start().await;
    let (project, receiver) = (Project::on(&service), Receiver::start().await);
    let url = format!("{}/T0KEN\r\n", receiver.url);
    project.run_with_input("notification set ops", &url).await.exited(0).saying(&["whsec_"]);
    project.ok("notification test ops").await;
    receiver.answer_with(&[410]);
    service.workspace("shop").apply(data("a", "x")).await;
    let listed = eventually("the endpoint to be off", async || {
        Some(project.ok("notification list").await).filter(|it| it.contains("disabled"))
    })
    .await;
    assert!(!listed.contains("T0KEN") && !service.process.log().contains("T0KEN"));
    assert!(!project.run_with_input("notification set ops", &url).await.exited(0).said().contains("whsec_"));
    assert_eq!(receiver.types(2).await, ["test", "apply.ended"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn users_text_is_plain_text_in_slack() {
    const HOSTILE: &str = "<!channel> @here `x` <b>";
    let fixture = Fixture::new().await;
    let receiver = Receiver::start().await;
    fixture
        .workspace
        .apply(config_map("keyed", &fixture.namespace, &format!("for_each = toset([\"{HOSTILE}\"])")))
        .await;
    let endpoint = json!({"url": receiver.url, "format": "slack", "events": DRIFT});
    fixture.workspace.put("/notifications/chat", endpoint).await.ok();
    fixture.edit("keyed", json!({"level": "@everyone"})).await;
    fixture.workspace.drift().await;
    let mut message = receiver.taken(1).await.remove(0);
    let details = message["blocks"][1]["text"].take();
    assert!(details["type"] == "plain_text" && details["text"].as_str().unwrap().contains(HOSTILE), "{details}");
    assert!(!message.to_string().contains(['@', '<', '`']), "{message}");
}
