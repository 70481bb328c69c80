//! Groups that get another parent.

use serde_json::json;

use super::{Fixture, detail};
use crate::support::service::each;

fn group(label: &str, name: &str, parent: &str) -> String {
    let parent = if parent.is_empty() { "null".to_owned() } else { format!("keycloak_group.{parent}.id") };
    format!("resource \"keycloak_group\" {label:?} {{;IN_REALM;name = {name:?};parent_id = {parent};}};")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_group_takes_its_members_and_subgroups_wherever_it_moves() {
    let fixture = Fixture::with_a_realm().await;
    let night = group("night", "night", "team");
    fixture.converge(&(group("left", "left", "") + &group("team", "team", "left") + &night)).await;
    let ada = fixture.post("/users", json!({"username": "ada", "groups": ["/left/team/night"]})).await;
    let moves = [
        // The old parent goes, and the new one is made.
        (group("right", "right", "") + &group("team", "team", "right"), "/right/team/night"),
        // The parent is replaced under its own name.
        (group("again", "right", "") + &group("team", "team", "again"), "/right/team/night"),
        (group("again", "right", "") + &group("twin", "team", "again") + &group("team", "team", ""), "/team/night"),
        // A new sibling has the old name.
        (
            group("again", "right", "") + &group("twin", "team", "again") + &group("team", "crew", "again"),
            "/right/crew/night",
        ),
    ];
    for (blocks, path) in moves {
        let plan = fixture.converge(&(blocks + &night)).await;
        assert!(plan.changes().contains(&"update keycloak_group.team".to_owned()), "{plan}");
        assert_eq!(each(&fixture.get(&format!("/users/{ada}/groups")).await, &["path"]), [path]);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn a_group_is_not_moved_into_its_own_subgroup() {
    let fixture = Fixture::with_a_realm().await;
    fixture.converge(&group("top", "top", "")).await;
    let top = fixture.attribute("keycloak_group.top", "id").await;
    let inner = fixture.post(&format!("/groups/{top}/children"), json!({"name": "inner"})).await;
    let document = fixture.document(&group("top", "top", "").replace("null", &format!("{inner:?}")));
    let apply = fixture.workspace.carry_out(&fixture.workspace.plan(document).await).await;
    assert!(detail(&apply, "rejected").contains("one of its subgroups"));
    assert_eq!(fixture.get(&format!("/groups/{inner}")).await["path"], "/top/inner");
}
