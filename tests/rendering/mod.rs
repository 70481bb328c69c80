//! What each way of showing a plan or a diff makes of large values and of large orders.

use serde_json::{Value as Json, json};

use crate::support::cluster::Cluster;
use crate::support::documents::config_map_path;
use crate::support::project::Project;
use crate::support::receiver::Receiver;
use crate::support::service::{Job, Service};
use crate::web::visitor::Visitor;

/// As text, as Markdown and on the web page, where `below` names the tab.
async fn renderings(service: &Service, plan: &Job, below: &str) -> [String; 3] {
    let read = async |format| service.get(&format!("/plans/{}?format={format}", plan.id())).await.text;
    let page = Visitor::signed_in(service).await.read(&format!("/ui/plans/{}{below}", plan.id())).await;
    [read("text").await, read("markdown").await, page]
}

#[track_caller]
fn assert_shows_only_the_change(text: &str) {
    assert!(["setting_87", "old-value", "new-value"].iter().all(|part| text.contains(part)), "{text}");
    assert!(!text.contains("setting_50"), "{text}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn one_changed_setting_is_all_that_a_plan_and_the_history_show() {
    let service = Service::start().await;
    let (workspace, project) = (service.workspace("shop"), Project::on(&service));
    let document = |value: &str| {
        format!(
            r#"locals {{
                 settings = {{ for i in range(100) : "setting_${{i}}" => i == 87 ? "{value}" : "the same" }}
                 texts = [
                   jsonencode(local.settings),
                   yamlencode(local.settings),
                   join(",", [for key, value in local.settings : "${{key}}=${{value}}"]),
                 ]
               }}
               resource "terraform_data" "text" {{
                 count = 3
                 input = local.texts[count.index]
               }}
               resource "terraform_data" "inside" {{ input = {{ texts = local.texts }} }}
               output "texts" {{ value = {{ all = local.texts }} }}"#
        )
    };
    workspace.apply(document("old-value")).await;
    let plan = workspace.plan(document("new-value")).await;
    for text in renderings(&service, &plan, "").await {
        assert_shows_only_the_change(&text);
        assert_eq!(text.matches("new-value").count(), 9, "{text}");
    }
    let whole = &plan.diff("terraform_data.text[0]")[0];
    assert!(whole["path"] == "input" && whole["after"].as_str().unwrap().contains("setting_50"), "{whole}");

    let serial = workspace.carry_out(&plan).await["serial"].clone();
    assert_shows_only_the_change(&project.ok(&format!("snapshot diff {serial}")).await);
    let history = format!("/ui/workspaces/shop/history/diff?to={serial}");
    assert_shows_only_the_change(&Visitor::signed_in(&service).await.read(&history).await);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn one_drifted_setting_is_all_that_a_report_a_message_and_an_overtaken_apply_show() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("shop"), cluster.namespace().await);
    let settings = |value: &str| {
        Json::from_iter((0..100).map(|at| (format!("setting_{at}"), if at == 87 { value } else { "the same" })))
    };
    let document = |level: &str| {
        let data = json!({"config.json": settings("old-value").to_string(), "level": level});
        let metadata = json!({"name": "app", "namespace": namespace});
        let resources = json!({"resource": {"kubernetes_config_map": {"app": {"metadata": metadata, "data": data}}}});
        json!({"files": {"main.tf.json": resources.to_string()}})
    };
    workspace.put("", json!({"drift_interval": "never"})).await.ok();
    workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    workspace.apply(document("info")).await;
    let (receiver, plan) =
        (Receiver::of(&workspace, &["drift.detected"]).await, workspace.plan(document("debug")).await);
    let edit = json!({"data": {"config.json": settings("new-value").to_string()}});
    cluster.patch(&format!("{}?fieldManager=kubectl-edit", config_map_path("app", &namespace)), edit).await;

    let page = format!("/ui/drift/{}", workspace.drift().await.with_status("drifted").id());
    assert_shows_only_the_change(&Visitor::signed_in(&service).await.read(&page).await);
    assert_shows_only_the_change(&Project::on(&service).run("drift").await.stdout);
    let told = r#"kubernetes_config_map.app was changed by kubectl-edit: data["config.json"].setting_87"#;
    assert_eq!(receiver.taken(1).await[0]["data"]["details"], json!([told]));
    assert_shows_only_the_change(workspace.carry_out(&plan).await.error()["detail"].as_str().unwrap());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_reasons_for_depends_on_between_modules_grow_with_the_plan() {
    const BLOCKS: usize = 60;
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let root = "module \"a\" { source = \"./m\" }\nmodule \"b\" {\n source = \"./m\"\n depends_on = [module.a]\n}";
    // Each second block also has an edge that no other has.
    let block = |at: usize| {
        format!(
            "resource \"terraform_data\" \"r{at}\" {{ input = {} }}\n",
            match at % 2 {
                0 => "null".to_owned(),
                _ => format!("terraform_data.r{}.id", at - 1),
            }
        )
    };
    let files = json!({"main.tf": root, "m/main.tf": String::from_iter((0..BLOCKS).map(block))});
    for (destroy, first, reason) in [
        (false, "module.a.", "uses each of module.a.terraform_data.r"),
        (true, "module.b.", "and 59 others used module.a.terraform_data.r"),
    ] {
        let plan = workspace.plan(json!({"files": files, "destroy": destroy})).await;
        let edges: usize =
            plan["steps"].as_array().unwrap().iter().map(|it| it["after"].as_array().unwrap().len()).sum();
        assert_eq!(edges, 3 * BLOCKS);
        let [text, markdown, page] = renderings(&service, &plan, "/order").await;
        for text in [text, markdown] {
            let (_, order) = text.split_once("Order of steps").unwrap();
            assert!(order.contains("bundle 1: 1-60\n") && order.len() < 400 * BLOCKS, "{order}");
        }
        assert!(page.contains(reason) && page.contains("bundle 1"), "{page}");
        assert!(plan.steps()[..BLOCKS].iter().all(|step| step.contains(first)), "{plan}");
        workspace.carry_out(&plan).await.with_status("succeeded");
    }
}
