//! Mocks and overrides.

use super::{assertion, hcl, module, statuses};
use crate::plugin::mirror;

#[tokio::test]
async fn a_mocked_native_provider_needs_no_system() {
    let main = r#"provider "postgresql" {;host = "127.0.0.1";port = 1;}
        resource "postgresql_role" "app" {;count = 2;name = "same";}"#;
    let test = format!(
        r#"mock_provider "postgresql" {{;mock_resource "postgresql_role" {{ defaults = {{ id = "given" }} }};}}
        run "a" {{;{}}}"#,
        assertion(r#"postgresql_role.app[*].id == ["given", "given"]"#)
    );
    module(main, &test).run("test").await.exited(0).saying(&["1 passed"]);
}

#[tokio::test]
async fn an_override_holds_for_one_call_of_a_module_and_a_runs_own_wins() {
    let main = r#"module "a" { source = "./m" };module "b" {;source = "./m";for_each = toset(["x"]);}
        module "c" { source = "./m" };data "terraform_remote_state" "other" {;backend = "local";}"#;
    let test = format!(
        r#"override_module {{;target = module.a;outputs = {{ id = "a" }};}}
        override_resource {{;target = module.b.terraform_data.it;values = {{ id = "b" }};}}
        override_data {{;target = data.terraform_remote_state.other;values = {{ outputs = {{ n = 1 }} }};}}
        run "file" {{;{}{}}}
        run "own" {{;override_module {{ target = module.a }};{}}}"#,
        assertion(r#"[module.a.id, module.b["x"].id, length(module.c.id)] == ["a", "b", 36]"#),
        assertion("data.terraform_remote_state.other.outputs.n == 1"),
        assertion("module.a.id == null"),
    );
    let project = module(main, &test);
    project
        .write("m/main.tf", hcl(r#"resource "terraform_data" "it" {};output "id" { value = terraform_data.it.id }"#));
    project.run("test").await.exited(0).saying(&["2 passed"]);
}

#[tokio::test]
async fn a_made_up_object_never_passes_to_the_real_provider() {
    let test = format!(
        r#"run "mocked" {{;override_resource {{;target = terraform_data.a;values = {{ id = "theirs" }};}};}}
        run "real" {{;{}}};run "again" {{;override_resource {{ target = terraform_data.a }};}}"#,
        assertion(r#"terraform_data.a.id != "theirs""#)
    );
    let project = module(r#"resource "terraform_data" "a" {}"#, &test);
    let run = project.run("test").await.exited(0).saying(&["errored_test.tfstate"]);
    assert!(std::fs::read_to_string(project.folder.join("errored_test.tfstate")).unwrap().contains("terraform_data"));
    assert_eq!(run.said().matches("A real object passes to a mock").count(), 1, "{}", run.said());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (plugins)"]
async fn a_plugin_is_mocked_for_the_runs_that_ask_and_still_checks_its_arguments() {
    let main = r#"variable "size" { default = 8 };resource "random_string" "a" {;length = var.size;}"#;
    let mocked = |values: &str, run: &str| {
        hcl(&format!(
            r#"mock_provider "random" {{;alias = "fake";mock_resource "random_string" {{ defaults = {values} }};}}
            provider "random" {{}};{run}"#
        ))
    };
    let with_mock =
        |body: &str| format!(r#"run "mock" {{;command = plan;providers = {{ random = random.fake }};{body}}}"#);
    let real = format!(r#"run "real" {{;{}}}"#, assertion("length(random_string.a.result) == 8"));
    let given = with_mock(&assertion(r#"random_string.a.result == "abc" && random_string.a.min_upper == 0"#));
    let project = module(main, &mocked(r#"{ result = "abc" }"#, &format!("{given};{real}")));
    project.write("tests/b.tftest.hcl", mocked("{}", &with_mock("variables { size = 0 };")));
    project.write("tests/c.tftest.hcl", mocked("{ length = 3 }", &with_mock("")));
    let run = project.run(&format!("test -json --plugin-dir {}", mirror().display())).await.exited(1);
    assert_eq!(statuses(&run), ["mock pass", "real pass", "mock error", "mock error"]);
    run.saying(&["at least 1", r#"the provider does not compute \"length\""#]);
}
