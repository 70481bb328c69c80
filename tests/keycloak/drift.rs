//! Changes by hand: who made them, and those that the configuration does not speak of.

use serde_json::json;

use super::Fixture;
use crate::support::service::each;
use crate::support::unique;

const CLIENT: &str =
    r#"resource "keycloak_openid_client" "app" {; IN_REALM; client_id = "app"; access_type = "PUBLIC"; };"#;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn an_admin_event_leads_to_a_report_that_names_the_person() {
    let fixture = Fixture::with_a_realm().await;
    fixture.admin.put(&fixture.path("/events/config"), json!({"adminEventsEnabled": true})).await;
    fixture.converge(CLIENT).await;
    let (person, password) = (unique("kim-"), unique("Pw-"));
    let credentials = json!([{"type": "password", "value": password}]);
    let user =
        fixture.admin.post("/master/users", json!({"username": person, "enabled": true, "credentials": credentials}));
    let (user, role) = (user.await, fixture.admin.get("/master/roles/admin").await);
    fixture.admin.post(&format!("/master/users/{user}/role-mappings/realm"), json!([role])).await;

    let client = fixture.path(&format!("/clients/{}", fixture.attribute("keycloak_openid_client.app", "id").await));
    let mut edited = fixture.admin.get(&client).await.unwrap();
    edited["implicitFlowEnabled"] = json!(true);
    fixture.admin.put_as(&person, &password, &client, edited).await;
    let report = fixture.workspace.comes_to_report(&["modified keycloak_openid_client.app"]).await;
    assert_eq!(each(report.diff("keycloak_openid_client.app"), &["path"]), ["implicit_flow_enabled"]);
    assert_eq!(each(&report["resources"][0]["changed_by"], &["by"]), [person]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn an_object_that_was_made_again_is_one_finding_and_can_be_reverted() {
    let fixture = Fixture::with_a_realm().await;
    fixture.converge(CLIENT).await;
    let id = fixture.attribute("keycloak_openid_client.app", "id").await;
    fixture.admin.delete(&fixture.path(&format!("/clients/{id}")), None).await;
    let id = fixture.post("/clients", json!({"clientId": "app", "publicClient": true, "enabled": false})).await;
    let report = fixture.workspace.drift().await;
    assert_eq!(report.findings(), ["missing keycloak_openid_client.app"]);
    assert_eq!((&report["resources"][0]["recreated"], &report["unmanaged"]), (&json!(true), &json!([])));

    let plan = fixture.workspace.post("/drift/revert?wait=60", json!({})).await.accepted().with_status("ready");
    fixture.workspace.carry_out(&plan).await.with_status("succeeded");
    assert_eq!(fixture.get(&format!("/clients/{id}")).await["enabled"], true);
    fixture.workspace.drift().await.with_status("clean");
}
