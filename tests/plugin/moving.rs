//! The way in from OpenTofu and back, and the server's choice between a native type and the plugin's.

use std::path::PathBuf;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{Site, Tofu, assert_says, hcl, installed, link, target};
use crate::keycloak::admin::Admin;
use crate::postgresql::Postgres;
use crate::support::cluster::Cluster;
use crate::support::project::Project;
use crate::support::service::each;
use crate::support::{provided, unique};

impl Tofu {
    async fn having_applied(plugins: &[&str], document: &str) -> Self {
        let tofu = Self::with(plugins, Project::without_server());
        tofu.apply(document).await;
        tofu
    }

    pub(super) async fn apply(&self, document: &str) {
        self.project.write("main.tf", hcl(document));
        self.run("init -upgrade").await.exited(0);
        self.run("apply -auto-approve").await.exited(0);
    }

    pub(super) fn state(&self) -> Json {
        let file = std::fs::read(self.project.folder.join("terraform.tfstate")).expect("a state file");
        serde_json::from_slice(&file).expect("JSON")
    }

    async fn finds_nothing_to_do(&self, site: &Site, document: &str) {
        self.project.write("main.tf", hcl(document)).write("terraform.tfstate", site.pull().await.to_string());
        self.run("plan -detailed-exitcode").await.exited(0).saying(&["No changes."]);
    }
}

impl Site {
    async fn push(&self, state: &Json) {
        assert_eq!(self.workspace.put("/state", state.clone()).await.ok()["diagnostics"], json!([]));
    }

    async fn pull(&self) -> Json {
        self.workspace.get("/state?format=tfstate").await.ok()
    }

    /// Pushes the state, and checks that it comes back as it is.
    pub(super) async fn push_whole(&self, state: &Json) {
        self.push(state).await;
        let back = self.pull().await;
        assert_eq!([&back["resources"], &back["outputs"]], [&state["resources"], &state["outputs"]]);
    }

    async fn tier(&self, address: &str) -> String {
        let served_by = self.stored(address).await["served_by"].clone();
        served_by.as_str().and_then(|text| text.split(' ').next()).expect("a tier").to_owned()
    }
}

fn instances<'a>(state: &'a mut Json, name: &str) -> &'a mut Vec<Json> {
    let resource = state["resources"].as_array_mut().into_iter().flatten().find(|it| it["name"] == name);
    resource.and_then(|it| it["instances"].as_array_mut()).expect("the resource")
}

/// One role on the tests' own Postgres.
struct Role {
    postgres: Postgres,
    name: String,
}

impl Role {
    fn new() -> Self {
        Self { postgres: Postgres::find(), name: unique("role_") }
    }

    fn provider(&self) -> String {
        self.postgres.provider(json!({}))
    }

    fn block(&self, arguments: &str) -> String {
        format!(r#"resource "postgresql_role" "app" {{; name = "{}"; {arguments} ;}};"#, self.name)
    }

    fn with(&self, arguments: &str) -> String {
        self.provider() + &self.block(arguments)
    }

    async fn live(&self) -> Json {
        self.postgres.role(&self.name).await.expect("the role")
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins)"]
async fn a_state_of_many_shapes_comes_back_whole_before_a_plan_and_works_after_an_apply() {
    const ROOT: &str = r#"
        provider "random" {; alias = "other" ;}
        variable "pin" {; default = "4711-secret"; sensitive = true ;}
        resource "random_pet" "counted" {; count = 11; provider = random.other ;}
        resource "random_password" "secret" {; length = 12; keepers = { pin = var.pin, team = "ops" } ;}
        resource "random_id" "spoilt" {; byte_length = 4; lifecycle {; create_before_destroy = true ;};}
        resource "tls_private_key" "key" {; algorithm = "ED25519" ;}
        data "tls_public_key" "key" {; private_key_pem = tls_private_key.key.private_key_pem ;}
        resource "terraform_data" "any" {
          input = { big = 12345678901234567890123, set = toset(["a"]), key = data.tls_public_key.key.id }
        }
        module "m" {; source = "./m"; for_each = toset(["a b", "c"]) ;}
        output "password" {; value = random_password.secret.result; sensitive = true ;}
        output "pets" {; value = toset(random_pet.counted[*].id) ;}"#;
    const MODULE: &str = r#"resource "random_integer" "keyed" {; for_each = toset(["x"]); min = 1; max = 9 ;}"#;
    let site = Site::open().await;
    let tofu = Tofu::with(&["random", "tls"], Project::without_server());
    tofu.project.write("m/main.tf", hcl(MODULE));
    tofu.apply(ROOT).await;
    tofu.run("taint random_id.spoilt").await.exited(0);
    let mut state = tofu.state();
    let mut deposed = instances(&mut state, "secret")[0].clone();
    deposed["deposed"] = json!("00c0ffee");
    instances(&mut state, "secret").push(deposed);
    site.push_whole(&state).await;
    let shown = site.workspace.state().await.to_string();
    let password = state["outputs"]["password"]["value"].as_str().unwrap();
    assert!(!shown.contains("4711-secret") && !shown.contains(&json!(password).to_string()), "{shown}");

    let order = json!({"files": {"main.tf": hcl(ROOT), "m/main.tf": hcl(MODULE)}});
    let plan = site.workspace.apply(order.clone()).await;
    assert_eq!(plan.changes(), ["replace random_id.spoilt", "delete random_password.secret"]);
    assert_eq!(plan["handovers"], json!([]));
    site.workspace.assert_settled(order).await;
    tofu.finds_nothing_to_do(&site, ROOT).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins, old plugins)"]
async fn a_pushed_state_is_upgraded_by_the_pinned_plugin_and_a_plan_names_the_next_version() {
    let (old, (newest, folder)) = (provided("TRUEUP_TEST_OLD_PLUGINS"), installed("random"));
    let (mirror, release) = (TempDir::new().unwrap(), |version: &str| format!("hashicorp/random/{version}"));
    let old = PathBuf::from(old).join("registry.terraform.io").join(release("3.1.0")).join(target());
    link(mirror.path(), &format!("registry.terraform.io/{}", release("3.1.0")), &old);
    link(mirror.path(), &format!("registry.terraform.io/{}", release(&newest)), &folder);
    let site = Site::on(mirror.path(), &[]).await;
    let tofu = Tofu::with(&["random"], Project::without_server());
    link(&tofu.project.folder.with_file_name("mirror"), &format!("registry.opentofu.org/{}", release("3.1.0")), &old);
    let document = |constraint: &str| {
        format!(
            r#"terraform {{; required_providers {{; random = {{ version = "{constraint}" }} ;}};}}
            resource "random_password" "it" {{; length = 12; special = false ;}}"#
        )
    };
    tofu.apply(&document("3.1.0")).await;
    let state = tofu.state();
    let password = &state["resources"][0]["instances"][0]["attributes"]["result"];
    site.push_whole(&state).await;
    assert!(!site.workspace.state().await.to_string().contains(password.as_str().unwrap()));
    assert_eq!(site.converge(&document("3.1.0")).await["has_changes"], false);
    tofu.finds_nothing_to_do(&site, &document("3.1.0")).await;

    let plan = site.converge(&document(">= 3.1")).await;
    let (from, to) = ("plugin hashicorp/random 3.1.0", format!("plugin hashicorp/random {newest}"));
    assert_eq!(plan["handovers"], json!([{"from": from, "to": to, "types": ["random_password"]}]));
    assert_eq!((&plan["has_changes"], plan.changes()), (&json!(true), Vec::new()));
    let text = site.service.get(&format!("/plans/{}?format=text", plan.id())).await.text;
    assert!(text.contains(&format!("{from} -> {to}")) && !text.contains("No changes"), "{text}");
    let upgraded = &site.pull().await["resources"][0]["instances"][0];
    assert_eq!((&upgraded["schema_version"], &upgraded["attributes"]["result"]), (&json!(3), password));
    assert_says(&site.refusal(&document("3.1.0")).await, "rejected", "the plugin knows only 0");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins)"]
async fn an_object_with_skip_destroy_keeps_it_on_the_way_back_and_is_only_forgotten() {
    let (site, role) = (Site::open().await, Role::new());
    let tofu = Tofu::having_applied(&["postgresql"], &role.with("")).await;
    let mut state = tofu.state();
    // The tests' OpenTofu is older than `destroy = false` on a resource.
    instances(&mut state, "app")[0]["skip_destroy"] = json!(true);
    site.push_whole(&state).await;
    site.converge(&role.with("connection_limit = 2")).await;
    assert_eq!(instances(&mut site.pull().await, "app")[0]["skip_destroy"], true);
    assert_eq!(site.converge(&role.provider()).await.changes(), ["forget postgresql_role.app"]);
    assert_eq!(role.live().await["rolconnlimit"], 2);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins)"]
async fn a_native_object_goes_back_with_all_that_it_came_with() {
    let (site, role) = (Site::open().await, Role::new());
    let tofu = Tofu::having_applied(&["postgresql"], &role.with("")).await;
    let mut state = tofu.state();
    site.push_whole(&state).await;
    assert_eq!(site.converge(&role.with("")).await["has_changes"], false);
    site.converge(&role.with("connection_limit = 2")).await;
    assert_eq!(site.tier("postgresql_role.app").await, "native");
    instances(&mut state, "app")[0]["attributes"]["connection_limit"] = json!(2);
    assert_eq!(instances(&mut site.pull().await, "app"), instances(&mut state, "app"));
    tofu.finds_nothing_to_do(&site, &role.with("connection_limit = 2")).await;
    site.workspace.destroy().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_native_object_passes_to_the_plugin_once_its_document_needs_that_and_stays_there() {
    let (site, role) = (Site::open().await, Role::new());
    let login = r#"login = true; password = "first-secret""#;
    site.converge(&role.with(login)).await;
    assert_eq!(site.tier("postgresql_role.app").await, "native");
    let oid = role.live().await["oid"].clone();

    let lacking = role.postgres.provider(json!({"aws_rds_iam_auth": false}));
    let plan = site.converge(&(lacking + &role.block(&format!("{login}; statement_timeout = 5000")))).await;
    assert_eq!(each(&plan["handovers"], &["from"]), ["native"]);
    assert_eq!(plan.diff("postgresql_role.app"), &json!([{"path": "statement_timeout", "before": 0, "after": 5000}]));
    assert!(role.postgres.accepts(&role.name, "first-secret").await && role.live().await["oid"] == oid);
    let settings = async || {
        let query = "SELECT rolconfig FROM pg_roles WHERE rolname = $1";
        role.postgres.row("postgres", query, &[&role.name]).await.unwrap()["rolconfig"].to_string()
    };
    assert!(settings().await.contains("statement_timeout=5000"));

    // Nothing is lacking any more, but the choice is remembered.
    assert_eq!(site.converge(&role.with(login)).await.changes(), ["update postgresql_role.app"]);
    assert!(!settings().await.contains("statement_timeout"));
    assert_eq!(site.tier("postgresql_role.app").await, "plugin");

    site.workspace.destroy().await;
    assert_eq!(each(&site.workspace.plan(hcl(&role.with(login))).await["changes"], &["served_by"]), ["native"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, tools, plugins)"]
async fn a_realms_smtp_password_survives_and_the_types_beside_it_stay_native() {
    let (admin, site) = (Admin::connect().await, Site::open().await);
    let realm = unique("realm-");
    let document = |password: &str| {
        admin.provider()
            + &format!(
                r#"resource "keycloak_realm" "it" {{
                  realm = "{realm}"
                  smtp_server {{
                    host = "smtp.example.com"; from = "no-reply@example.com"
                    auth {{; username = "mailer"; password = "{password}" ;}}
                  }}
                }}
                resource "keycloak_openid_client" "it" {{
                  realm_id = keycloak_realm.it.id; client_id = "shop"; access_type = "CONFIDENTIAL"
                }}"#
            )
    };
    let tofu = Tofu::having_applied(&["keycloak"], &document("first-secret")).await;
    site.set("plugin_types", &["keycloak_realm"]).await;
    site.push_whole(&tofu.state()).await;
    assert!(!site.workspace.state().await.to_string().contains("first-secret"));
    assert_eq!(site.converge(&document("first-secret")).await.changes(), [""; 0]);
    assert_eq!(
        [site.tier("keycloak_realm.it").await, site.tier("keycloak_openid_client.it").await],
        ["plugin", "native"]
    );

    assert_eq!(site.converge(&document("second-secret")).await.changes(), ["update keycloak_realm.it"]);
    tofu.finds_nothing_to_do(&site, &document("second-secret")).await;
    admin.delete(&format!("/{realm}"), None).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, plugins)"]
async fn a_realm_and_a_client_that_trueup_made_pass_to_the_plugin_with_only_the_new_arguments() {
    let (admin, site) = (Admin::connect().await, Site::open().await);
    let realm = unique("realm-");
    let document = |of_realm: &str, of_client: &str| {
        admin.provider()
            + &format!(
                r#"resource "keycloak_realm" "it" {{
                  realm = "{realm}"; default_signature_algorithm = "RS256"; {of_realm}
                }}
                resource "keycloak_openid_client" "it" {{
                  realm_id = keycloak_realm.it.id; client_id = "shop"; access_type = "CONFIDENTIAL"; {of_client}
                }}"#
            )
    };
    site.workspace.apply(hcl(&document("", ""))).await;
    let stored = site.stored("keycloak_openid_client.it").await;
    let client = format!("/{realm}/clients/{}", stored["attributes"]["id"].as_str().unwrap());
    let secret = admin.get(&client).await.unwrap()["secret"].clone();

    site.set("plugin_types", &["keycloak_*"]).await;
    let plan =
        site.converge(&document(r#"access_code_lifespan_login = "1h0m0s""#, "always_display_in_console = true")).await;
    let paths = |address| each(plan.diff(address), &["path"]);
    assert_eq!(paths("keycloak_realm.it"), ["access_code_lifespan_login"]);
    assert_eq!(paths("keycloak_openid_client.it"), ["always_display_in_console"]);
    assert_eq!(plan["drift"], json!([]));
    let live = admin.get(&client).await.unwrap();
    assert_eq!((&live["alwaysDisplayInConsole"], &live["secret"]), (&json!(true), &secret));
    admin.delete(&format!("/{realm}"), None).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn the_plugin_serves_a_provider_whose_settings_turn_out_unsupported_on_connecting() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": cluster.url, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "it", "user": {"token": cluster.token, "as": "deployer", "as-groups": ["system:masters"]}}],
    });
    let namespace = cluster.namespace().await;
    let document = format!(
        r#"provider "kubernetes" {{; config_path = "config" ;}}
        resource "kubernetes_config_map_v1" "app" {{; metadata {{; name = "app"; namespace = "{namespace}" ;}};}}"#
    );
    let order = json!({"files": {"main.tf": hcl(&document), "config": kubeconfig.to_string()}});
    site.workspace.apply(order.clone()).await;
    site.workspace.assert_settled(order).await;
    assert_eq!(site.tier("kubernetes_config_map_v1.app").await, "plugin");
    assert!(cluster.get(&format!("/api/v1/namespaces/{namespace}/configmaps/app")).await.is_some());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools, plugins)"]
async fn a_secret_and_a_manifest_change_hands_without_drift_and_go_back_from_either_tier() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let namespace = cluster.namespace().await;
    let document = cluster.provider()
        + &format!(
            r#"resource "kubernetes_secret_v1" "it" {{
              metadata {{; name = "app"; namespace = "{namespace}" ;}}
              data = {{ password = "first-secret" }}
            }}
            resource "kubernetes_manifest" "it" {{
              manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "app", namespace = "{namespace}" }} }}
            }}"#
        );
    let tofu = Tofu::with(&["kubernetes"], Project::without_server());
    tofu.project.write("main.tf", hcl(&document));
    tofu.run("init").await.exited(0);
    site.workspace.apply(hcl(&document)).await;
    for types in [&["kubernetes_*"][..], &[]] {
        site.set("plugin_types", types).await;
        let plan = site.workspace.apply(hcl(&document)).await;
        assert_eq!([&plan["changes"], &plan["drift"]], [&json!([]), &json!([])]);
        tofu.finds_nothing_to_do(&site, &document).await;
    }
}
