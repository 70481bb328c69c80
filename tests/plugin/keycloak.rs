//! The founding case from `examples/keycloak`, with every type served by the real plugin.

use std::collections::BTreeSet;

use serde_json::json;
use tempfile::TempDir;

use super::provider_schema;
use super::{Site, installed, link};
use crate::keycloak::admin::Admin;
use crate::support::service::each;
use crate::support::unique;

const MODULE: &str = include_str!("../../examples/keycloak/api/main.tf");
const WITHOUT_REFUND: &str = include_str!("../../examples/keycloak/without-refund.tfvars");

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, plugins)"]
async fn as_written() {
    scopes_go_and_come_in_one_apply(MODULE).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, plugins)"]
async fn with_depends_on() {
    scopes_go_and_come_in_one_apply(&MODULE.replace("# depends_on", "depends_on")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, plugins)"]
async fn with_create_before_destroy() {
    scopes_go_and_come_in_one_apply(&MODULE.replace("# lifecycle", "lifecycle")).await;
}

async fn scopes_go_and_come_in_one_apply(module: &str) {
    let (admin, (version, folder)) = (Admin::connect().await, installed("keycloak"));
    let (mirror, realm) = (TempDir::new().expect("a folder"), unique("realm-"));
    link(mirror.path(), &format!("registry.terraform.io/keycloak/keycloak/{version}"), &folder);
    let site = Site::on(mirror.path(), &[]).await;
    site.set("plugin_types", &["keycloak_*"]).await;
    let example = |variables: &str| {
        json!({
            "files": {
                "main.tf": include_str!("../../examples/keycloak/main.tf"),
                "api/main.tf": module,
                // A busy server can take longer over a realm than the plugin waits.
                "override.tf": "provider \"keycloak\" {\n  client_timeout = 120\n}\n",
                "terraform.tfvars": variables,
            },
            "variables": {"url": admin.url, "client_secret": admin.file("admin.secret"), "realm": realm},
        })
    };
    site.workspace.apply(example("")).await;

    let smaller = example(WITHOUT_REFUND);
    let plan = site.workspace.apply(smaller.clone()).await;
    assert_eq!(each(&plan["changes"], &["served_by"]), vec![format!("plugin keycloak/keycloak {version}"); 4]);
    let steps = plan.steps();
    let at = |verb: &str, rest: &str| {
        let step = format!("{verb} module.api[\"orders\"].keycloak_openid_client_authorization_{rest}");
        steps.iter().position(|it| *it == step).unwrap_or_else(|| panic!("no {step} in {steps:#?}"))
    };
    assert!(at("update", "resource.api") < at("delete", "scope.scope[\"refund\"]"), "{steps:#?}");

    let client = site.stored("module.api[\"orders\"].keycloak_openid_client.api").await;
    let settings = format!("/{realm}/clients/{}/authz/resource-server/settings", client["id"].as_str().expect("an id"));
    let mut scopes = each(&admin.get(&settings).await.expect("the settings")["scopes"], &["name"]);
    scopes.sort();
    assert_eq!(scopes, ["read", "write"]);
    assert_eq!(site.workspace.plan(smaller).await.changes(), [""; 0]);

    let exchanged = example(&WITHOUT_REFUND.replace("write", "amend"));
    site.workspace.apply(exchanged.clone()).await;
    let export = admin.get(&settings).await.expect("the settings");
    for scopes in [&export["scopes"], &export["resources"][0]["scopes"]] {
        assert_eq!(BTreeSet::from_iter(each(scopes, &["name"])), ["amend".into(), "read".into()].into());
    }
    assert_eq!(site.workspace.plan(exchanged).await.changes(), [""; 0]);
    site.workspace.destroy().await;
    assert_eq!(admin.get(&format!("/{realm}")).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (tools, plugins)"]
async fn the_native_types_have_every_argument_of_the_plugins() {
    let known = [
        // The data source has these blocks as attributes, which read the same.
        "data.keycloak_realm.internationalization: missing",
        "data.keycloak_realm.otp_policy: missing",
        "data.keycloak_realm.security_defenses: missing",
        "data.keycloak_realm.smtp_server: missing",
        "data.keycloak_realm.web_authn_passwordless_policy: missing",
        "data.keycloak_realm.web_authn_policy: missing",
        // It is a string in later versions of the provider, and a number converts to one.
        r#"keycloak_openid_client.client_secret_wo_version: is "string", and not "number""#,
        // A login with a signed token takes the plugin.
        "provider.jwt_signing_alg: missing",
        "provider.jwt_signing_key: missing",
        "provider.jwt_token: missing",
        "provider.jwt_token_file: missing",
    ];
    assert_eq!(provider_schema::differences("keycloak").await, known);
}
