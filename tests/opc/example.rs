//! `examples/opc`: Ann manages a network of Bob's, and refers to his security list.

use serde_json::{Value as Json, json};

use super::Fixture;
use super::simulator::{ANN, BOB, NETWORKS};
use crate::support::readme::follow_readme;
use crate::support::service::each;

/// Bob's objects, and Ann's namesakes of them.
async fn fixture() -> Fixture {
    let fixture = Fixture::new().await;
    for (owner, prefix) in [(BOB, "192.168.4.0/24"), (ANN, "10.9.0.0/16")] {
        fixture.site.by_hand(NETWORKS, json!({"name": format!("{owner}/example"), "ipAddressPrefix": prefix}));
        fixture.site.by_hand("/seclist", json!({"name": format!("{owner}/bastion")}));
    }
    fixture
}

fn variables(fixture: &Fixture, user: &str) -> Json {
    let mut variables = fixture.site.settings(user);
    variables["colleague"] = json!("bob@example.test");
    variables
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn another_users_network_is_updated_in_place_and_its_namesake_left_alone() {
    let fixture = fixture().await;
    let files = json!({"main.tf": include_str!("../../examples/opc/main.tf")});
    let request = |user| json!({"files": files, "variables": variables(&fixture, user)});
    let namesake = fixture.site.object(NETWORKS, ANN, "example");

    let plan = fixture.apply(request(ANN)).await;
    assert_eq!(plan.changes()[0], "update opc_compute_ip_network.example");
    assert_eq!(each(plan.diff("opc_compute_ip_network.example"), &["path", "after"]), ["tags[0] managed"]);
    let mut writes = fixture.site.take_writes();
    writes.sort();
    assert_eq!(writes, ["POST /seclist/", "POST /secrule/", &format!("PUT {NETWORKS}{BOB}/example")]);
    assert_eq!(fixture.site.object(NETWORKS, BOB, "example")["tags"], json!(["managed"]));
    assert_eq!(fixture.site.object(NETWORKS, ANN, "example"), namesake);
    assert_eq!(fixture.site.object("/secrule", ANN, "ssh-from-bastion")["src_list"], format!("seclist:{BOB}/bastion"));
    fixture.assert_settled(request(ANN)).await;
    fixture.assert_settled(request(BOB)).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_commands_of_the_readme_work() {
    let fixture = fixture().await;
    follow_readme(&fixture.service, include_str!("../../examples/opc/README.md"), &variables(&fixture, ANN)).await;
    assert_eq!(fixture.site.object(NETWORKS, BOB, "example")["tags"], json!(["managed"]));
}
