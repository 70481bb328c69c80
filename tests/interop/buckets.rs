//! Following a state in GCS and Azure, which are stand-ins here. `plugin::drift` follows one in moto's S3.

use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::support::receiver::host;
use crate::support::service::{Service, detail};

const LOCK: &str = r#"{"ID": "theirs", "Operation": "OperationTypeApply"}"#;

#[derive(Default)]
struct Bucket {
    file: String,
    is_locked: bool,
}

fn state(lineage: &str, serial: u32) -> String {
    let outputs = json!({"serial": {"value": serial, "type": "number"}});
    json!({"version": 4, "serial": serial, "lineage": lineage, "outputs": outputs, "resources": []}).to_string()
}

async fn answer(State(bucket): State<Arc<Mutex<Bucket>>>, request: Request) -> (StatusCode, HeaderMap, String) {
    assert!([Method::GET, Method::HEAD].contains(request.method()), "trueup only reads");
    let Bucket { file, is_locked } = &*bucket.lock().expect("no panic");
    let mut headers = HeaderMap::new();
    headers.insert("etag", STANDARD.encode(file).parse().expect("a tag"));
    headers.insert("last-modified", "Tue, 01 Jan 2030 00:00:00 GMT".parse().expect("a date"));
    if *is_locked {
        headers.insert("x-ms-meta-terraformlockid", STANDARD.encode(LOCK).parse().expect("text"));
    }
    match request.uri().path().ends_with("tflock") {
        true if *is_locked => (StatusCode::OK, headers, LOCK.to_owned()),
        true => (StatusCode::NOT_FOUND, headers, String::new()),
        false => (StatusCode::OK, headers, file.clone()),
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_state_and_its_lock_are_followed_and_a_bad_file_leaves_the_stored_one() {
    let (service, bucket) = (Service::start().await, Arc::<Mutex<Bucket>>::default());
    let url = host(|_| axum::Router::new().fallback(answer).with_state(bucket.clone())).await;
    let gcs =
        json!({"bucket": "states", "access_token": "token", "storage_custom_endpoint": format!("{url}/storage/v1/")});
    let azure =
        json!({"storage_account_name": "account", "container_name": "states", "key": "net", "access_key": "a2V5"});
    let store = |file, is_locked| *bucket.lock().unwrap() = Bucket { file, is_locked };
    for (backend, config) in [("gcs", gcs), ("azurerm", azure)] {
        let workspace = service.workspace(backend);
        let stored = async || workspace.state().await["outputs"]["serial"]["value"].clone();
        workspace.put("/environment/AZURE_STORAGE_SERVICE_ENDPOINT", json!({"value": url})).await.ok();
        store(state("ours", 4), true);
        workspace.put("/followed-state", json!({"backend": backend, "config": config})).await.ok();
        assert_eq!((stored().await, &workspace.get("").await["lock"]["id"]), (json!(4), &json!("theirs")));

        store(state("ours", 5), false);
        workspace.drift().await.with_status("clean");
        assert_eq!((stored().await, &workspace.get("").await["lock"]), (json!(5), &json!(null)));
        let cut_off = state("ours", 6)[..40].to_owned();
        for (file, cause) in [(state("ours", 3), "serial 3"), (state("other", 9), "lineage"), (cut_off, "JSON")] {
            store(file, false);
            let refusal = detail(&workspace.drift().await);
            assert!(refusal.contains(cause), "{refusal}");
            assert_eq!(stored().await, 5);
        }
    }
}
