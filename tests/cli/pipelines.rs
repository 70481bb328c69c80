//! The commands and flags of scripts that were written for Terraform.

use std::process::Command;

use serde_json::json;

use super::{data, output};
use crate::support::project::{Project, Run};
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plan_file_is_shown_and_applied_and_never_outlives_a_failed_plan() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", data("a", "\"x\"") + &output("all", "toset([terraform_data.a.output])"));
    project.ok("init -input=false -upgrade -backend=false").await;
    project.ok("plan -input=false -lock-timeout=60s -parallelism=4 -compact-warnings -out=tfplan").await;
    assert_eq!(each(&project.json("show tfplan").await["resource_changes"], &["address"]), ["terraform_data.a"]);
    project.run("apply -target=terraform_data.b tfplan").await.exited(1).saying(&["applied as it is"]);
    project.run("apply main.tf").await.exited(1).saying(&["nor a plan file"]);
    project.write("main.tf", "edited since {").ok("apply -lock=false -auto-approve=false tfplan").await;
    let all = &project.json("output").await["all"];
    assert_eq!((&all["value"], &all["type"]), (&json!(["x"]), &json!(["set", "string"])));

    project.run("plan -out tfplan").await.exited(1);
    assert!(!project.folder.join("tfplan").exists());
    assert_eq!(each(&project.json("plans").await, &["status"]), ["failed", "ready"]);
    project.run("applies").await.exited(0).saying(&["shop", "succeeded"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn tf_cli_args_rank_below_the_command_line() {
    let service = Service::start().await;
    let project = Project::on(&service)
        .with_variable("TF_CLI_ARGS", "-no-color")
        .with_variable("TF_CLI_ARGS_apply", "-auto-approve -var 'a=two words' -var=b=low -parallelism=2");
    project.write("main.tf", "variable \"a\" {}\nvariable \"b\" {}\n".to_owned() + &output("it", "[var.a, var.b]"));
    project.run("apply -auto-approve=false").await.exited(1).saying(&["Nothing was changed"]);
    project.ok("--chdir . apply -var b=high -parallelism=1").await;
    assert_eq!(project.json("output it").await, json!(["two words", "high"]));
    let project = project.with_variable("TF_CLI_ARGS", "-var=b=general");
    project.ok("apply").await;
    let project = project.with_variable("TF_CLI_ARGS", "");
    assert_eq!(project.json("output it").await, json!(["two words", "general"]));
    let project = project.with_variable("TF_CLI_ARGS_state_list", "'open");
    project.run("state list").await.exited(1).saying(&["TF_CLI_ARGS_state_list has an unclosed quote"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn workspaces_are_made_and_selected_as_in_terraform() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", output("name", "terraform.workspace"));
    project.run("workspace select prod").await.exited(1).saying(&["workspace new prod"]);
    for line in ["workspace new prod", "workspace select -or-create dev", "workspace select default"] {
        project.ok(line).await;
        project.ok("apply -auto-approve").await;
        assert_eq!(project.ok("output -raw name").await, line.rsplit(' ').next().unwrap());
    }
    project.run("workspace new prod").await.exited(1).saying(&["exists already"]);
    project.ok("workspace select prod").await;
    assert_eq!(project.ok("output -raw name").await, "prod");
    assert_eq!(each(&project.json("workspace list").await, &["name"]), ["shop", "shop.dev", "shop.prod"]);

    service.workspace("old").put("", json!({})).await.ok();
    project.ok("workspace new old").await;
    project.ok("workspace select prod").await;
    assert!(project.ok("workspace delete old").await.contains("shop.old"));
    let as_terraform = async |line| {
        let mut command = project.command(line);
        std::os::unix::process::CommandExt::arg0(&mut command, "terraform");
        Run::of(command, "").await
    };
    as_terraform("workspace delete old").await.exited(1).saying(&["shop.old"]);
    as_terraform("workspace delete prod").await.exited(1).saying(&["selected"]);
    service.workspace("old").get("").await.ok();
    assert_eq!(as_terraform("workspace show").await.stdout, "prod\n");
    assert_eq!(as_terraform("workspace list -var a=1 -var-file=none").await.stdout, "  default\n  dev\n* prod\n");
    project.with_variable("TF_WORKSPACE", "dev").run("workspace select prod").await.exited(1).saying(&["overrules"]);
}

#[tokio::test]
async fn what_is_unsupported_is_named_and_no_guess_is_destructive() {
    let project = Project::without_server();
    project.run("plan -state=old.tfstate").await.exited(1).saying(&["no `--state`"]);
    project.run("graph -verbose").await.exited(1).saying(&["'--verbose'"]);
    project.run("providers lock").await.exited(1).saying(&["no `providers lock`"]);
    for (line, guess) in [("deploy", "destroy"), ("workspace delegate x", "delete"), ("apply -destiny", "destroy")] {
        assert!(!project.run(line).await.exited(1).said().contains(guess), "{line}");
    }
}

#[tokio::test]
async fn the_graph_and_the_providers_need_no_server() {
    let project = Project::without_server();
    let pinned = "terraform {\n required_providers {\n k = { source = \"a/b\", version = \"~> 1\" }\n }\n}\n";
    let call = "module \"m\" {\n source = \"./m\"\n depends_on = [terraform_data.a, terraform_data.b]\n}\n";
    project.write("main.tf", data("a", "1") + &data("b", "terraform_data.a.id") + call);
    project.write("m/main.tf", data("c", "1") + pinned);
    let graph = project.ok("graph").await;
    assert_eq!(
        Vec::from_iter(graph.lines().filter(|line| line.contains("->"))),
        [r#"  "module.m.terraform_data.c" -> "terraform_data.b";"#, r#"  "terraform_data.b" -> "terraform_data.a";"#]
    );
    assert_eq!(project.json("providers").await["module.m"]["registry.terraform.io/a/b"], json!(["~> 1"]));
    assert_eq!(project.ok("get -update").await, "Found 1 module.\n");
    assert!(project.ok("-version").await.starts_with("Terraform v1."));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools)"]
async fn terragrunt_passes_one_units_outputs_to_another() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let secret = "output \"key\" {\n value = \"hunter2-${var.from}\"\n sensitive = true\n}\n";
    project.write("modules/net/main.tf", "variable \"from\" {}\n".to_owned() + &output("ids", "[var.from]") + secret);
    project.write("modules/app/main.tf", "variable \"seen\" {}\n".to_owned() + &output("seen", "sha1(var.seen)"));
    for stage in ["dev", "prod"] {
        let net = format!("terraform {{ source = \"../../modules/net\" }}\ninputs = {{ from = \"{stage}\" }}\n");
        let app = r#"terraform { source = "../../modules/app" }
            dependency "net" {
              config_path  = "../net"
              mock_outputs = { ids = ["mock"], key = "mock" }
              mock_outputs_allowed_terraform_commands = ["plan"]
            }
            inputs = { seen = "${dependency.net.outputs.ids[0]} ${dependency.net.outputs.key}" }"#;
        project.write(&format!("{stage}/net/terragrunt.hcl"), net).write(&format!("{stage}/app/terragrunt.hcl"), app);
    }
    project.commit(".").await;
    for action in ["plan", "apply"] {
        let mut terragrunt = Command::new(format!("{}/bin/terragrunt", std::env::var("TRUEUP_TEST_TOOLS").unwrap()));
        terragrunt.current_dir(&project.folder).envs(project.environment.clone());
        terragrunt.env("TG_TF_PATH", env!("CARGO_BIN_EXE_trueup")).args(["run", "--all", "--non-interactive", action]);
        assert!(!Run::of(terragrunt, "").await.exited(0).said().contains("hunter2"));
    }
    for stage in ["dev", "prod"] {
        let expected = hex::encode(<sha1::Sha1 as sha1::Digest>::digest(format!("{stage} hunter2-{stage}")));
        assert_eq!(project.ok(&format!("output -raw seen --workspace {stage}-app")).await, expected);
    }
    assert!(!project.ok("output -json --workspace dev-net").await.contains("hunter2"));
}
