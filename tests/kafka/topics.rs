use kafka_protocol::messages::ApiKey;
use serde_json::json;

use super::tap::Tap;
use super::{SHA_256, Scene, acl, assert_says, credential, quota, topic};

#[tokio::test]
async fn settings_replicas_and_partitions_change_in_one_update_of_the_same_topic() {
    let Some(scene) = Scene::set().await else { return };
    let name = &scene.name;
    scene.converge(&topic("t", name, 2, 1, r#""retention.ms" = 1000000, "segment.ms" = 2000000"#)).await;
    let id = scene.kafka.topic(name).await["id"].clone();

    let plan = scene.converge(&topic("t", name, 3, 2, r#""retention.ms" = 3000000"#)).await;
    assert_eq!(plan.changes(), ["update kafka_topic.t"]);
    assert!(plan["changes"][0]["data_loss"].is_null(), "{plan}");
    let grown = json!({"id": id, "replicas": [2, 2, 2], "in_sync": [2, 2, 2], "config": {"retention.ms": "3000000"}});
    assert_eq!(scene.kafka.topic(name).await, grown);

    scene.converge(&topic("t", name, 3, 1, "")).await;
    assert_eq!(
        scene.kafka.topic(name).await,
        json!({"id": id, "replicas": [1, 1, 1], "in_sync": [1, 1, 1], "config": {}})
    );
}

#[tokio::test]
async fn more_replicas_than_brokers_change_nothing() {
    let Some(scene) = Scene::set().await else { return };
    scene.converge(&topic("t", &scene.name, 1, 1, "")).await;
    let before = scene.kafka.topic(&scene.name).await;
    let plan = scene.workspace.plan(scene.document(&topic("t", &scene.name, 2, 3, r#""retention.ms" = 1"#))).await;
    assert_says(&scene.workspace.carry_out(&plan).await, "replication_factor cannot be 3 with 2 brokers up");
    assert_eq!(scene.kafka.topic(&scene.name).await, before);
}

#[tokio::test]
async fn minus_one_accepts_any_replication_factor() {
    let Some(scene) = Scene::set().await else { return };
    scene.converge(&topic("t", &scene.name, 1, -1, "")).await;
    scene.kafka.reassign(&scene.name, 2).await;
    assert_eq!(scene.converge(&topic("t", &scene.name, 1, -1, "")).await["has_changes"], false);
    scene.converge(&topic("t", &scene.name, 1, 1, "")).await;
    assert_eq!(scene.kafka.topic(&scene.name).await["replicas"], json!([1]));
    assert_eq!(scene.converge(&topic("t", &scene.name, 1, -1, "")).await["has_changes"], false);
}

#[tokio::test]
async fn replacing_or_deleting_a_topic_is_flagged_as_data_loss() {
    let Some(scene) = Scene::set().await else { return };
    let renamed = format!("{}-new", scene.name);
    scene.converge(&topic("t", &scene.name, 2, 1, "")).await;
    for (blocks, action) in [
        (topic("t", &scene.name, 1, 1, ""), "replace"),
        (topic("t", &renamed, 1, 1, ""), "replace"),
        (String::new(), "delete"),
    ] {
        let plan = scene.converge(&blocks).await;
        assert_eq!(plan.changes(), [format!("{action} kafka_topic.t")]);
        assert_eq!(plan["changes"][0]["data_loss"], json!(["all records in the topic"]));
    }
    assert!(scene.kafka.topic(&scene.name).await.is_null() && scene.kafka.topic(&renamed).await.is_null());
}

#[tokio::test]
async fn kafkas_own_spelling_of_a_setting_is_no_change() {
    let Some(scene) = Scene::set().await else { return };
    let config = r#""cleanup.policy" = "compact, delete", "min.cleanable.dirty.ratio" = "0.00010", "preallocate" = "FALSE",
        "retention.bytes" = " 9223372036854775807", "segment.ms" = null"#;
    scene.converge(&topic("t", &scene.name, 1, 1, config)).await;
    let kept = json!({
        "cleanup.policy": "compact,delete", "min.cleanable.dirty.ratio": "1.0E-4", "preallocate": "false",
        "retention.bytes": "9223372036854775807",
    });
    assert_eq!(scene.kafka.topic(&scene.name).await["config"], kept);

    scene.kafka.configure_topic(&scene.name, "segment.ms", "60000".into()).await;
    let report = scene.workspace.drift().await;
    assert_eq!(crate::support::service::each(report.diff("kafka_topic.t"), &["path"]), [r#"config["segment.ms"]"#]);
    scene.converge(&topic("t", &scene.name, 1, 1, config)).await;
    assert_eq!(scene.kafka.topic(&scene.name).await["config"], kept);
}

#[tokio::test]
async fn a_topic_that_is_refused_does_not_fail_the_rest_of_its_batch() {
    let Some(scene) = Scene::set().await else { return };
    let [good, bad] = ["good", "bad"].map(|it| format!("{}-{it}", scene.name));
    let blocks = topic("good", &good, 1, 1, "") + &topic("bad", &bad, 1, 1, r#""retension.ms" = 1"#);
    let plan = scene.workspace.plan(scene.document(&blocks)).await;
    assert_says(&scene.workspace.carry_out(&plan).await, "Unknown topic config name: retension.ms");
    assert_eq!(scene.workspace.addresses().await, ["kafka_topic.good"]);
    assert!(!scene.kafka.topic(&good).await.is_null() && scene.kafka.topic(&bad).await.is_null());
}

#[tokio::test]
async fn wrong_names_and_numbers_fail_the_plan() {
    let Some(scene) = Scene::set().await else { return };
    for name in ["a/b", "a b", "a|b", "é", "..", "", &"x".repeat(250)] {
        scene.assert_refused(&topic("t", name, 1, 1, ""), "name must be 1 to 249 of").await;
    }
    scene.assert_refused(&topic("t", "t", 0, 1, ""), "partitions must be a whole number").await;
    scene.assert_refused(&topic("t", "t", 1, 0, ""), "replication_factor must be a whole number").await;
    scene.assert_refused(&(topic("a", "a.b", 1, 1, "") + &topic("b", "a_b", 1, 1, "")), "Topic metric name").await;
}

#[tokio::test]
async fn a_name_that_collides_with_the_old_one_is_claimed_after_that_is_released() {
    let Some(scene) = Scene::set().await else { return };
    scene.converge(&topic("t", &format!("{}.a", scene.name), 1, 1, "")).await;
    let plan = scene.converge(&topic("t", &format!("{}_a", scene.name), 1, 1, "")).await;
    assert_eq!(plan.steps(), ["delete kafka_topic.t", "create kafka_topic.t"]);
}

#[tokio::test]
async fn a_later_topic_of_the_same_name_is_left_alone() {
    let Some(scene) = Scene::set().await else { return };
    scene.converge(&topic("t", &scene.name, 1, 1, "")).await;
    scene.kafka.delete_topic(&scene.name).await;
    scene.kafka.create_topic(&scene.name).await;
    assert_eq!(scene.workspace.drift().await.findings(), ["missing kafka_topic.t"]);
    scene.workspace.destroy().await;
    assert!(!scene.kafka.topic(&scene.name).await.is_null());
}

#[tokio::test]
async fn data_sources_read_one_topic_or_all_and_create_none() {
    let Some(scene) = Scene::set().await else { return };
    let name = &scene.name;
    let one = format!("data \"kafka_topic\" \"t\" {{\n  name = {name:?}\n}}\n");
    scene.assert_refused(&one, "there is no topic").await;
    assert!(scene.kafka.topic(name).await.is_null());

    scene.kafka.create_topic(name).await;
    scene.kafka.configure_topic(name, "retention.ms", "5".into()).await;
    let outputs = format!(
        r#"data "kafka_topics" "all" {{}}
        output "one" {{ value = data.kafka_topic.t }}
        output "listed" {{ value = one([for it in data.kafka_topics.all.list : it if it.topic_name == {name:?}]) }}"#
    );
    scene.workspace.apply(scene.document(&(one + &outputs))).await;
    let (outputs, config) = (&scene.workspace.state().await["outputs"], json!({"retention.ms": "5"}));
    let expected = json!({"id": name, "name": name, "partitions": 1, "replication_factor": 1, "config": config});
    assert_eq!(outputs["one"]["value"], expected);
    let expected = json!({"topic_name": name, "partitions": 1, "replication_factor": 1, "config": config});
    assert_eq!(outputs["listed"]["value"], expected);
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_settled_by_looking() {
    let Some(scene) = Scene::set().await else { return };
    let (tap, name) = (Tap::start(&scene.kafka).await, scene.name.as_str());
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
        tap.lose_answer_to(key);
    }
    scene.workspace.apply(tap.provider() + &others + &topic("t", name, 1, 1, "")).await;
    assert!(scene.kafka.has_acl(grant).await && scene.kafka.iterations(name, SHA_256).await.is_some());
    scene.workspace.apply(tap.provider() + &others + &topic("t", name, 2, 1, r#""retention.ms" = 7"#)).await;
    let live = scene.kafka.topic(name).await;
    assert_eq!((&live["replicas"], &live["config"]), (&json!([1, 1]), &json!({"retention.ms": "7"})));
    scene.workspace.destroy().await;
    assert!(scene.kafka.topic(name).await.is_null() && !scene.kafka.has_acl(grant).await);
}

#[tokio::test]
async fn the_throttles_of_a_reassignment_are_no_drift_and_stay() {
    let Some(scene) = Scene::set().await else { return };
    let (name, leader) = (&scene.name, "leader.replication.throttled.replicas");
    let follower = "follower.replication.throttled.replicas";
    scene.converge(&topic("t", name, 1, 1, r#""retention.ms" = 1000"#)).await;
    for key in [leader, follower] {
        scene.kafka.configure_topic(name, key, "0:1".into()).await;
    }
    scene.workspace.drift().await.with_status("clean");
    scene.converge(&topic("t", name, 1, 1, r#""retention.ms" = 2000"#)).await;
    let throttled = json!({"retention.ms": "2000", leader: "0:1", follower: "0:1"});
    assert_eq!(scene.kafka.topic(name).await["config"], throttled);

    scene.kafka.configure_topic(name, "retention.ms", "5".into()).await;
    let report = scene.workspace.drift().await;
    assert_eq!(crate::support::service::each(report.diff("kafka_topic.t"), &["path"]), [r#"config["retention.ms"]"#]);
    let revert = scene.workspace.post("/drift/revert?wait=300", json!({})).await.accepted();
    scene.workspace.carry_out(&revert).await.with_status("succeeded");
    assert_eq!(scene.kafka.topic(name).await["config"], throttled);

    // One that the document sets is a setting like any other.
    scene.converge(&topic("t", name, 1, 1, &format!(r#"{leader:?} = "*""#))).await;
    assert_eq!(scene.kafka.topic(name).await["config"], json!({leader: "*", follower: "0:1"}));
    scene.workspace.apply(scene.document(&topic("t", name, 1, 1, ""))).await;
    let is_removed = async || (scene.kafka.topic(name).await["config"] == json!({follower: "0:1"})).then_some(());
    crate::support::eventually("the document's throttle to go", is_removed).await;
}
