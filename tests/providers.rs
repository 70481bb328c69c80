//! Provider configurations that depend on the apply, that have `for_each`, or that share a name.

use std::process::Command;

use serde_json::json;
use trueup::backends::plugin::platform;

use crate::plugin::installed;
use crate::postgresql::Postgres;
use crate::support::project::{Project, Run};
use crate::support::service::{Service, each};
use crate::support::{tools, unique};

/// A second provider block, with these lines in it.
fn aliased(postgres: &Postgres, alias: &str, lines: &str, changed: serde_json::Value) -> String {
    postgres.provider(changed).replacen('\n', &format!("\nalias = {alias:?}\nsuperuser = false\n{lines}\n"), 1)
}

async fn owner(postgres: &Postgres, database: &str) -> Option<serde_json::Value> {
    let query = "SELECT pg_get_userbyid(datdba) AS owner FROM pg_database WHERE datname = $1";
    Some(postgres.row("postgres", query, &[database]).await?["owner"].clone())
}

/// Links plugins into a new mirror, each under the source that comes with it.
fn mirror(project: &Project, plugins: &[(&str, &str)]) -> String {
    let mirror = project.folder.with_file_name("mirror");
    for (source, name) in plugins {
        let (version, program) = installed(name);
        let folder = mirror.join(source).join(version);
        std::fs::create_dir_all(&folder).expect("a folder");
        std::os::unix::fs::symlink(program, folder.join(format!("{}_{}", platform().0, platform().1))).expect("a link");
    }
    mirror.display().to_string()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_login_that_the_same_apply_makes_or_changes_is_deferred() {
    let (postgres, service, name) = (Postgres::find(), Service::start().await, unique("tenant_"));
    let document = |password: &str, used: &str| {
        let login = json!({"username": "${postgresql_role.it.name}", "password": used});
        format!(
            "{}{}resource \"postgresql_role\" \"it\" {{\nname = {name:?}\npassword = {password:?}\nlogin = true\n\
             create_database = true\n}}\nresource \"postgresql_database\" \"it\" {{\nprovider = postgresql.tenant\n\
             name = {name:?}\n}}\n",
            postgres.provider(json!({})),
            aliased(&postgres, "tenant", "", login),
        )
    };
    let project = Project::on(&service);
    for password in ["first", "rotated"] {
        let plan = project.write("main.tf", document(password, password)).json("plan").await;
        assert_eq!(each(&plan["deferred"], &["address"]), ["postgresql_database.it"]);
        project.ok("apply --auto-approve").await;
        assert_eq!(owner(&postgres, &name).await, Some(json!(name)));
    }
    // With nothing to change, a refused login is an error.
    project
        .write("main.tf", document("rotated", "wrong"))
        .run("plan")
        .await
        .exited(1)
        .saying(&["authentication failed"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn each_instance_of_a_provider_serves_its_own_objects_until_they_are_gone() {
    let (postgres, service, name) = (Postgres::find(), Service::start().await, unique("each_"));
    for key in ["a", "b"] {
        postgres.run("postgres", format!("CREATE ROLE {name}_{key} LOGIN CREATEDB PASSWORD 'secret-of-{key}'")).await;
    }
    let database = |label: &str, lines: &str| format!("resource \"postgresql_database\" {label:?} {{\n{lines}\n}}\n");
    let (project, own) = (Project::on(&service), |key: &str| format!("{name}_{key}"));
    let before = aliased(&postgres, "a", "", json!({"username": own("a"), "password": "secret-of-a"}))
        + &database("it", &format!("for_each = toset([\"a\"])\nprovider = postgresql.a\nname = {:?}", own("a")));
    project.write("main.tf", before).ok("apply --auto-approve").await;

    let login = json!({"username": own("${each.key}"), "password": "${each.value}"});
    let lines = format!("for_each = var.logins\nprovider = postgresql.each[each.key]\nname = {:?}", own("${each.key}"));
    let after = aliased(&postgres, "each", "for_each = var.logins", login) + &database("it", &lines);
    project.write("main.tf", after + "variable \"logins\" {}\n");
    project.write("terraform.tfvars", r#"logins = { a = "secret-of-a", b = "secret-of-b" }"#);
    assert_eq!(
        each(&project.json("plan").await["changes"], &["action", "address"]),
        [r#"create postgresql_database.it["b"]"#]
    );
    assert!(!project.ok("plan --format terraform-json").await.contains("secret-of"));
    project.ok("apply --auto-approve").await;
    assert_eq!(
        [owner(&postgres, &own("a")).await, owner(&postgres, &own("b")).await],
        ["a", "b"].map(|key| Some(json!(own(key))))
    );
    project.ok("drift").await;

    project.write("terraform.tfvars", r#"logins = { a = "secret-of-a" }"#).ok("apply --auto-approve").await;
    assert_eq!([owner(&postgres, &own("a")).await, owner(&postgres, &own("b")).await], [Some(json!(own("a"))), None]);
    project.ok("destroy --auto-approve").await;
    assert_eq!(owner(&postgres, &own("a")).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, tools)"]
async fn a_state_with_instances_of_a_provider_and_two_of_one_name_passes_to_opentofu_and_back() {
    let mut project = Project::without_server();
    let plugins = [("example.com/one/random", "random"), ("example.com/two/random", "null")];
    let mirror = mirror(&project, &plugins);
    // OpenTofu finds a program by the provider's name.
    let renamed = std::path::Path::new(&mirror).join("example.com/two/random").join(installed("null").0);
    let renamed = std::fs::read_dir(renamed).unwrap().flatten().next().unwrap().path();
    let program = std::fs::read_dir(&renamed).unwrap().flatten().next().unwrap().path().canonicalize().unwrap();
    std::fs::remove_file(&renamed).unwrap();
    std::fs::create_dir(&renamed).unwrap();
    std::fs::copy(program, renamed.join("terraform-provider-random")).unwrap();

    let service = Service::start_with(&["--plugin-dir", &mirror]).await;
    project = project.with_variable("TRUEUP_URL", &service.url).with_variable("TRUEUP_TOKEN", &service.token);
    project
        .write("../.tofurc", format!("provider_installation {{\n filesystem_mirror {{\n path = {mirror:?}\n}}\n}}\n"));
    project.write(
        "main.tf",
        r#"terraform {
             required_providers {
               random = { source = "example.com/one/random" }
               other  = { source = "example.com/two/random" }
             }
           }
           provider "random" {
             alias    = "each"
             for_each = toset(["a", "b c"])
           }
           resource "null_resource" "it" { provider = other }
           resource "random_pet" "it" {
             for_each = { first = "b c", second = "a" }
             provider = random.each[each.value]
           }"#,
    );
    let tofu = async |line: &str| {
        let mut command = Command::new(tools().join("bin/tofu"));
        command.env_clear().envs(project.environment.clone()).current_dir(&project.folder).args(line.split(' '));
        Run::of(command, "").await.exited(0)
    };
    project.run("apply --auto-approve").await.exited(0).saying(&["3 added"]);
    project.write("terraform.tfstate", project.ok("state pull").await);
    tofu("init").await;
    tofu("plan -detailed-exitcode").await;
    tofu("apply -auto-approve -replace=null_resource.it").await;
    std::fs::remove_file(project.folder.join(".terraform.lock.hcl")).unwrap();

    project.ok("state push terraform.tfstate --workspace back").await;
    assert_eq!(project.json("plan --workspace back").await["changes"], json!([]));
    project.run("destroy --auto-approve --workspace back").await.exited(0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn objects_stay_when_count_gives_way_to_enabled() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("m/main.tf", "resource \"terraform_data\" \"inner\" {}");
    let changes = async |line: &str| {
        let blocks =
            format!("resource \"terraform_data\" \"it\" {{\n{line}\n}}\nmodule \"m\" {{\nsource = \"./m\"\n{line}\n}}");
        let changes = each(&project.write("main.tf", blocks).json("plan").await["changes"], &["action", "address"]);
        project.ok("apply --auto-approve").await;
        changes
    };
    changes("count = 1").await;
    assert_eq!(
        changes("lifecycle { enabled = true }").await,
        ["move terraform_data.it", "move module.m.terraform_data.inner"]
    );
    assert_eq!(
        changes("lifecycle { enabled = false }").await,
        ["delete terraform_data.it", "delete module.m.terraform_data.inner"]
    );
}
