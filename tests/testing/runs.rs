//! Runs, variables, assertions and expected failures.

use serde_json::json;

use super::{assertion, hcl, messages, module, statuses};

const ECHO: &str = r#"variable "word" {;default = "default";};resource "terraform_data" "a" {;input = var.word;};
    output "word" {;value = terraform_data.a.output;}"#;

#[tokio::test]
async fn a_false_assertion_lets_the_file_go_on_and_an_error_skips_the_rest() {
    let is = |word: &str| assertion(&format!("output.word == {word:?}"));
    let test = format!(
        r#"run "wrong" {{;{}}};run "right" {{;variables {{ word = "b" }};{}}}
        run "unknown" {{;command = plan;variables {{ word = "c" }};{}}};run "never" {{}}"#,
        is("a"),
        is("b"),
        is("c")
    );
    let project = module(ECHO, &test);
    let run = project.run("test -json").await.exited(1);
    assert_eq!(statuses(&run), ["wrong fail", "right pass", "unknown error", "never skip"]);
    let summary = json!({"status": "error", "passed": 1, "failed": 1, "errored": 1, "skipped": 1});
    assert_eq!(messages(&run, "test_summary"), [summary]);
    project.run("test").await.exited(1).saying(&[
        "tests/a.tftest.hcl... fail\n  run \"wrong\"... fail\n  run \"right\"... pass\n",
        "Not so.\n  output.word is \"default\"",
        "--> tests/a.tftest.hcl:3:13",
        "Failure! 1 passed, 2 failed, 1 skipped.",
    ]);
}

#[tokio::test]
async fn runs_share_a_state_for_each_module_and_read_earlier_outputs() {
    let test = format!(
        r#"run "setup" {{;module {{ source = "./tests/setup" }};}}
        run "first" {{;variables {{ word = run.setup.name }};{}}}
        run "kept" {{;command = plan;variables {{ word = "made-up" }};{}}}
        run "replaced" {{;variables {{ word = "made-up" }};plan_options {{ replace = [terraform_data.a] }};{}}}"#,
        assertion(r#"terraform_data.a.output == "made-up""#),
        assertion("terraform_data.a.id == run.first.id"),
        assertion("terraform_data.a.id != run.first.id"),
    );
    let project = module(&format!(r#"{ECHO};output "id" {{ value = terraform_data.a.id }}"#), &test);
    project.write("tests/setup/main.tf", r#"output "name" { value = file("${path.module}/name") }"#);
    project.write("tests/setup/name", "made-up").write(".terraformignore", "tests/");
    project.run("test").await.exited(0).saying(&["4 passed"]);
}

#[tokio::test]
async fn flags_choose_the_files_and_give_values_that_a_test_file_overrides() {
    let run = |word: &str| format!(r#"run "{word}" {{;{}}}"#, assertion(&format!("output.word == {word:?}")));
    let project = module(ECHO, &run("never"));
    project.write("terraform.tfvars", r#"word = "automatic""#).write("given.tfvars", r#"word = "given""#);
    project.write("b.tftest.hcl", "replaced by its twin").write("b.tofutest.hcl", hcl(&run("given")));
    project.write("other/c.tftest.hcl", hcl(&format!(r#"variables {{ word = "file" }};{}"#, run("file"))));
    for flag in ["-var word=given", "-var-file=given.tfvars"] {
        let done = project.run(&format!("test -json -test-directory=other {flag}")).await.exited(0);
        assert_eq!(statuses(&done), ["given pass", "file pass"]);
    }
    project.run("test -filter=./b.tofutest.hcl").await.exited(1).saying(&["is \"automatic\"", "0 passed, 1 failed."]);
    project.run("test -filter=b.tofutest.hl").await.exited(0).saying(&["Did you mean \"b.tofutest.hcl\"?"]);
    project.run("test -test-directory=../up").await.exited(1).saying(&["not a path inside"]);
}

#[tokio::test]
async fn only_the_failures_that_are_expected_pass() {
    let main = r#"variable "n" {;validation {;condition = var.n != 1;error_message = "One.";};}
        resource "terraform_data" "a" {;count = 2;input = var.n
          lifecycle {;postcondition {;condition = self.output != 2 || count.index == 0;error_message = "Two.";};};}
        output "n" {;value = var.n;precondition {;condition = var.n != 3;error_message = "Three.";};}
        check "n" {;assert {;condition = var.n != 4;error_message = "Four.";};}"#;
    let project = module(main, "");
    let cases = [
        (1, "plan", "var.n", "pass"),
        (1, "apply", "var.n", "error"),
        (2, "apply", "terraform_data.a", "pass"),
        (2, "apply", "terraform_data.a[1]", "pass"),
        (2, "apply", "terraform_data.a[0]", "error"),
        (3, "plan", "output.n", "pass"),
        (3, "plan", "output.n, check.n", "error"),
        (4, "apply", "check.n", "pass"),
        (4, "apply", "", "error"),
        (5, "apply", "", "pass"),
    ];
    for (at, (n, command, expected, _)) in cases.iter().enumerate() {
        let run =
            format!(r#"run "r" {{;command = {command};variables {{ n = {n} }};expect_failures = [{expected}];}}"#);
        project.write(&format!("tests/{at}.tftest.hcl"), hcl(&run));
    }
    assert_eq!(statuses(&project.run("test -json").await.exited(1)), cases.map(|(.., status)| format!("r {status}")));
}

#[tokio::test]
async fn assertions_see_past_an_invalid_variable_and_get_the_applys_own_random_values() {
    let main = r#"variable "n" {;default = 0;validation {;condition = var.n != 1;error_message = "One.";};}
        locals { random = uuid() };resource "terraform_data" "a" { input = [local.random, 2] }"#;
    let test = format!(
        r#"run "invalid" {{;command = plan;variables {{ n = 1 }};expect_failures = [var.n];{}}};run "valid" {{;{}}}"#,
        assertion("terraform_data.a.input[1] == 2"),
        assertion("terraform_data.a.output[0] == local.random"),
    );
    module(main, &test).run("test").await.exited(0).saying(&["2 passed"]);
}

#[tokio::test]
async fn no_report_shows_a_secret() {
    let main = r#"variable "password" { sensitive = true };resource "terraform_data" "a" { input = var.password }
        output "password" {;value = terraform_data.a.output;sensitive = true;}"#;
    let test = format!(
        r#"run "planned" {{ command = plan }}
        run "applied" {{;assert {{;condition = output.password == "";error_message = "It is ${{var.password}}.";}};}}
        run "passed_on" {{;module {{ source = "./echo" }};variables {{ word = run.applied.password }};{}}}"#,
        assertion(r#"output.word == var.word && terraform_data.a.input == """#)
    );
    let project = module(main, &test).with_variable("TF_VAR_password", "hunter2");
    project.write("echo/main.tf", hcl(ECHO));
    let run = project.run("test -verbose").await.exited(1).saying(&["var.word is (sensitive)", "will be created"]);
    assert!(!run.said().contains("hunter2"), "{}", run.said());
    let run = project.run("test -verbose -json").await.exited(1);
    assert_eq!(statuses(&run), ["planned pass", "applied fail", "passed_on fail"]);
    assert_eq!(messages(&run, "test_plan")[0]["resource_changes"][0]["address"], "terraform_data.a");
    assert_eq!(messages(&run, "test_state")[0]["root_module"]["resources"][0]["address"], "terraform_data.a");
    assert!(!run.said().contains("hunter2"), "{}", run.said());
}

#[tokio::test]
async fn a_mistake_in_a_test_file_is_named_with_its_place() {
    let mistakes = [
        (r#"run "a" { comand = plan }"#, "Did you mean \"command\"?"),
        (r#"run "a" { command = destroy }"#, "\"command\" is apply or plan."),
        (r#"resource "a" "b" {}"#, "no argument or block \"resource\""),
        (r#"run "a" { expect_failures = [local.a] }"#, "Invalid expect_failures entry"),
        (r#"run "a" { providers = { a = b } }"#, "no provider or mock_provider block for b"),
        (r#"run "a" {;module { source = "./none" };}"#, "Module not found"),
        (r#"run "a" {;variables { word = local.a };}"#, "Only var.NAME and run.NAME.OUTPUT"),
        (r#"override_resource { target = terraform_data.b };run "a" {}"#, "has no terraform_data.b"),
        (r#"override_data { target = terraform_data.a }"#, "is a data source"),
    ];
    for (test, message) in mistakes {
        module(ECHO, test).run("test").await.exited(1).saying(&[message, "--> tests/a.tftest.hcl:"]);
    }
}
