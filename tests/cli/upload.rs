use serde_json::{Value, json};

use super::{data, output};
use crate::support::project::Project;
use crate::support::service::Service;

async fn planned(project: &Project, line: &str) -> Value {
    project.json(line).await["outputs"]["it"]["value"].clone()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn variables_rank_as_in_terraform() {
    let service = Service::start().await;
    let project =
        Project::on(&service).with_variable("TF_VAR_a", "[\"environment\"]").with_variable("TF_VAR_unused", "1");
    project.write("main.tf", output("it", "var.a[0]") + "variable \"a\" {\n  type = list(string)\n}\n");
    assert_eq!(planned(&project, "plan").await, "environment");
    for (file, content) in [
        ("terraform.tfvars", "a = [\"terraform.tfvars\"]"),
        ("terraform.tfvars.json", r#"{"a": ["terraform.tfvars.json"]}"#),
        ("a.auto.tfvars", "a = [\"a.auto.tfvars\"]"),
        ("b.auto.tfvars", "a = [\"b.auto.tfvars\"]"),
    ] {
        assert_eq!(planned(project.write(file, content), "plan").await, file);
    }
    project.write("../prod.tfvars", "\u{feff}a = [\"file\"]\r\n");
    assert_eq!(planned(&project, "plan --var a=[\"x=y\"] --var-file ../prod.tfvars").await, "file");
    assert_eq!(planned(&project, "plan --var-file ../prod.tfvars --var a=[\"x=y\"]").await, "x=y");
    project.run("plan --var b=1").await.exited(1).saying(&["\"b\""]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_shared_variable_file_may_set_more_than_is_declared() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project
        .write("main.tf", output("it", "var.a") + "variable \"a\" {}\n")
        .write("common.tfvars", "a = 1\nregion = 2\n");
    let run = project.run("plan --json --var-file common.tfvars").await.exited(0).saying(&["region"]);
    assert_eq!(run.json()["outputs"]["it"]["value"], 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_upload_holds_the_called_folders_and_nothing_private() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let call = "module \"m\" {\n  source = \"../modules/m\"\n}\n";
    let listing = r#"[fileset(".", "**"), fileset("..", "modules/m/*"), filebase64("logo.png")]"#;
    project.write("main.tf", output("it", listing) + call);
    project.write("logo.png", [0xff, 0, 1]).write(".terraformignore", "*.key\n").write("../modules/m/main.tf", "");
    for name in ["a.key", "terraform.tfstate", ".terraform/x", "../modules/uncalled/main.tf", "../notes/a.txt"] {
        project.write(name, "");
    }
    let own = [".terraformignore", "logo.png", "main.tf"];
    assert_eq!(planned(&project, "plan").await, json!([own, ["modules/m/main.tf"], "/wAB"]));

    for (question, answer) in
        [(r#"fileset("../notes", "*")"#, json!(["a.txt"])), (r#"fileexists("../notes/a.txt")"#, json!(true))]
    {
        project.write("main.tf", output("it", question) + call);
        project.run("plan").await.exited(1).saying(&["not uploaded", "--include"]);
        assert_eq!(planned(&project, "plan --include ../notes").await, answer);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_folder_of_the_same_name_cannot_take_a_workspace_unasked() {
    let service = Service::start().await;
    let (first, second) = (Project::on(&service), Project::on(&service));
    first.write("main.tf", data("a", "1")).ok("apply --auto-approve").await;
    second.write("main.tf", data("b", "1"));
    for line in ["plan", "apply --auto-approve", "destroy --auto-approve", "state rm terraform_data.a"] {
        second.run(line).await.exited(1).saying(&[first.folder.to_str().unwrap(), "--workspace shop"]);
    }
    assert_eq!(service.workspace("shop").addresses().await, ["terraform_data.a"]);
    second.ok("plan --workspace shop").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn clones_share_a_workspace_and_record_their_commit() {
    let service = Service::start().await;
    let (first, second) = (Project::on(&service), Project::on(&service));
    let commit = first.write("main.tf", data("a", "1")).commit("..").await;
    first.git(".", "remote add origin https://ci:hunter2@git.example.com/ops/infra.git").await;
    let apply = first.json("apply --auto-approve").await;
    assert_eq!((&apply["commit"], &apply["requested_by"]), (&json!(commit), &json!("admin")));

    let commit = second.write("main.tf", data("a", "1")).commit("..").await;
    second.git(".", "remote add origin git@git.example.com:ops/infra").await;
    let plan = second.write("more.tf", "").json("plan").await;
    assert_eq!(
        (&plan["origin"], &plan["commit"]),
        (&json!("git.example.com/ops/infra//shop"), &json!(commit + "-dirty"))
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_git_ignored_files_that_are_sent_are_named() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project
        .write("main.tf", data("a", "1"))
        .write("../.gitignore", ".env\nbuild/\n*.tfstate\n*.key\n")
        .commit("..")
        .await;
    assert!(!project.run("plan").await.exited(0).said().contains("git-ignored"));
    for name in [".env", "build/app.zip", "terraform.tfstate", "a.key", "untracked", "../.env"] {
        project.write(name, "");
    }
    let run = project.write(".terraformignore", "*.key\n").run("plan").await.exited(0);
    run.saying(&["Sending 2 git-ignored files: .env, build/app.zip. .terraformignore"]);

    std::os::unix::fs::symlink("../.env", project.folder.join("settings")).unwrap();
    let target = project.folder.with_file_name(".env");
    project.run("plan").await.exited(0).saying(&["Sending 3 git-ignored files", target.to_str().unwrap()]);
}
