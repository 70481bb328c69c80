use serde_json::json;

use super::{Postgres, on_each_version};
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
        (json!({"sslmode": null, "ssl_mode": "allow"}), "is disable, require, verify-ca or verify-full"),
        (json!({"scheme": "mysql"}), "is postgres, awspostgres or gcppostgres"),
        (json!({"scheme": "gcppostgres"}), "needs the provider's plugin"),
        (json!({"host": service.data_dir.path()}), "host_credentials"),
    ] {
        let document = postgres.provider(settings) + r#"resource "postgresql_role" "it" { name = "never_made" }"#;
        let plan = service.workspace("test").try_plan(document).await;
        assert!(plan.error().to_string().contains(cause), "{cause}: {plan}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_user_who_may_only_create_roles_manages_plain_ones() {
    on_each_version(async |postgres, workspace, _| {
        let user = unique("operator_");
        postgres.run("postgres", format!("CREATE ROLE {user} LOGIN CREATEROLE PASSWORD 'theirs'")).await;
        let provider = postgres.provider(json!({"username": user, "password": "theirs"}));
        let role = |more: &str| {
            format!("{provider}resource \"postgresql_role\" \"it\" {{\nname = \"{user}_made\"\n{more}\n}}")
        };

        workspace.apply(role("")).await;
        workspace.apply(role("connection_limit = 2")).await;
        let apply = workspace.carry_out(&workspace.plan(role("superuser = true")).await).await.with_status("failed");
        assert!(apply.to_string().contains("denied"), "{apply}");
        let kept = postgres.role(&format!("{user}_made")).await.expect("the role");
        assert_eq!((&kept["rolsuper"], &kept["rolconnlimit"]), (&json!(false), &json!(2)));
        workspace.destroy().await;
        postgres.run("postgres", format!("DROP ROLE {user}")).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn the_example_runs_as_its_readme_says() {
    on_each_version(async |postgres, _, _| {
        let service = Service::start().await;
        service.workspace("postgresql").connect("postgresql", postgres.settings()).await;
        let readme = include_str!("../../examples/postgresql/README.md");
        follow_readme(&service, readme, &json!({"app_password": "for the test"})).await;
        assert_eq!(postgres.role("shop_app").await, None);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_self_signed_certificate_of_any_version_serves_and_is_its_own_root() {
    let service = Service::start().await;
    let certificate = async |postgres: Postgres| postgres.value("postgres", "pg_read_file('server.crt')").await;
    let (of_version_1, of_a_ca) = (certificate(Postgres::older()).await, certificate(Postgres::newest()).await);
    let checking = |root| json!({"sslmode": "verify-full", "sslrootcert": root});
    let by_another_name = json!({"host": "localhost", "sslmode": "verify-full", "sslrootcert": of_a_ca});
    for (postgres, settings, is_accepted) in [
        (Postgres::older(), json!({"sslmode": "require", "scheme": "postgres", "database_username": "x"}), true),
        (Postgres::older(), checking(&of_version_1), true),
        (Postgres::older(), checking(&of_a_ca), false),
        (Postgres::newest(), checking(&of_a_ca), true),
        (Postgres::newest(), checking(&of_version_1), false),
        (Postgres::newest(), by_another_name, false),
    ] {
        let document = postgres.provider(settings) + r#"resource "postgresql_role" "it" { name = "never_made" }"#;
        let plan = service.workspace("test").try_plan(document).await;
        assert_eq!(plan["status"] == "ready", is_accepted, "{plan}");
        assert!(is_accepted || plan.error().to_string().contains("invalid peer certificate"), "{plan}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_document_cannot_weaken_the_older_name_of_a_stored_tls_mode() {
    let (mut connection, service) = (Postgres::find().settings(), Service::start().await);
    (connection["sslmode"], connection["ssl_mode"]) = (json!(null), json!("verify-full"));
    let workspace = service.workspace("test");
    workspace.connect("postgresql", connection).await;
    let document =
        "provider \"postgresql\" { sslmode = \"require\" }\nresource \"postgresql_role\" \"it\" { name = \"a\" }";
    let plan = workspace.try_plan(document).await;
    assert!(plan.error().to_string().contains("is bound to its own endpoint"), "{plan}");
}
