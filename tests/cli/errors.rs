use tokio::net::TcpSocket;

use super::data;
use crate::support::project::Project;
use crate::support::service::{Service, TOKEN, each};

#[tokio::test]
async fn validate_lists_everything_at_once_without_a_server() {
    let project = Project::without_server();
    project.write("main.tf", data("a", "1")).run("validate").await.exited(0).saying(&["is valid"]);

    project.write("cloud.tf", "resource \"aws_instance\" \"a\" {}\nmodule \"m\" {\n  source = \"./m\"\n}\n");
    project.write("m/main.tf", "resource \"terraform_data\" \"b\" {\n  inptu = 1\n  input = convert(1)\n}\n");
    let report = project.run("validate --json").await.exited(1).json();
    let expected = ["unsupported cloud.tf 1", "unknown_attribute m/main.tf 2", "unsupported m/main.tf 3"];
    assert_eq!(each(&report["diagnostics"], &["code", "file", "line"]), expected);
    let shown = project.run("validate").await.exited(1);
    shown.saying(&["--> m/main.tf:2:3", "2 |   inptu = 1", "Did you mean \"input\"?", "1 mistake, 2 unsupported"]);
}

#[tokio::test]
async fn a_module_that_cannot_be_fetched_is_reported_once_at_each_call() {
    let project = Project::without_server();
    let call = |name| format!("module \"{name}\" {{ source = \"hg::https://ci:hunter2@example.com/a\" }}\n");
    let report = project.write("main.tf", call("a") + &call("b")).run("validate --json").await.exited(1).json();
    assert_eq!(
        each(&report["diagnostics"], &["code", "file", "line"]),
        ["unsupported main.tf 1", "unsupported main.tf 2"]
    );
    assert!(!project.run("validate").await.saying(&["main.tf:2:1"]).said().contains("hunter2"));
}

#[tokio::test]
async fn a_mistake_in_the_command_is_not_taken_for_changes() {
    let project = Project::without_server();
    project.run("plan --detailed-exitcode --targte a.b").await.exited(1).saying(&["--target"]);
    project.run("taint a").await.exited(1).saying(&["apply --replace"]);
    project.run("completions bash").await.exited(0).saying(&["--auto-approve"]);
    project.run("plan --help").await.exited(0).saying(&["--var-file"]);
}

#[tokio::test]
async fn a_missing_server_comes_with_the_next_step() {
    let project = Project::without_server();
    project.write("main.tf", "").run("plan").await.exited(1).saying(&["trueup serve"]);

    let deaf = TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", deaf.local_addr().unwrap());
    let project = project.with_variable("TRUEUP_URL", &url).with_variable("TRUEUP_TOKEN", "any");
    assert_eq!(project.run("drift --json").await.exited(1).saying(&[&url]).json()["code"], "unreachable");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_local_server_is_found_and_its_token_goes_nowhere_else() {
    let service = Service::start().await;
    let data_dir = service.data_dir.path().to_str().unwrap();
    let project =
        Project::without_server().with_variable("TRUEUP_DATA_DIR", data_dir).with_variable("TRUEUP_ADMIN_TOKEN", TOKEN);
    project.write("main.tf", data("a", "1")).ok("plan").await;

    let other_name = service.url.replace("127.0.0.1", "localhost");
    assert_eq!(project.run(&format!("plan --json --url {other_name}")).await.exited(1).json()["code"], "no_token");
    project
        .with_variable("TRUEUP_TOKEN", "wrong")
        .run("plan")
        .await
        .exited(1)
        .saying(&["not valid", "Set TRUEUP_TOKEN"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_failed_plan_quotes_its_line_by_the_path_from_here() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("envs/prod/main.tf", data("a", "var.size") + "variable \"sizes\" {\n  default = 1\n}\n");
    let failed = project.run("plan envs/prod --detailed-exitcode").await.exited(1);
    let failed = failed.saying(&["--> envs/prod/main.tf:2:11", "2 |   input = var.size", "Did you mean \"sizes\"?"]);
    assert_eq!(failed.stdout, "");
    assert_eq!(project.run("plan envs/prod --json").await.exited(1).json()["diagnostics"][0]["line"], 2);
}

#[tokio::test]
async fn a_comment_does_not_swallow_a_file_whose_lines_end_in_carriage_returns() {
    let project = Project::without_server();
    project.write("main.tf", "# One.\rlocals {}\r").run("validate").await.exited(1).saying(&["carriage return"]);
}
