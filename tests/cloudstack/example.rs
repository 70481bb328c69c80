//! `examples/cloudstack`: a rule, and then a whole group, is deleted by hand.

use serde_json::json;

use super::Fixture;
use crate::support::readme::follow_readme;
use crate::support::service::each;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn what_is_deleted_by_hand_is_named_and_restored_alone() {
    let fixture = Fixture::new().await;
    let files = json!({"main.tf": include_str!("../../examples/cloudstack/main.tf")});
    let order = || json!({"files": files, "variables": fixture.cloud.settings()});
    let group = |name| fixture.cloud.model().named("securitygroup", name);

    let plan = fixture.apply(order()).await;
    assert_eq!(plan.changes().len(), 10);
    assert_eq!(each(&plan["diagnostics"], &["severity", "code", "line"]), ["warning no_effect 4"], "{plan}");
    assert_eq!(each(&group("allow-ping")["ingressrule"], &["protocol", "icmptype", "icmpcode"]), ["icmp 8 0"]);
    assert_eq!([fixture.ports("app-servers"), fixture.ports("name-servers")], [vec![8080, 8443, 9000], vec![53, 53]]);
    fixture.assert_settled(order()).await;

    let rules = group("public-web")["ingressrule"].as_array().unwrap().clone();
    let [http, https] = [80, 443].map(|port| rules.iter().find(|rule| rule["startport"] == port).unwrap());
    fixture.cloud.model().by_hand(&format!("revokeSecurityGroupIngress id={}", https["ruleid"].as_str().unwrap()));
    let report = fixture.drift().await.with_status("drifted");
    assert_eq!(report.findings(), ["modified cloudstack_security_group_rule.public-web"]);
    let diff = report.diff("cloudstack_security_group_rule.public-web");
    assert_eq!(
        (each(diff, &["path", "after"]), &diff[0]["before"]["ports"]),
        (vec!["rule null".into()], &json!(["443"]))
    );
    fixture.cloud.take_calls();
    fixture.apply(order()).await;
    assert_eq!(fixture.cloud.take_writes(), ["authorizeSecurityGroupIngress"]);
    assert_eq!((fixture.ports("public-web"), &group("public-web")["ingressrule"][0]), (vec![80, 443], http));

    let old_id = fixture.cloud.model().id_of("securitygroup", "office-ssh");
    fixture.cloud.model().by_hand(&format!("deleteSecurityGroup id={old_id}"));
    let addresses = ["cloudstack_security_group.office-ssh", "cloudstack_security_group_rule.office-ssh"];
    assert_eq!(fixture.drift().await.findings(), addresses.map(|address| format!("missing {address}")));
    assert_eq!(fixture.apply(order()).await.steps(), addresses.map(|address| format!("create {address}")));
    assert_ne!(group("office-ssh")["id"], old_id);
    assert_eq!(fixture.attributes(addresses[1]).await["security_group_id"], group("office-ssh")["id"]);
    assert_eq!(fixture.ports("office-ssh"), [22, 22]);
    fixture.assert_settled(order()).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_commands_of_the_readme_work() {
    let fixture = Fixture::new().await;
    follow_readme(&fixture.service, include_str!("../../examples/cloudstack/README.md"), &fixture.cloud.settings())
        .await;
    assert_eq!(fixture.cloud.take_writes().iter().filter(|it| *it == "deleteSecurityGroup").count(), 5);
    assert_eq!(fixture.cloud.model().table("securitygroup").len(), 1);
}
