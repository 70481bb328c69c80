//! The bodies that are not JSON, and the limits on all of them.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use reqwest::Method;
use serde_json::{Map, json};
use tar::EntryType;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::data;
use crate::support::service::{Answer, Service, TOKEN};

const GZIP: &str = "application/gzip";

enum Entry<'a> {
    File(&'a [u8]),
    Link(&'a str),
    /// The header of a file of this size, and none of its content.
    Promise(u64),
    Pipe,
}

/// Writes names as they are given, which the `tar` crate's own methods would refuse to.
fn archive(entries: &[(&str, Entry)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (name, entry) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let (kind, size, content) = match *entry {
            Entry::File(content) => (EntryType::Regular, content.len() as u64, content),
            Entry::Promise(size) => (EntryType::Regular, size, &[][..]),
            Entry::Pipe => (EntryType::Fifo, 0, &[][..]),
            Entry::Link(target) => {
                header.set_link_name_literal(target).expect("a short name");
                (EntryType::Symlink, 0, &[][..])
            }
        };
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        builder.append(&header, content).expect("memory");
    }
    builder.into_inner().and_then(GzEncoder::finish).expect("memory")
}

async fn upload(service: &Service, media_type: &str, query: &str, body: impl Into<reqwest::Body>) -> Answer {
    let request = service.request(Method::POST, &format!("/plans?workspace=w&wait=300{query}"));
    Answer::to(request.header("content-type", media_type).body(body)).await
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn one_document_in_any_notation_gives_the_same_plan() {
    let service = Service::start().await;
    let expected = service.workspace("w").plan(data("a", "x")).await;
    for (media_type, body) in [
        ("application/hcl", data("a", "x")),
        ("Application/HCL; charset=utf-8", format!("\u{feff}{}", data("a", "x").replace('\n', "\r\n"))),
        ("application/yaml", "resource:\n  terraform_data:\n    a:\n      input: x\n".to_owned()),
    ] {
        assert_eq!(upload(&service, media_type, "", body).await.accepted()["changes"], expected["changes"]);
    }
    upload(&service, "application/hcl", "", "").await.refused(400, "invalid_body");
    upload(&service, "application/zip", "", "PK").await.refused(415, "unsupported_media_type");
    let encoded = service.request(Method::POST, "/plans").header("content-encoding", "gzip").body(archive(&[]));
    Answer::to(encoded).await.refused(415, "unsupported_media_type");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_archive_brings_modules_binary_files_and_links() {
    let service = Service::start().await;
    let root = br#"
        module "m" { source = "../modules/m" }
        output "logo" { value = filebase64("assets/logo") }
    "#;
    let packed = archive(&[
        ("./prod/main.tf", Entry::File(root)),
        ("./prod/assets", Entry::Link("../common")),
        ("./common/logo", Entry::File(&[0xff, 0x00])),
        ("./modules/m/main.tf", Entry::File(data("a", "x").as_bytes())),
    ]);
    let plan = upload(&service, GZIP, "&root=prod&commit=4f2a9c1", packed).await.accepted().with_status("ready");
    assert_eq!(plan.changes(), ["create module.m.terraform_data.a"]);
    assert_eq!((&plan["outputs"]["logo"]["value"], &plan["commit"]), (&json!("/wA="), &json!("4f2a9c1")));

    let files = json!({"main.tf": r#"output "logo" { value = filebase64("logo") }"#});
    let as_json = service.workspace("w").plan(json!({"files": files, "binary_files": {"logo": "/wA="}})).await;
    assert_eq!(as_json["outputs"], plan["outputs"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_archive_that_leads_outside_itself_or_is_damaged_is_refused() {
    let service = Service::start().await;
    let with = |name, entry| archive(&[("main.tf", Entry::File(b"")), (name, entry)]);
    let whole = with("notes", Entry::File(b"text"));
    let mut flipped = whole.clone();
    flipped[whole.windows(4).position(|bytes| bytes == b"text").unwrap()] ^= 1;
    let mut no_tar = GzEncoder::new(Vec::new(), Compression::none());
    no_tar.write_all(data("a", "x").repeat(20).as_bytes()).unwrap();
    for (body, code, cause) in [
        (with("a/../../b.tf", Entry::File(b"")), "invalid_path", "outside"),
        (with("/b.tf", Entry::File(b"")), "invalid_path", "outside"),
        (with("./main.tf", Entry::File(b"")), "invalid_path", "twice"),
        (with("link", Entry::Link("../b.tf")), "invalid_archive", "outside"),
        (with("link", Entry::Link("/b.tf")), "invalid_archive", "outside"),
        (with("link", Entry::Link(".")), "invalid_archive", "circle"),
        (with("pipe", Entry::Pipe), "invalid_archive", "neither"),
        (whole[..whole.len() - 20].to_vec(), "invalid_archive", "not a whole"),
        (flipped, "invalid_archive", "checksum"),
        (no_tar.finish().unwrap(), "invalid_archive", "no tar archive"),
    ] {
        let detail = upload(&service, GZIP, "", body).await.refused(400, code);
        assert!(detail.contains(cause), "{detail}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_upload_of_fifty_megabytes_passes() {
    let service = Service::start().await;
    let document = br#"output "files" { value = length(fileset(".", "*.bin")) }"#;
    let packed = archive(&[("main.tf", Entry::File(document)), ("large.bin", Entry::File(&vec![7; 50_000_000]))]);
    assert_eq!(
        upload(&service, GZIP, "", packed).await.accepted().with_status("ready")["outputs"]["files"]["value"],
        1
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn past_a_limit_the_upload_is_refused_and_the_server_stays_up() {
    let service = Service::start().await;
    let huge = upload(&service, GZIP, "", archive(&[("main.tf", Entry::Promise(91 << 20))])).await;
    assert!(huge.refused(413, "too_large").contains("90 MiB"));

    let (mebibyte, names) = (vec![0; 1 << 20], Vec::from_iter((0..90).map(|number| format!("{number}.tf"))));
    let links = names.iter().map(|name| (name.as_str(), Entry::Link("main.tf")));
    let copies = archive(&Vec::from_iter(links.chain([("main.tf", Entry::File(&mebibyte))])));
    assert!(upload(&service, GZIP, "", copies).await.refused(413, "too_large").contains("90 MiB"));

    let files: Map<_, _> = (0..20_001).map(|number| (format!("{number}.tf"), json!(""))).collect();
    let many = service.post("/plans", json!({"workspace": "w", "files": files})).await;
    assert!(many.refused(413, "too_large").contains("20000 files"));
    service.workspace("w").plan(data("a", "x")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_body_that_is_declared_too_long_is_refused_before_it_is_sent() {
    let service = Service::start().await;
    let mut socket = tokio::net::TcpStream::connect(service.url.trim_start_matches("http://")).await.unwrap();
    let head = format!("POST /plans HTTP/1.1\r\nHost: t\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 134217729");
    socket.write_all(format!("{head}\r\nConnection: close\r\n\r\n").as_bytes()).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("128 MiB"), "{answer}");
}
