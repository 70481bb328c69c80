//! What is particular to one type, and the order of writes.

use serde_json::json;

use super::simulator::{ANN, BOB, EXCHANGES, NETWORKS};
use super::{Fixture, resource, rule};
use crate::support::simulator::{Fault, Reply};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_ip_list_is_never_appended_to() {
    let fixture = Fixture::new().await;
    let list = |name| resource("security_ip_list", name, r#"ip_entries = ["198.51.100.7", "192.0.2.0/24"]"#);
    fixture.site.next("POST /seciplist/", Fault::LoseAnswer);
    assert_eq!(fixture.converge(&list("offices")).await, ["POST /seciplist/"]);

    // Someone takes the name between the apply's own check and its create.
    let (plan, name) = (fixture.plan(list("offices") + &list("late")).await, format!("{ANN}/late"));
    fixture.site.by_hand("/seciplist", json!({"name": name, "secipentries": ["203.0.113.1"]}));
    fixture
        .site
        .next(&format!("GET /seciplist{name}"), Fault::Answer(Reply::json(404, &json!({"message": "not found"}))));
    assert_eq!(fixture.carry_out(&plan).await.error()["code"], "already_exists");
    assert_eq!(fixture.site.object("/seciplist", ANN, "late")["secipentries"], json!(["203.0.113.1"]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_key_is_stored_whole_even_if_its_create_is_interrupted() {
    let fixture = Fixture::new().await;
    let put = format!("PUT /sshkey{ANN}/ops");
    fixture.site.next(&put, Fault::Answer(Reply::json(500, &json!({"message": "An internal error occurred."}))));
    let writes = fixture.converge(&resource("ssh_key", "ops", r#"key = "ssh-ed25519 AAAA ann@laptop\r\n""#)).await;
    assert_eq!(writes, ["POST /sshkey/", &put, &put]);
    assert_eq!(fixture.site.object("/sshkey", ANN, "ops")["key"], "ssh-ed25519 AAAA ann@laptop");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_network_lets_go_of_an_exchange_that_is_replaced() {
    let document = |note: &str| {
        let network = r#"ip_address_prefix = "10.0.0.0/24"; ip_network_exchange = "hub""#;
        resource("ip_network_exchange", "hub", &format!("description = {note:?}"))
            + &resource("ip_network", "lan", network)
    };
    let fixture = Fixture::having(&document("old")).await;
    let (put, delete) = (format!("PUT {NETWORKS}{ANN}/lan"), format!("DELETE {EXCHANGES}{ANN}/hub"));
    assert_eq!(fixture.converge(&document("new")).await, [&*put, &delete, &format!("POST {EXCHANGES}/"), &put]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn what_a_rule_uses_is_not_deleted_under_it() {
    let application = |port| resource("security_application", "http", &format!(r#"protocol = "tcp"; dport = {port}"#));
    let list = resource("security_list", "web", "");
    let fixture = Fixture::having(&(application(80) + &list + &rule("web", "http"))).await;
    assert_eq!(fixture.try_plan(application(81) + &list + &rule("web", "http")).await.error()["code"], "in_use");

    let trigger = "lifecycle {\nreplace_triggered_by = [opc_compute_security_application.http]\n}\naction";
    fixture.converge(&(application(81) + &list + &rule("web", "http").replace("action", trigger))).await;

    let mut bobs = fixture.site.object("/secrule", ANN, "in");
    bobs["name"] = json!(format!("{BOB}/in"));
    fixture.site.model().objects.insert(format!("/secrule{BOB}/in"), bobs);
    assert!(fixture.failure(&list).await.contains(&format!("409 Conflict: {ANN}/http is in use by")));
    assert_eq!(fixture.addresses().await, ["opc_compute_security_application.http", "opc_compute_security_list.web"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn many_objects_are_read_from_one_list_which_also_shows_the_unmanaged() {
    let many =
        resource("security_list", "many", "count = 20").replace(r#"name = "many""#, r#"name = "list-${count.index}""#);
    let fixture = Fixture::having(&(many + &resource("security_list", "shop/web", ""))).await;
    for owner in [ANN, BOB] {
        fixture.site.by_hand("/seclist", json!({"name": format!("{owner}/stray")}));
    }
    fixture.site.model().objects.remove(&format!("/seclist{ANN}/list-7"));
    let report = fixture.drift().await;
    assert_eq!(report.findings(), ["missing opc_compute_security_list.many[7]"]);
    assert_eq!(
        report["unmanaged"],
        json!([{"provider": "opc", "type": "opc_compute_security_list", "id": format!("{ANN}/stray")}])
    );
    let list = format!("GET /seclist{ANN}/");
    // The missing object is asked for once more, as another may have taken its name.
    let (apart, missing) = (format!("{list}shop/web"), format!("{list}list-7"));
    assert_eq!(fixture.site.take_calls(), ["POST /authenticate/", &list, &apart, &missing, &list]);
}
