use serde_json::{Value as Json, json};

use super::{Postgres, on_each_version, quoted};
use crate::support::service::each;
use crate::support::unique;

const SHOP: &str = r#"
variable "name" {}
variable "password" { default = null }
variable "cascades" { default = false }
resource "postgresql_role" "owner" {
  name     = var.name
  login    = true
  password = var.password
}
resource "postgresql_role" "member" { name = "${var.name}2" }
resource "postgresql_grant_role" "it" {
  role       = postgresql_role.member.name
  grant_role = postgresql_role.owner.name
}
resource "postgresql_database" "it" {
  name  = var.name
  owner = postgresql_role.owner.name
}
resource "postgresql_schema" "it" {
  name         = var.name
  database     = postgresql_database.it.name
  owner        = postgresql_role.owner.name
  drop_cascade = var.cascades
}
"#;

fn shop(postgres: &Postgres, variables: Json) -> Json {
    json!({"files": {"main.tf": postgres.provider(json!({})) + SHOP}, "variables": variables})
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn names_and_passwords_are_only_text() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique(r#"Ü"; DROP ROLE x; --'\ $$."#);
        let password = r"it's \'; SELECT 1; -- ünï";
        let request = shop(postgres, json!({"name": name, "password": password}));
        workspace.apply(request.clone()).await;

        assert!(postgres.accepts(&name, password).await && !postgres.accepts(&name, "it").await);
        let schema = postgres.row(&name, "SELECT nspowner FROM pg_namespace WHERE nspname = $1", &[&name]).await;
        assert_eq!(schema.expect("the schema")["nspowner"], postgres.role(&name).await.expect("the role")["oid"]);
        assert_eq!(workspace.plan(request).await.changes(), [""; 0]);

        workspace.apply(shop(postgres, json!({"name": name}))).await;
        assert_eq!(postgres.role(&name).await.expect("the role")["rolpassword"], Json::Null);
        workspace.destroy().await;
        assert_eq!(postgres.role(&name).await, None);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_name_that_postgres_would_cut_short_is_refused() {
    on_each_version(async |postgres, workspace, _| {
        let plan = workspace.try_plan(shop(postgres, json!({"name": "é".repeat(32)}))).await;
        assert!(plan.error()["detail"].as_str().is_some_and(|it| it.contains("is 64 bytes long")), "{plan}");
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn tables_go_only_where_the_document_says_so() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("shop_");
        workspace.apply(shop(postgres, json!({"name": name}))).await;
        postgres.run(&name, format!("CREATE TABLE {name}.orders ()")).await;
        let orders = async || postgres.row(&name, "SELECT 1 FROM pg_tables WHERE schemaname = $1", &[&name]).await;

        let removal = json!({"destroy": true, "targets": ["postgresql_schema.it"]});
        let plan = workspace.plan(removal.clone()).await;
        assert!(plan["changes"][0]["data_loss"][0].is_string(), "{plan}");
        let apply = workspace.carry_out(&plan).await.with_status("failed");
        assert!(apply.to_string().contains("orders depends on schema"), "{apply}");
        assert!(orders().await.is_some());

        workspace.apply(shop(postgres, json!({"name": name, "cascades": true}))).await;
        workspace.apply(removal).await;
        assert_eq!(orders().await, None);
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn what_others_add_beside_managed_objects_is_unmanaged() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("shop_");
        workspace.apply(shop(postgres, json!({"name": name}))).await;
        postgres.run(&name, format!("CREATE SCHEMA scratch; GRANT pg_monitor TO {}", quoted(&name))).await;

        let unmanaged = each(&workspace.drift().await["unmanaged"], &["type", "id"]);
        let ours = Vec::from_iter(unmanaged.iter().filter(|it| it.contains(&name)).map(|it| it.replace(&name, "shop")));
        assert_eq!(ours, ["postgresql_grant_role shop_pg_monitor_false", "postgresql_schema shop.scratch"]);
        assert!(!unmanaged.iter().any(|it| it.ends_with(" template1") || it.ends_with(" pg_monitor")), "{unmanaged:?}");
        workspace.destroy().await;
    })
    .await;
}
