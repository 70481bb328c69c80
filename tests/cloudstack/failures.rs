//! A refusal gives a clear message or a retry, and is never taken for absence.

use serde_json::json;

use super::simulator::{API_KEY, SECRET_KEY};
use super::{Fixture, GROUP, RULES, detail, resource, tcp_rules};

const THROTTLED: &str = "The given user has reached his/her account api limit, please retry after 5 ms.";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_failed_job_says_why_and_what_was_made_stays_owned() {
    let document = |ports: &[u16]| GROUP.to_owned() + &tcp_rules("web", &[ports]);
    let fixture = Fixture::having(&document(&[22])).await;
    fixture.cloud.model().fails = Some(("authorizeSecurityGroupIngress", "The host is not answering"));
    let failure = fixture.failure(document(&[80, 443])).await;
    assert!(failure.starts_with("authorizeSecurityGroupIngress: job "), "{failure}");
    assert!(failure.ends_with(" failed: The host is not answering (error 530)"), "{failure}");

    assert_eq!(fixture.ports("web").len(), 2, "one new rule was made, and the old one was not revoked");
    assert_eq!(fixture.drift().await.with_status("clean")["unmanaged"], json!([]));
    assert_eq!(fixture.converge(&document(&[8080])).await.len(), 3);
    assert_eq!(fixture.ports("web"), [8080]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_failed_delete_leaves_the_object_in_the_state() {
    let fixture = Fixture::having(super::NETWORK).await;
    fixture.cloud.model().fails = Some(("deleteNetwork", "Failed to delete network"));
    assert!(fixture.failure(json!({"destroy": true})).await.contains("Failed to delete network"));
    assert_eq!(fixture.addresses().await, ["cloudstack_network.lan"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn throttled_calls_are_made_again() {
    let fixture = Fixture::new().await;
    let document = GROUP.to_owned() + &tcp_rules("web", &[&Vec::from_iter(1..=12)]);
    for command in ["listSecurityGroups", "createSecurityGroup", "queryAsyncJobResult"] {
        fixture.cloud.refuse_next(command, 429, THROTTLED);
    }
    fixture.cloud.model().burst = Some(3);
    fixture.converge(&document).await;
    fixture.cloud.assert_faults_were_met();
    assert_eq!(fixture.ports("web"), Vec::from_iter(1..=12));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_throttle_that_outlasts_the_deadline_leaves_the_object_unreadable() {
    let fixture = Fixture::having(GROUP).await;
    fixture.cloud.refuse_next("listSecurityGroups", 429, "please retry after 3600000 ms.");
    let report = fixture.drift().await.with_status("failed");
    assert_eq!(report.findings(), ["unreadable cloudstack_security_group.web"]);
    assert_eq!(detail(&report), "listSecurityGroups: please retry after 3600000 ms. (error 429)");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn wrong_keys_fail_the_plan_and_the_drift_check() {
    let document = GROUP.to_owned() + &tcp_rules("web", &[&[80]]);
    let fixture = Fixture::having(&document).await;
    let mut settings = fixture.cloud.settings();
    settings["secret_key"] = json!("a-revoked-secret");
    fixture.connect("cloudstack", settings).await;

    let plan = fixture.try_plan(&document).await;
    assert_eq!(plan.error()["code"], "denied");
    assert!(detail(&plan).contains("unable to verify user credentials and/or request signature (error 401). Check"));
    let report = fixture.drift().await.with_status("failed");
    assert_eq!(
        report.findings(),
        ["unreadable cloudstack_security_group.web".to_owned(), format!("unreadable {RULES}")]
    );
    assert!(!format!("{plan}{report}").contains(API_KEY));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn settings_come_from_a_profile_and_writes_can_go_by_get() {
    let fixture = Fixture::new().await;
    let workspace = fixture.service.workspace("unconnected");
    assert!(detail(&workspace.try_plan(GROUP).await).starts_with("api_url is not set."));

    let profile = format!("[ops]\nurl = {}\napikey = {API_KEY}\nsecretkey = {SECRET_KEY}\n", fixture.cloud.api_url());
    let provider = "provider \"cloudstack\" {\n config = \"cmk.ini\"\n profile = \"ops\"\n http_get_only = true\n}\n";
    let document = provider.to_owned() + &resource("security_group", "odd", r#"name = "a~b *&=+/é%""#);
    let order = || json!({"files": {"main.tf": document, "cmk.ini": profile}});
    assert!(detail(&workspace.carry_out(&workspace.plan(order()).await).await).contains("POST"));
    fixture.cloud.model().accepts_writes_by_get = true;
    workspace.apply(order()).await;
    assert_eq!(fixture.cloud.model().table("securitygroup")[1]["name"], "a~b *&=+/é%");
}
