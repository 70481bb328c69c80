//! What Keycloak deletes or unlinks by itself is in the plan. Each test also checks that the server
//! then does what the plan said.

use serde_json::{Value as Json, json};

use super::{Fixture, detail, names};
use crate::support::service::Job;

const CLIENT: &str = r#"resource "keycloak_openid_client" "api" {;IN_REALM;client_id = "api";access_type = "CONFIDENTIAL"
    authorization {;policy_enforcement_mode = "ENFORCING";};};"#;
const ROLE: &str = r#"resource "keycloak_role" "clerk" {;IN_REALM;name = "clerk";};"#;
const SCOPE: &str = "keycloak_openid_client_authorization_scope.read";
const RESOURCE: &str = "keycloak_openid_client_authorization_resource.orders";
const POLICY: &str = "keycloak_openid_client_role_policy.clerks";
const PERMISSION: &str = "keycloak_openid_client_authorization_permission.managed";

/// An object in the client's resource server, named after its label unless `body` names it.
fn block(address: &str, body: &str) -> String {
    let (kind, label) = address.split_once('.').expect("an address");
    let name = if body.starts_with("name") { String::new() } else { format!("name = {label:?}") };
    format!(
        "resource {kind:?} {label:?} {{;IN_REALM;resource_server_id = keycloak_openid_client.api.id;{name};{body};}};"
    )
}

fn policy() -> String {
    block(POLICY, r#"type = "role";role {;id = keycloak_role.clerk.id;required = false;}"#)
}

impl Fixture {
    async fn add_by_hand(&self, kind: &str, body: Json) -> String {
        self.post(&format!("{}/{kind}", self.resource_server("api").await), body).await
    }

    /// Each policy and permission that was not there from the start, with its links.
    async fn rules(&self) -> Json {
        let export = self.get(&format!("{}/settings", self.resource_server("api").await)).await;
        let policies = export["policies"].as_array().into_iter().flatten();
        let named = policies.map(|it| (it["name"].as_str().unwrap_or_default(), it["config"].clone()));
        named.filter(|(name, _)| !name.starts_with("Default")).collect()
    }
}

/// The plan's losses, without the realm and the client's id in front of each name.
fn losses(plan: &Job) -> Vec<String> {
    let place = regex::Regex::new(r#""realm-\w+/[0-9a-f-]{36}/"#).expect("a pattern");
    let losses = plan["changes"].as_array().into_iter().flatten().flat_map(|it| it["data_loss"].as_array()).flatten();
    let losses = losses.map(|loss| place.replace(loss.as_str().unwrap_or_default(), "\"").into_owned());
    let mut losses: Vec<String> = losses.filter(|loss| !loss.contains("\"Default ")).collect();
    losses.sort();
    losses
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn deleting_the_last_link_of_an_unmanaged_permission_is_data_loss() {
    let fixture = Fixture::with_a_realm().await;
    fixture.converge(&[CLIENT, ROLE, &block(SCOPE, ""), &block(RESOURCE, ""), &policy()].concat()).await;
    fixture.add_by_hand("scope", json!({"name": "write"})).await;
    fixture.add_by_hand("policy/aggregate", json!({"name": "any of", "policies": ["clerks"]})).await;
    fixture.add_by_hand("permission/scope", json!({"name": "one scope", "scopes": ["read"]})).await;
    fixture.add_by_hand("permission/scope", json!({"name": "two scopes", "scopes": ["read", "write"]})).await;
    fixture.add_by_hand("permission/resource", json!({"name": "one resource", "resources": ["orders"]})).await;
    fixture.add_by_hand("permission/scope", json!({"name": "indirect", "policies": ["any of"]})).await;

    assert_eq!(
        losses(&fixture.converge(&[CLIENT, ROLE].concat()).await),
        [
            r#"permission "indirect" is deleted too"#,
            r#"permission "one resource" is deleted too"#,
            r#"permission "one scope" is deleted too"#,
            r#"permission "two scopes" loses the authorization scope "read""#,
            r#"policy "any of" is deleted too"#,
        ]
    );
    assert_eq!(fixture.rules().await, json!({"two scopes": {"scopes": "[\"write\"]"}}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_permission_made_after_the_plan_stops_the_apply() {
    let fixture = Fixture::with_a_realm().await;
    fixture.converge(&[CLIENT, &block(SCOPE, "")].concat()).await;
    let plan = fixture.workspace.plan(fixture.document(CLIENT)).await;
    fixture.add_by_hand("permission/scope", json!({"name": "late", "scopes": ["read"]})).await;
    assert!(detail(&fixture.workspace.carry_out(&plan).await, "overtaken").contains("late\" is deleted too"));
    assert_eq!(fixture.rules().await, json!({"late": {"scopes": "[\"read\"]"}}));

    fixture.add_by_hand("resource", json!({"name": "theirs", "scopes": [{"name": "read"}]})).await;
    assert!(fixture.refusal(CLIENT, "in_use").await.contains("theirs\" still has the scope"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn taking_a_scope_off_a_resource_would_widen_its_permissions() {
    let fixture = Fixture::with_a_realm().await;
    let permission = block(PERMISSION, &format!("type = \"scope\";resources = [{RESOURCE}.id];scopes = [{SCOPE}.id]"));
    let (with, without) = (block(RESOURCE, &format!("scopes = [{SCOPE}.name]")), block(RESOURCE, ""));
    fixture.converge(&[CLIENT, &block(SCOPE, ""), &with, &permission].concat()).await;
    fixture
        .add_by_hand("permission/scope", json!({"name": "theirs", "resources": ["orders"], "scopes": ["read"]}))
        .await;

    let renamed = block(SCOPE, "name = \"view\"");
    assert_eq!(losses(&fixture.converge(&[CLIENT, &renamed, &with, &permission].concat()).await), [""; 0]);
    assert_eq!(fixture.rules().await["theirs"]["scopes"], "[\"view\"]");

    let widens = "loses the authorization scope \"view\", and then applies to the whole resource";
    let refusal = fixture.refusal(&[CLIENT, &renamed, &without, &permission].concat(), "in_use").await;
    assert!(refusal.starts_with(&format!("{PERMISSION} {widens}")), "{refusal}");
    let plan = fixture.converge(&[CLIENT, &without].concat()).await;
    assert_eq!(losses(&plan), vec![format!("permission \"theirs\" {widens}"); 2]);
    assert_eq!(fixture.rules().await, json!({"theirs": {"resources": "[\"orders\"]"}}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_managed_permission_outlives_what_it_links_to_or_stops_the_plan() {
    let fixture = Fixture::with_a_realm().await;
    let permission = block(PERMISSION, &format!("type = \"scope\";scopes = [\"read\"];policies = [{POLICY}.id]"));
    let rest = [CLIENT, ROLE, &policy()].concat();
    fixture.converge(&[&*rest, &block(SCOPE, "")].concat()).await;
    let whole = [&*rest, &block(SCOPE, ""), &permission].concat();
    fixture.converge(&whole).await;
    let (id, rules) = (fixture.attribute(PERMISSION, "id").await, fixture.rules().await);
    assert!(fixture.refusal(&[&*rest, &permission].concat(), "in_use").await.contains(PERMISSION));

    let replacing = |address| json!({"files": {"main.tf": fixture.document(&whole)}, "replace": [address]});
    assert!(detail(&fixture.workspace.try_plan(replacing(SCOPE)).await, "in_use").contains(PERMISSION));
    let steps = fixture.workspace.apply(replacing(POLICY)).await.steps();
    let expected = [("detach", PERMISSION), ("delete", POLICY), ("create", POLICY), ("update", PERMISSION)];
    assert_eq!(steps, expected.map(|(verb, address)| format!("{verb} {address}")));
    assert_eq!((fixture.attribute(PERMISSION, "id").await, fixture.rules().await), (id, rules));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn policies_that_name_a_role_or_a_client_scope_are_foreseen() {
    let fixture = Fixture::with_a_realm().await;
    let client_scope = r#"resource "keycloak_openid_client_scope" "extra" {;IN_REALM;name = "extra";};"#;
    fixture.converge(&[CLIENT, ROLE, client_scope].concat()).await;
    fixture.add_by_hand("policy/role", json!({"name": "by role", "roles": [{"id": "clerk"}]})).await;
    fixture.add_by_hand("policy/client-scope", json!({"name": "by scope", "clientScopes": [{"id": "extra"}]})).await;
    fixture.add_by_hand("permission/scope", json!({"name": "scoped", "policies": ["by scope"]})).await;
    assert_eq!(
        losses(&fixture.converge(CLIENT).await),
        [
            r#"permission "scoped" is deleted too"#,
            r#"policy "by role" names it, and decides without it from then on"#,
            r#"policy "by scope" is deleted too"#,
        ]
    );
    assert_eq!(fixture.rules().await, json!({"by role": {"roles": "[]"}}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_client_keeps_its_authorization_data_until_the_plan_says_otherwise() {
    let fixture = Fixture::with_a_realm().await;
    fixture.converge(CLIENT).await;
    fixture.add_by_hand("scope", json!({"name": "read"})).await;
    fixture.add_by_hand("policy/time", json!({"name": "by day", "hour": "9", "hourEnd": "17"})).await;
    fixture.add_by_hand("permission/scope", json!({"name": "theirs", "scopes": ["read"]})).await;
    let rules = fixture.rules().await;
    fixture.converge(&CLIENT.replace("IN_REALM", "IN_REALM;description = \"edited\"")).await;
    assert_eq!(fixture.rules().await, rules);

    let held = [r#"authorization scope "read""#, r#"permission "theirs""#, r#"policy "by day""#];
    assert_eq!(losses(&fixture.workspace.plan(fixture.document("")).await), held);
    let plain = CLIENT.replace(r#"authorization {;policy_enforcement_mode = "ENFORCING";};"#, "");
    assert_eq!(losses(&fixture.converge(&plain).await), held.map(|name| format!("{name} is deleted too")));
    assert_eq!(fixture.admin.get(&fixture.path(&fixture.resource_server("api").await)).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_realm_lists_what_people_made_in_it_and_can_be_protected() {
    let fixture = Fixture::open().await;
    let realm = |protected| {
        format!(
            "resource \"keycloak_realm\" \"it\" {{;realm = {:?};terraform_deletion_protection = {protected};}}",
            fixture.realm
        )
    };
    fixture.converge(&realm(true)).await;
    assert!(fixture.refusal("", "in_use").await.contains("terraform_deletion_protection"));
    fixture.converge(&realm(false)).await;
    fixture.post("/users", json!({"username": "ada"})).await;
    let group = fixture.post("/groups", json!({"name": "staff"})).await;
    fixture.post(&format!("/groups/{group}/children"), json!({"name": "night"})).await;
    assert_eq!(names(&fixture.get("/groups").await), ["staff"]);
    let lost: Vec<_> =
        losses(&fixture.converge("").await).iter().map(|it| it.replace(&format!("{}/", fixture.realm), "")).collect();
    let keys = "the realm's signing keys and sessions, and everything in it";
    assert_eq!(lost, [r#"group "night""#, r#"group "staff""#, keys, r#"user "ada""#]);
}
