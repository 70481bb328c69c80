//! Rules are owned and compared one by one.

use serde_json::json;

use super::{Fixture, GROUP, RULES, import, resource, tcp_rules};
use crate::support::service::each;

const AUTHORIZE: &str = "authorizeSecurityGroupIngress";
const REVOKE: &str = "revokeSecurityGroupIngress";

fn document(blocks: &[&[u16]]) -> String {
    GROUP.to_owned() + &tcp_rules("web", blocks)
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn regrouping_the_same_ports_changes_nothing() {
    let fixture = Fixture::having(&document(&[&[22, 80, 443]])).await;
    for blocks in [&[&[443, 22][..], &[80]][..], &[&[22, 80], &[80, 443]]] {
        assert_eq!(fixture.plan(document(blocks)).await.changes(), [""; 0]);
        assert_eq!(fixture.converge(&document(blocks)).await, [""; 0]);
    }
    assert_eq!(
        fixture.converge(&document(&[&[22], &[80, 8443]])).await,
        [AUTHORIZE, REVOKE],
        "the new rule comes first"
    );
    assert_eq!(fixture.ports("web"), [22, 80, 8443]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_rule_added_by_hand_is_unmanaged_and_left_alone() {
    let fixture = Fixture::having(&document(&[&[80]])).await;
    let id = fixture.open_port("web", 3389);
    let unmanaged = json!([{"provider": "cloudstack", "type": "cloudstack_security_group_rule", "id": id}]);
    assert_eq!(fixture.drift().await.with_status("clean")["unmanaged"], unmanaged);

    fixture.converge(&document(&[&[443]])).await;
    assert_eq!(fixture.ports("web"), [443, 3389]);
    fixture.converge(GROUP).await;
    assert_eq!(fixture.ports("web"), [3389]);
    assert_eq!(fixture.drift().await["unmanaged"], unmanaged, "it is seen where only the group is managed");
    let losses = fixture.plan(json!({"destroy": true})).await["changes"][0]["data_loss"].to_string();
    assert!(losses.contains("tcp 3389 from 10.0.0.0/8"), "{losses}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn one_rule_or_all_of_a_group_can_be_imported() {
    let fixture = Fixture::having(GROUP).await;
    let (id, _) = (fixture.open_port("web", 22), fixture.open_port("web", 80));
    assert!(fixture.failure(document(&[&[22]])).await.contains("already exists"));

    let group = fixture.cloud.model().id_of("securitygroup", "web");
    let all = fixture.plan(document(&[&[22, 80]]) + &import("security_group_rule.web", &group)).await;
    assert_eq!(all.changes(), [format!("import {RULES}")]);
    assert_eq!(fixture.converge(&(document(&[&[22]]) + &import("security_group_rule.web", &id))).await, [""; 0]);
    assert_eq!(each(&fixture.drift().await["unmanaged"], &["type"]), ["cloudstack_security_group_rule"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn resources_share_a_group_but_not_a_rule() {
    let both = |web: &[u16], ops: &[u16]| document(&[web]) + &tcp_rules("ops", &[ops]);
    let fixture = Fixture::having(&both(&[80, 8080], &[22])).await;
    assert_eq!(fixture.drift().await["unmanaged"], json!([]));
    assert!(fixture.refusal(both(&[80, 22], &[22])).await.contains("tcp 22 from 10.0.0.0/8"));
    assert_eq!(fixture.converge(&both(&[80], &[22, 8080])).await, [REVOKE, AUTHORIZE]);
    assert_eq!(fixture.ports("web"), [22, 80, 8080]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn rules_are_detached_from_a_group_before_it_is_replaced() {
    let document = |description: &str| {
        let place = r#"project = "shop""#;
        let rule = r#"rule {; protocol = "all"; user_security_group_list = ["proxy", "web"]; }"#;
        [
            resource("security_group", "web", &format!(r#"name = "web"; {place}"#)),
            resource("security_group", "proxy", &format!(r#"name = "proxy"; description = {description:?}; {place}"#)),
            resource(
                "security_group_rule",
                "web",
                &format!("security_group_id = cloudstack_security_group.web.id; {place}; {rule}"),
            ),
        ]
        .concat()
    };
    let fixture = Fixture::having(&document("old")).await;
    assert_eq!(
        fixture.converge(&document("new")).await,
        [REVOKE, "deleteSecurityGroup", "createSecurityGroup", AUTHORIZE]
    );
    fixture.destroy().await;
    assert_eq!(fixture.cloud.model().table("securitygroup").len(), 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_wrong_block_fails_the_plan_at_its_line() {
    let fixture = Fixture::new().await;
    let plan = fixture.try_plan(document(&[&[]])).await;
    assert_eq!(plan.error()["detail"], "rule block is wrong: tcp needs ports; \"0-65535\" is all of them");
    assert_eq!(plan.error()["line"], 6);
}
