//! Databases and schemas of roles that the administrator is no member of.

use serde_json::{Value as Json, json};

use super::{Postgres, on_each_version};
use crate::support::unique;

fn roles(name: &str) -> String {
    ["a", "b"].map(|label| format!(r#"resource "postgresql_role" "{label}" {{ name = "{name}_{label}" }};"#)).concat()
}

fn database(label: &str, name: &str, owner: &str, more: &str) -> String {
    format!(
        r#"resource "postgresql_database" "{label}" {{; name = "{name}"; owner = postgresql_role.{owner}.name; {more} ;}};"#
    )
}

fn schema(name: &str, owner: &str, more: &str) -> String {
    format!(
        r#"resource "postgresql_schema" "{name}" {{
          name = "{name}"; database = postgresql_database.it.name; owner = postgresql_role.{owner}.name; {more}
        }};"#
    )
}

async fn owner_of(postgres: &Postgres, database: &str) -> Json {
    postgres.value("postgres", &format!("SELECT datdba::regrole FROM pg_database WHERE datname = '{database}'")).await
}

/// All grants to and of the administrator, with their options.
async fn grants(postgres: &Postgres) -> Json {
    let rows = format!("pg_auth_members m WHERE '{}'::regrole IN (member, roleid)", postgres.user());
    postgres
        .value("postgres", &format!("SELECT jsonb_agg(to_jsonb(m) ORDER BY roleid, member, grantor) FROM {rows}"))
        .await
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn many_objects_change_hands_at_once_and_the_administrator_keeps_no_role() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("owned_");
        workspace.apply(postgres.document(&roles(&name))).await;
        let before = grants(postgres).await;
        for owner in ["a", "b"] {
            let databases = ["it", "second", "third"].map(|it| database(it, &format!("{name}_{it}"), owner, ""));
            let schemas = ["public", "orders", "billing"].map(|it| schema(it, owner, ""));
            let document = postgres.document(&(roles(&name) + &databases.concat() + &schemas.concat()));
            workspace.apply(&document).await;
            workspace.assert_settled(&document).await;
            let (home, owner) = (format!("{name}_it"), format!("{name}_{owner}"));
            assert_eq!(owner_of(postgres, &format!("{name}_third")).await, owner);
            let owned = format!("SELECT count(*) FROM pg_namespace WHERE nspowner = '{owner}'::regrole");
            assert_eq!(postgres.value(&home, &owned).await, 3);
            assert_eq!(grants(postgres).await, before);
        }
        workspace.apply(postgres.document(&roles(&name))).await;
        assert_eq!((owner_of(postgres, &format!("{name}_it")).await, grants(postgres).await), (Json::Null, before));
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_failed_write_gives_the_role_back_and_earlier_grants_stay() {
    on_each_version(async |postgres, workspace, _| {
        let (name, user) = (unique("kept_"), postgres.user());
        workspace.apply(postgres.document(&roles(&name))).await;
        let is_newest = postgres.value("postgres", "current_setting('server_version_num') >= '16'").await == true;
        let earlier = if is_newest {
            format!("GRANT {name}_b TO {user} WITH SET FALSE")
        } else {
            format!("GRANT {user} TO {name}_b")
        };
        postgres.run_as_user(earlier).await;
        let before = grants(postgres).await;

        let impossible = database("it", &name, "a", r#"encoding = "none""#);
        let failure = workspace.failure(postgres.document(&(roles(&name) + &impossible))).await;
        assert!(failure.contains("not a valid encoding"), "{failure}");
        let document = roles(&name) + &database("it", &name, "a", "") + &schema("orders", "b", "");
        workspace.apply(postgres.document(&document)).await;
        let level = |mut rows: Json| {
            // A grant that was taken away and made again may have another grantor before version 16.
            rows.as_array_mut().into_iter().flatten().for_each(|row| drop(row["grantor"].take()));
            rows
        };
        assert_eq!(level(grants(postgres).await), level(before));
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn tables_follow_their_database_only_on_request_and_other_databases_never() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("handed_");
        let other = format!("{name}_other");
        let document = |owner, follows: bool| {
            let it = database("it", &name, owner, &format!("alter_object_ownership = {follows}"));
            postgres.document(&(roles(&name) + &it + &database("other", &other, "a", "")))
        };
        workspace.apply(document("a", false)).await;
        postgres.run(&name, format!("CREATE TABLE items (); ALTER TABLE items OWNER TO {name}_a")).await;
        for (owner, follows, of_table) in [("b", false, "a"), ("a", false, "a"), ("b", true, "b")] {
            workspace.apply(document(owner, follows)).await;
            let table = postgres.value(&name, "SELECT tableowner FROM pg_tables WHERE tablename = 'items'").await;
            let owners = [owner_of(postgres, &name).await, table, owner_of(postgres, &other).await];
            assert_eq!(owners, [owner, of_table, "a"].map(|label| format!("{name}_{label}")));
        }
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn default_is_the_templates_value_and_stays_settled() {
    on_each_version(async |postgres, workspace, _| {
        let (name, template) = (unique("copy_"), unique("template_"));
        postgres
            .run("postgres", format!("CREATE DATABASE {template} TEMPLATE template0 ENCODING LATIN1 IS_TEMPLATE true"))
            .await;
        let defaults =
            ["encoding", "lc_collate", "lc_ctype", "tablespace_name"].map(|it| format!(r#"{it} = "DEFAULT";"#));
        let more = format!(r#"template = "{template}"; {}"#, defaults.concat());
        let document = postgres.document(&(roles(&name) + &database("it", &name, "a", &more)));
        workspace.apply(&document).await;
        assert_eq!(postgres.value(&name, "getdatabaseencoding()").await, "LATIN1");
        workspace.assert_settled(&document).await;
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_schema_that_exists_is_taken_over_only_on_request() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("adopted_");
        let around = roles(&name) + &database("it", &name, "a", "");
        workspace.apply(postgres.document(&around)).await;
        postgres.run(&name, format!("CREATE SCHEMA orders AUTHORIZATION {name}_a")).await;
        let owner = "SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'orders'";
        for (it, more) in [("orders", ""), ("public", "if_not_exists = false")] {
            let plan = workspace.plan(postgres.document(&(around.clone() + &schema(it, "b", more)))).await;
            assert_eq!(workspace.carry_out(&plan).await.error()["code"], "already_exists");
        }
        assert_eq!(postgres.value(&name, owner).await, format!("{name}_a"));
        workspace.apply(postgres.document(&(around + &schema("orders", "b", "if_not_exists = true")))).await;
        assert_eq!(postgres.value(&name, owner).await, format!("{name}_b"));
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_policy_grants_and_revokes_only_what_it_names() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("policy_");
        let document = |policy: &str| {
            postgres.document(&(roles(&name) + &database("it", &name, "a", "") + &schema("orders", "a", policy)))
        };
        let list = async || {
            let entries =
                postgres.value(&name, "SELECT nspacl::text[] FROM pg_namespace WHERE nspname = 'orders'").await;
            let entries =
                entries.as_array().into_iter().flatten().filter_map(|entry| entry.as_str()?.split('/').next());
            let mut entries = Vec::from_iter(entries.map(|entry| entry.replace(&format!("{name}_"), "")));
            entries.sort();
            json!(entries)
        };
        let of_b = |flags: &str| format!("policy {{; role = postgresql_role.b.name; {flags} ;}};");
        workspace
            .apply(document(&(of_b("usage_with_grant = true") + &of_b("create = true") + "policy { usage = true }")))
            .await;
        assert_eq!(list().await, json!(["=U", "a=UC", "b=U*C"]));

        postgres.run(&name, "GRANT USAGE ON SCHEMA orders TO pg_monitor".into()).await;
        let narrow = document(&of_b("usage = true"));
        workspace.apply(&narrow).await;
        let expected = json!(["a=UC", "b=U", "pg_monitor=U"]);
        assert_eq!(list().await, expected);

        postgres.run(&name, format!("REVOKE USAGE ON SCHEMA orders FROM {name}_b")).await;
        assert_eq!(workspace.drift().await.findings(), ["modified postgresql_schema.orders"]);
        workspace.apply(&narrow).await;
        workspace.assert_settled(document("")).await;
        assert_eq!(list().await, expected);
        workspace.destroy().await;
    })
    .await;
}
