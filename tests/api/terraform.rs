//! Terraform's `http` backend, request by request. `tests/interop` has the real programs.

use reqwest::Method;
use serde_json::{Value, json};

use super::data;
use crate::support::service::{Answer, Client, Service, each};

const ADDRESS: &str = "/workspaces/w/terraform";

fn resource(type_name: &str, provider: &str, id: &str) -> Value {
    let instances = [json!({"schema_version": 0, "attributes": {"id": id}})];
    let provider = format!("provider[\"{provider}\"]");
    json!({"mode": "managed", "type": type_name, "name": "a", "provider": provider, "instances": instances})
}

fn state(serial: u64, lineage: &str, more: &[Value]) -> String {
    let outputs = json!({
        "zone": {"value": "a", "type": "string"}, "pin": {"value": "output-secret", "type": "string", "sensitive": true},
    });
    let resources = [&[resource("terraform_data", "terraform.io/builtin/terraform", "object-secret")], more].concat();
    let file = json!({"version": 4, "serial": serial, "lineage": lineage, "outputs": outputs, "resources": resources});
    format!("{file:#}\r\n\n")
}

async fn send(client: &Client, method: &str, query: &str, body: &str) -> Answer {
    let request = client.anonymous(method.parse().expect("a method"), &format!("{ADDRESS}{query}"));
    Answer::to(request.basic_auth("anyone", Some(&client.token)).body(body.to_owned())).await
}

fn lock(id: &str) -> String {
    json!({"ID": id, "Operation": "OperationTypeApply", "Who": format!("{id}@laptop")}).to_string()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_file_comes_back_byte_for_byte_and_only_its_successor_replaces_it() {
    let service = Service::start().await;
    let (client, stored) = (&service.issue("applier", Some(&["w"])).await, state(5, "one", &[]));
    assert_eq!(send(client, "GET", "", "").await.status, 204);
    for _ in 0..2 {
        assert_eq!(send(client, "POST", "", &stored).await.status, 204);
    }
    send(client, "POST", "", &state(6, "one", &[])[..200]).await.refused(400, "invalid_state");
    send(client, "POST", "", &state(6, "two", &[])).await.refused(409, "other_lineage");
    send(client, "POST", "", &state(4, "one", &[])).await.refused(409, "older_state");
    send(client, "POST", "", &stored.replace("object-secret", "another")).await.refused(409, "older_state");
    assert_eq!(send(client, "GET", "", "").await.text, stored);

    let workspace = service.workspace("w");
    assert_eq!(workspace.get("").await["managed_by"], "terraform");
    assert_eq!(each(&workspace.get("/snapshots").await["items"], &["cause"]), ["terraform"]);
    workspace
        .post("/state/remove", json!({"addresses": ["terraform_data.a"]}))
        .await
        .refused(409, "managed_by_terraform");
    let plan = workspace.plan(data("b", "x")).await;
    service.post("/applies", json!({"plan_id": plan.id()})).await.refused(409, "managed_by_terraform");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn only_the_holder_of_the_lock_writes() {
    let service = Service::start().await;
    let planner = service.issue("planner", None).await;
    for method in ["LOCK", "UNLOCK"] {
        assert_eq!(send(&planner, method, "", &lock("a")).await.status, 403);
        assert_eq!(Answer::to(service.anonymous(method.parse().unwrap(), ADDRESS)).await.status, 401);
    }
    assert_eq!(send(&service, "LOCK", "", &lock("a")).await.status, 200);
    for method in ["LOCK", "UNLOCK"] {
        let refusal = send(&service, method, "", &lock("b")).await;
        assert_eq!((refusal.status, refusal.text), (423, lock("a")));
    }
    // The workspace is still empty, and Terraform may be creating its first objects.
    let plan = service.workspace("w").plan(data("b", "x")).await;
    service.post("/applies", json!({"plan_id": plan.id()})).await.refused(409, "managed_by_terraform");
    service.delete("/workspaces/w").await.refused(409, "workspace_busy");
    service.workspace("w").put("", json!({"managed_by": "trueup"})).await.refused(409, "state_locked");
    for query in ["", "?ID=b"] {
        send(&service, "POST", query, &state(1, "one", &[])).await.refused(409, "state_locked");
    }
    assert_eq!(send(&service, "POST", "?ID=a", &state(1, "one", &[])).await.status, 204);
    service.workspace("w").put("", json!({"managed_by": "trueup"})).await.refused(409, "state_locked");
    assert_eq!(send(&service, "UNLOCK", "", &lock("a")).await.status, 200);
    assert_eq!(send(&service, "LOCK", "", &lock("b")).await.status, 200);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_workspace_of_trueups_gives_terraform_only_its_outputs() {
    let service = Service::start().await;
    Answer::to(service.request(Method::PUT, "/workspaces/w/state").body(state(1, "one", &[]))).await.ok();
    for (method, body) in [("GET", String::new()), ("LOCK", lock("a")), ("POST", state(9, "one", &[]))] {
        send(&service, method, "", &body).await.refused(409, "managed_by_trueup");
    }
    let viewer = service.issue("viewer", Some(&["w"])).await;
    let outputs = send(&viewer, "GET", "/outputs", "").await;
    assert!(outputs["outputs"]["zone"]["value"] == "a" && !outputs.text.contains("secret"), "{}", outputs.text);
    let revealed = send(&service, "GET", "/outputs?reveal=true", "").await.text;
    assert!(revealed.contains("output-secret") && !revealed.contains("object-secret"), "{revealed}");
    let elsewhere = service.anonymous(Method::GET, "/workspaces/w").basic_auth("anyone", Some(&viewer.token));
    assert_eq!(Answer::to(elsewhere).await.status, 401);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_type_without_a_plugin_is_stored_and_fails_the_check_and_the_handover() {
    let service = Service::start().await;
    let file = state(1, "one", &[resource("acme_widget", "registry.terraform.io/acme/acme", "w")]);
    assert_eq!(send(&service, "POST", "", &file).await.status, 204);
    let workspace = service.workspace("w");
    assert!(workspace.drift().await.with_status("failed").to_string().contains("acme_widget"));
    assert!(
        workspace.put("", json!({"managed_by": "trueup"})).await.refused(400, "invalid_state").contains("acme_widget")
    );
    workspace.get("/state?format=tfstate").await.refused(409, "invalid_state");
    assert_eq!(send(&service, "GET", "", "").await.text, file);
}
