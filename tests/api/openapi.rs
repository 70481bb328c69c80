use reqwest::Method;
use serde_json::Value;

use crate::support::service::{Answer, Service};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");

fn generated() -> String {
    trueup::api::openapi().to_pretty_json().expect("JSON") + "\n"
}

#[test]
fn the_committed_description_is_the_generated_one() {
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(FILE, generated()).unwrap();
    }
    let committed = std::fs::read_to_string(FILE).unwrap();
    assert!(
        committed == generated(),
        "it is out of date: run `UPDATE_OPENAPI=1 cargo test --test integration openapi`"
    );
}

#[test]
fn every_reference_leads_to_a_schema() {
    let (text, start) = (generated(), "\"$ref\": \"#");
    let document: Value = serde_json::from_str(&text).unwrap();
    let targets: Vec<_> = text.split(start).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(targets.contains(&"/components/schemas/Problem"));
    for target in targets {
        assert!(document.pointer(target).is_some(), "{target}");
    }
}

#[test]
fn the_manual_lists_every_route() {
    let manual = include_str!("../../docs/api.md");
    let document: Value = serde_json::from_str(&generated()).unwrap();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            let route = format!("`{} {path}`", method.to_uppercase());
            assert!(manual.contains(&route), "docs/api.md lacks {route}");
        }
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_docs_page_and_its_script_need_no_token() {
    let service = Service::start().await;
    let read = async |path| Answer::to(service.anonymous(Method::GET, path)).await.text;
    assert!(read("/docs").await.contains("swagger-initializer.js"));
    assert!(read("/docs/swagger-initializer.js").await.contains("/openapi.json"));
    assert!(read("/docs/swagger-ui-bundle.js").await.contains("SwaggerUIBundle"));
}
