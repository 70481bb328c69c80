//! `examples/kafka`: ACLs that nearly match each other, over mutual TLS.

use serde_json::json;

use super::Fixture;
use super::cluster::{Acl, Listener};

const FIRST_WRITER: Acl = ["User:CN=collector", "192.0.2.10", "Write", "Allow", "Topic", "syslog", "Literal"];
const SECOND_WRITER: Acl = ["User:CN=collector", "192.0.2.11", "Write", "Allow", "Topic", "syslog", "Literal"];
const GROUPS: Acl = ["User:CN=indexer", "*", "Read", "Allow", "Group", "syslog", "Prefixed"];
const READER: Acl = ["User:CN=indexer", "*", "Read", "Allow", "Topic", "syslog", "Literal"];

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn acls_that_nearly_match_are_never_taken_for_each_other() {
    let Fixture { kafka, workspace, service: _service, .. } = Fixture::new().await;
    let mut request = json!({
        "files": {"main.tf": include_str!("../../examples/kafka/main.tf")},
        "variables": {"bootstrap_servers": [format!("127.0.0.1:{}", kafka.port(Listener::MutualTls))]},
    });
    for name in ["ca.crt", "client.crt", "client.key"] {
        request["files"][format!("secrets/{name}")] = kafka.file(name).into();
    }
    let all = [FIRST_WRITER, SECOND_WRITER, GROUPS, READER];
    let ids = |acls: &[Acl]| Vec::from_iter(acls.iter().map(|acl| acl.join("|")));
    // The example's names are fixed, and the cluster may have outlived an interrupted run.
    kafka.delete_topic("syslog").await;
    for acl in all {
        kafka.delete_acl(acl).await;
    }

    workspace.apply(request.clone()).await;
    let topic = kafka.topic("syslog").await;
    assert_eq!(topic["replicas"], json!([1, 1, 1, 1]));
    assert_eq!(topic["config"], json!({"cleanup.policy": "delete", "retention.ms": "86400000"}));
    assert_eq!(kafka.acls("|syslog|").await, ids(&all));
    assert_eq!(workspace.plan(request.clone()).await["has_changes"], false);

    let labels = [r#"write["192.0.2.10"]"#, r#"write["192.0.2.11"]"#, "join_groups", "read_topic"];
    for (acl, label) in all.into_iter().zip(labels) {
        kafka.delete_acl(acl).await;
        assert_eq!(workspace.drift().await.findings(), [format!("missing kafka_acl.{label}")]);
        assert_eq!(workspace.apply(request.clone()).await.changes(), [format!("create kafka_acl.{label}")]);
        assert_eq!(kafka.acls("|syslog|").await, ids(&all));
    }

    request["variables"]["writer_hosts"] = json!(["192.0.2.11"]);
    assert_eq!(workspace.apply(request.clone()).await.changes(), [r#"delete kafka_acl.write["192.0.2.10"]"#]);
    assert_eq!(kafka.acls("|syslog|").await, ids(&all[1..]));

    workspace.apply(json!({"destroy": true, "targets": ["kafka_acl.join_groups"]})).await;
    assert_eq!(kafka.acls("|syslog|").await, ids(&[SECOND_WRITER, READER]));

    workspace.destroy().await;
    assert_eq!((kafka.topic("syslog").await, kafka.acls("|syslog|").await), (json!(null), Vec::new()));
}
