//! Quotas and SCRAM credentials.

use serde_json::json;

use super::{Fixture, SHA_256, SHA_512, credential, quota};
use crate::support::eventually;
use crate::support::service::each;

/// A new password does not show in any read, so nothing tells when a broker has it.
async fn await_login(fixture: &Fixture, mechanism: &str, password: &str) {
    eventually("the login", async || fixture.kafka.logs_in(&fixture.name, mechanism, password).await.then_some(()))
        .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_password_logs_in_until_it_is_changed_and_shows_nowhere() {
    let fixture = Fixture::new().await;
    let both = |password: &str| {
        let password = format!("password = {password:?}");
        credential("a", &fixture.name, SHA_256, &password) + &credential("b", &fixture.name, SHA_512, &password)
    };
    fixture.converge(&both("first-s3cret")).await;
    await_login(&fixture, SHA_256, "first-s3cret").await;

    let plan = fixture.converge(&both("sécond, s3cret=|")).await;
    for mechanism in [SHA_256, SHA_512] {
        await_login(&fixture, mechanism, "sécond, s3cret=|").await;
    }
    assert!(!fixture.kafka.logs_in(&fixture.name, SHA_256, "first-s3cret").await);
    assert!(!format!("{plan}{}", fixture.workspace.state().await).contains("s3cret"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_write_only_password_is_sent_when_its_version_changes_and_is_never_stored() {
    let fixture = Fixture::new().await;
    let with = |password: &str, version: u8| {
        credential("c", &fixture.name, SHA_512, &format!("password_wo = {password:?}\npassword_wo_version = {version}"))
    };
    fixture.converge(&with("first-s3cret", 1)).await;
    assert_eq!(fixture.converge(&with("second-s3cret", 1)).await["has_changes"], false);
    await_login(&fixture, SHA_512, "first-s3cret").await;

    let plan = fixture.converge(&with("second-s3cret", 2)).await;
    await_login(&fixture, SHA_512, "second-s3cret").await;
    let exported = fixture.workspace.get("/state?format=tfstate").await.ok();
    assert!(!format!("{plan}{exported}").contains("s3cret"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_quota_is_not_confused_with_the_default_or_with_that_of_a_pair() {
    let fixture = Fixture::new().await;
    let (own, default) = (json!({"client-id": fixture.name}), json!({"client-id": null}));
    let pair = json!({"client-id": fixture.name, "user": fixture.name});
    fixture.kafka.set_quota(&pair, json!({"producer_byte_rate": 7.0})).await;
    let blocks = quota("own", "client-id", Some(&fixture.name), "producer_byte_rate = 1024, request_percentage = 0.1")
        + &quota("default", "client-id", None, "consumer_byte_rate = 4000000000")
        + &quota("ip", "ip", Some("192.0.2.7"), "connection_creation_rate = 5");
    fixture.converge(&blocks).await;
    assert_eq!(fixture.kafka.quota(&own).await, json!({"producer_byte_rate": 1024.0, "request_percentage": 0.1}));
    assert_eq!(fixture.kafka.quota(&default).await, json!({"consumer_byte_rate": 4e9}));
    assert_eq!(fixture.kafka.quota(&json!({"ip": "192.0.2.7"})).await, json!({"connection_creation_rate": 5.0}));

    let importer = fixture.service.workspace("importer");
    let import = "import {\n  to = kafka_quota.default\n  id = \"entity-default|client-id\"\n}\n";
    let document = fixture.document(&(quota("default", "client-id", Some(""), "consumer_byte_rate = 4e9") + import));
    assert_eq!(importer.plan(document).await.changes(), ["import kafka_quota.default"]);

    fixture.workspace.destroy().await;
    assert!(fixture.kafka.quota(&own).await.is_null() && fixture.kafka.quota(&default).await.is_null());
    assert_eq!(fixture.kafka.quota(&pair).await, json!({"producer_byte_rate": 7.0}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn what_kafka_would_refuse_fails_the_plan() {
    let fixture = Fixture::new().await;
    for (blocks, complaint) in [
        (quota("q", "group", None, "producer_byte_rate = 1"), "entity_type must be user, client-id or ip"),
        (quota("q", "user", Some("a"), ""), "config must set a limit"),
        (quota("q", "user", Some("a"), "producer_byte_rate = 1.5"), "producer_byte_rate must be a whole number"),
        (quota("q", "user", Some("a"), "request_percentage = 0"), "request_percentage must be a number above 0"),
        (credential("c", "a", "PLAIN", r#"password = "p""#), "scram_mechanism must be SCRAM-SHA-256 or"),
        (credential("c", "a", SHA_256, ""), "password or password_wo is needed"),
        (credential("c", "a", SHA_256, r#"password = " ""#), "cannot be blank"),
        (credential("c", "a", SHA_256, "password = \"p1\"\npassword_wo = \"p2\""), "cannot be set together"),
        (credential("c", "a", SHA_256, "password = \"p1\"\nscram_iterations = 20000"), "must be 4096 to 16384"),
    ] {
        fixture.assert_refused(&blocks, complaint).await;
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn drift_lists_what_others_gave_to_a_managed_user() {
    let fixture = Fixture::new().await;
    let (name, other) = (&fixture.name, format!("{}-other", fixture.name));
    let blocks = credential("c", name, SHA_256, r#"password = "secret""#)
        + &quota("q", "user", Some(&other), "producer_byte_rate = 1024");
    fixture.converge(&blocks).await;
    fixture.kafka.set_credential(name, SHA_512, "back door", 4096).await;
    fixture.kafka.set_quota(&json!({"user": name}), json!({"producer_byte_rate": 7.0})).await;
    let listed = each(&fixture.workspace.drift().await["unmanaged"], &["id"]);
    assert_eq!(listed, [format!("{name}|user"), format!("{name}|{SHA_512}")]);
}
