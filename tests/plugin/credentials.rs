//! Credentials for plugins: a workspace's environment variables, and the OIDC tokens that trueup issues.

use std::process::Command;

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde_json::{Value as Json, json};

use super::{Site, hcl, mirror};
use crate::support::process::Process;
use crate::support::project::Project;
use crate::support::provided;
use crate::support::service::{Answer, Client, Service, each};

/// A server whose public URL is the one that it listens at.
async fn issuer() -> Service {
    let mut service = Service::start().await;
    let (mut command, url) = (service.command("serve"), service.url.clone());
    command.args(["--listen", url.trim_start_matches("http://"), "--public-url", &url, "--plugin-dir"]).arg(mirror());
    service.restart_with(&mut command).await;
    service
}

/// The URL of a stand-in that refuses every call, and the token of the latest one.
async fn cluster() -> (String, tokio::sync::watch::Receiver<String>) {
    let (latest, seen) = tokio::sync::watch::channel(String::new());
    let refuse = async move |headers: HeaderMap| {
        latest.send_replace(headers["authorization"].to_str().expect("text").replace("Bearer ", ""));
        StatusCode::UNAUTHORIZED
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let url = format!("http://{}", listener.local_addr().expect("an address"));
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(refuse)).await });
    (url, seen)
}

/// A development server, and a client with its root token.
async fn vault() -> (Process, Client) {
    let address = std::net::TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port");
    let mut command = Command::new(provided("TRUEUP_TEST_VAULT"));
    command.env_clear().args(["server", "-dev", "-dev-no-store-token", "-dev-root-token-id=root"]);
    let mut process = Process::spawn(command.arg(format!("-dev-listen-address={address}")));
    process.logged("Root Token:").await;
    (process, Client::new(format!("http://{address}/v1"), "root"))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, Vault)"]
async fn vault_gives_a_plan_a_reader_an_apply_a_writer_and_another_workspace_nothing() {
    let (service, (_process, vault)) = tokio::join!(issuer(), vault());
    let set = async |path: &str, body: Json| {
        let answer = vault.post(path, body).await;
        assert!(answer.status < 300, "{path}: {}", answer.text);
    };
    set("/sys/auth/jwt", json!({"type": "jwt"})).await;
    set("/auth/jwt/config", json!({"oidc_discovery_url": service.url, "bound_issuer": service.url})).await;
    for (role, phase, rights) in [("reader", "plan", r#""read""#), ("writer", "apply", r#""read", "create", "update""#)]
    {
        let policy = format!(r#"path "sys/policies/acl/app" {{ capabilities = [{rights}] }}"#);
        set(&format!("/sys/policies/acl/{role}"), json!({"policy": policy})).await;
        let bounds = json!({
            "role_type": "jwt", "user_claim": "workspace", "bound_audiences": ["vault"], "token_policies": [role],
            "bound_subject": format!("workspace:shop:phase:{phase}"),
        });
        set(&format!("/auth/jwt/role/{role}"), bounds).await;
    }
    let project = Project::on(&service);
    let document = r##"resource "vault_policy" "app" {; name = "app"; policy = "# made by an apply" ;}
        data "vault_generic_secret" "me" { path = "auth/token/lookup-self" }
        output "policies" { value = nonsensitive(jsondecode(data.vault_generic_secret.me.data_json).policies) }"##;
    project.write("main.tf", hcl(document));
    let address = vault.url.trim_end_matches("/v1");
    let connect =
        format!("connect vault --oidc --set address={address} --set skip_child_token=true --set auth_login_jwt.role");

    project.ok(&format!("{connect}=writer")).await;
    project.run("plan").await.exited(1).saying(&["subject"]);
    project.ok(&format!("{connect}=reader --read-only")).await;
    assert_eq!(project.json("plan").await["outputs"]["policies"]["value"], json!(["default", "reader"]));
    project.ok("apply --auto-approve").await;
    assert_eq!(vault.get("/sys/policies/acl/app").await["data"]["policy"], "# made by an apply");
    // Every token starts with the same header.
    let (state, start) = (project.ok("state pull").await, "eyJhbGciOiJSUzI1NiI");
    assert!(state.contains("vault_policy") && !state.contains(start) && !service.process.log().contains(start));
    project.ok("oidc rotate").await;
    project.ok("drift --detailed-exitcode").await;

    project.ok(&format!("{connect}=reader --no-test --workspace other")).await;
    project.run("plan --workspace other").await.exited(1).saying(&["subject"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn aws_assumes_a_role_with_a_jobs_token() {
    let (service, moto) = (issuer().await, provided("TRUEUP_TEST_MOTO"));
    let project = Project::on(&service);
    let document = r#"data "aws_caller_identity" "me" {}; output "me" { value = data.aws_caller_identity.me.arn }"#;
    let settings = [
        "region=eu-west-1",
        "skip_metadata_api_check=true",
        "max_retries=1",
        &format!("https_proxy={moto}"),
        &format!("endpoints.sts={moto}"),
        &format!("endpoints.iam={moto}"),
        "assume_role_with_web_identity.role_arn=arn:aws:iam::123456789012:role/deploy",
        "assume_role_with_web_identity.session_name=job",
    ];
    let connect = format!("connect aws --oidc --no-test --set {}", settings.join(" --set "));
    project.write("main.tf", hcl(document)).run(&connect).await.exited(0).saying(&["sts.amazonaws.com"]);
    assert_eq!(
        project.json("plan").await["outputs"]["me"]["value"],
        "arn:aws:sts::123456789012:assumed-role/deploy/job"
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn each_job_gets_a_fresh_token_that_outlives_a_rotation_of_the_key() {
    let (service, (cluster, seen)) = (issuer().await, cluster().await);
    let workspace = service.workspace("shop");
    let body = json!({"settings": {"host": cluster}, "oidc": {"audience": "cluster"}});
    for query in ["", "?read_only=true"] {
        workspace.put(&format!("/connections/kubernetes{query}"), body.clone()).await.ok();
    }
    let mut tokens: Vec<String> = Vec::new();
    for query in ["", "?read_only=true"] {
        workspace.post(&format!("/connections/kubernetes/test{query}"), json!({})).await;
        tokens.push(seen.borrow().clone());
        service.post("/oidc/rotations", json!({})).await.ok();
    }
    let keys = async || Answer::to(service.anonymous(Method::GET, "/.well-known/jwks.json")).await.ok();
    let published: JwkSet = serde_json::from_value(keys().await).unwrap();
    let mut rules = Validation::new(Algorithm::RS256);
    rules.set_audience(&["cluster"]);
    rules.set_issuer(&[&service.url]);
    for (token, (phase, hours)) in tokens.iter().zip([("apply", 3), ("plan", 1)]) {
        let key = published.find(&jsonwebtoken::decode_header(token).unwrap().kid.unwrap()).unwrap();
        let claims = jsonwebtoken::decode::<Json>(token, &DecodingKey::from_jwk(key).unwrap(), &rules).unwrap().claims;
        assert_eq!(claims["sub"], format!("workspace:shop:phase:{phase}"));
        assert_eq!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(), hours * 3600);
    }
    service.database.run("UPDATE signing_keys SET retired_at = retired_at - interval '25 hours'").await;
    assert_eq!(each(&keys().await["keys"], &["alg"]), ["RS256"]);
    assert_eq!(service.database.count("signing_keys WHERE private_key IS NOT NULL").await, 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_token_needs_a_public_url_on_the_server_and_on_the_worker() {
    let mut service = Service::start_with(&["--workers", "0", "--public-url", "https://trueup.example.com"]).await;
    let (workspace, body) = (service.workspace("w"), json!({"settings": {}, "oidc": {}}));
    workspace.put("/connections/kafka", body.clone()).await.refused(400, "invalid_connection");
    workspace.put("/connections/kubernetes", body.clone()).await.ok();
    let _worker = service.add_worker().await;
    assert!(crate::support::service::detail(&workspace.try_plan("").await).contains("no --public-url"));
    service.restart().await;
    service.workspace("w").put("/connections/kubernetes", body).await.refused(400, "no_public_url");
    service.get("/.well-known/openid-configuration").await.refused(404, "no_public_url");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn plugins_get_the_workspaces_environment_and_plans_its_read_only_values() {
    let site = Site::open().await;
    let project = Project::on(&site.service);
    project.run("env set APP_REGION north").await.exited(0).saying(&["is not masked"]);
    project.run_with_input("env set APP_TOKEN", "the-writers-token\n").await.exited(0).saying(&["is masked"]);
    project.ok("env set APP_TOKEN read --read-only").await;
    project.run("env set LD_PRELOAD ./a.so").await.exited(1).saying(&["cannot be set"]);
    let listed = project.json("env list").await;
    let expected = ["APP_REGION false false", "APP_TOKEN false true", "APP_TOKEN true true"];
    assert_eq!(each(&listed, &["name", "read_only", "sensitive"]), expected);
    assert!(!listed.to_string().contains("north"));

    project.write("seen.sh", r#"echo "{\"it\": \"$APP_REGION ${#APP_TOKEN}\"}""#);
    let document = r#"resource "terraform_data" "first" {}
        data "external" "plan" { program = ["sh", "seen.sh"] }
        data "external" "apply" {; program = ["sh", "seen.sh"]; depends_on = [terraform_data.first] ;}
        output "seen" { value = [data.external.plan.result.it, data.external.apply.result.it] }"#;
    let apply = project.write("main.tf", hcl(document)).json("apply --auto-approve").await;
    assert_eq!(apply["outputs"]["seen"]["value"], json!(["north 4", "north 17"]));
    project.ok("env rm APP_TOKEN").await;
    assert_eq!(project.json("plan").await["outputs"]["seen"]["value"], json!(["north 0", "north 0"]));
}
