//! `terraform_remote_state` on state files. S3 is moto, and the other stores are stand-ins that check the request.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value as Json, json};

use super::modules::zipped;
use super::output;
use crate::support::project::Project;
use crate::support::receiver::host;
use crate::support::service::Service;
use crate::support::{provided, unique};

fn state(zone: &str) -> String {
    let outputs = json!({
        "zone": {"value": zone, "type": "string"},
        "pin": {"value": "output-secret", "type": "string", "sensitive": true},
    });
    let instances = [json!({"attributes": {"id": "object-secret"}})];
    let resource =
        json!({"mode": "managed", "type": "a_b", "name": "c", "provider": "provider.a", "instances": instances});
    json!({"version": 4, "serial": 1, "lineage": "l", "outputs": outputs, "resources": [resource]}).to_string()
}

fn reader(backend: &str, config: &Json, more: &str) -> String {
    format!("data \"terraform_remote_state\" \"it\" {{\nbackend = {backend:?}\nconfig = {config}\n{more}\n}}\n")
        + &output("zone", "data.terraform_remote_state.it.outputs.zone")
        + &output("pin", "data.terraform_remote_state.it.outputs.pin")
}

async fn zone(project: &Project, document: String) -> Json {
    project.write("main.tf", document).json("plan").await["outputs"]["zone"]["value"].clone()
}

/// Makes a bucket on moto, and gives its name.
async fn bucket(objects: &[(&str, Vec<u8>)]) -> String {
    let (name, http) =
        (unique("states-"), reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client"));
    for (key, content) in [("", Vec::new())].iter().chain(objects) {
        let scope = "AWS4-HMAC-SHA256 Credential=test/20300101/us-east-1/s3/aws4_request, Signature=0";
        let request = http.put(format!("{}/{name}/{key}", provided("TRUEUP_TEST_MOTO"))).header("authorization", scope);
        let request = request.header("content-type", "application/octet-stream").body(content.clone());
        request.send().await.expect("an answer").error_for_status().expect("a success");
    }
    name
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, moto)"]
async fn s3_is_read_with_the_servers_credentials_only_where_that_is_allowed() {
    let mut service = Service::start().await;
    let mut serve = service.command("serve");
    service.restart_with(serve.env("AWS_ACCESS_KEY_ID", "servers").env("AWS_SECRET_ACCESS_KEY", "servers")).await;
    let (project, moto) = (Project::on(&service), provided("TRUEUP_TEST_MOTO"));
    let bucket = bucket(&[("net", state("a").into()), ("env:/dev/net", state("b").into())]).await;
    let mut config = json!({
        "bucket": bucket, "key": "net", "region": "us-east-1", "encrypt": true, "endpoints": {"s3": moto, "sts": moto},
    });
    let bare = reader("s3", &config, "");
    project.write("main.tf", &bare).run("plan").await.exited(1).saying(&["no credentials"]);

    (config["access_key"], config["secret_key"]) = (json!("mine"), json!("config-secret"));
    assert_eq!(zone(&project, reader("s3", &config, "workspace = \"dev\"")).await, "b");
    let shown = project.ok("plan --format terraform-json").await;
    assert!(!shown.contains("output-secret") && !shown.contains("config-secret"), "{shown}");
    config["assume_role"] = json!({"role_arn": "arn:aws:iam::123456789012:role/reader"});
    assert_eq!(zone(&project, reader("s3", &config, "")).await, "a");
    project.write("main.tf", reader("s3", &config, "workspace = \"none\""));
    project.run("plan").await.exited(1).saying(&["env:/none/net", "404"]);

    let mut keyless = config.clone();
    (keyless["access_key"], keyless["secret_key"]) = (Json::Null, Json::Null);
    keyless["assume_role_with_web_identity"] =
        json!({"role_arn": "arn:aws:iam::123456789012:role/pod", "web_identity_token": "token-secret"});
    assert_eq!(zone(&project, reader("s3", &keyless, "")).await, "a");
    assert!(!project.ok("plan --format terraform-json").await.contains("token-secret"));

    service.workspace("shop").put("", json!({"host_credentials": true})).await.ok();
    assert_eq!(zone(&project, bare).await, "a");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (moto)"]
async fn a_module_comes_from_s3_with_the_users_profile() {
    let bucket = bucket(&[("v1/app.zip", zipped(&[("main.tf", &output("it", "1"))]))]).await;
    let (project, moto) = (Project::without_server(), provided("TRUEUP_TEST_MOTO"));
    let call = format!("module \"m\" {{ source = \"s3::{moto}/{bucket}/v1/app.zip?aws_profile=ci\" }}\n");
    project
        .write("main.tf", call + &output("it", "module.m.it"))
        .run("validate")
        .await
        .exited(1)
        .saying(&["profile \"ci\""]);
    project
        .write("../.aws/credentials", "[ci]\naws_access_key_id = a\naws_secret_access_key = b\n")
        .ok("validate")
        .await;
}

async fn stand_in(request: Request) -> impl IntoResponse {
    let login = request.headers().get("authorization").and_then(|it| it.to_str().ok()).unwrap_or_default();
    let path = percent_encoding::percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let answer = match (&*path, request.uri().query()) {
        ("/state", None) if login == "Basic Y2k6cHc=" => Ok(state("http")),
        ("/states/net/dev.tfstate", None) if login == "Bearer token" => Ok(state("gcs")),
        ("/states/netenv:dev", None) if login.starts_with("SharedKey account:") => Ok(state("key")),
        ("/states/net", Some("sig=right")) => Ok(state("sas")),
        _ => Err(StatusCode::FORBIDDEN),
    };
    ([("etag", "\"1\""), ("last-modified", "Tue, 01 Jan 2030 00:00:00 GMT")], answer)
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn gcs_azure_and_http_are_read_inside_the_outbound_rules() {
    let service = Service::start_with(&["--allow-outbound", "127.0.0.1"]).await;
    let (project, url) = (Project::on(&service), host(|_| axum::Router::new().fallback(stand_in)).await);
    let http = json!({"address": format!("{url}/state"), "username": "ci", "password": "pw", "lock_method": "POST"});
    assert_eq!(zone(&project, reader("http", &http, "")).await, "http");

    let late = json!({"address": url.replace("//", "//ci:late-secret@"), "username": "ci", "password": "late-secret"});
    project.write("main.tf", reader("http", &late, "depends_on = [terraform_data.a]") + &super::data("a", "1"));
    for command in ["plan", "plan --json", "plan --format terraform-json"] {
        let shown = project.ok(command).await;
        assert!(shown.contains("config") && !shown.contains("late-secret"), "{shown}");
    }

    let endpoint = format!("{url}/storage/v1/");
    let mut gcs =
        json!({"bucket": "states", "prefix": "net", "access_token": "token", "storage_custom_endpoint": endpoint});
    assert_eq!(zone(&project, reader("gcs", &gcs, "workspace = \"dev\"")).await, "gcs");
    gcs["storage_custom_endpoint"] = json!("http://127.0.0.2:1");
    project.write("main.tf", reader("gcs", &gcs, "")).run("plan").await.exited(1).saying(&["allow-list"]);

    project.ok(&format!("env set AZURE_STORAGE_SERVICE_ENDPOINT {url}")).await;
    let azure = |name: &str, secret: &str| json!({"storage_account_name": "account", "container_name": "states", "key": "net", name: secret});
    assert_eq!(zone(&project, reader("azurerm", &azure("access_key", "a2V5"), "workspace = \"dev\"")).await, "key");
    assert_eq!(zone(&project, reader("azurerm", &azure("sas_token", "?sig=right"), "")).await, "sas");
    project.write("main.tf", reader("azurerm", &azure("sas_token", "sig=outdated"), ""));
    assert!(!project.run("plan").await.exited(1).saying(&["403"]).said().contains("outdated"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_local_state_sends_its_outputs_unless_a_fetched_module_names_it() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let config = json!({"path": "${path.root}/../network/terraform.tfstate"});
    // It is read in the apply, as it waits for a create.
    let late = reader("local", &config, "depends_on = [terraform_data.first]") + &super::data("first", "1");
    project.write("../network/terraform.tfstate", state("near")).write("main.tf", late);
    assert_eq!(project.json("apply --auto-approve").await["outputs"]["zone"]["value"], "near");

    let keyed = json!({"path": "../${each.key}/terraform.tfstate"});
    let each =
        reader("local", &keyed, "for_each = toset([\"network\"])").replace(".it.outputs", ".it[\"network\"].outputs");
    assert_eq!(zone(&project, each).await, "near");

    project.write("../library/main.tf", reader("local", &config, "")).commit("../library").await;
    let library = format!("git::file://{}", project.folder.with_file_name("library").display());
    project.write("main.tf", format!("module \"m\" {{ source = {library:?} }}"));
    project.run("plan").await.exited(1).saying(&["network/terraform.tfstate"]);
}
