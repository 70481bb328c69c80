//! The files that plugins write: from the plan to the apply, to the workspace and to the user's folder.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::json;

use super::{Site, hcl};
use crate::ci::stand_in::StandIn;
use crate::support::eventually;
use crate::support::gate::Gate;
use crate::support::project::Project;
use crate::support::service::{Answer, each};

fn local_file(name: &str, path: &str, content: &str) -> String {
    hcl(&format!(
        r#"resource "local_file" "{name}" {{; filename = "{path}"; content = "{content}"; file_permission = "0600" ;}};"#
    ))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn the_apply_gets_the_archive_that_its_plan_built() {
    let site = Site::open().await;
    let document = r#"data "archive_file" "code" {; type = "zip"; source_dir = "code"; output_path = "code.zip" ;}
        resource "local_file" "shipped" {; source = data.archive_file.code.output_path; filename = "shipped.zip" ;}"#;
    let upload = |code| json!({"files": {"main.tf": hcl(document), "code/main.py": code, "code.zip": "old"}});
    let plan = site.workspace.plan(upload("planned")).await;
    site.workspace.plan(upload("planned later, and never applied")).await;
    assert_eq!(site.workspace.get("/files").await["files"], json!([]));
    let apply = site.workspace.carry_out(&plan).await.with_status("succeeded");

    let (path, wanted) = (format!("/applies/{}/files/downloads", apply.id()), json!({"paths": ["shipped.zip"]}));
    let shipped = STANDARD.decode(site.service.post(&path, wanted).await["files"]["shipped.zip"].as_str().unwrap());
    let (mut archive, mut code) =
        (zip::ZipArchive::new(std::io::Cursor::new(shipped.unwrap())).unwrap(), String::new());
    archive.by_name("main.py").unwrap().read_to_string(&mut code).unwrap();
    assert_eq!(code, "planned");
    site.service.post(&path, json!({"paths": ["main.tf"]})).await.refused(404, "file_not_found");
    assert_eq!(site.service.database.count("audit_log WHERE action = 'files_download'").await, 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_plugin_opens_the_paths_that_abspath_and_path_cwd_give() {
    let site = Site::open().await;
    let document = r#"data "archive_file" "code" {
            type = "zip"; source_dir = abspath("code"); output_path = "${path.cwd}/code.zip" ;}
        resource "local_file" "shipped" {; source = data.archive_file.code.output_path; filename = "shipped.zip" ;};"#;
    let document = hcl(document) + &local_file("hosts", "${path.cwd}/hosts.ini", "web");
    let upload = json!({"files": {"main.tf": document, "code/main.py": "pass"}});
    site.workspace.apply(upload.clone()).await;
    let kept = site.workspace.get("/files").await;
    assert_eq!(each(&kept["files"], &["path"]), ["code.zip", "hosts.ini", "shipped.zip"]);
    assert_eq!(site.workspace.plan(upload).await.changes(), [""; 0]);
    site.workspace.drift().await.with_status("clean");

    // Now only the state has such a path.
    assert!(site.workspace.plan("locals {}").await.changes().contains(&"delete local_file.hosts".to_owned()));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn kept_files_fill_in_for_an_upload_but_are_never_configuration() {
    let mut site = Site::open().await;
    let document = local_file("hosts", "hosts.ini", "web") + &local_file("extra", "extra.tf", "not HCL {");
    let stale = json!({"files": {"main.tf": document, "hosts.ini": "stale"}});
    site.workspace.apply(&document).await;
    site.workspace.drift().await.with_status("clean");
    assert_eq!(site.workspace.plan(json!({})).await.changes(), [""; 0]);
    assert_eq!(site.workspace.plan(stale).await.changes(), ["create local_file.hosts"]);

    // Retention runs when the server starts, and must spare what only the workspace refers to.
    let ageing = "UPDATE plans SET finished_at = now() - interval '9 years';
        UPDATE applies SET finished_at = now() - interval '9 years'; UPDATE uploads SET uploaded_at = '2020-01-01'";
    site.service.database.run(ageing).await;
    site.service.restart_with(site.service.command("serve").arg("--plugin-dir").arg(super::mirror())).await;
    site.service.process.logged("deleted what retention no longer keeps").await;
    let workspace = site.service.workspace("test");
    let reading = document + r#"output "hosts" { value = try(file("hosts.ini"), "none") }"#;
    let plan = workspace.plan(&reading).await;
    assert_eq!((plan.changes(), &plan["outputs"]["hosts"]["value"]), (vec![], &json!("web")));

    assert_eq!(site.service.delete("/workspaces/test/files").await.status, 204);
    assert_eq!(workspace.plan(&reading).await.changes(), ["create local_file.extra", "create local_file.hosts"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn the_cli_writes_and_deletes_files_in_the_folder_and_nowhere_else() {
    let site = Site::open().await;
    let (project, away) = (Project::on(&site.service), tempfile::tempdir().unwrap());
    let hosts = project.folder.join("out/hosts.ini");
    symlink(away.path(), project.folder.join("link")).unwrap();
    let strays = local_file("linked", "link/a", "x") + &local_file("hook", ".git/hooks/a", "x");
    project.write("main.tf", local_file("hosts", "out/hosts.ini", "web") + &strays);
    project.run("apply --auto-approve").await.exited(0).saying(&["Wrote 1 file: out/hosts.ini.", "through a link"]);
    assert_eq!(fs::read_to_string(&hosts).unwrap(), "web");
    assert_eq!(hosts.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!project.folder.join(".git").exists() && !away.path().join("a").exists());

    let plan = project.write("main.tf", local_file("hosts", "out/hosts.ini", "db")).json("plan").await;
    project.ok(&format!("apply --plan {}", plan["id"].as_str().unwrap())).await;
    assert_eq!(fs::read_to_string(&hosts).unwrap(), "db");
    project.write("out/hosts.ini", "edited").run("files pull").await.exited(1).saying(&["--force"]);
    assert_eq!(fs::read_to_string(&hosts).unwrap(), "edited");
    project.run("files pull --force").await.exited(0).saying(&["Wrote 1 file"]);
    assert_eq!(fs::read_to_string(&hosts).unwrap(), "db");
    project.run("files list").await.exited(0).saying(&["0600", "out/hosts.ini"]);

    project.run("destroy --auto-approve").await.exited(0).saying(&["Deleted 1 file: out/hosts.ini."]);
    assert!(!hosts.exists());
    project.ok("files clear").await;
    assert_eq!(each(&project.json("files list").await["files"], &["path"]), [""; 0]);
    project.ok("workspace delete shop").await;
    assert_eq!(site.service.database.count("blobs").await, 0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn every_kind_of_upload_keeps_a_script_executable() {
    const SCRIPT: &str = "#!/bin/sh\necho '{\"answer\": \"42\"}'\n";
    let document = hcl(r#"data "external" "it" { program = ["./answer.sh"] }
        output "it" { value = "${data.external.it.result.answer} ${join(",", fileset(".", "**"))}" }"#);
    let (site, expected) = (Site::open().await, "42 answer.sh,main.tf");
    let project = Project::on(&site.service);
    project.write("main.tf", &document).write("answer.sh", SCRIPT);
    fs::set_permissions(project.folder.join("answer.sh"), Permissions::from_mode(0o755)).unwrap();
    assert_eq!(project.json("plan").await["outputs"]["it"]["value"], expected);

    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    archive.append_dir_all(".", &project.folder).unwrap();
    let request = site.service.request(Method::POST, "/plans?workspace=packed&wait=300");
    let request =
        request.header("content-type", "application/gzip").body(archive.into_inner().unwrap().finish().unwrap());
    assert_eq!(Answer::to(request).await["outputs"]["it"]["value"], expected);

    let forge = StandIn::start("github").await;
    forge.bind(&site.service.workspace("bound"), json!({"folder": "prod"})).await;
    let commit = forge.merge(&[("prod/main.tf", &document), ("prod/answer.sh", SCRIPT)]);
    let plan = forge.deliver(&site.service, None, &commit).await[0]["plan_id"].clone();
    let plan = site.service.get(&format!("/plans/{}?wait=300", plan.as_str().unwrap())).await;
    assert_eq!(plan["outputs"]["it"]["value"], expected);

    let mut body = json!({"files": {"main.tf": document, "answer.sh": SCRIPT}});
    site.workspace.try_plan(body.clone()).await.with_status("failed");
    body["executable_files"] = json!(["answer.sh"]);
    assert_eq!(site.workspace.plan(body).await["outputs"]["it"]["value"], expected);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, Kubernetes)"]
async fn a_resumed_apply_has_the_files_that_the_killed_one_saved() {
    let (mut site, gate) = tokio::join!(Site::open(), Gate::start());
    let copy = r#"resource "local_file" "copy" {
        source = local_file.early.filename; filename = "copy"; depends_on = [kubernetes_config_map.third] ;}"#;
    let document = gate.document() + &local_file("early", "early", "first worker") + &hcl(copy);
    let apply = site.workspace.start_apply(&site.workspace.plan(document).await).await;
    let path = format!("/applies/{}", apply.id());
    gate.reached().await;
    eventually("the file to be saved", async || {
        let is_recorded = site.workspace.addresses().await.contains(&"local_file.early".to_owned());
        site.service.get(&format!("{path}/files")).await["files"].get(0).filter(|_| is_recorded).cloned()
    })
    .await;
    site.service.restart_with(site.service.command("serve").arg("--plugin-dir").arg(super::mirror())).await;
    gate.open();
    site.service.get(&format!("{path}?wait=120")).await.ok();
    let files = site.service.post("/workspaces/test/files/downloads", json!({"paths": ["early", "copy"]})).await.ok();
    let content = STANDARD.encode("first worker");
    assert_eq!(files["files"], json!({"early": content, "copy": content}));
}
