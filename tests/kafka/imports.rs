use serde_json::{Value, json};

use super::cluster::{ACL_ATTRIBUTES, Acl};
use super::{Fixture, SHA_256, SHA_512, acl, credential, quota, topic};

fn import(address: &str, id: &str) -> String {
    format!("import {{\n  to = {address}\n  id = {}\n}}\n", json!(id))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn names_with_slashes_spaces_pipes_and_accents_are_written_and_imported() {
    let fixture = Fixture::new().await;
    let odd = format!("{} é/ü|x|Read|user", fixture.name);
    let principal = format!("User:CN={odd},O=a b");
    let grant: Acl = [&principal, "2001:db8::1", "Read", "Allow", "Group", &odd, "Prefixed"];
    let blocks = acl("a", grant)
        + &quota("q", "user", Some(&odd), "producer_byte_rate = 1024")
        + &credential("c", &odd, SHA_256, r#"password = "s3cret|s3cret""#)
        + &credential("d", &odd, SHA_512, "password_wo = \"c\"");
    fixture.converge(&blocks).await;
    assert_eq!(fixture.kafka.acls(&fixture.name).await, [grant.join("|")]);
    assert_eq!(fixture.kafka.quota(&json!({"user": odd})).await, json!({"producer_byte_rate": 1024.0}));
    assert_eq!(fixture.kafka.iterations(&odd, SHA_256).await, Some(4096));

    let imports = import("kafka_acl.a", &grant.join("|"))
        + &import("kafka_quota.q", &format!("{odd}|user"))
        + &import("kafka_user_scram_credential.c", &format!("{odd}|{SHA_256}|s3cret|s3cret"))
        + &import("kafka_user_scram_credential.d", &format!("{odd}|{SHA_512}"));
    let importer = fixture.service.workspace("importer");
    let plan = importer.apply(fixture.document(&(blocks + &imports))).await;
    assert!(plan.changes().len() == 4 && plan.changes().iter().all(|it| it.starts_with("import ")), "{plan}");
    assert!(!plan.to_string().contains("s3cret"), "{plan}");
    importer.destroy().await;
    assert!(
        fixture.kafka.acls(&fixture.name).await.is_empty()
            && fixture.kafka.quota(&json!({"user": odd})).await.is_null()
    );
    assert_eq!(fixture.kafka.iterations(&odd, SHA_512).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn an_id_with_two_readings_takes_the_one_that_exists() {
    let fixture = Fixture::new().await;
    let (user, name) = (format!("User:{}", fixture.name), "b|*|Write|Deny|Topic|c");
    let longer_user = format!("{user}|*|Read|Allow|Group|b");
    let one: Acl = [&user, "*", "Read", "Allow", "Group", name, "Literal"];
    let other: Acl = [&longer_user, "*", "Write", "Deny", "Topic", "c", "Literal"];
    let blocks = acl("a", other) + &import("kafka_acl.a", &one.join("|"));
    fixture.assert_refused(&blocks, "Nothing to import").await;

    fixture.kafka.create_acl(other).await;
    assert_eq!(fixture.workspace.plan(fixture.document(&blocks)).await.changes(), ["import kafka_acl.a"]);
    fixture.service.workspace("other").apply(fixture.document(&acl("a", one))).await;
    fixture.assert_refused(&blocks, "can be read in several ways").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_malformed_id_is_answered_with_the_format() {
    let fixture = Fixture::new().await;
    let grant = ["User:a", "*", "Read", "Allow", "Topic", "t", "Literal"];
    for (block, address, complaint) in [
        (acl("x", grant), "kafka_acl.x", "acl_principal|acl_host|"),
        (quota("x", "user", None, "producer_byte_rate = 1"), "kafka_quota.x", "entity_name|entity_type"),
        (credential("x", "a", SHA_256, ""), "kafka_user_scram_credential.x", "username|scram_mechanism"),
        (topic("x", "t", 1, 1, ""), "kafka_topic.x", "must be 1 to 249 of"),
    ] {
        fixture.assert_refused(&(block + &import(address, "a|b")), complaint).await;
    }
}

/// The layouts are the provider's, whose SDK stores an omitted string as `""`.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_state_file_of_terraforms_provider_is_imported_with_an_empty_plan() {
    let fixture = Fixture::new().await;
    let name = fixture.name.as_str();
    let [read, write] = ["Read", "Write"].map(|it| ["User:a", "*", it, "Allow", "Topic", name, "Literal"]);
    let blocks = topic("t", name, 2, -1, "")
        + &acl("new", read)
        + &acl("old", write)
        + &quota("q", "user", Some(name), "request_percentage = 12.5")
        + &credential("c", name, SHA_256, r#"password = "secret""#);
    fixture.service.workspace("terraform").apply(fixture.document(&blocks)).await;

    let stored = |acl: Acl, count: usize| {
        ACL_ATTRIBUTES.into_iter().zip(acl).take(count).chain([("id", &*acl[..count].join("|"))]).collect::<Value>()
    };
    let resource = |ty: &str, label: &str, version: u8, attributes: Value| {
        json!({
            "mode": "managed", "type": ty, "name": label, "provider": "provider[\"registry.terraform.io/mongey/kafka\"]",
            "instances": [{"schema_version": version, "attributes": attributes, "private": "bnVsbA=="}],
        })
    };
    let topic = json!({"id": name, "name": name, "partitions": 2, "replication_factor": 1, "config": null});
    let config = json!({"request_percentage": 12.5});
    let quota = json!({"id": format!("{name}|user"), "entity_name": name, "entity_type": "user", "config": config});
    let credential = json!({
        "id": format!("{name}|{SHA_256}"), "username": name, "scram_mechanism": SHA_256, "scram_iterations": 4096,
        "password": "secret", "password_wo": null, "password_wo_version": "",
    });
    let resources = [
        resource("kafka_topic", "t", 0, topic),
        resource("kafka_acl", "new", 1, stored(read, 7)),
        resource("kafka_acl", "old", 0, stored(write, 6)),
        resource("kafka_quota", "q", 0, quota),
        resource("kafka_user_scram_credential", "c", 0, credential),
    ];
    let file =
        json!({"version": 4, "terraform_version": "1.11.0", "serial": 3, "lineage": "l", "resources": resources});
    let answer = fixture.workspace.put("/state", file).await;
    assert!(answer.status < 300, "{}", answer.text);
    assert_eq!(fixture.converge(&blocks).await.changes(), [""; 0]);

    fixture.workspace.destroy().await;
    assert!(fixture.kafka.topic(name).await.is_null() && fixture.kafka.acls(name).await.is_empty());
}
