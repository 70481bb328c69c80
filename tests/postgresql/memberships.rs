//! Memberships, by `postgresql_grant_role` and by a role's `roles`.

use serde_json::json;

use super::{Postgres, on_each_version};
use crate::support::service::{Service, each};
use crate::support::unique;

fn roles(name: &str, of_member: &str) -> String {
    format!(
        r#"resource "postgresql_role" "a" {{ name = "{name}_a" }}
        resource "postgresql_role" "b" {{ name = "{name}_b" }}
        resource "postgresql_role" "member" {{; name = "{name}"; {of_member} ;}};"#
    )
}

fn grant(member: &str) -> String {
    format!(r#"resource "postgresql_grant_role" "it" {{; role = {member}; grant_role = postgresql_role.a.name ;}};"#)
}

async fn inherits(postgres: &Postgres, member: &str, role: &str) -> bool {
    postgres.value("postgres", &format!("pg_has_role('{member}', '{role}', 'USAGE')")).await == true
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn the_administrator_joins_and_leaves_a_role_that_it_has_made() {
    on_each_version(async |postgres, workspace, _| {
        let (name, user) = (unique("made_"), postgres.user());
        let database =
            format!(r#"resource "postgresql_database" "it" {{; name = "{name}"; owner = postgresql_role.a.name ;}};"#);
        let joined = postgres.document(&(roles(&name, "") + &database + &grant(&format!("{user:?}"))));
        workspace.apply(&joined).await;
        workspace.assert_settled(&joined).await;
        assert!(inherits(postgres, user, &format!("{name}_a")).await);
        workspace.apply(postgres.document(&(roles(&name, "") + &database))).await;
        assert!(!inherits(postgres, user, &format!("{name}_a")).await);
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_grant_that_loses_its_options_is_drift_and_a_state_file_goes_without_them() {
    let (postgres, service, name) = (Postgres::newest().hosted().await, Service::start().await, unique("options_"));
    let (workspace, blocks) = (service.workspace("test"), roles(&name, "") + &grant("postgresql_role.member.name"));
    workspace.apply(postgres.document(&blocks)).await;
    postgres.run_as_user(format!("GRANT {name}_a TO {name} WITH INHERIT FALSE, SET FALSE")).await;
    let changed = each(workspace.drift().await.diff("postgresql_grant_role.it"), &["path", "after"]);
    assert_eq!(changed, ["with_inherit_option false", "with_set_option false"]);
    workspace.apply(postgres.document(&blocks)).await;
    let both = format!("pg_has_role('{name}', '{name}_a', 'USAGE') AND pg_has_role('{name}', '{name}_a', 'SET')");
    assert_eq!(postgres.value("postgres", &both).await, true);
    let exported = workspace.get("/state?format=tfstate").await.text;
    assert!(exported.contains("with_admin_option") && !exported.contains("with_set_option"), "{exported}");
    workspace.destroy().await;

    let on_older =
        Postgres::older().document(&blocks.replace("grant_role = ", "with_set_option = false; grant_role = "));
    assert!(service.workspace("older").try_plan(on_older).await.error().to_string().contains("16 or later"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_members_inherit_applies_to_the_grants_that_it_has() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("heir_");
        for inherit in [false, true, false] {
            let blocks = roles(&name, &format!("inherit = {inherit}")) + &grant("postgresql_role.member.name");
            workspace.apply(postgres.document(&blocks)).await;
            assert_eq!(inherits(postgres, &name, &format!("{name}_a")).await, inherit);
            workspace.assert_settled(postgres.document(&blocks)).await;
        }
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn memberships_are_left_to_others_until_roles_lists_them() {
    on_each_version(async |postgres, workspace, service| {
        let name = unique("listed_");
        let (a, b) = (format!("{name}_a"), format!("{name}_b"));
        let unlisted = postgres.document(&roles(&name, ""));
        workspace.apply(&unlisted).await;
        postgres.run_as_user(format!("GRANT {b} TO {name}")).await;
        assert_eq!(workspace.plan(&unlisted).await.changes(), [""; 0]);
        let report = workspace.drift().await;
        assert_eq!(each(&report["resources"][0]["diff"], &["path", "after"]), [format!("roles {b}")]);
        assert_eq!(report["resources"][0]["diff"][0]["undeclared"], true);
        let import = format!(r#"resource "postgresql_role" "it" {{ name = "{name}" }}; import {{; to = postgresql_role.it; id = "{name}" ;}}"#);
        assert_eq!(service.workspace("other").plan(postgres.document(&import)).await.changes(), ["import postgresql_role.it"]);

        let listed = |label: &str| postgres.document(&roles(&name, "roles = [postgresql_role.a.name]").replace("_a\"", label));
        let plan = workspace.apply(listed("_a\"")).await;
        assert!(each(&plan["diagnostics"], &["detail"]).concat().contains(&format!("member of \"{b}\"")), "{plan}");
        assert!(inherits(postgres, &name, &a).await && !inherits(postgres, &name, &b).await);
        let unmanaged = each(&workspace.drift().await["unmanaged"], &["id"]);
        assert_eq!(json!(Vec::from_iter(unmanaged.iter().filter(|id| id.contains(&name)))), json!([]));

        workspace.apply(listed("_renamed\"")).await;
        assert!(inherits(postgres, &name, &format!("{name}_renamed")).await);
        workspace.destroy().await;
    })
    .await;
}
