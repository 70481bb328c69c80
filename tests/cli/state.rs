use serde_json::json;

use super::{data, output};
use crate::support::project::Project;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn state_is_listed_shown_moved_and_forgotten() {
    let service = Service::start().await;
    let (project, workspace) = (Project::on(&service), service.workspace("shop"));
    let document =
        data("a", "{ pin = sensitive(4711), team = \"ops\" }") + "resource \"terraform_data\" \"b\" {\n  count = 2\n}";
    project.write("main.tf", document).ok("apply --auto-approve").await;

    assert_eq!(project.ok("state list terraform_data.b").await, "terraform_data.b[0]\nterraform_data.b[1]\n");
    project.run("state show terraform_data.a").await.exited(0).saying(&["pin  = (sensitive)", "team = \"ops\""]);
    project.run("state show terraform_dta.a").await.exited(1).saying(&["Did you mean terraform_data.a?"]);

    assert_eq!(project.ok("state rm terraform_data.a --dry-run").await, "Would forget terraform_data.a\n");
    assert_eq!(
        project.ok("state mv terraform_data.a terraform_data.c").await,
        "Moved terraform_data.a to terraform_data.c\n"
    );
    assert_eq!(project.json("state rm terraform_data.b[1]").await["removed"], json!(["terraform_data.b[1]"]));
    assert_eq!(workspace.addresses().await, ["terraform_data.b[0]", "terraform_data.c"]);
    assert_eq!(each(&project.json("snapshot list --limit 2").await, &["cause"]), ["remove", "move"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_pulled_state_is_pushed_into_another_workspace() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", data("a", "[sensitive(\"x\"), 1e30]")).ok("apply --auto-approve").await;
    let file = project.ok("state pull").await;

    project.write("old.tfstate", &file).run("state push old.tfstate").await.exited(1).saying(&["has been applied"]);
    project
        .run("state push old.tfstate --workspace copy --dry-run")
        .await
        .exited(0)
        .saying(&["Would take over 1 object"]);
    assert_eq!(service.get("/workspaces/copy").await.status, 404);
    project.run_with_input("state push - --workspace copy", &file).await.exited(0);
    project.ok("plan --workspace copy --detailed-exitcode").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_rollback_applies_an_earlier_snapshots_documents_and_variables() {
    let service = Service::start().await;
    let project = Project::on(&service).with_variable("TF_VAR_size", "1");
    let document = data("a", "var.size") + &output("size", "var.size") + "variable \"size\" {\n  type = number\n}\n";
    let first = project.write("main.tf", document).json("apply --auto-approve").await["serial"].clone();
    let project = project.with_variable("TF_VAR_size", "2");
    let second = project.write("more.tf", data("b", "1")).json("apply --auto-approve").await["serial"].clone();

    let diff = project.run(&format!("snapshot diff {first} {second}")).await.exited(0);
    let diff = diff.saying(&[
        "input = 1 -> 2",
        "terraform_data.b was added",
        "size = 1 -> 2",
        "1 added, 1 changed, 0 removed",
    ]);
    assert_eq!(project.ok(&format!("snapshot diff {second}")).await, diff.stdout);
    assert_eq!(project.ok(&format!("state list --snapshot {first}")).await, "terraform_data.a\n");

    project.run_with_input(&format!("rollback {first}"), "yes\n").await.exited(0).saying(&["1 changed, 1 destroyed"]);
    assert_eq!(project.ok("output size").await, "1\n");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_sensitive_output_shows_only_when_it_is_asked_for() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let secret = "output \"token\" {\n  value = \"hunter2\"\n  sensitive = true\n}\n";
    project.write("main.tf", output("labels", "{ team = \"ops\" }") + secret).ok("apply --auto-approve").await;

    assert_eq!(project.ok("output").await, "labels = {\n  team = \"ops\"\n}\ntoken = (sensitive)\n");
    assert_eq!(project.json("output").await["token"]["value"], json!(null));
    assert_eq!(project.json("output --show-sensitive").await["token"]["value"], "hunter2");
    assert_eq!(project.json("output labels").await, json!({"team": "ops"}));
    assert_eq!(project.ok("output --raw token").await, "hunter2");
    project.run("output tokne").await.exited(1).saying(&["Did you mean \"token\"?"]);
}
