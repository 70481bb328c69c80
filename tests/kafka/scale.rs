use serde_json::json;

use super::Scene;
use super::tap::Tap;

#[tokio::test]
async fn five_thousand_acls_and_five_hundred_topics_take_no_more_requests_than_a_few() {
    let Some(scene) = Scene::set().await else { return };
    let tap = Tap::start(&scene.kafka).await;
    let fleet = |topics: usize| {
        let files = json!({"provider.tf": tap.provider(), "main.tf": include_str!("fleet.tf")});
        json!({"files": files, "variables": {"prefix": scene.name, "topics": topics}})
    };
    let assert_batched = |what: &str| {
        let counts = tap.take_counts();
        assert!(counts.values().sum::<usize>() < 550, "{what} 5,500 objects took {counts:?}");
    };

    for topics in [2, 500] {
        scene.workspace.apply(fleet(topics)).await;
        assert_batched("making");
        assert_eq!(scene.kafka.acls(&scene.name).await.len(), topics * 10);
        assert!(!scene.kafka.topic(&format!("{}-{}", scene.name, topics - 1)).await.is_null());

        assert_eq!(scene.workspace.plan(fleet(topics)).await["has_changes"], false);
        let counts = json!(tap.take_counts());
        // Each connection begins with ApiVersions, and one may serve all the requests.
        let connections = counts["ApiVersions"].as_u64().unwrap().min(2);
        let expected = json!({"ApiVersions": connections, "Metadata": 2, "DescribeConfigs": 1, "DescribeAcls": 1});
        assert_eq!(counts, expected, "with {topics} topics");
    }

    scene.workspace.destroy().await;
    assert_batched("deleting");
    assert!(scene.kafka.acls(&scene.name).await.is_empty());
}
