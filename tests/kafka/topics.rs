use kafka_protocol::messages::ApiKey;
use serde_json::json;

use super::proxy::Proxy;
use super::{Fixture, SHA_256, acl, assert_says, credential, quota, topic};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn settings_replicas_and_partitions_change_in_one_update_of_the_same_topic() {
    let fixture = Fixture::new().await;
    let name = &fixture.name;
    fixture.converge(&topic("t", name, 2, 1, r#""retention.ms" = 1000000, "segment.ms" = 2000000"#)).await;
    let id = fixture.kafka.topic(name).await["id"].clone();

    let plan = fixture.converge(&topic("t", name, 3, 2, r#""retention.ms" = 3000000"#)).await;
    assert_eq!(plan.changes(), ["update kafka_topic.t"]);
    assert!(plan["changes"][0]["data_loss"].is_null(), "{plan}");
    let grown = json!({"id": id, "replicas": [2, 2, 2], "in_sync": [2, 2, 2], "config": {"retention.ms": "3000000"}});
    assert_eq!(fixture.kafka.topic(name).await, grown);

    fixture.converge(&topic("t", name, 3, 1, "")).await;
    assert_eq!(
        fixture.kafka.topic(name).await,
        json!({"id": id, "replicas": [1, 1, 1], "in_sync": [1, 1, 1], "config": {}})
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn more_replicas_than_brokers_change_nothing() {
    let fixture = Fixture::new().await;
    fixture.converge(&topic("t", &fixture.name, 1, 1, "")).await;
    let before = fixture.kafka.topic(&fixture.name).await;
    let plan =
        fixture.workspace.plan(fixture.document(&topic("t", &fixture.name, 2, 3, r#""retention.ms" = 1"#))).await;
    assert_says(&fixture.workspace.carry_out(&plan).await, "replication_factor cannot be 3 with 2 brokers up");
    assert_eq!(fixture.kafka.topic(&fixture.name).await, before);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn minus_one_accepts_any_replication_factor() {
    let fixture = Fixture::new().await;
    fixture.converge(&topic("t", &fixture.name, 1, -1, "")).await;
    fixture.kafka.reassign(&fixture.name, 2).await;
    assert_eq!(fixture.converge(&topic("t", &fixture.name, 1, -1, "")).await["has_changes"], false);
    fixture.converge(&topic("t", &fixture.name, 1, 1, "")).await;
    assert_eq!(fixture.kafka.topic(&fixture.name).await["replicas"], json!([1]));
    assert_eq!(fixture.converge(&topic("t", &fixture.name, 1, -1, "")).await["has_changes"], false);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn replacing_or_deleting_a_topic_is_flagged_as_data_loss() {
    let fixture = Fixture::new().await;
    let renamed = format!("{}-new", fixture.name);
    fixture.converge(&topic("t", &fixture.name, 2, 1, "")).await;
    for (blocks, action) in [
        (topic("t", &fixture.name, 1, 1, ""), "replace"),
        (topic("t", &renamed, 1, 1, ""), "replace"),
        (String::new(), "delete"),
    ] {
        let plan = fixture.converge(&blocks).await;
        assert_eq!(plan.changes(), [format!("{action} kafka_topic.t")]);
        assert_eq!(plan["changes"][0]["data_loss"], json!(["all records in the topic"]));
    }
    assert!(fixture.kafka.topic(&fixture.name).await.is_null() && fixture.kafka.topic(&renamed).await.is_null());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn kafkas_own_spelling_of_a_setting_is_no_change() {
    let fixture = Fixture::new().await;
    let config = r#""cleanup.policy" = "compact, delete", "min.cleanable.dirty.ratio" = "0.00010", "preallocate" = "FALSE",
        "retention.bytes" = " 9223372036854775807", "segment.ms" = null"#;
    fixture.converge(&topic("t", &fixture.name, 1, 1, config)).await;
    let kept = json!({
        "cleanup.policy": "compact,delete", "min.cleanable.dirty.ratio": "1.0E-4", "preallocate": "false",
        "retention.bytes": "9223372036854775807",
    });
    assert_eq!(fixture.kafka.topic(&fixture.name).await["config"], kept);

    fixture.kafka.configure_topic(&fixture.name, "segment.ms", "60000".into()).await;
    let report = fixture.workspace.drift().await;
    assert_eq!(crate::support::service::each(report.diff("kafka_topic.t"), &["path"]), [r#"config["segment.ms"]"#]);
    fixture.converge(&topic("t", &fixture.name, 1, 1, config)).await;
    assert_eq!(fixture.kafka.topic(&fixture.name).await["config"], kept);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_topic_that_is_refused_does_not_fail_the_rest_of_its_batch() {
    let fixture = Fixture::new().await;
    let [good, bad] = ["good", "bad"].map(|it| format!("{}-{it}", fixture.name));
    let blocks = topic("good", &good, 1, 1, "") + &topic("bad", &bad, 1, 1, r#""retension.ms" = 1"#);
    let plan = fixture.workspace.plan(fixture.document(&blocks)).await;
    assert_says(&fixture.workspace.carry_out(&plan).await, "Unknown topic config name: retension.ms");
    assert_eq!(fixture.workspace.addresses().await, ["kafka_topic.good"]);
    assert!(!fixture.kafka.topic(&good).await.is_null() && fixture.kafka.topic(&bad).await.is_null());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn wrong_names_and_numbers_fail_the_plan() {
    let fixture = Fixture::new().await;
    for name in ["a/b", "a b", "a|b", "é", "..", "", &"x".repeat(250)] {
        fixture.assert_refused(&topic("t", name, 1, 1, ""), "name must be 1 to 249 of").await;
    }
    fixture.assert_refused(&topic("t", "t", 0, 1, ""), "partitions must be a whole number").await;
    fixture.assert_refused(&topic("t", "t", 1, 0, ""), "replication_factor must be a whole number").await;
    fixture.assert_refused(&(topic("a", "a.b", 1, 1, "") + &topic("b", "a_b", 1, 1, "")), "Topic metric name").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_name_that_collides_with_the_old_one_is_taken_after_that_is_released() {
    let fixture = Fixture::new().await;
    fixture.converge(&topic("t", &format!("{}.a", fixture.name), 1, 1, "")).await;
    let plan = fixture.converge(&topic("t", &format!("{}_a", fixture.name), 1, 1, "")).await;
    assert_eq!(plan.steps(), ["delete kafka_topic.t", "create kafka_topic.t"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_later_topic_of_the_same_name_is_left_alone() {
    let fixture = Fixture::new().await;
    fixture.converge(&topic("t", &fixture.name, 1, 1, "")).await;
    fixture.kafka.delete_topic(&fixture.name).await;
    fixture.kafka.create_topic(&fixture.name).await;
    assert_eq!(fixture.workspace.drift().await.findings(), ["missing kafka_topic.t"]);
    fixture.workspace.destroy().await;
    assert!(!fixture.kafka.topic(&fixture.name).await.is_null());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn data_sources_read_one_topic_or_all_and_create_none() {
    let fixture = Fixture::new().await;
    let name = &fixture.name;
    let one = format!("data \"kafka_topic\" \"t\" {{\n  name = {name:?}\n}}\n");
    fixture.assert_refused(&one, "there is no topic").await;
    assert!(fixture.kafka.topic(name).await.is_null());

    fixture.kafka.create_topic(name).await;
    fixture.kafka.configure_topic(name, "retention.ms", "5".into()).await;
    let outputs = format!(
        r#"data "kafka_topics" "all" {{}}
        output "one" {{ value = data.kafka_topic.t }}
        output "listed" {{ value = one([for it in data.kafka_topics.all.list : it if it.topic_name == {name:?}]) }}"#
    );
    fixture.workspace.apply(fixture.document(&(one + &outputs))).await;
    let (outputs, config) = (&fixture.workspace.state().await["outputs"], json!({"retention.ms": "5"}));
    let expected = json!({"id": name, "name": name, "partitions": 1, "replication_factor": 1, "config": config});
    assert_eq!(outputs["one"]["value"], expected);
    let expected = json!({"topic_name": name, "partitions": 1, "replication_factor": 1, "config": config});
    assert_eq!(outputs["listed"]["value"], expected);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_write_whose_answer_is_lost_is_resolved_by_a_read() {
    let fixture = Fixture::new().await;
    let (proxy, name) = (Proxy::start(&fixture.kafka).await, fixture.name.as_str());
    let grant = ["User:a", "*", "Read", "Allow", "Topic", name, "Literal"];
    let others = acl("a", grant)
        + &quota("q", "user", Some(name), "producer_byte_rate = 1000")
        + &credential("c", name, SHA_256, r#"password = "secret""#);
    for key in [
        ApiKey::CreateTopics,
        ApiKey::CreateAcls,
        ApiKey::AlterClientQuotas,
        ApiKey::AlterUserScramCredentials,
        ApiKey::IncrementalAlterConfigs,
        ApiKey::CreatePartitions,
        ApiKey::DeleteTopics,
        ApiKey::DeleteAcls,
    ] {
        proxy.lose_answer_to(key);
    }
    fixture.workspace.apply(proxy.provider() + &others + &topic("t", name, 1, 1, "")).await;
    assert!(fixture.kafka.has_acl(grant).await && fixture.kafka.iterations(name, SHA_256).await.is_some());
    fixture.workspace.apply(proxy.provider() + &others + &topic("t", name, 2, 1, r#""retention.ms" = 7"#)).await;
    let live = fixture.kafka.topic(name).await;
    assert_eq!((&live["replicas"], &live["config"]), (&json!([1, 1]), &json!({"retention.ms": "7"})));
    fixture.workspace.destroy().await;
    assert!(fixture.kafka.topic(name).await.is_null() && !fixture.kafka.has_acl(grant).await);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn the_throttles_of_a_reassignment_are_no_drift_and_stay() {
    let fixture = Fixture::new().await;
    let (name, leader) = (&fixture.name, "leader.replication.throttled.replicas");
    let follower = "follower.replication.throttled.replicas";
    fixture.converge(&topic("t", name, 1, 1, r#""retention.ms" = 1000"#)).await;
    for key in [leader, follower] {
        fixture.kafka.configure_topic(name, key, "0:1".into()).await;
    }
    fixture.workspace.drift().await.with_status("clean");
    fixture.converge(&topic("t", name, 1, 1, r#""retention.ms" = 2000"#)).await;
    let throttled = json!({"retention.ms": "2000", leader: "0:1", follower: "0:1"});
    assert_eq!(fixture.kafka.topic(name).await["config"], throttled);

    fixture.kafka.configure_topic(name, "retention.ms", "5".into()).await;
    let report = fixture.workspace.drift().await;
    assert_eq!(crate::support::service::each(report.diff("kafka_topic.t"), &["path"]), [r#"config["retention.ms"]"#]);
    let revert = fixture.workspace.post("/drift/revert?wait=300", json!({})).await.accepted();
    fixture.workspace.carry_out(&revert).await.with_status("succeeded");
    assert_eq!(fixture.kafka.topic(name).await["config"], throttled);

    // One that the document sets is a setting like any other.
    fixture.converge(&topic("t", name, 1, 1, &format!(r#"{leader:?} = "*""#))).await;
    assert_eq!(fixture.kafka.topic(name).await["config"], json!({leader: "*", follower: "0:1"}));
    fixture.workspace.apply(fixture.document(&topic("t", name, 1, 1, ""))).await;
    let is_removed = async || (fixture.kafka.topic(name).await["config"] == json!({follower: "0:1"})).then_some(());
    crate::support::eventually("the document's throttle to go", is_removed).await;
}
