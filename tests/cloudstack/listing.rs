//! Long lists, and who owns what is in them.

use serde_json::json;

use super::{Fixture, GROUP, import, resource};
use crate::support::service::each;
use crate::support::simulator::{Fault, Reply};

const LIST: &str = "listSecurityGroups";

fn groups(count: usize) -> String {
    resource("security_group", "many", &format!("count = {count}; name = \"group-${{count.index}}\""))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn more_than_500_groups_are_all_seen() {
    let fixture = Fixture::having(&groups(520)).await;
    fixture.drift().await.with_status("clean");
    assert_eq!(fixture.cloud.take_calls(), [LIST; 6], "two pages each: to read, to list groups and to list rules");

    let last = fixture.cloud.model().table("securitygroup")[520].clone();
    fixture.cloud.model().record_mut("securitygroup", last["id"].as_str().unwrap())["description"] = json!("edited");
    let stranger = fixture.cloud.model().by_hand("createSecurityGroup name=stranger")["securitygroup"].take();
    fixture.cloud.model().page_limit = 60;
    let report = fixture.drift().await;
    let index = last["name"].as_str().unwrap().trim_start_matches("group-");
    assert_eq!(report.findings(), [format!("modified cloudstack_security_group.many[{index}]")]);
    assert_eq!(
        report["unmanaged"],
        json!([{"provider": "cloudstack", "type": "cloudstack_security_group", "id": stranger["id"]}])
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_list_that_is_cut_short_or_skips_an_object_proves_nothing_absent() {
    let fixture = Fixture::having(&groups(5)).await;
    let answer = |body| Fault::Answer(Reply::json(200, &json!({"listsecuritygroupsresponse": body})));
    for _ in 0..4 {
        fixture.cloud.next(LIST, answer(json!({"count": 6})));
    }
    let report = fixture.drift().await.with_status("failed");
    assert_eq!(each(&report["resources"], &["status"]), ["unreadable"; 5]);
    assert_eq!(report["resources"][0]["error"], "listSecurityGroups: the list ends after 0 of its 6 objects");

    fixture.cloud.next(LIST, answer(json!({})));
    fixture.drift().await.with_status("clean");
    fixture.cloud.assert_faults_were_met();
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn only_the_whole_name_in_the_same_project_is_the_same_group() {
    let fixture = Fixture::new().await;
    let lab = fixture.cloud.model().id_of("project", "lab");
    fixture.cloud.model().by_hand("createSecurityGroup name=web-old");
    let id =
        fixture.cloud.model().by_hand(&format!("createSecurityGroup name=web projectid={lab}"))["securitygroup"]["id"]
            .take();
    let in_lab = GROUP.to_owned() + &resource("security_group", "lab", r#"name = "web"; project = "lab""#);
    assert!(fixture.failure(&in_lab).await.contains(&format!("{lab}/{} already exists", id.as_str().unwrap())));
    assert_eq!(fixture.addresses().await, ["cloudstack_security_group.web"]);

    let imported = in_lab + &import("security_group.lab", &format!("lab/{}", id.as_str().unwrap()));
    assert_eq!(fixture.converge(&imported).await, [""; 0]);
    fixture.cloud.model().table_mut("project").retain(|project| project["id"] != lab);
    assert_eq!(fixture.drift().await.findings(), ["unreadable cloudstack_security_group.lab"]);
}
