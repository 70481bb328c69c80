//! `examples/keycloak`: one entry is removed from a map of scopes.

use serde_json::{Value as Json, json};

use super::proxy::Proxy;
use super::{Fixture, names};

const ROOT: &str = include_str!("../../examples/keycloak/main.tf");
const MODULE: &str = include_str!("../../examples/keycloak/api/main.tf");
const WITHOUT_REFUND: &str = include_str!("../../examples/keycloak/without-refund.tfvars");

impl Fixture {
    fn example(&self, url: &str, module: &str, variables: &str) -> Json {
        json!({
            "files": {"main.tf": ROOT, "api/main.tf": module, "terraform.tfvars": variables},
            "variables": {"url": url, "client_secret": self.admin.file("admin.secret"), "realm": self.realm},
        })
    }
}

/// The module with one piece of text changed.
fn variant(from: &str, to: &str) -> String {
    assert!(MODULE.contains(from), "the example has no {from}");
    MODULE.replace(from, to)
}

async fn removing_a_scope_takes_one_apply(module: &str) {
    let fixture = Fixture::open().await;
    let proxy = Proxy::to(&fixture.admin.url, "").await;
    fixture.workspace.apply(fixture.example(&proxy.url, module, "")).await;
    let server = fixture.resource_server("orders").await;
    assert_eq!(names(&fixture.get(&format!("{server}/scope")).await), ["read", "refund", "write"]);
    proxy.take_log();

    let smaller = fixture.example(&proxy.url, module, WITHOUT_REFUND);
    let plan = fixture.workspace.apply(smaller.clone()).await;
    let steps = plan.steps();
    let at = |verb: &str, rest: &str| {
        let step = format!("{verb} module.api[\"orders\"].keycloak_openid_client_{rest}");
        steps.iter().position(|it| *it == step).unwrap_or_else(|| panic!("no {step} in {steps:#?}"))
    };
    let (permission, resource) =
        (at("delete", "authorization_permission.scope[\"refund\"]"), at("update", "authorization_resource.api"));
    assert!(permission < resource && resource < at("delete", "authorization_scope.scope[\"refund\"]"), "{steps:#?}");
    assert!(permission < at("delete", "role_policy.scope[\"refund\"]") && steps.len() == 4, "{steps:#?}");
    assert!(plan["changes"].as_array().expect("changes").iter().all(|it| it["data_loss"].is_null()), "{plan}");
    let log = proxy.take_log();
    assert!(log.iter().all(|request| request.starts_with('2')), "the server refused something: {log:#?}");

    let export = fixture.get(&format!("{server}/settings")).await;
    assert_eq!(names(&export["scopes"]), ["read", "write"]);
    assert_eq!(names(&export["resources"][0]["scopes"]), ["read", "write"]);
    let policies = export["policies"].as_array().expect("policies");
    let made: Json = policies.iter().filter(|it| !it["name"].to_string().contains("Default")).cloned().collect();
    assert_eq!(names(&made), ["has a role for read", "has a role for write", "may read", "may write"]);
    assert_eq!(
        policies.iter().find(|it| it["name"] == "may write").expect("a permission")["config"],
        json!({"resources": "[\"orders\"]", "scopes": "[\"write\"]", "applyPolicies": "[\"has a role for write\"]"})
    );
    assert_eq!(fixture.workspace.plan(smaller).await.changes(), [""; 0]);

    let exchanged = fixture.example(&proxy.url, module, &WITHOUT_REFUND.replace("write", "amend"));
    fixture.workspace.apply(exchanged).await;
    let export = fixture.get(&format!("{server}/settings")).await;
    assert_eq!([names(&export["scopes"]), names(&export["resources"][0]["scopes"])], [["amend", "read"]; 2]);
    assert_eq!(fixture.workspace.drift().await["status"], "clean");
    fixture.workspace.destroy().await;
    assert_eq!(fixture.admin.get(&fixture.path("")).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn as_written() {
    removing_a_scope_takes_one_apply(MODULE).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn with_depends_on() {
    removing_a_scope_takes_one_apply(&variant("# depends_on", "depends_on")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn with_create_before_destroy() {
    removing_a_scope_takes_one_apply(&variant("# lifecycle", "lifecycle")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn with_names_that_no_expression_ties_to_the_scopes() {
    let listing = "[for scope in keycloak_openid_client_authorization_scope.scope : scope.name]";
    removing_a_scope_takes_one_apply(&variant(listing, "keys(var.scopes)")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_plan_of_150_scopes_takes_no_more_requests_than_one_of_3() {
    let fixture = Fixture::open().await;
    let proxy = Proxy::to(&fixture.admin.url, "").await;
    // A watch would add requests of its own.
    fixture.workspace.put("", serde_json::json!({"drift_interval": "never"})).await.ok();
    let mut requests = Vec::new();
    for count in [3, 150] {
        let scopes: String = (0..count).map(|number| format!("scope-{number} = [\"clerk\"]\n")).collect();
        let example = fixture.example(&proxy.url, MODULE, &format!("apis = {{\norders = {{\n{scopes}}}\n}}\n"));
        fixture.workspace.apply(example.clone()).await;
        proxy.take_log();
        assert_eq!(fixture.workspace.plan(example).await.changes(), [""; 0]);
        requests.push(proxy.take_log());
    }
    assert_eq!(requests[0].len(), requests[1].len(), "{requests:#?}");

    // The server lists by name, and stops at 100 unless told otherwise.
    let server = fixture.resource_server("orders").await;
    let mut last = fixture.get(&format!("{server}/scope?first=149&max=9")).await[0].take();
    assert_eq!(last["name"], "scope-99");
    last["displayName"] = "edited".into();
    fixture.admin.put(&fixture.path(&format!("{server}/scope/{}", last["id"].as_str().expect("an id"))), last).await;
    let edited = r#"modified module.api["orders"].keycloak_openid_client_authorization_scope.scope["scope-99"]"#;
    assert_eq!(fixture.workspace.drift().await.findings(), [edited]);
}
