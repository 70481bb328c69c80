use serde_json::json;

use super::Fixture;
use crate::support::documents::{config_map, config_map_path};
use crate::support::eventually;
use crate::support::project::{Project, Run};
use crate::support::receiver::Receiver;
use crate::support::service::each;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_revert_undoes_all_but_what_is_acknowledged() {
    let fixture = Fixture::new().await;
    let project = Project::on(&fixture.service).with_variable("TRUEUP_WORKSPACE", "w");
    project.run("drift revert").await.exited(1).saying(&["no drift"]);
    fixture.edit("app", json!({"level": "debug"})).await;
    fixture.cluster.delete(&config_map_path("web", &fixture.namespace)).await;
    project.ok("drift acknowledge kubernetes_config_map.app").await;
    project.run("drift").await.saying(&["changed by kubectl-edit", "acknowledged by admin"]);
    project.ok("drift revert --auto-approve").await;
    assert_eq!([fixture.level("app").await, fixture.level("web").await], ["debug", "info"]);
    project.ok("drift revert kubernetes_config_map.app --auto-approve").await;
    assert_eq!(fixture.level("app").await, "info");
    project.run("drift history").await.exited(0).saying(&["drifted", "clean"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_automatic_revert_restores_and_leaves_acknowledged_drift() {
    let fixture = Fixture::new().await;
    let receiver = Receiver::of(&fixture.workspace, &["apply.ended", "plan.waiting"]).await;
    fixture.edit("app", json!({"level": "debug"})).await;
    fixture.acknowledge().await;
    fixture.workspace.put("", json!({"auto_revert": true})).await.ok();
    for round in 1..=2 {
        fixture.edit("web", json!({"level": "debug"})).await;
        fixture.workspace.drift().await.with_status("drifted");
        let reverts = "applies WHERE requested_by = 'trueup (auto-revert)' AND status = 'succeeded'";
        let rechecks = "drift_checks WHERE cause = 'apply' AND finished_at IS NOT NULL";
        for rows in [reverts, rechecks] {
            eventually("the revert", async || (fixture.service.database.count(rows).await >= round).then_some(()))
                .await;
        }
        assert_eq!([fixture.level("app").await, fixture.level("web").await], ["debug", "info"]);
    }
    assert!(receiver.types(2).await.iter().all(|kind| kind == "apply.ended"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_automatic_revert_that_would_delete_waits_for_a_person() {
    let fixture = Fixture::new().await;
    let receiver = Receiver::of(&fixture.workspace, &["plan.waiting"]).await;
    fixture.workspace.put("", json!({"auto_revert": true})).await.ok();
    let path = config_map_path("app", &fixture.namespace);
    fixture.cluster.patch(&path, json!({"data": {"level": "debug"}, "immutable": true})).await;
    fixture.workspace.drift().await.with_status("drifted");
    let waiting = receiver.taken(1).await.remove(0);
    assert_eq!(waiting["data"]["details"], json!(["replace kubernetes_config_map.app"]));
    fixture.workspace.drift().await;
    assert_eq!((fixture.service.database.count("applies").await, fixture.level("app").await), (1, json!("debug")));

    fixture
        .service
        .post(&format!("/plans/{}/approvals", waiting["data"]["id"].as_str().unwrap()), json!(null))
        .await
        .ok();
    eventually("the revert", async || (fixture.level("app").await == "info").then_some(())).await;
    assert_eq!(fixture.service.database.count("plans WHERE reverts").await, 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn accepting_drift_edits_the_literals_and_the_next_plan_is_empty() {
    let fixture = Fixture::new().await;
    let project = Project::on(&fixture.service).with_variable("TRUEUP_WORKSPACE", "w");
    let document = format!(
        "\u{feff}# Ours\n{}{}",
        config_map("app", &fixture.namespace, "# keep me"),
        config_map("web", &fixture.namespace, "").trim_end()
    )
    .replace('\n', "\r\n");
    project.write("my main.tf", &document).ok("apply --auto-approve").await;
    fixture.edit("app", json!({"level": "a \"b\" ${c}\n", "new key": null, "x.y": "1"})).await;
    let labels = json!({"metadata": {"labels": {"team": "shop", "tier": "1"}}, "data": {"level": null}});
    fixture.cluster.patch(&config_map_path("web", &fixture.namespace), labels).await;

    let (patch, read) =
        (project.ok("drift accept").await, || std::fs::read_to_string(project.folder.join("my main.tf")).unwrap());
    project.ok("drift accept --write").await;
    let edited = read();
    assert!(
        edited.contains("  data = { level = \"a \\\"b\\\" $${c}\\n\", \"x.y\" = \"1\" }\r\n  # keep me\r\n"),
        "{edited}"
    );
    assert!(!edited.replace("\r\n", "").contains('\n') && edited.starts_with("\u{feff}# Ours"));
    project.run("plan --detailed-exitcode").await.exited(0);
    project.run("drift accept --write").await.exited(1).saying(&["not as it was last applied"]);

    project.write("my main.tf", &document);
    let mut git = std::process::Command::new("git");
    git.current_dir(&project.folder).args(["apply", "--unidiff-zero"]);
    Run::of(git, &patch).await.exited(0);
    assert_eq!(read(), edited);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_is_no_literal_is_left_with_the_reason() {
    let fixture = Fixture::new().await;
    let computed = config_map("app", &fixture.namespace, "").replace("\"info\"", "lower(\"INFO\")");
    fixture.workspace.apply(computed + &config_map("web", &fixture.namespace, "count = 1")).await;
    fixture.edit("app", json!({"level": "debug"})).await;
    fixture.edit("web", json!({"level": "debug"})).await;
    fixture.workspace.drift().await;
    let acceptance = fixture.workspace.post("/drift/accept", json!({})).await.ok();
    let reasons = each(&acceptance["left"], &["reason"]);
    assert!(reasons[0].ends_with("main.tf:6:20") && reasons[1].contains("count"), "{reasons:?}");
    assert_eq!(acceptance["patch"], "");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn adopted_objects_import_with_no_change() {
    let Fixture { service, cluster, namespace, workspace } = Fixture::new().await;
    for name in ["a-b", "a.b"] {
        let object = json!({"metadata": {"name": name}, "data": {"k": name}});
        cluster.create(&format!("/api/v1/namespaces/{namespace}/configmaps"), object).await;
    }
    let project = Project::on(&service).with_variable("TRUEUP_WORKSPACE", "w");
    project.write("main.tf", config_map("app", &namespace, "") + &config_map("web", &namespace, ""));
    project.run("drift adopt kubernetes_config_map:none").await.exited(1).saying(&["no unmanaged object"]);
    project.ok("drift adopt --out adopted.tf").await;
    assert_eq!(each(&project.json("plan").await["changes"], &["action"]), ["import"; 2]);
    project.ok("apply --auto-approve").await;
    assert_eq!(workspace.drift().await.with_status("clean")["unmanaged"], json!([]));
}
