//! The settings that an object need not use, and a client's secret.

use serde_json::{Value as Json, json};

use super::Fixture;
use super::proxy::{Fault, Proxy};
use crate::support::service::each;

fn client(arguments: &str) -> String {
    format!(
        "resource \"keycloak_openid_client\" \"it\" {{;IN_REALM;client_id = \"app\";access_type = \"CONFIDENTIAL\"
         {arguments};}};"
    )
}

impl Fixture {
    fn realm_with(&self, arguments: &str) -> String {
        format!("resource \"keycloak_realm\" \"it\" {{;realm = {:?};{arguments};}};", self.realm)
    }

    async fn app(&self) -> Json {
        self.get("/clients?clientId=app").await[0].take()
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_block_of_a_realm_is_managed_while_the_document_has_it() {
    let fixture = Fixture::open().await;
    let pointers = [
        "/smtpServer/replyTo",
        "/browserSecurityHeaders/xFrameOptions",
        "/bruteForceProtected",
        "/failureFactor",
        "/otpPolicyDigits",
    ];
    let seen = async || {
        let realm = fixture.get("").await;
        Json::from_iter(pointers.map(|at| realm.pointer(at).cloned()))
    };
    fixture.converge(&fixture.realm_with(r#"sso_session_idle_timeout = """#)).await;
    let by_hand = json!({
        "smtpServer": {"host": "mail.example.test", "from": "a@example.test", "replyTo": "b@example.test"},
        "browserSecurityHeaders": {"xFrameOptions": "DENY"}, "bruteForceProtected": true, "failureFactor": 3,
        "otpPolicyType": "totp", "otpPolicyDigits": 8,
    });
    fixture.admin.put(&fixture.path(""), by_hand).await;
    assert_eq!(fixture.workspace.plan(fixture.document(&fixture.realm_with(""))).await.changes(), [""; 0]);
    assert!(fixture.workspace.drift().await.undeclared().contains(&"otp_policy[0].digits".to_owned()));

    fixture
        .converge(&fixture.realm_with("security_defenses {;brute_force_detection {;max_login_failures = 5;};}"))
        .await;
    assert_eq!(seen().await, json!(["b@example.test", "DENY", true, 5, 8]));

    let mail = r#"smtp_server {;host = "mail.example.test";from = "a@example.test";LOGIN;}"#;
    let by_token =
        r#"token_auth {;username = "u";url = "https://t.test";client_id = "c";client_secret = "s-e-c";scope = "s";}"#;
    let rest = r#";security_defenses {;headers {;x_frame_options = "one";};};otp_policy {;digits = 7;}
        web_authn_policy {;signature_algorithms = [];}"#;
    for (login, kind, secret) in [
        (by_token, "token", "authTokenClientSecret"),
        (r#"auth {;username = "u";password = "p-w-d";}"#, "basic", "password"),
    ] {
        let plan = fixture.converge(&fixture.realm_with(&(mail.replace("LOGIN", login) + rest))).await;
        assert!(!plan.to_string().contains("s-e-c") && !plan.to_string().contains("p-w-d"), "{plan}");
        let server = fixture.get("").await["smtpServer"].take();
        assert_eq!(
            json!([server["auth"], server["authType"], server["user"], server[secret]]),
            json!(["true", kind, "u", "**********"])
        );
        assert_eq!(server["authTokenUrl"].is_string(), kind == "token");
    }
    assert_eq!(seen().await, json!([null, "one", false, 30, 7]));

    fixture.converge(&fixture.realm_with("")).await;
    assert_eq!(seen().await, json!([null, "SAMEORIGIN", false, 30, 7]));
    assert_eq!(fixture.get("").await["smtpServer"], json!({}));

    let plan = fixture.converge(&fixture.realm_with(r#"default_default_client_scopes = ["email"]"#)).await;
    assert_eq!(each(&plan["diagnostics"], &["summary"]), ["An argument has no effect"]);

    // The server then has a resource server that it refuses to export.
    fixture.converge(&(fixture.realm_with("admin_permissions_enabled = true") + &client(""))).await;
    assert_eq!(fixture.workspace.destroy().await["diagnostics"], json!([]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn an_imported_client_keeps_the_finer_settings_that_its_document_omits() {
    let fixture = Fixture::with_a_realm().await;
    let attributes = json!({"oauth2.device.code.lifespan": "77", "backchannel.logout.session.required": ""});
    let theirs = json!({"clientId": "app", "alwaysDisplayInConsole": true, "attributes": attributes});
    fixture.post("/clients", theirs).await;
    let import = format!("import {{;to = keycloak_openid_client.it;id = \"{}/app\";}};", fixture.realm);
    assert_eq!(fixture.converge(&(client("") + &import)).await.changes(), ["import keycloak_openid_client.it"]);

    fixture.converge(&client(r#"backchannel_logout_url = "https://app.example.test/out""#)).await;
    let app = fixture.app().await;
    let kept =
        ["oauth2.device.code.lifespan", "backchannel.logout.session.required"].map(|key| &app["attributes"][key]);
    assert_eq!(json!([app["alwaysDisplayInConsole"], kept]), json!([true, ["77", "true"]]));

    fixture.converge(&client("always_display_in_console = true")).await;
    fixture.converge(&client("")).await;
    assert_eq!(fixture.app().await["alwaysDisplayInConsole"], false);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_setting_passes_between_extra_config_and_its_own_argument() {
    let fixture = Fixture::with_a_realm().await;
    let keys = ["backchannel.logout.session.required", "client.session.idle.timeout"];
    let in_the_map = format!("extra_config = {}", json!({keys[0]: "false", keys[1]: "60"}));
    let own = "backchannel_logout_session_required = false;client_session_idle_timeout = 60";
    for arguments in [&in_the_map, own, &in_the_map] {
        fixture.converge(&client(arguments)).await;
        let app = fixture.app().await;
        assert_eq!(keys.map(|key| &app["attributes"][key]), ["false", "60"], "{arguments}");
    }
    assert!(fixture.refusal(&client(&format!("{in_the_map};{own}")), "rejected").await.contains("must not hold"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_secret_is_sent_for_a_new_version_and_made_anew_for_a_new_trigger() {
    let fixture = Fixture::with_a_realm().await;
    fixture.converge(&client("")).await;
    for (name, secret, version, expected) in
        [("a", "wo-one", 1, "wo-one"), ("b", "wo-two", 1, "wo-one"), ("b", "wo-two", 2, "wo-two")]
    {
        let arguments = format!("name = {name:?};client_secret_wo = {secret:?};client_secret_wo_version = {version}");
        fixture.converge(&client(&arguments)).await;
        assert_eq!(fixture.app().await["secret"], expected);
        assert!(!fixture.workspace.get("/state?format=tfstate").await.text.contains(expected));
    }
    let mut secret = fixture.app().await["secret"].take();
    for (name, round, changes) in [("b", 1, true), ("c", 1, false), ("c", 2, true)] {
        let arguments = format!("name = {name:?};client_secret_regenerate_when_changed = {{round = {round}}}");
        fixture.converge(&client(&arguments)).await;
        let earlier = std::mem::replace(&mut secret, fixture.app().await["secret"].take());
        assert_eq!(secret != earlier, changes, "{arguments}");
        assert!(fixture.workspace.get("/state?format=tfstate").await.text.contains(secret.as_str().unwrap()));
    }
}

/// The proxy answers as Keycloak 22 does to a setting that it does not know.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_setting_that_the_server_is_too_old_for_is_named() {
    let fixture = Fixture::open().await;
    let proxy = Proxy::to(&fixture.admin.url, "").await;
    let provider = fixture.admin.provider_with(&format!("url = {:?}", proxy.url));
    let document = fixture.document_with(&provider, &fixture.realm_with("organizations_enabled = true"));
    proxy.script().faults = vec![
        ("POST /admin/realms$", Fault::Answer(500, r#"{"error": "unknown_error"}"#)),
        ("GET /admin/serverinfo", Fault::Answer(200, r#"{"systemInfo": {"version": "22.0.5"}}"#)),
    ];
    let failure = fixture.workspace.failure(document).await;
    assert!(failure.contains("organizations_enabled needs Keycloak 25.0 or later, and this is 22.0"), "{failure}");
}
