use serde_json::json;

use super::Fixture;
use super::proxy::Proxy;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn five_thousand_acls_and_five_hundred_topics_take_no_more_requests_than_a_few() {
    let fixture = Fixture::new().await;
    let proxy = Proxy::start(&fixture.kafka).await;
    let fleet = |topics: usize| {
        let files = json!({"provider.tf": proxy.provider(), "main.tf": include_str!("fleet.tf")});
        json!({"files": files, "variables": {"prefix": fixture.name, "topics": topics}})
    };
    let assert_batched = |what: &str| {
        let counts = proxy.take_counts();
        assert!(counts.values().sum::<usize>() < 550, "{what} 5,500 objects took {counts:?}");
    };

    for topics in [2, 500] {
        fixture.workspace.apply(fleet(topics)).await;
        assert_batched("making");
        assert_eq!(fixture.kafka.acls(&fixture.name).await.len(), topics * 10);
        assert!(!fixture.kafka.topic(&format!("{}-{}", fixture.name, topics - 1)).await.is_null());

        assert_eq!(fixture.workspace.plan(fleet(topics)).await["has_changes"], false);
        let counts = json!(proxy.take_counts());
        // Each connection begins with ApiVersions, and one may serve all the requests.
        let connections = counts["ApiVersions"].as_u64().unwrap().min(2);
        let expected = json!({"ApiVersions": connections, "Metadata": 2, "DescribeConfigs": 1, "DescribeAcls": 1});
        assert_eq!(counts, expected, "with {topics} topics");
    }

    fixture.workspace.destroy().await;
    assert_batched("deleting");
    assert!(fixture.kafka.acls(&fixture.name).await.is_empty());
}
