//! `trueup provider install`, against a stand-in for a registry.

use std::io::{Cursor, Write};

use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use trueup::backends::plugin::platform;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::{Site, hcl, installed};
use crate::support::project::Project;

/// A package whose program hands over to the real `random` plugin.
fn package() -> Vec<u8> {
    let real = std::fs::read_dir(installed("random").1).expect("a package").flatten().next().expect("a value").path();
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("terraform-provider-random_v1.2.0_x5", SimpleFileOptions::default()).expect("an entry");
    write!(archive, "#!/bin/sh\nexec '{}'\n", real.display()).expect("an entry");
    archive.finish().expect("an archive").into_inner()
}

/// Serves `ops/random`, whose 1.2.0 has `archive`, with these checksums in its own answer and in the publisher's list.
async fn registry(archive: Vec<u8>, announced: &str, listed: &str) -> String {
    let (os, arch) = platform();
    let release = |version, protocol, os| json!({"version": version, "protocols": [protocol], "platforms": [{"os": os, "arch": arch}]});
    let versions = json!({"versions": [
        release("1.2.0", "5.0", os), release("1.1.0", "5.0", os), release("1.3.0", "5.0", "plan9"),
        release("1.4.0", "7.0", os), release("2.0.0-beta1", "6.0", os),
    ]});
    let download = json!({"filename": "it.zip", "download_url": "/files/it.zip", "shasum": announced, "shasums_url": "/files/sums"});
    let sums = format!("{}  other.zip\n{listed}  it.zip\n", "0".repeat(64));
    let router = Router::new()
        .route("/.well-known/terraform.json", get(async || Json(json!({"providers.v1": "/v1/providers/"}))))
        .route("/v1/providers/ops/random/versions", get(Json(versions)))
        .route(&format!("/v1/providers/ops/random/1.2.0/download/{os}/{arch}"), get(Json(download)))
        .route("/files/sums", get(sums))
        .route("/files/it.zip", get(archive));
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let host = listener.local_addr().expect("an address").to_string();
    tokio::spawn(async { axum::serve(listener, router).await });
    host
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn an_installed_plugin_runs_and_is_known_by_its_archives_checksum() {
    let archive = package();
    let checksum = hex::encode(Sha256::digest(&archive));
    let source = format!("{}/ops/random", registry(archive, &checksum, &checksum).await);
    let project = Project::without_server();
    let site = Site::on(&project.folder, &[]).await;
    let installed = project.json(&format!("provider install {source} --plugin-dir .")).await;
    assert_eq!((&installed["version"], &installed["checksum"]), (&json!("1.2.0"), &json!(format!("zh:{checksum}"))));

    let required = format!(r#"terraform {{; required_providers {{; random = {{ source = "{source}" }} ;}};}}"#);
    let lock = format!(r#"provider "{source}" {{; version = "1.2.0"; hashes = ["zh:{checksum}"] ;}}"#);
    let files =
        json!({"main.tf": hcl(&(required + r#";resource "random_pet" "a" {}"#)), ".terraform.lock.hcl": hcl(&lock)});
    let plan = site.workspace.apply(json!({"files": files})).await;
    assert_eq!(plan["changes"][0]["served_by"], format!("plugin {source} 1.2.0"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (plugins)"]
async fn a_wrong_package_or_a_wrong_request_installs_nothing() {
    let archive = package();
    let (right, wrong) = (hex::encode(Sha256::digest(&archive)), "f".repeat(64));
    let project = Project::without_server();
    for (announced, listed, request, phrase) in [
        (&wrong, &wrong, "ops/random", "The package has the checksum"),
        (&right, &wrong, "ops/random", "The publisher's list"),
        (&right, &right, "ops/random >1.2", "The newest is 1.2.0"),
        (&right, &right, "ops/random newest", "Invalid version constraint"),
        (&right, &right, "ops/randon", "404"),
        (&right, &right, "../random", "neither NAMESPACE/NAME"),
    ] {
        let host = registry(archive.clone(), announced, listed).await;
        project.run(&format!("provider install {host}/{request} --plugin-dir .")).await.exited(1).saying(&[phrase]);
        let kept = std::fs::read_dir(project.folder.join(host).join("ops/random")).into_iter().flatten().count();
        assert_eq!(kept, 0, "{request}");
    }
}
