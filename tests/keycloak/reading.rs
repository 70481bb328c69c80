//! Long lists, awkward names, data sources, and answers that go wrong.

use serde_json::{Value as Json, json};

use super::proxy::{Fault, Proxy};
use super::{Fixture, detail, names};
use crate::support::service::each;

const AWKWARD: &str = "a/b é|ç %2F+&?#\\\"";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn lists_longer_than_a_page_are_read_to_their_end() {
    let fixture = Fixture::with_a_realm().await;
    let proxy = Proxy::to(&fixture.admin.url, "").await;
    let document = fixture.document_with(
        &fixture.admin.provider_with(&format!("url = {:?}", proxy.url)),
        r#"resource "keycloak_user" "it" {;count = 250;IN_REALM;username = format("user-%03d", count.index);}
           resource "keycloak_group" "top" {;IN_REALM;name = "top";}
           resource "keycloak_group" "it" {;count = 15;IN_REALM;parent_id = keycloak_group.top.id
             name = format("group-%02d", count.index);};"#,
    );
    fixture.workspace.apply(&document).await;
    assert_eq!(fixture.get("/users/count").await, 250);
    proxy.take_log();
    assert_eq!(fixture.workspace.plan(&document).await.changes(), [""; 0]);
    let requests = proxy.take_log();
    assert!(requests.len() < 10, "{requests:#?}");

    let (user, group) = ("keycloak_user.it[249]", "keycloak_group.it[14]");
    fixture
        .admin
        .put(&fixture.path(&format!("/users/{}", fixture.attribute(user, "id").await)), json!({"lastName": "L"}))
        .await;
    fixture.admin.delete(&fixture.path(&format!("/groups/{}", fixture.attribute(group, "id").await)), None).await;
    let stranger = fixture.post("/users", json!({"username": "zoe"})).await;
    let top = fixture.attribute("keycloak_group.top", "id").await;
    let stray = fixture.post(&format!("/groups/{top}/children"), json!({"name": "zoo"})).await;
    let report = fixture.workspace.drift().await;
    assert_eq!(report.findings(), [format!("missing {group}"), format!("modified {user}")]);
    let realm = &fixture.realm;
    assert_eq!(
        each(&report["unmanaged"], &["type", "id"]),
        [format!("keycloak_group {realm}/{stray}"), format!("keycloak_user {realm}/{stranger}")]
    );

    proxy.script().faults = vec![("GET .*/users\\?first=200", Fault::Answer(200, "[{\"id\":"))];
    assert!(detail(&fixture.workspace.try_plan(&document).await, "rejected").contains("not Keycloak's"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn names_are_only_text() {
    let fixture = Fixture::with_a_realm().await;
    let in_api = "IN_REALM;resource_server_id = keycloak_openid_client.it.id";
    let blocks = format!(
        r#"locals {{;name = {AWKWARD:?};}}
        resource "keycloak_openid_client" "it" {{;IN_REALM;client_id = local.name;access_type = "CONFIDENTIAL"
          authorization {{;policy_enforcement_mode = "ENFORCING";}};}}
        resource "keycloak_role" "it" {{;for_each = toset([local.name, "..", "a"]);IN_REALM;name = each.key;}}
        resource "keycloak_role" "of_client" {{;IN_REALM;client_id = keycloak_openid_client.it.id;name = local.name;}}
        resource "keycloak_group" "top" {{;IN_REALM;name = local.name;}}
        resource "keycloak_group" "sub" {{;IN_REALM;parent_id = keycloak_group.top.id;name = local.name;}}
        resource "keycloak_group_roles" "it" {{;IN_REALM;group_id = keycloak_group.sub.id
          role_ids = concat([keycloak_role.of_client.id], values(keycloak_role.it)[*].id);}}
        resource "keycloak_user" "it" {{;IN_REALM;username = "Zoë@Example.test";email = "Zoe@Example.test";}}
        resource "keycloak_openid_client_scope" "it" {{;IN_REALM;name = "a/b|c:d";}}
        resource "keycloak_openid_audience_protocol_mapper" "it" {{;IN_REALM;name = local.name
          client_scope_id = keycloak_openid_client_scope.it.id;included_custom_audience = local.name;}}
        resource "keycloak_openid_client_authorization_scope" "it" {{;{in_api};name = local.name;}}
        resource "keycloak_openid_client_authorization_resource" "it" {{;{in_api};name = local.name;scopes = [local.name];}}
        resource "keycloak_openid_client_role_policy" "it" {{;{in_api};name = local.name;type = "role"
          role {{;id = keycloak_role.of_client.id;required = true;}};}}
        resource "keycloak_openid_client_authorization_permission" "it" {{;count = 3;{in_api};type = "scope"
          name = "${{local.name}} ${{count.index}}";policies = [keycloak_openid_client_role_policy.it.id]
          scopes = [keycloak_openid_client_authorization_scope.it.id]
          resources = [keycloak_openid_client_authorization_resource.it.id];}};"#
    );
    fixture.converge(&blocks).await;
    let group = fixture.get(&format!("/groups/{}", fixture.attribute("keycloak_group.sub", "id").await)).await;
    assert_eq!((&group["name"], &group["clientRoles"]), (&AWKWARD.into(), &json!({AWKWARD: [AWKWARD]})));
    assert_eq!(fixture.get("/users").await[0]["username"], "zoë@example.test");

    // Another workspace finds each name taken, and a name that is only a part of one free.
    let taken = async |blocks: &str| {
        let plan = fixture.service.workspace("other").plan(fixture.document(blocks)).await;
        each(&plan["diagnostics"], &["code"]).iter().filter(|code| *code == "already_exists").count()
    };
    assert_eq!(taken(&blocks).await, 7);
    assert_eq!(taken(r#"resource "keycloak_user" "it" {;IN_REALM;username = "zoë";}"#).await, 0);
    fixture.workspace.destroy().await;
    assert_eq!(names(&fixture.get("/groups").await), [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn data_sources_find_what_others_manage() {
    let fixture = Fixture::with_a_realm().await;
    let (top, other) =
        (fixture.post("/groups", json!({"name": "a/b"})).await, fixture.post("/groups", json!({"name": "x"})).await);
    let night = fixture.post(&format!("/groups/{top}/children"), json!({"name": "night"})).await;
    let day = fixture.post(&format!("/groups/{top}/children"), json!({"name": "day"})).await;
    fixture.post(&format!("/groups/{other}/children"), json!({"name": "night"})).await;
    fixture
        .converge(&format!(
            r#"data "keycloak_realm" "it" {{;realm = {:?};}}
        data "keycloak_openid_client" "it" {{;realm_id = data.keycloak_realm.it.id;client_id = "realm-management";}}
        data "keycloak_role" "it" {{;IN_REALM;client_id = data.keycloak_openid_client.it.id;name = "view-users";}}
        data "keycloak_role" "plain" {{;IN_REALM;name = "offline_access";}}
        data "keycloak_group" "by_name" {{;IN_REALM;name = "day";}}
        data "keycloak_group" "by_path" {{;IN_REALM;group_path = "/a/b/night";}}
        output "found" {{;value = [
          data.keycloak_realm.it.access_token_lifespan, data.keycloak_realm.it.attributes.cibaInterval,
          data.keycloak_openid_client.it.access_type, length(data.keycloak_role.it.composite_roles),
          data.keycloak_role.plain.id, data.keycloak_group.by_name.id, data.keycloak_group.by_path.id,
        ];}}"#,
            fixture.realm
        ))
        .await;
    let role: Json = fixture.get("/roles/offline_access").await;
    let expected = json!(["5m0s", "5", "BEARER-ONLY", 2, role["id"], day, night]);
    assert_eq!(fixture.workspace.state().await["outputs"]["found"]["value"], expected);

    let group = |name| format!("data \"keycloak_group\" \"it\" {{;IN_REALM;name = {name:?};}}");
    assert!(fixture.refusal(&group("night"), "rejected").await.contains("\"/x/night\""));
    assert!(fixture.refusal(&group("nigh"), "not_found").await.contains("name = \"nigh\""));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_lost_answer_makes_no_duplicate_and_leaves_nothing_half_written() {
    let fixture = Fixture::with_a_realm().await;
    let proxy = Proxy::to(&fixture.admin.url, "").await;
    let document = fixture.document_with(
        &fixture.admin.provider_with(&format!("url = {:?}", proxy.url)),
        r#"resource "keycloak_role" "part" {;IN_REALM;name = "part";}
           resource "keycloak_role" "whole" {;IN_REALM;name = "whole";composite_roles = [keycloak_role.part.id];}
           resource "keycloak_user" "it" {;IN_REALM;username = "ada";initial_password {;value = "secret-1";};}
           resource "keycloak_user_roles" "it" {;IN_REALM;user_id = keycloak_user.it.id;role_ids = [keycloak_role.whole.id];}
           resource "keycloak_openid_client" "it" {;IN_REALM;client_id = "api";access_type = "CONFIDENTIAL"
             authorization {;policy_enforcement_mode = "PERMISSIVE";};};"#,
    );
    let lost = ["POST .*/roles$", "POST .*/roles$", "POST .*/users$", "POST .*/clients$", "POST .*/role-mappings"];
    proxy.script().faults = lost.map(|request| (request, Fault::LoseAnswer)).into();
    fixture.workspace.apply(&document).await;
    assert!(proxy.script().faults.is_empty());
    assert_eq!(names(&fixture.get("/roles/whole/composites").await), ["part"]);
    assert_eq!(fixture.get(&fixture.resource_server("api").await).await["policyEnforcementMode"], "PERMISSIVE");
    assert_eq!(fixture.workspace.plan(&document).await.changes(), [""; 0]);

    proxy.script().faults = vec![("GET .*/users/[^/]*$", Fault::Answer(404, "<h1>No such upstream</h1>"))];
    assert_eq!(fixture.workspace.drift().await.findings(), ["unreadable keycloak_user.it"]);
}
