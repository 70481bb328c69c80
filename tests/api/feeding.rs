//! Workspaces that read each other's outputs, without a repository.

use serde_json::json;

use crate::support::documents::{producer, reader};
use crate::support::receiver::Receiver;
use crate::support::service::{Service, detail};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn new_outputs_plan_their_readers_and_a_cycle_or_a_deletion_is_refused() {
    let service = Service::start().await;
    let [network, database, app] = ["network", "database", "app"].map(|name| service.workspace(name));
    for workspace in [&network, &database, &app] {
        workspace.put("", json!({"share_outputs_with": ["network", "database", "app"]})).await.ok();
    }
    network.apply(producer("1")).await;
    database.apply(reader("db", &["network"])).await;
    app.apply(reader("app", &["database"])).await;
    let receiver = Receiver::of(&database, &["plan.waiting"]).await;

    network.apply(producer("1") + "resource \"terraform_data\" \"other\" {}").await;
    network.apply(producer("2")).await;
    let plan = database.comes_to_plan(|plan| plan["outputs"]["value"]["value"] == "db-2").await;
    assert_eq!((&plan["requested_by"], &plan["apply_id"]), (&json!("trueup (outputs)"), &json!(null)));
    assert_eq!(receiver.taken(1).await[0]["data"]["id"], plan.id());
    database.carry_out(&plan).await.with_status("succeeded");
    app.comes_to_plan(|plan| plan["outputs"]["value"]["value"] == "app-db-2").await;
    assert_eq!(service.database.count("plans WHERE follows_outputs").await, 2);

    assert!(detail(&network.try_plan(reader("net", &["app"])).await).contains("cycle"));
    database.destroy().await;
    assert!(service.delete("/workspaces/database").await.refused(409, "outputs_in_use").contains("\"app\""));
    app.apply(producer("0")).await;
    crate::support::eventually("the read to end", async || {
        (service.delete("/workspaces/database").await.status == 204).then_some(())
    })
    .await;
}
