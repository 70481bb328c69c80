use serde_json::json;

use super::data;
use crate::support::cluster::Cluster;
use crate::support::project::Project;
use crate::support::service::{Service, each};

pub(super) fn config_map(namespace: &str) -> String {
    format!(
        r#"resource "kubernetes_config_map" "app" {{
             metadata {{
               name      = "app"
               namespace = "{namespace}"
             }}
             data = {{ level = "info" }}
           }}
        "#
    )
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn drift_names_the_attribute_and_an_apply_undoes_it() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (project, namespace) = (Project::on(&service), cluster.namespace().await);
    let path = format!("/api/v1/namespaces/{namespace}/configmaps/app");
    project.write("main.tf", cluster.provider() + &config_map(&namespace)).ok("apply --auto-approve").await;

    cluster.patch(&path, json!({"data": {"level": "debug"}})).await;
    let report = project.run("drift --detailed-exitcode").await.exited(2);
    report.saying(&["kubernetes_config_map.app has changed", r#"~ data["level"] = "info" -> "debug""#]);
    project.ok("apply --auto-approve").await;
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], "info");
    project.run("drift --detailed-exitcode").await.exited(0).saying(&["No drift"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_is_deferred_is_applied_by_a_follow_up_plan() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (project, namespace) = (Project::on(&service), cluster.namespace().await);
    let url = format!("{:?}", cluster.url);
    let provider = cluster.provider().replace(&url, "terraform_data.cluster.output");
    project.write("main.tf", data("cluster", &url) + &provider + &config_map(&namespace));

    let applied = project.run_with_input("apply", "yes\nyes\n").await.exited(0);
    let applied = applied.saying(&["Deferred to a follow-up plan", "kubernetes_config_map.app: created"]);
    assert_eq!(applied.stderr.matches("Make these changes").count(), 2);
    assert!(cluster.get(&format!("/api/v1/namespaces/{namespace}/configmaps/app")).await.is_some());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_plan_file_that_leaves_work_undone_is_no_success() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (project, url) = (Project::on(&service), format!("{:?}", cluster.url));
    let provider = cluster.provider().replace(&url, "terraform_data.cluster.output");
    project.write("main.tf", data("cluster", &url) + &provider + &config_map(&cluster.namespace().await));
    project.ok("plan -out=../p").await;
    project.run("apply ../p").await.exited(1).saying(&["1 added", "The plan deferred 1 block"]);
    project.ok("plan -out=../p").await;
    project.ok("apply ../p").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_import_writes_imports_the_object_unchanged() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (project, namespace) = (Project::on(&service), cluster.namespace().await);
    let home = format!("/api/v1/namespaces/{namespace}");
    let metadata = json!({"name": "app", "labels": {"example.com/team": "ops"}});
    let texts = json!({"run.sh": "echo ${HOME}\n  %{x}\n", "odd": "\"a\"\\\t\r\n\u{1b}", "empty": ""});
    let made = cluster.create(&format!("{home}/configmaps"), json!({"metadata": metadata, "data": texts})).await;
    cluster.create(&format!("{home}/secrets"), json!({"metadata": metadata, "stringData": {"pin": "hunter2"}})).await;

    project.write("main.tf", cluster.provider().replace("  host", "  alias = \"eu\"\n  host").trim_end());
    for target in ["kubernetes_config_map", "kubernetes_secret.app"] {
        project.ok(&format!("import {target} {namespace}/app --provider kubernetes.eu --out main.tf")).await;
    }
    assert!(!std::fs::read_to_string(project.folder.join("main.tf")).unwrap().contains("hunter2"));
    assert_eq!(each(&project.json("plan").await["changes"], &["action"]), ["import", "import"]);
    project.run("apply --auto-approve").await.exited(0).saying(&["2 imported"]);
    assert_eq!(cluster.get(&format!("{home}/configmaps/app")).await.unwrap(), made);

    let absent = project.run(&format!("import kubernetes_secret {namespace}/absent --provider kubernetes.eu")).await;
    assert_eq!(absent.exited(1).saying(&["absent"]).stdout, "");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_plan_without_a_refresh_misses_an_edit_by_hand_and_its_apply_does_not() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (project, namespace) = (Project::on(&service), cluster.namespace().await);
    let (path, document) = (format!("/api/v1/namespaces/{namespace}/configmaps/app"), config_map(&namespace));
    project.write("main.tf", cluster.provider() + &document).ok("apply --auto-approve").await;
    cluster.patch(&path, json!({"data": {"level": "debug"}})).await;
    project.run("plan -detailed-exitcode").await.exited(2);
    project.ok("plan -refresh=false -detailed-exitcode").await;
    project.run("plan -refresh=false -refresh-only").await.exited(1).saying(&["does not go with"]);

    project.write("main.tf", cluster.provider() + &document.replace("info", "warn"));
    project.run("apply -refresh=false -auto-approve").await.exited(1).saying(&["debug"]);
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], "debug");
    project.ok("refresh").await;
    project.ok("apply -refresh=false -auto-approve").await;
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], "warn");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn generated_configuration_imports_the_object_unchanged() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (project, namespace) = (Project::on(&service), cluster.namespace().await);
    let object = json!({"metadata": {"name": "app"}, "data": {"level": "${info}"}});
    cluster.create(&format!("/api/v1/namespaces/{namespace}/configmaps"), object).await;
    let import = "variable \"name\" {}\nimport {\n to = kubernetes_config_map.app\n id = \"SPACE/${var.name}\"\n}\n";
    project.write("main.tf", cluster.provider() + &import.replace("SPACE", &namespace));

    project.run("plan -var name=app").await.exited(1).saying(&["Nothing to import into"]);
    project.run("plan -var name=none -generate-config-out=new.tf").await.exited(1).saying(&["main.tf", "none"]);
    let plan = project.json("plan -var name=app -generate-config-out=new.tf").await;
    assert_eq!(each(&plan["changes"], &["action", "address"]), ["import kubernetes_config_map.app"]);
    project.run("plan -var name=app -generate-config-out=new.tf").await.exited(1).saying(&["exists already"]);
}
