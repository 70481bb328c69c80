//! The `postgresql` plugin, which is built on the legacy SDK, on the tests' own Postgres.

use serde_json::{Value as Json, json};
use sqlx::AssertSqlSafe;

use super::{Site, assert_says, hcl};
use crate::postgresql::Postgres;
use crate::support::database::Database;
use crate::support::unique;

struct Server {
    site: Site,
    postgres: Postgres,
    database: Database,
    role: String,
}

impl Server {
    async fn open() -> Self {
        let site = Site::open().await;
        site.set("plugin_types", &["postgresql_*"]).await;
        Self { site, postgres: Postgres::find(), database: Database::create().await, role: unique("role_") }
    }

    fn settings(&self) -> Json {
        let mut settings = self.postgres.settings();
        settings["database"] = self.database.name.as_str().into();
        settings
    }

    fn provider(&self) -> String {
        self.postgres.provider(self.settings())
    }

    fn role(&self, limit: u32) -> String {
        format!(r#"resource "postgresql_role" "app" {{; name = "{}"; connection_limit = {limit} ;}};"#, self.role)
    }

    fn document(&self, limit: u32, extension: &str) -> String {
        let rest = format!(
            r#"resource "postgresql_schema" "app" {{; name = "app"; owner = postgresql_role.app.name ;}}
            resource "postgresql_extension" "it" {{; name = "{extension}"; schema = postgresql_schema.app.name ;}}"#
        );
        self.provider() + &self.role(limit) + &rest
    }

    async fn column(&self, query: String) -> Vec<String> {
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_all(&mut self.database.connect().await).await.expect("rows")
    }

    async fn limit(&self) -> Vec<String> {
        self.column(format!("SELECT rolconnlimit::text FROM pg_roles WHERE rolname = '{}'", self.role)).await
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn objects_go_through_their_whole_life() {
    let server = Server::open().await;
    let site = &server.site;
    let steps = site.converge(&server.document(3, "citext")).await.steps();
    assert_eq!(steps, ["create postgresql_role.app", "create postgresql_schema.app", "create postgresql_extension.it"]);
    assert_eq!(server.limit().await, ["3"]);

    let document = server.document(4, "hstore");
    assert_eq!(
        site.converge(&document).await.changes(),
        ["replace postgresql_extension.it", "update postgresql_role.app"]
    );
    let extensions = server.column("SELECT extname::text FROM pg_extension ORDER BY 1".into()).await;
    assert_eq!((server.limit().await, extensions), (vec!["4".into()], vec!["hstore".into(), "plpgsql".into()]));

    server.column(format!("ALTER ROLE {} CONNECTION LIMIT 9", server.role)).await;
    server.column("DROP EXTENSION hstore".into()).await;
    let drift = site.workspace.drift().await;
    assert_eq!(drift.findings(), ["missing postgresql_extension.it", "modified postgresql_role.app"]);
    assert_eq!(drift.diff("postgresql_role.app"), &json!([{"path": "connection_limit", "before": 4, "after": 9}]));
    assert_eq!(
        site.converge(&document).await.changes(),
        ["create postgresql_extension.it", "update postgresql_role.app"]
    );

    let role = server.provider() + &server.role(4);
    assert_eq!(site.import(&role, "postgresql_role.app", &server.role).await, ["import postgresql_role.app"]);
    let nobody = role + r#"import {; to = postgresql_role.app; id = "nobody_here" ;}"#;
    let refused = site.service.workspace("other").try_plan(hcl(&nobody)).await;
    assert_says(refused.error(), "not_found", "nobody_here");

    site.workspace.destroy().await;
    assert_eq!(server.limit().await, [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn state_goes_from_opentofu_and_back() {
    let server = Server::open().await;
    server.site.round_trip(&["postgresql"], &server.document(3, "citext"), &server.document(4, "hstore")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn every_native_type_goes_from_opentofu_and_back() {
    let server = Server::open().await;
    server.site.set("plugin_types", &[]).await;
    let objects = |label: &str| {
        let name = format!("{}_{label}", server.role);
        format!(
            r#"resource "postgresql_role" "{label}" {{; name = "{name}"; login = true; password = "secret" ;}}
            resource "postgresql_database" "{label}" {{; name = "{name}"; owner = postgresql_role.{label}.name ;}}
            resource "postgresql_schema" "{label}" {{; name = "{label}" ;}}
            resource "postgresql_grant_role" "{label}" {{; role = "{}"; grant_role = postgresql_role.{label}.name ;}};"#,
            server.role
        )
    };
    // The provider would take away the memberships of a role that it manages.
    server.postgres.run("postgres", format!("CREATE ROLE {}", server.role)).await;
    let theirs = server.provider() + &objects("theirs");
    server.site.round_trip(&["postgresql"], &theirs, &(theirs.clone() + &objects("ours"))).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn the_native_types_write_their_rarer_arguments_as_the_provider_reads_them() {
    let server = Server::open().await;
    server.site.set("plugin_types", &[]).await;
    let objects = |label: &str| {
        let name = format!("{}_{label}", server.role);
        format!(
            r#"resource "postgresql_role" "{label}" {{
              name = "{name}"; roles = ["pg_monitor"]; assume_role = "pg_monitor"; search_path = ["$user", "App"]
              statement_timeout = 5000; idle_in_transaction_session_timeout = 6000; valid_until = "-infinity"
              password_wo = "secret"; password_wo_version = 1; skip_reassign_owned = true
            }}
            resource "postgresql_database" "{label}" {{
              name = "{name}"; tablespace_name = "pg_default"; alter_object_ownership = true
            }}
            resource "postgresql_schema" "{label}" {{
              name = "{label}"; if_not_exists = false
              policy {{; role = postgresql_role.{label}.name; create = true ;}}; policy {{; usage = true ;}}
            }};"#
        )
    };
    let theirs = server.provider() + &objects("theirs");
    server.site.round_trip(&["postgresql"], &theirs, &(theirs.clone() + &objects("ours"))).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_connection_supplies_the_settings_and_binds_them_all() {
    let server = Server::open().await;
    let site = &server.site;
    site.workspace.connect("postgresql", server.settings()).await;
    site.converge(&server.role(3)).await;
    let elsewhere = format!(r#"provider "postgresql" {{; database = "postgres" ;}};{}"#, server.role(3));
    assert_says(&site.refusal(&elsewhere).await, "provider_settings", r#"sets another "database""#);
    site.workspace.destroy().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_change_after_the_plan_stops_the_apply_and_an_ignored_one_stays() {
    let server = Server::open().await;
    let site = &server.site;
    site.converge(&(server.provider() + &server.role(3))).await;
    let plan = site.workspace.plan(hcl(&(server.provider() + &server.role(4)))).await;
    server.column(format!("ALTER ROLE {} CONNECTION LIMIT 9", server.role)).await;
    assert_says(site.workspace.carry_out(&plan).await.error(), "overtaken", "connection_limit: 3 -> 9");

    let ignoring =
        server.role(4).replace(" ;}", "; login = true; lifecycle {; ignore_changes = [connection_limit] ;};}");
    let plan = site.converge(&(server.provider() + &ignoring)).await;
    assert_eq!(plan.diff("postgresql_role.app"), &json!([{"path": "login", "before": false, "after": true}]));
    assert_eq!(server.limit().await, ["9"]);
    site.workspace.destroy().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_legacy_plugins_departure_from_its_plan_only_warns() {
    let server = Server::open().await;
    // Postgres answers with its own spelling of the time.
    let role = server.role(3).replace(" ;}", r#"; valid_until = "2040-01-02" ;}"#);
    let plan = server.site.workspace.plan(hcl(&(server.provider() + &role))).await;
    let apply = server.site.workspace.carry_out(&plan).await.with_status("succeeded");
    assert_says(&apply["diagnostics"][0], "not_converged", r#"valid_until: "2040-01-02" -> "2040-01-02 00:00:00"#);
    server.site.workspace.destroy().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_grant_is_there_after_each_change_of_its_address() {
    let server = Server::open().await;
    let database = &server.database.name;
    let document = |label: &str, rest: &str| {
        let grant = format!(
            r#"resource "postgresql_grant" "{label}" {{
              database = "{database}"; role = postgresql_role.app.name; object_type = "database"
              privileges = ["CREATE"]; {rest}
            }}
            resource "terraform_data" "reader" {{; input = postgresql_grant.{label}.id ;}}"#
        );
        server.provider() + &server.role(1) + &grant
    };
    let create_first = "lifecycle { create_before_destroy = true }";
    for (label, rest) in [("first", ""), ("second", create_first), ("third", create_first)] {
        server.site.converge(&document(label, rest)).await;
        let query = format!("SELECT has_database_privilege('{}', '{database}', 'CREATE')::text", server.role);
        assert_eq!(server.column(query).await, ["true"], "as {label}");
    }
    server.site.workspace.destroy().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_membership_is_there_after_its_role_is_replaced() {
    let server = Server::open().await;
    let membership = r#"resource "postgresql_grant_role" "reader" {
          role = postgresql_role.app.name; grant_role = "pg_read_all_settings"
        }"#;
    let role = server.role(1).replace(" ;}", "; lifecycle { ignore_changes = [roles] } ;}");
    let document = server.provider() + &role + membership;
    server.site.converge(&document).await;
    let files = json!({"main.tf": hcl(&document)});
    server.site.workspace.apply(json!({"files": files, "replace": ["postgresql_role.app"]})).await;
    let query = format!("SELECT pg_has_role('{}', 'pg_read_all_settings', 'MEMBER')::text", server.role);
    assert_eq!(server.column(query).await, ["true"]);
    server.site.workspace.assert_settled(json!({"files": files})).await;
    server.site.workspace.destroy().await;
}
