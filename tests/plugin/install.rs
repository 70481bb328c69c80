//! `trueup provider install`, against a stand-in for a registry.

use std::io::{Cursor, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use aws_lc_rs::digest::{SHA256, digest};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::get;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use pgp::composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::{KeyDetails, Password};
use serde_json::json;
use tokio::net::TcpListener;
use trueup::backends::plugin::platform;
use zip::CompressionMethod;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::{Site, hcl, installed};
use crate::support::project::Project;

const PROGRAM: &str = "terraform-provider-random_v1.2.0_x5";

/// The real `random` plugin as an archive, and its `h1:` hash.
static PACKAGE: LazyLock<(Bytes, String)> = LazyLock::new(|| {
    let files = std::fs::read_dir(installed("random").1).expect("a package").flatten().map(|file| file.path());
    let real = files.max_by_key(|file| file.metadata().expect("a file").len()).expect("a program");
    let (program, mut archive) = (std::fs::read(real).expect("a program"), ZipWriter::new(Cursor::new(Vec::new())));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    archive.start_file(PROGRAM, options).expect("an entry");
    archive.write_all(&program).expect("an entry");
    let listing = format!("{}  {PROGRAM}\n", hex::encode(digest(&SHA256, &program)));
    let hash = format!("h1:{}", STANDARD.encode(digest(&SHA256, listing.as_bytes())));
    (archive.finish().expect("an archive").into_inner().into(), hash)
});

/// A registry on loopback with `ops/random`, whose newest usable release is 1.2.0.
pub(super) struct Registry {
    pub source: String,
    /// The archive's SHA-256, in hexadecimal.
    pub checksum: String,
    pub key_id: String,
    downloads: Arc<AtomicUsize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    None,
    Unsigned,
    /// The archive is not the one that was announced and signed.
    SwappedArchive,
    /// The registry announces a checksum that the publisher has not listed.
    UnlistedChecksum,
    /// The list was changed after it was signed.
    EditedList,
    NeedsToken,
}

impl Registry {
    pub async fn signed() -> Self {
        Self::with(Flaw::None).await
    }

    pub async fn unsigned() -> Self {
        Self::with(Flaw::Unsigned).await
    }

    pub fn downloads(&self) -> usize {
        self.downloads.load(Ordering::SeqCst)
    }

    pub async fn with(flaw: Flaw) -> Self {
        let (os, arch) = platform();
        let release = |version, protocol, os| json!({"version": version, "protocols": [protocol], "platforms": [{"os": os, "arch": arch}]});
        let versions = json!({"versions": [
            release("1.2.0", "5.0", os), release("1.1.0", "5.0", os), release("1.3.0", "5.0", "plan9"),
            release("1.4.0", "7.0", os), release("2.0.0-beta1", "6.0", os),
        ]});
        let checksum = hex::encode(digest(&SHA256, &PACKAGE.0));
        let list = format!("{}  other.zip\n{checksum}  it.zip\n", "0".repeat(64));
        let (key, key_id, signature) = sign(if flaw == Flaw::EditedList { "" } else { &list });
        let announcement = json!({
            "filename": "it.zip", "download_url": "/moved", "shasums_url": "/sums", "shasums_signature_url": "/sums.sig",
            "shasum": if flaw == Flaw::UnlistedChecksum { "f".repeat(64) } else { checksum.clone() },
            "signing_keys": {"gpg_public_keys": (flaw != Flaw::Unsigned).then(|| [json!({"ascii_armor": key})])},
        });
        let listing = async move |headers: HeaderMap| match headers.get("authorization") {
            None if flaw == Flaw::NeedsToken => Err(StatusCode::UNAUTHORIZED),
            _ => Ok(Json(versions)),
        };
        let downloads = Arc::new(AtomicUsize::new(0));
        let counter = downloads.clone();
        let archive = async move |headers: HeaderMap| {
            counter.fetch_add(1, Ordering::SeqCst);
            let is_right = flaw != Flaw::SwappedArchive && !headers.contains_key("authorization");
            if is_right { PACKAGE.0.clone() } else { Bytes::from("another") }
        };
        let router = Router::new()
            .route("/.well-known/terraform.json", get(async || Json(json!({"providers.v1": "/v1/providers/"}))))
            .route("/v1/providers/ops/random/versions", get(listing))
            .route(&format!("/v1/providers/ops/random/1.2.0/download/{os}/{arch}"), get(Json(announcement)))
            .route("/sums", get(list))
            .route("/sums.sig", get(signature))
            .route("/moved", get(Redirect::temporary("/it.zip")))
            .route("/it.zip", get(archive));
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let source = format!("{}/ops/random", listener.local_addr().expect("an address"));
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { source, checksum, key_id, downloads }
    }
}

/// A new public key, its id, and its signature of `text`.
fn sign(text: &str) -> (String, String, Vec<u8>) {
    let (mut random, mut wanted) = (rand::rng(), SecretKeyParamsBuilder::default());
    wanted.key_type(KeyType::Ed25519Legacy).can_certify(true).can_sign(true).primary_user_id("Publisher".into());
    let key = wanted.build().expect("parameters").generate(&mut random).expect("a key");
    let (password, hash) = (Password::empty(), HashAlgorithm::Sha256);
    let signature =
        DetachedSignature::sign_binary_data(&mut random, &key.primary_key, &password, hash, text.as_bytes());
    let public = key.to_public_key();
    (
        public.to_armored_string(Default::default()).expect("a key"),
        hex::encode_upper(public.legacy_key_id()),
        signature.expect("a signature").to_bytes().expect("a signature"),
    )
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn an_installed_plugin_runs_and_is_known_by_its_archives_checksum() {
    let Registry { source, checksum, key_id, .. } = Registry::signed().await;
    let project = Project::without_server();
    let site = Site::on(&project.folder, &[]).await;
    let installed = project.json(&format!("provider install {source} --plugin-dir .")).await;
    assert_eq!((&installed["version"], &installed["checksum"]), (&json!("1.2.0"), &json!(format!("zh:{checksum}"))));
    assert_eq!(installed["signed_by"], key_id);

    let required = format!(r#"terraform {{; required_providers {{; random = {{ source = "{source}" }} ;}};}}"#);
    let lock = format!(r#"provider "{source}" {{; version = "1.2.0"; hashes = ["zh:{checksum}"] ;}}"#);
    let files =
        json!({"main.tf": hcl(&(required + r#";resource "random_pet" "a" {}"#)), ".terraform.lock.hcl": hcl(&lock)});
    let plan = site.workspace.apply(json!({"files": files})).await;
    assert_eq!(plan["changes"][0]["served_by"], format!("plugin {source} 1.2.0"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (plugins)"]
async fn an_unsigned_package_is_installed_by_either_kind_of_hash() {
    let (registry, project) = (Registry::unsigned().await, Project::without_server());
    for hash in [format!("zh:{}", registry.checksum), PACKAGE.1.clone()] {
        let line = format!("provider install {} --plugin-dir . --checksum {hash}", registry.source);
        project.run(&line).await.exited(0).saying(&["1.2.0, not signed"]);
    }
    assert_eq!(registry.downloads(), 2);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (plugins)"]
async fn a_token_goes_to_the_registry_and_not_to_the_packages_host() {
    let Registry { source, .. } = Registry::with(Flaw::NeedsToken).await;
    let variable = format!("TF_TOKEN_{}", source.replace("/ops/random", "").replace(['.', ':'], "_"));
    let line = format!("provider install {source} --plugin-dir .");
    Project::without_server().run(&line).await.exited(1).saying(&["401", &variable]);
    Project::without_server().with_variable(&variable, "secret").run(&line).await.exited(0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (plugins)"]
async fn a_wrong_package_or_a_wrong_request_installs_nothing() {
    let project = Project::without_server();
    for (flaw, request, phrase) in [
        (Flaw::SwappedArchive, "ops/random", "The package has the checksum"),
        (Flaw::UnlistedChecksum, "ops/random", "does not give the registry's checksum"),
        (Flaw::EditedList, "ops/random", "not signed by any key"),
        (Flaw::Unsigned, "ops/random", "1.2.0 is not signed"),
        (Flaw::None, "ops/random --checksum zh:00", "does not list"),
        (Flaw::None, "ops/random >1.2", "The newest is 1.2.0"),
        (Flaw::None, "ops/random newest", "Invalid version constraint"),
        (Flaw::None, "ops/randon", "404"),
        (Flaw::None, "../random", "neither NAMESPACE/NAME"),
    ] {
        let host = Registry::with(flaw).await.source.replace("/ops/random", "");
        project.run(&format!("provider install {host}/{request} --plugin-dir .")).await.exited(1).saying(&[phrase]);
        let kept = std::fs::read_dir(project.folder.join(host).join("ops/random")).into_iter().flatten().count();
        assert_eq!(kept, 0, "{request}");
    }
}
