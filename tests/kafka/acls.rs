use super::cluster::Acl;
use super::{Fixture, acl, topic};
use crate::support::service::each;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_delete_matches_its_one_acl_even_where_that_is_made_of_wildcards() {
    let fixture = Fixture::new().await;
    let (user, name) = (format!("User:{}", fixture.name), format!("{}-orders", fixture.name));
    let plain: Acl = [&user, "192.0.2.1", "Read", "Allow", "Topic", &name, "Literal"];
    let with = |changes: &[(usize, &'static str)]| {
        let mut acl = plain;
        changes.iter().for_each(|&(at, value)| acl[at] = value);
        acl
    };
    let covering_prefix: Acl = [&user, "192.0.2.1", "Read", "Allow", "Topic", &fixture.name, "Prefixed"];
    let widest = with(&[(1, "*"), (2, "All"), (5, "*")]);
    let near =
        [(0, "User:*"), (1, "*"), (2, "All"), (2, "Write"), (3, "Deny"), (4, "Group"), (5, "*"), (6, "Prefixed")];
    let mut others = Vec::from(near.map(|change| with(&[change])));
    others.push(covering_prefix);
    for other in &others {
        fixture.kafka.create_acl(*other).await;
    }
    let before = fixture.kafka.acls(&fixture.name).await;

    let plan = fixture.converge(&(acl("plain", plain) + &acl("widest", widest))).await;
    assert_eq!(plan.changes(), ["create kafka_acl.plain", "create kafka_acl.widest"]);
    assert_eq!(fixture.kafka.acls(&fixture.name).await.len(), others.len() + 2);
    fixture.workspace.destroy().await;
    assert_eq!(fixture.kafka.acls(&fixture.name).await, before);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn every_word_means_to_kafka_what_it_says() {
    let fixture = Fixture::new().await;
    let user = format!("User:{}", fixture.name);
    let operations = "All Read Write Create Delete Alter Describe ClusterAction DescribeConfigs AlterConfigs \
                      IdempotentWrite CreateTokens DescribeTokens";
    let on_cluster = operations.split(' ').map(|it| [&user, "*", it, "Deny", "Cluster", "kafka-cluster", "Literal"]);
    let types = ["Topic", "Group", "TransactionalID", "DelegationToken", "User"];
    let acls: Vec<Acl> =
        on_cluster.chain(types.map(|ty| [&user, "::1", "All", "Allow", ty, "x-", "Prefixed"])).collect();
    fixture.converge(&String::from_iter(acls.iter().zip(0..).map(|(it, at)| acl(&format!("a{at}"), *it)))).await;

    let mut ids = Vec::from_iter(acls.iter().map(|acl| acl.join("|").replace("TransactionalID", "TransactionalId")));
    ids.sort();
    assert_eq!(fixture.kafka.acls(&fixture.name).await, ids);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn what_kafka_would_misread_or_refuse_fails_the_plan() {
    let fixture = Fixture::new().await;
    let valid: Acl = ["User:a", "*", "Read", "Allow", "Topic", &fixture.name, "Literal"];
    let long = "x".repeat(40_000);
    for (at, value, complaint) in [
        (0, "alice", "acl_principal must be a type and a name"),
        (1, "", "acl_host must be an IP address"),
        (2, "Any", "acl_operation must be one of All, Read"),
        (3, "allow", "acl_permission_type must be one of Deny, Allow"),
        (4, "Any", "resource_type must be one of Topic"),
        (4, "Cluster", "resource_name must be kafka-cluster"),
        (5, "", "resource_name cannot be empty"),
        (5, long.as_str(), "resource_name is over Kafka's limit of 32767 bytes"),
        (6, "Match", "resource_pattern_type_filter must be one of Literal, Prefixed"),
    ] {
        let mut fields = valid;
        fields[at] = value;
        fixture.assert_refused(&acl("a", fields), complaint).await;
    }
    fixture.assert_refused(&(acl("a", valid) + &acl("b", valid)), "One object is declared twice").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn an_acl_that_is_already_there_is_not_adopted_although_kafka_would_allow_the_create() {
    let fixture = Fixture::new().await;
    let theirs: Acl = ["User:a", "*", "Read", "Allow", "Topic", &fixture.name, "Literal"];
    fixture.kafka.create_acl(theirs).await;
    let plan = fixture.workspace.plan(fixture.document(&acl("a", theirs))).await;
    super::assert_says(&fixture.workspace.carry_out(&plan).await, "already exists");
    assert_eq!(fixture.workspace.addresses().await, [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn drift_lists_what_others_made_under_the_names_that_the_workspace_speaks_of() {
    let fixture = Fixture::new().await;
    let [own, prefix, beside, elsewhere] =
        ["own", "team-", "team-a", "other"].map(|it| format!("{}-{it}", fixture.name));
    let on = |name| -> Acl { ["User:a", "*", "Read", "Allow", "Topic", name, "Literal"] };
    let team: Acl = ["User:a", "*", "All", "Allow", "Topic", &prefix, "Prefixed"];
    fixture.converge(&(topic("own", &own, 1, 1, "") + &acl("team", team))).await;
    for name in [&beside, &elsewhere] {
        fixture.kafka.create_topic(name).await;
    }
    for name in [&own, &elsewhere] {
        fixture.kafka.create_acl(on(name)).await;
    }
    let report = fixture.workspace.drift().await.with_status("clean");
    let listed = [format!("kafka_acl {}", on(&own).join("|")), format!("kafka_topic {beside}")];
    assert_eq!(each(&report["unmanaged"], &["type", "id"]), listed);
}
