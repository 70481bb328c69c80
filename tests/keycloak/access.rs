//! Logins, tokens, TLS, the base path, and accounts that may not see everything.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::proxy::{Fault, Proxy};
use super::{Fixture, detail, names};
use crate::support::unique;

const GROUP: &str = r#"resource "keycloak_group" "it" {;IN_REALM;name = "staff";};"#;
const PASSWORD: &str = "pâss word&=+%";

impl Fixture {
    /// A service account of the test's realm with these admin roles. Gives its user's id.
    async fn add_account(&self, roles: &[&str], attributes: Json) -> String {
        let client =
            json!({"clientId": "robot", "secret": "s3", "serviceAccountsEnabled": true, "attributes": attributes});
        let client = self.post("/clients", client).await;
        let user = self.get(&format!("/clients/{client}/service-account-user")).await;
        let user = user["id"].as_str().expect("an id");
        let (mappings, roles) = self.admin_roles(user, roles).await;
        self.post(&mappings, roles).await;
        user.to_owned()
    }

    /// Where a user's admin roles are mapped, and some of those roles.
    async fn admin_roles(&self, user: &str, names: &[&str]) -> (String, Json) {
        let management = self.get("/clients?clientId=realm-management").await;
        let management = management[0]["id"].as_str().expect("an id");
        let all = self.get(&format!("/clients/{management}/roles")).await;
        let chosen = all.as_array().into_iter().flatten().filter(|role| names.iter().any(|name| role["name"] == *name));
        (format!("/users/{user}/role-mappings/clients/{management}"), chosen.cloned().collect())
    }

    fn as_robot(&self, url: &str, blocks: &str) -> String {
        let login = format!("realm = {:?};client_id = \"robot\";client_secret = \"s3\"", self.realm);
        self.document_with(&format!("provider \"keycloak\" {{;url = {url:?};{login};}};"), blocks)
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_user_logs_in_with_a_password() {
    let fixture = Fixture::with_a_realm().await;
    let credentials = json!([{"type": "password", "value": PASSWORD}]);
    let user = json!({
        "username": "ada", "enabled": true, "email": "ada@example.test", "firstName": "A", "lastName": "L",
        "credentials": credentials,
    });
    let (mappings, roles) = fixture.admin_roles(&fixture.post("/users", user).await, &["realm-admin"]).await;
    fixture.post(&mappings, roles).await;
    let document = |password: &str| {
        let login =
            format!("realm = {:?};client_id = \"admin-cli\";username = \"ada\";password = {password:?}", fixture.realm);
        fixture.document_with(&format!("provider \"keycloak\" {{;url = {:?};{login};}};", fixture.admin.url), GROUP)
    };
    fixture.workspace.apply(document(PASSWORD)).await;
    assert_eq!(names(&fixture.get("/groups").await), ["staff"]);
    let refused = fixture.workspace.try_plan(document("not-the-password")).await;
    assert!(
        detail(&refused, "denied").contains("Invalid user credentials") && !refused.to_string().contains("not-the")
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_token_is_renewed_when_it_runs_out_or_is_refused() {
    let fixture = Fixture::with_a_realm().await;
    fixture.add_account(&["realm-admin"], json!({"access.token.lifespan": "4"})).await;
    let proxy = Proxy::to(&fixture.admin.url, "").await;
    let child = r#"resource "keycloak_group" "child" {;IN_REALM;name = "night";parent_id = keycloak_group.it.id;};"#;
    let plan = fixture.workspace.plan(fixture.as_robot(&proxy.url, &[GROUP, child].concat())).await;
    proxy.take_log();
    proxy.script().faults =
        vec![("POST .*/groups$", Fault::Delay(Duration::from_secs(5))), ("POST .*/children", Fault::Answer(401, ""))];
    fixture.workspace.carry_out(&plan).await.with_status("succeeded");

    let log = proxy.take_log();
    let is_a_login = |request: &&String| request.ends_with("/token");
    let after_the_delay = log.iter().skip_while(|request| !request.starts_with("201")).nth(1);
    assert!(
        after_the_delay.is_some_and(|it| is_a_login(&it)) && log.iter().filter(is_a_login).count() >= 3,
        "{log:#?}"
    );
    assert_eq!(fixture.get("/groups").await[0]["subGroupCount"], 1);
}

/// A token that lists its roles has none in a realm that is made later.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn an_account_can_fill_the_realm_that_it_has_just_made() {
    let fixture = Fixture::open().await;
    let (admin, name) = (&fixture.admin, unique("founder-"));
    let client =
        admin.post("/master/clients", json!({"clientId": name, "secret": "s3", "serviceAccountsEnabled": true})).await;
    let user = admin.get(&format!("/master/clients/{client}/service-account-user")).await.expect("its user");
    let role = admin.get("/master/roles/create-realm").await.expect("the role");
    admin
        .post(&format!("/master/users/{}/role-mappings/realm", user["id"].as_str().expect("an id")), json!([role]))
        .await;

    let provider =
        format!("provider \"keycloak\" {{;url = {:?};client_id = {name:?};client_secret = \"s3\";}};", admin.url);
    let realm = format!("resource \"keycloak_realm\" \"it\" {{;realm = {:?};}};", fixture.realm);
    let group = GROUP.replace("IN_REALM", "realm_id = keycloak_realm.it.id");
    fixture.workspace.apply(fixture.document_with(&provider, &(realm + &group))).await;
    assert_eq!(names(&fixture.get("/groups").await), ["staff"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_server_is_reached_by_its_base_path_its_private_ca_or_a_given_token() {
    let fixture = Fixture::with_a_realm().await;
    let (admin, legacy) = (&fixture.admin, Proxy::to(&fixture.admin.url, "/auth").await);
    let plan = async |arguments: String| {
        let document = fixture.document_with(&admin.provider_with(&arguments), GROUP);
        fixture.service.workspace(&unique("w")).try_plan(document).await
    };
    let tls = format!("url = {:?}", admin.file("tls.url"));
    plan(format!("{tls};root_ca_certificate = {:?}", admin.file("ca.crt"))).await.with_status("ready");
    plan(format!("{tls};tls_insecure_skip_verify = true")).await.with_status("ready");
    assert!(detail(&plan(tls).await, "provider_settings").contains("UnknownIssuer"));
    plan(format!("url = {:?};access_token = {:?}", admin.url, admin.token().await)).await.with_status("ready");
    detail(&plan(format!("url = {:?};access_token = \"stale\"", admin.url)).await, "denied");
    assert!(detail(&plan(format!("url = {:?}", legacy.url)).await, "provider_settings").contains("\"/auth\""));

    let at = |arguments: String| fixture.document_with(&admin.provider_with(&arguments), GROUP);
    fixture.workspace.apply(at(format!("url = \"{}/\";base_path = \"/auth\"", legacy.url))).await;
    assert_eq!(names(&fixture.get("/groups").await), ["staff"]);
    assert_eq!(fixture.workspace.plan(at(format!("url = \"{}/auth/\"", legacy.url))).await.changes(), [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_stored_connection_is_bound_to_its_server() {
    let fixture = Fixture::with_a_realm().await;
    let (admin, elsewhere) = (&fixture.admin, Proxy::to(&fixture.admin.url, "").await);
    let connection = json!({"url": admin.url, "client_id": "admin", "client_secret": admin.file("admin.secret")});
    fixture.workspace.connect("keycloak", connection).await;
    fixture.workspace.apply(fixture.document_with("", GROUP)).await;
    for argument in ["url", "admin_url"] {
        let provider = format!("provider \"keycloak\" {{;{argument} = {:?};}};", elsewhere.url);
        detail(&fixture.workspace.try_plan(fixture.document_with(&provider, GROUP)).await, "provider_settings");
    }
    assert_eq!(elsewhere.take_log(), [""; 0]);
}

/// With the `query-` roles alone, Keycloak answers with empty lists and a stub of the realm.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn what_an_account_may_not_see_is_denied_and_never_absent() {
    let fixture = Fixture::with_a_realm().await;
    let user = fixture.add_account(&["realm-admin", "query-users", "query-groups", "query-clients"], json!({})).await;
    let kinds = [
        ("group", "name", ""),
        ("user", "username", ""),
        ("openid_client_scope", "name", ""),
        ("openid_client", "client_id", "access_type = \"PUBLIC\""),
    ];
    let blocks = kinds.map(|(kind, label, rest)| {
        format!(
            "resource \"keycloak_{kind}\" \"it\" {{;count = 3;IN_REALM;{label} = \"name-${{count.index}}\";{rest};}};"
        )
    });
    let document = |blocks: &str| fixture.as_robot(&fixture.admin.url, blocks);
    fixture.workspace.apply(document(&blocks.concat())).await;
    let (mappings, roles) = fixture.admin_roles(&user, &["realm-admin"]).await;
    fixture.admin.delete(&fixture.path(&mappings), Some(roles)).await;

    let findings = fixture.workspace.drift().await.findings();
    assert!(findings.len() == 12 && findings.iter().all(|it| it.starts_with("unreadable")), "{findings:#?}");
    detail(&fixture.workspace.try_plan(document(&blocks.concat())).await, "denied");
    let lookups = [
        format!("data \"keycloak_realm\" \"it\" {{;realm = {:?};}};", fixture.realm),
        r#"data "keycloak_group" "it" {;IN_REALM;name = "name-0";};"#.into(),
        r#"data "keycloak_openid_client" "it" {;IN_REALM;client_id = "name-0";};"#.into(),
    ];
    for block in blocks.iter().chain(&lookups) {
        detail(&fixture.service.workspace(&unique("w")).try_plan(document(block)).await, "denied");
    }
}

/// The export that gives all links at once needs the right to manage them.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn an_account_that_may_only_view_still_sees_a_permissions_links() {
    let fixture = Fixture::with_a_realm().await;
    let user = fixture.add_account(&["realm-admin", "view-clients", "view-authorization"], json!({})).await;
    let client = json!({"clientId": "api", "serviceAccountsEnabled": true, "authorizationServicesEnabled": true});
    let (client, server) = (fixture.post("/clients", client).await, fixture.resource_server("api").await);
    let scope = fixture.post(&format!("{server}/scope"), json!({"name": "read"})).await;
    let permissions = format!(
        "resource \"keycloak_openid_client_authorization_permission\" \"it\" {{;count = 3;IN_REALM;
         resource_server_id = {client:?};name = \"p${{count.index}}\";type = \"scope\";scopes = [{scope:?}];}};"
    );
    fixture.workspace.apply(fixture.as_robot(&fixture.admin.url, &permissions)).await;
    let (mappings, roles) = fixture.admin_roles(&user, &["realm-admin"]).await;
    fixture.admin.delete(&fixture.path(&mappings), Some(roles)).await;

    let address = "keycloak_openid_client_authorization_permission.it[1]";
    let path = fixture.path(&format!("{server}/permission/scope/{}", fixture.attribute(address, "id").await));
    fixture.admin.put(&path, json!({"name": "p1", "scopes": []})).await;
    assert_eq!(fixture.workspace.drift().await.findings(), [format!("modified {address}")]);
}
