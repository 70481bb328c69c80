//! What is particular to one type.

use serde_json::json;

use super::{Fixture, detail, names};
use crate::cloudstack::simulator::CloudStack;
use crate::cloudstack::{destroy_around, gate_after};
use crate::support::service::each;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn an_initial_password_is_set_once_and_never_shown() {
    let fixture = Fixture::with_a_realm().await;
    let users = |password: &str| {
        format!(
            r#"resource "keycloak_user" "it" {{;for_each = {{ada = false, bob = true}};IN_REALM;username = each.key
              email = "${{each.key}}@example.test";first_name = "F";last_name = "L-{}"
              initial_password {{;value = {password:?};temporary = each.value;}};}}"#,
            password.len()
        )
    };
    let log_in = async |name: &str| {
        let form = format!("grant_type=password&client_id=admin-cli&username={name}&password=first-secret");
        fixture.admin.grant(&fixture.realm, form).await
    };
    let plan = fixture.converge(&users("first-secret")).await;
    assert!(!format!("{plan}{}", fixture.workspace.state().await).contains("first-secret"));
    fixture.converge(&users("a-second-secret")).await;
    assert!(log_in("ada").await["access_token"].is_string());
    assert_eq!(log_in("bob").await["error_description"], "Account is not fully set up");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn only_an_exhaustive_membership_removes_what_others_assigned() {
    let fixture = Fixture::with_a_realm().await;
    let group = fixture.post("/groups", json!({"name": "staff"})).await;
    let mappings = format!("/groups/{group}/role-mappings/realm");
    fixture.post(&mappings, json!([fixture.get("/roles/offline_access").await])).await;
    let membership = |label: &str, exhaustive: bool| {
        format!(
            r#"resource "keycloak_role" "{label}" {{;IN_REALM;name = "{label}";}}
            resource "keycloak_group_roles" "{label}" {{;IN_REALM;group_id = {group:?};exhaustive = {exhaustive}
              role_ids = [keycloak_role.{label}.id];}};"#
        )
    };
    fixture.converge(&(membership("a", false) + &membership("b", false))).await;
    assert_eq!(names(&fixture.get(&mappings).await), ["a", "b", "offline_access"]);
    fixture.converge(&membership("a", false)).await;
    assert_eq!(names(&fixture.get(&mappings).await), ["a", "offline_access"]);

    let import = format!("import {{;to = keycloak_group_roles.c;id = \"{}/{group}\";}};", fixture.realm);
    let imported = format!(
        "resource \"keycloak_group_roles\" \"c\" {{;IN_REALM;group_id = {group:?};exhaustive = false;role_ids = [{:?}];}};",
        fixture.attribute("keycloak_role.a", "id").await
    );
    let plan = fixture.service.workspace("other").plan(fixture.document(&(import + &imported))).await;
    assert_eq!(plan.changes(), ["import keycloak_group_roles.c"]);

    fixture.refusal(&(membership("a", true) + &membership("b", true)), "duplicate_object").await;
    let plan = fixture.converge(&membership("a", true)).await;
    assert_eq!(
        each(&plan["diagnostics"], &["detail"]),
        [r#"role_ids is the whole list, so these are taken away: "offline_access"."#]
    );
    assert_eq!(names(&fixture.get(&mappings).await), ["a"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_scope_moves_between_a_clients_two_lists() {
    let fixture = Fixture::with_a_realm().await;
    let lists = |default: &str, optional: &str| {
        let list = |kind: &str, scopes: &str| {
            format!(
                "resource \"keycloak_openid_client_{kind}_scopes\" \"it\" {{;IN_REALM;client_id = keycloak_openid_client.it.id
                 {kind}_scopes = split(\" \", {scopes:?});}};"
            )
        };
        r#"resource "keycloak_openid_client_scope" "it" {;IN_REALM;name = "extra";}
           resource "keycloak_openid_client" "it" {;IN_REALM;client_id = "app";access_type = "PUBLIC";};"#
            .to_owned()
            + &list("default", default)
            + &list("optional", optional)
    };
    // The server starts a client with `phone` optional and `email` default.
    for (default, optional) in [("extra phone", "email"), ("extra", "email phone")] {
        fixture.converge(&lists(default, optional)).await;
        let client = format!("/clients/{}", fixture.attribute("keycloak_openid_client.it", "id").await);
        assert_eq!(names(&fixture.get(&format!("{client}/default-client-scopes")).await).join(" "), default);
        assert_eq!(names(&fixture.get(&format!("{client}/optional-client-scopes")).await).join(" "), optional);
    }
    fixture.refusal(&lists("extra email", "email"), "duplicate_object").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn import_true_adopts_a_built_in_object_and_leaves_it_there() {
    let fixture = Fixture::with_a_realm().await;
    let role = |name| {
        format!(
            "resource \"keycloak_role\" \"it\" {{;IN_REALM;name = {name:?};description = \"ours\";import = true;}};"
        )
    };
    let client = r#"resource "keycloak_openid_client" "it" {;IN_REALM;client_id = "account";access_type = "PUBLIC"
        enabled = false;import = true;};"#;
    fixture.converge(&(role("offline_access") + client)).await;
    fixture.workspace.destroy().await;
    assert_eq!(fixture.get("/roles/offline_access").await["description"], "ours");
    let account = fixture.get("/clients?clientId=account").await[0].take();
    assert_eq!((&account["enabled"], &account["standardFlowEnabled"]), (&false.into(), &true.into()));

    let plan = fixture.workspace.plan(fixture.document(&role("nobody"))).await;
    assert!(detail(&fixture.workspace.carry_out(&plan).await, "rejected").contains("no \"nobody\" to adopt"));
}

fn borrowed_client(label: &str, arguments: &str) -> String {
    format!("resource \"keycloak_openid_client\" {label:?} {{;client_id = {label:?};import = true;{arguments};}};")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn import_true_keeps_what_the_document_omits_and_shows_the_rest() {
    let fixture = Fixture::with_a_realm().await;
    let api = json!({"clientId": "api", "serviceAccountsEnabled": true, "authorizationServicesEnabled": true});
    fixture.post("/clients", api).await;
    let orders = fixture.resource_server("api").await + "/resource";
    fixture.post(&orders, json!({"name": "orders"})).await;
    let ada = json!({"username": "ada", "email": "ada@example.test", "requiredActions": ["VERIFY_EMAIL"]});
    fixture.post("/users", ada).await;

    let blocks = borrowed_client("api", r#"IN_REALM;access_type = "CONFIDENTIAL";name = "Ours""#)
        + &borrowed_client("account-console", r#"IN_REALM;access_type = "PUBLIC";login_theme = "keycloak""#)
        + r#"resource "keycloak_user" "ada" {;IN_REALM;username = "ada";first_name = "Ada";import = true;};"#;
    let plan = fixture.converge(&blocks).await;
    let changed = |address| each(plan.diff(address), &["path"]).into_iter().filter(|path| path != "import");
    assert_eq!(Vec::from_iter(changed("keycloak_openid_client.api")), ["name"]);
    assert_eq!(Vec::from_iter(changed("keycloak_openid_client.account-console")), ["login_theme"]);
    assert_eq!(Vec::from_iter(changed("keycloak_user.ada")), ["first_name"]);

    assert!(names(&fixture.get(&orders).await).contains(&"orders".to_owned()));
    assert_console_is_whole(&fixture).await;
    let ada = fixture.get("/users?username=ada").await[0].take();
    let kept = json!([ada["firstName"], ada["email"], ada["enabled"], ada["requiredActions"]]);
    assert_eq!(kept, json!(["Ada", "ada@example.test", false, ["VERIFY_EMAIL"]]));

    fixture
        .admin
        .put(&fixture.path(&format!("/users/{}", ada["id"].as_str().unwrap())), {
            let mut edited = ada.clone();
            edited["lastName"] = "Lovelace".into();
            edited
        })
        .await;
    assert_eq!(fixture.workspace.drift().await.undeclared(), ["last_name"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn import_true_keeps_what_a_realm_of_the_same_plan_comes_with() {
    let fixture = Fixture::open().await;
    let realm = format!("resource \"keycloak_realm\" \"it\" {{;realm = {:?};}};", fixture.realm);
    let arguments = r#"realm_id = keycloak_realm.it.id;access_type = "PUBLIC";login_theme = "keycloak""#;
    fixture.converge(&(realm + &borrowed_client("account-console", arguments))).await;
    assert_console_is_whole(&fixture).await;
    fixture.workspace.destroy().await;
}

async fn assert_console_is_whole(fixture: &Fixture) {
    let console = fixture.get("/clients?clientId=account-console").await[0].take();
    let attributes = &console["attributes"];
    let found =
        json!([attributes["login_theme"], attributes["pkce.code.challenge.method"], console["fullScopeAllowed"]]);
    assert_eq!(found, json!(["keycloak", "S256", false]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn an_update_of_a_realm_keeps_the_settings_that_its_document_omits() {
    let fixture = Fixture::open().await;
    let realm = |title| {
        format!("resource \"keycloak_realm\" \"it\" {{;realm = {:?};display_name = {title:?};}}", fixture.realm)
    };
    fixture.converge(&realm("one")).await;
    let mail =
        json!({"host": "mail.example.test", "from": "a@example.test", "auth": "true", "user": "u", "password": "p"});
    let theirs = json!({"oauth2DeviceCodeLifespan": 88, "webAuthnPolicyRpEntityName": "us", "smtpServer": mail});
    fixture.admin.put(&fixture.path(""), theirs).await;
    let mut expected = fixture.get("").await;
    expected["displayName"] = "two".into();
    fixture.converge(&realm("two")).await;
    let mut found = fixture.get("").await;
    // The server repeats some of the settings there when it is sent them.
    found["attributes"] = expected["attributes"].clone();
    assert_eq!(found, expected);

    fixture.admin.delete(&fixture.path(""), None).await;
    fixture.admin.add_realm(&fixture.realm).await;
    fixture.workspace.destroy().await;
    assert!(fixture.admin.get(&fixture.path("")).await.is_some(), "a namesake was deleted");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn mistakes_are_named() {
    let fixture = Fixture::with_a_realm().await;
    let client =
        |body| format!("resource \"keycloak_openid_client\" \"it\" {{;IN_REALM;client_id = \"api\";{body};}};");
    let authorization = r#"authorization {;policy_enforcement_mode = "ENFORCING";}"#;
    let realm = |body| format!("resource \"keycloak_realm\" \"it\" {{;realm = \"never\";{body};}};");
    let mistakes = [
        (client(r#"access_type = "public""#.into()), "rejected", "access_type must be one of"),
        (client(format!("access_type = \"PUBLIC\";{authorization}")), "rejected", "authorization needs"),
        (client(r#"access_type = "PUBLIC";extra_config = {login_theme = "x"}"#.into()), "rejected", "login_theme sets"),
        (realm(r#"access_token_lifespan = "300""#), "rejected", "such as \"1h30m\""),
        (realm(r#"web_authn_policy {;discoverable_credential = "required";}"#), "unsupported", "require_resident_key"),
        (
            realm(r#"internationalization {;supported_locales = ["de"];default_locale = "en";}"#),
            "rejected",
            "among its",
        ),
        (client(r#"access_type = "CONFIDENTIAL";client_secret_wo = "a""#.into()), "rejected", "must be set together"),
        (
            client(r#"access_type = "CONFIDENTIAL";client_secret = "a";client_secret_wo = "b""#.into()),
            "rejected",
            "cannot be set together",
        ),
        (r#"resource "keycloak_group" "it" {;realm_id = "..";name = "x";}"#.into(), "rejected", "cannot be a name"),
    ];
    for (blocks, code, words) in mistakes {
        let detail = fixture.refusal(&blocks, code).await;
        assert!(detail.contains(words), "{detail}");
    }

    let api = client(format!("access_type = \"CONFIDENTIAL\";{authorization}"));
    let permission = r#"resource "keycloak_openid_client_authorization_permission" "it" {;IN_REALM;name = "p"
        resource_server_id = keycloak_openid_client.it.id;policies = ["nothing"];}"#;
    let user = r#"resource "keycloak_user" "it" {;IN_REALM;username = "ada";attributes = {floor = "3"};}"#;
    let overridden = r#"resource "keycloak_openid_client" "other" {;IN_REALM;client_id = "other";access_type = "PUBLIC"
        authentication_flow_binding_overrides {;browser_id = "nothing";};}"#;
    let bound = realm(r#"browser_flow = "mine""#);
    let failures = [
        (permission, "rejected", "policies holds \"nothing\""),
        (user, "rejected", "unmanaged attributes"),
        (overridden, "rejected", "not the id of a flow"),
        (&bound, "rejected", "no such flow"),
    ];
    for (block, code, words) in failures {
        let plan = fixture.workspace.plan(fixture.document(&(api.clone() + block))).await;
        let detail = detail(&fixture.workspace.carry_out(&plan).await, code);
        assert!(detail.contains(words), "{detail}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_realm_that_takes_the_name_during_an_apply_is_not_deleted() {
    let (fixture, cloud) = (Fixture::open().await, CloudStack::new().await);
    fixture.workspace.connect("cloudstack", cloud.settings()).await;
    let realm = format!("resource \"keycloak_realm\" \"it\" {{;realm = {:?};}};", fixture.realm);
    fixture.workspace.apply(fixture.document(&(realm + &gate_after("keycloak_realm.it")))).await;
    destroy_around(&fixture.service, &fixture.workspace, &cloud, async {
        fixture.admin.delete(&fixture.path(""), None).await;
        fixture.admin.add_realm(&fixture.realm).await;
    })
    .await;
    assert!(fixture.admin.get(&fixture.path("")).await.is_some());
}
