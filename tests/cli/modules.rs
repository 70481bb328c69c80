use std::io::{Cursor, Write};

use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::get;
use axum::{Json, Router};
use flate2::write::GzEncoder;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use super::output;
use crate::support::project::Project;
use crate::support::service::Service;

fn call(source: &str, more: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n  {more}\n}}\n") + &output("it", "module.m.it")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_module_comes_from_git_at_its_ref() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project
        .write("../library/outer/main.tf", call("../inner", ""))
        .write("../library/inner/main.tf", output("it", "1"));
    let first = project.commit("../library").await;
    project.git("../library", "tag v1").await;
    project.write("../library/inner/main.tf", output("it", "2")).commit("../library").await;

    let library = format!("git::file://{}", project.folder.with_file_name("library").display());
    for (query, expected) in
        [("", 2), ("?ref=main", 2), ("?ref=v1", 1), (&format!("?ref={first}"), 1), (&format!("?ref={first:.9}"), 1)]
    {
        project.write("main.tf", call(&format!("{library}//outer{query}"), ""));
        assert_eq!(project.json("plan").await["outputs"]["it"]["value"], expected, "{query}");
    }
    assert_eq!(std::fs::read_dir(&project.folder).unwrap().count(), 1);

    for (rest, cause) in
        [("?ref=v9", "v9"), ("//outre", "no folder \"outre\""), ("?ref=--quiet", "not the name of a branch")]
    {
        project.write("main.tf", call(&format!("{library}{rest}"), ""));
        project.run("plan").await.exited(1).saying(&["Cannot fetch the module", cause]);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_fetched_module_cannot_reach_this_machines_files() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project
        .write("../private/main.tf", output("it", "1"))
        .write("../library/main.tf", output("it", "fileset(path.module, \"**\")"));
    project.write("../library/climber/main.tf", call("../../../../../private", ""));
    for (target, link) in [("private", "../library/folder"), ("private/main.tf", "../library/file")] {
        std::os::unix::fs::symlink(project.folder.with_file_name(target), project.folder.join(link)).unwrap();
    }
    project.commit("../library").await;

    let library = format!("git::file://{}", project.folder.with_file_name("library").display());
    let plan = project.write("main.tf", call(&library, "")).json("plan").await;
    assert_eq!(plan["outputs"]["it"]["value"], json!(["climber/main.tf", "main.tf"]));
    project.write("main.tf", call(&format!("{library}//climber"), "")).run("plan").await.exited(1).saying(&["private"]);
}

fn archive(document: String) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    let mut header = tar::Header::new_gnu();
    header.set_size(document.len() as u64);
    header.set_mode(0o644);
    archive.append_data(&mut header, "wrapper/main.tf", document.as_bytes()).expect("an entry");
    archive.into_inner().and_then(GzEncoder::finish).expect("an archive")
}

pub fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).expect("an entry");
        archive.write_all(content.as_bytes()).expect("its content");
    }
    archive.finish().expect("an archive").into_inner()
}

/// A private registry that names a download in each of the protocol's two ways. Gives its host.
pub async fn registry() -> String {
    let versions = async |headers: HeaderMap| match headers.get("authorization") {
        Some(token) if token == "Bearer sesame" => {
            let versions = ["1.2.0", "2.0.0", "1.10.0", "3.0.0-beta"].map(|version| json!({"version": version}));
            Ok(Json(json!({"modules": [{"versions": versions}]})))
        }
        _ => Err(StatusCode::UNAUTHORIZED),
    };
    let by_header = async || (StatusCode::NO_CONTENT, [("x-terraform-get", "/files/old//*?archive=tgz")]);
    let router = Router::new()
        .route("/.well-known/terraform.json", get(async || Redirect::temporary("/v1/discovery")))
        .route("/v1/discovery", get(async || Json(json!({"modules.v1": "./"}))))
        .route("/files/zipped", get(async || zipped(&[("wrapper/main.tf", &output("it", "1"))])))
        .route("/files/climbing", get(async || zipped(&[("../main.tf", &output("it", "1"))])))
        .route("/v1/ops/app/any/versions", get(versions))
        .route("/v1/ops/app/any/1.10.0/download", get(by_header))
        .route("/v1/ops/app/any/2.0.0/download", get(async || Json(json!({"location": "/files/new//wrapper"}))))
        .route("/files/old", get(async || archive(output("it", "\"1.10.0\""))))
        .route("/files/new", get(async || archive(output("it", "\"2.0.0\""))));
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let host = listener.local_addr().expect("an address").to_string();
    tokio::spawn(axum::serve(listener, router).into_future());
    host
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_module_comes_from_a_registry_at_the_newest_allowed_version() {
    let service = Service::start().await;
    let host = registry().await;
    let (source, variable) = (format!("{host}/ops/app/any"), format!("TF_TOKEN_{}", host.replace(['.', ':'], "_")));
    let project = Project::on(&service);
    project.write("main.tf", call(&source, "")).run("validate").await.exited(1).saying(&["401", &variable]);

    let project = project.with_variable(&variable, "sesame");
    for (version, expected) in [("", "2.0.0"), ("version = \"~> 1.2\"", "1.10.0")] {
        project.write("main.tf", call(&source, version));
        assert_eq!(project.json("apply --auto-approve").await["outputs"]["it"]["value"], expected);
    }
    project
        .write("main.tf", call(&source, "version = \">= 3\""))
        .run("plan")
        .await
        .exited(1)
        .saying(&["newest is 2.0.0"]);
}

#[tokio::test]
async fn an_archive_must_have_the_checksum_that_its_source_gives() {
    let (project, host) = (Project::without_server(), registry().await);
    let content = archive(output("it", "\"2.0.0\""));
    let (sha256, md5) = (hex::encode(Sha256::digest(&content)), hex::encode(md5::Md5::digest(&content)));
    let source = |checksum: &str| format!("http://{host}/files/new//wrapper?archive=tgz&checksum={checksum}");
    for right in [format!("sha256:{sha256}"), format!("sha256%3A{}", sha256.to_uppercase()), md5.clone()] {
        project.write("main.tf", call(&source(&right), "")).ok("validate").await;
    }
    for (wrong, cause) in [
        (format!("sha256:{}", "0".repeat(64)), sha256.as_str()),
        ("0".repeat(32), md5.as_str()),
        (format!("sha512:{sha256}"), "is not md5"),
        (String::new(), "is not md5"),
        (format!("file:http://{host}/sums"), "Write it out"),
    ] {
        // The same archive, fetched for another call, does not stand in for it.
        let other = format!("module \"other\" {{\n  source = \"{}\"\n}}\n", source(&md5));
        project.write("main.tf", other + &call(&source(&wrong), "")).run("validate").await.exited(1).saying(&[cause]);
    }
}

#[tokio::test]
async fn a_registry_gets_the_token_of_terraform_login() {
    let host = registry().await;
    for (file, content) in [
        ("../.terraform.d/credentials.tfrc.json", json!({"credentials": {&host: {"token": "sesame"}}}).to_string()),
        (
            "../.terraformrc",
            format!("credentials \"other\" {{ token = \"x\" }}\ncredentials \"{host}\" {{ token = \"sesame\" }}"),
        ),
    ] {
        let project = Project::without_server();
        let version = "version = local.version";
        project.write("main.tf", call(&format!("{host}/ops/app/any"), version) + "locals { version = \"~> 1.2\" }");
        project.run("validate").await.exited(1).saying(&["401"]);
        project.write(file, content).ok("validate").await;
    }
}

#[tokio::test]
async fn a_zip_archive_is_unpacked_and_stays_in_its_folder() {
    let (project, host) = (Project::without_server(), registry().await);
    project.write("main.tf", call(&format!("http://{host}/files/zipped//wrapper"), "")).ok("validate").await;
    project.write("main.tf", call(&format!("http://{host}/files/climbing"), ""));
    project.run("validate").await.exited(1).saying(&["cannot be unpacked"]);
}
