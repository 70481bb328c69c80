use serde_json::json;

use super::Postgres;
use crate::support::readme::follow_readme;
use crate::support::service::Service;
use crate::support::unique;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn wrong_settings_are_named_and_tls_is_never_dropped() {
    let (postgres, service) = (Postgres::find(), Service::start().await);
    for (settings, cause) in [
        (json!({"password": "wrong"}), "password authentication failed"),
        (json!({"database": "no_such_database"}), "does not exist"),
        (json!({"sslmode": null}), "TLS"),
        (json!({"sslmode": "prefer"}), "is disable, require, verify-ca or verify-full"),
        (json!({"host": service.data_dir.path()}), "host_credentials"),
    ] {
        let document = postgres.provider(settings) + r#"resource "postgresql_role" "it" { name = "never_made" }"#;
        let plan = service.workspace("test").try_plan(document).await;
        assert!(plan.error().to_string().contains(cause), "{cause}: {plan}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_user_who_may_only_create_roles_manages_plain_ones() {
    let (postgres, service) = (Postgres::find(), Service::start().await);
    let (workspace, user) = (service.workspace("test"), unique("operator_"));
    postgres.run("postgres", format!("CREATE ROLE {user} LOGIN CREATEROLE PASSWORD 'theirs'")).await;
    let provider = postgres.provider(json!({"username": user, "password": "theirs"}));
    let role =
        |more: &str| format!("{provider}resource \"postgresql_role\" \"it\" {{\nname = \"{user}_made\"\n{more}\n}}");

    workspace.apply(role("")).await;
    workspace.apply(role("connection_limit = 2")).await;
    let apply = workspace.carry_out(&workspace.plan(role("superuser = true")).await).await.with_status("failed");
    assert!(apply.to_string().contains("denied"), "{apply}");
    let kept = postgres.role(&format!("{user}_made")).await.expect("the role");
    assert_eq!((&kept["rolsuper"], &kept["rolconnlimit"]), (&json!(false), &json!(2)));
    workspace.destroy().await;
    postgres.run("postgres", format!("DROP ROLE {user}")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_example_runs_as_its_readme_says() {
    let (postgres, service) = (Postgres::find(), Service::start().await);
    service.workspace("postgresql").connect("postgresql", postgres.settings()).await;
    let readme = include_str!("../../examples/postgresql/README.md");
    follow_readme(&service, readme, &json!({"app_password": "for the test"})).await;
    assert_eq!(postgres.role("shop_app").await, None);
}
