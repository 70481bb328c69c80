//! The first command of the README.

use serde_json::Value;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};

use crate::support::process::{Process, trueup};
use crate::support::service::Client;
use crate::support::{eventually, provided};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn it_repairs_a_real_change_then_keeps_serving_and_leaves_nothing() {
    let real_database = provided("TRUEUP_TEST_DATABASE_URL");
    let mut command = trueup();
    // A real server's settings must not draw the demo to that server.
    command.args(["demo", "--json", "--listen", "127.0.0.1:0"]).env("DATABASE_URL", real_database + "-missing");
    let mut demo = Process::spawn(command.env("TRUEUP_URL", "http://127.0.0.1:1").env("TRUEUP_WORKSPACE", "prod"));
    demo.logged("\"sign_in\"").await;
    let results = Vec::from_iter(demo.log().lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()));
    let [applied, drifted, repaired, clean, invitation] = &results[..] else { panic!("{results:#?}") };
    assert_eq!(
        [applied, drifted, repaired, clean].map(|it| &it["status"]),
        ["succeeded", "drifted", "succeeded", "clean"]
    );
    let paths = crate::support::service::each(&drifted["resources"][0]["diff"], &["path"]);
    assert_eq!(paths, ["connection_limit", "superuser"]);

    let text = |name: &str| invitation[name].as_str().unwrap().to_owned();
    let options = PgConnectOptions::new_without_pgpass().socket(text("postgres")).port(5432).username("trueup");
    let mut target = PgConnection::connect_with(&options.database("shop")).await.unwrap();
    let role = sqlx::query_as("SELECT rolsuper, rolconnlimit FROM pg_roles WHERE rolname = 'shop_app'");
    assert_eq!(role.fetch_one(&mut target).await.ok(), Some((false, 20)));
    sqlx::raw_sql("DROP SCHEMA orders").execute(&mut target).await.unwrap();
    let client = Client::new(text("url"), &text("token"));
    eventually("a scheduled check", async || {
        client.get("/drift?workspace=shop").await.text.contains("\"missing\"").then_some(())
    })
    .await;

    demo.stop().await;
    assert!(!std::path::Path::new(&text("postgres")).exists());
}
