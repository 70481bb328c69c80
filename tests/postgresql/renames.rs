//! Renames, by a document and by hand.

use serde_json::json;
use sqlx::{AssertSqlSafe, PgConnection};

use super::{Postgres, on_each_version};
use crate::support::service::{Service, Workspace};
use crate::support::{eventually, unique};

fn shop(postgres: &Postgres, name: &str) -> String {
    let blocks = format!(
        r#"resource "postgresql_role" "owner" {{ name = "{name}" }}
        resource "postgresql_role" "member" {{ name = "{name}_member" }}
        resource "postgresql_grant_role" "it" {{
          role = postgresql_role.member.name; grant_role = postgresql_role.owner.name; with_admin_option = true
        }}
        resource "postgresql_database" "it" {{; name = "{name}"; owner = postgresql_role.owner.name ;}}
        resource "postgresql_schema" "it" {{
          name = "orders"; database = postgresql_database.it.name; owner = postgresql_role.owner.name
          drop_cascade = true
        }};"#
    );
    postgres.provider(json!({})) + &blocks.replace(';', "\n")
}

async fn has_items(postgres: &Postgres, database: &str) -> bool {
    postgres.row(database, "SELECT 1 FROM pg_tables WHERE tablename = $1", &["items"]).await.is_some()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn what_is_in_a_renamed_database_or_role_stays() {
    on_each_version(async |postgres, workspace, _| {
        let [old, new, by_hand] = ["old_", "new_", "hand_"].map(unique);
        workspace.apply(shop(postgres, &old)).await;
        postgres.run(&old, "CREATE TABLE orders.items ()".into()).await;

        let changes = workspace.apply(shop(postgres, &new)).await.changes();
        assert!(changes.len() == 5 && changes.iter().all(|change| change.starts_with("update ")), "{changes:?}");
        assert!(has_items(postgres, &new).await);
        let grant = "SELECT admin_option FROM pg_auth_members WHERE roleid = $1::regrole";
        assert_eq!(postgres.row("postgres", grant, &[&new]).await, Some(json!({"admin_option": true})));
        workspace.assert_settled(shop(postgres, &new)).await;

        postgres.run("postgres", format!("ALTER DATABASE {new} RENAME TO {by_hand}")).await;
        assert_eq!(
            workspace.drift().await.findings(),
            ["modified postgresql_database.it", "modified postgresql_schema.it"]
        );
        let changes = workspace.apply(shop(postgres, &new)).await.changes();
        assert_eq!(changes, ["update postgresql_database.it", "update postgresql_schema.it"]);
        assert!(has_items(postgres, &new).await);
        workspace.destroy().await;
    })
    .await;
}

/// A transaction that stays open, and so holds its locks.
struct Holder(PgConnection);

impl Holder {
    async fn of(postgres: &Postgres, database: &str, statements: &str) -> Self {
        let mut holder = Self(postgres.connect(database).await.expect("a connection"));
        holder.run(&format!("BEGIN; {statements}")).await;
        holder
    }

    async fn run(&mut self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements.to_owned())).execute(&mut self.0).await.expect(statements);
    }
}

/// Waits until a statement of trueup's that has `word` in it is held up by a lock.
async fn until_blocked(postgres: &Postgres, word: &str) {
    let query = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND strpos(query, $1) > 0";
    eventually("a statement to wait", async || postgres.row("postgres", query, &[word]).await).await;
}

async fn assert_fails_for_a_rename(service: &Service, apply: &str) {
    let ended = service.get(&format!("/applies/{apply}?wait=120")).await.ok();
    assert!(ended["status"] == "failed" && ended.to_string().contains("it has been renamed"), "{ended:#}");
}

async fn start(workspace: &Workspace, document: String) -> String {
    workspace.start_apply(&workspace.plan(document).await).await.id().to_owned()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_name_that_changes_hands_during_an_apply_is_not_written_to() {
    on_each_version(async |postgres, workspace, service| {
    let (name, home) = (unique("reused_"), unique("home_"));
    postgres.run("postgres", format!("CREATE DATABASE {home} OWNER {}", postgres.user())).await;
    let provider = postgres.provider(json!({"database": home}));
    let updated = |limit: i32, after: &str| {
        format!(
            r#"resource "postgresql_role" "updated" {{; name = "{name}_2"; connection_limit = {limit}; {after} ;}};"#
        )
    };
    let gate = |name: &str, after: &str| {
        format!(r#"resource "postgresql_schema" "gate" {{; name = "{name}"; drop_cascade = true; {after} ;}};"#)
    };
    let kinds = ["role", "database", "schema"];
    let doomed = kinds.map(|kind| format!(r#"resource "postgresql_{kind}" "it" {{ name = "{name}" }};"#)).concat();
    let after_all = "depends_on = [postgresql_role.it, postgresql_database.it, postgresql_schema.it]";
    workspace.apply(provider.clone() + &(doomed + &gate("gate", after_all) + &updated(1, "")).replace(';', "\n")).await;

    // The gate's update waits for this, and all other steps wait for the gate.
    let mut holder = Holder::of(postgres, &home, "GRANT USAGE ON SCHEMA gate TO PUBLIC").await;
    let blocks = gate(&home, "") + &updated(2, "depends_on = [postgresql_schema.gate]");
    let apply = start(workspace, provider + &blocks.replace(';', "\n")).await;
    until_blocked(postgres, &home).await;
    for (kind, name) in kinds.map(|kind| (kind, name.clone())).into_iter().chain([("role", format!("{name}_2"))]) {
        postgres.run(&home, format!("ALTER {kind} {name} RENAME TO {name}_kept")).await;
        postgres.run(&home, format!("CREATE {kind} {name}")).await;
    }
    holder.run("ROLLBACK").await;
    assert_fails_for_a_rename(service, &apply).await;

    for name in [name.clone(), format!("{name}_kept")] {
        for query in [
            "SELECT 1 FROM pg_roles WHERE rolname = $1",
            "SELECT 1 FROM pg_database WHERE datname = $1",
            "SELECT 1 FROM pg_namespace WHERE nspname = $1",
        ] {
            assert!(postgres.row(&home, query, &[&name]).await.is_some(), "{query}: {name}");
        }
    }
    assert_eq!(postgres.role(&format!("{name}_2")).await.expect("the new role")["rolconnlimit"], -1);
}).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_delete_that_waits_for_a_swap_of_databases_drops_neither() {
    on_each_version(async |postgres, workspace, service| {
        let (name, provider) = (unique("swapped_"), postgres.provider(json!({})));
        workspace.apply(format!("{provider}resource \"postgresql_database\" \"it\" {{ name = {name:?} }}")).await;
        postgres.run("postgres", format!("CREATE DATABASE {name}_restored")).await;
        postgres.run(&format!("{name}_restored"), "CREATE TABLE items ()".into()).await;

        let swap =
            format!("ALTER DATABASE {name} RENAME TO {name}_kept; ALTER DATABASE {name}_restored RENAME TO {name}");
        let mut holder = Holder::of(postgres, "postgres", &swap).await;
        let apply = start(workspace, provider).await;
        until_blocked(postgres, &name).await;
        holder.run("COMMIT").await;
        assert_fails_for_a_rename(service, &apply).await;
        assert!(has_items(postgres, &name).await && postgres.connect(&format!("{name}_kept")).await.is_ok());
    })
    .await;
}
