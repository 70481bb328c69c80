//! `trueup console`.

use std::process::Command;

use super::data;
use crate::support::project::{Project, Run};
use crate::support::service::Service;
use crate::support::tools;

const EXPRESSIONS: &str = r#"1 / 3
[1e21, -0.5, true, null, "é\t\"$${a}\u0007\u00a0"]
{ b = tolist(["x"]), "a b" = toset([2, 1]), c = tomap({ d = {} }), e = [] }
"one\nEOT\n"
[["one\ntwo"]]
[tostring(null), true ? null : tolist([1]), true ? null : { a = 1 }]
[sensitive("a"), nonsensitive(sensitive("b"))]
max(
  1, # (
  2)
type({ a = tolist([{ b = 1 }]), c = [null, toset(["d"])], e = {} })
file("note.txt")
exit
"never"
"#;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (tools)"]
async fn values_are_printed_as_opentofu_prints_them_with_no_configuration_and_no_server() {
    let (project, input) = (Project::without_server(), EXPRESSIONS.replace(" # (", ""));
    let ours = project.write("note.txt", "text").run_with_input("console", EXPRESSIONS).await.exited(0);
    let mut tofu = Command::new(tools().join("bin/tofu"));
    tofu.env_clear().envs(project.environment.clone()).current_dir(&project.folder).arg("console");
    assert_eq!(ours.stdout, Run::of(tofu, &input).await.exited(0).stdout);
}

#[tokio::test]
async fn variables_and_locals_need_no_server_and_an_error_ends_a_pipe() {
    let project = Project::without_server();
    project.write("main.tf", "variable \"a\" {}\nvariable \"b\" {}\nvariable \"c\" {}\nlocals { d = upper(var.a) }");
    let input = "[local.d, var.b, var.c]\nlocal.e\n2";
    let run =
        project.write("more.tfvars", "b = 2").run_with_input("console -var a=x -var-file=more.tfvars", input).await;
    assert_eq!(run.stdout, "[\n  \"X\",\n  2,\n  (known after apply),\n]\n");
    run.exited(1).saying(&["declares no local value \"e\""]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_states_secrets_reach_only_an_admin_who_asks_and_a_stored_one_nobody() {
    let service = Service::start().await;
    let admin = Project::on(&service);
    let remote =
        "data \"terraform_remote_state\" \"own\" {\n  backend = \"trueup\"\n  config = { workspace = \"shop\" }\n}\n";
    let main = [data("a", "{ open = toset([1]), secret = var.word }"), remote.into(), "variable \"word\" {}".into()];
    admin.write("main.tf", main.concat()).run_with_input("variable set word --sensitive", "hunter2").await.exited(0);
    admin.ok("apply --auto-approve").await;
    let token = admin.ok("token create ci --role applier --workspaces shop").await;
    let other = Project::on(&service).with_variable("TRUEUP_TOKEN", &token);
    other.write("main.tf", main.concat());
    let ask = async |project: &Project, expression: &str| {
        let expression = expression.replace("SECRET", "terraform_data.a.output.secret");
        project.run_with_input("console --workspace shop", &expression).await.exited(0).stdout
    };

    for project in [&admin, &other] {
        let whole = "{\n  \"open\" = toset([\n    1,\n  ])\n  \"secret\" = (sensitive value)\n}\n";
        assert_eq!(ask(project, "terraform_data.a.output").await, whole);
        assert_eq!(ask(project, "data.terraform_remote_state.own.backend").await, "\"trueup\"\n");
    }
    let revelations = async || admin.json("audit --action state_export").await.as_array().expect("a list").len();
    assert_eq!(revelations().await, 0);
    for prying in ["nonsensitive(SECRET)", "nonsensitive(SECRET == \"hunter2\")", "nonsensitive(can(tonumber(SECRET)))"]
    {
        assert_eq!(ask(&other, prying).await, "(known after apply)\n");
    }
    assert_eq!(ask(&other, "tonumber(nonsensitive(SECRET))").await, "(known after apply)\n");
    assert_eq!(ask(&admin, "nonsensitive(SECRET)\nnonsensitive(var.word)").await, "\"hunter2\"\n(known after apply)\n");
    assert_eq!(revelations().await, 1);
}
