use super::Shop;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn conftest_passes_and_fails_a_policy_on_the_plan() {
    let shop = Shop::open().await;
    shop.project.write("policy/shop.rego", include_str!("policy.rego"));
    let verdict = async |flags: &str| {
        let plan = shop.project.ok(&format!("plan --format terraform-json{flags}")).await;
        shop.tool("conftest test - --parser json", &plan).await
    };

    verdict("").await.exited(0).saying(&["3 passed"]);
    let denied = verdict(r#" --var readers={ci="cluster-admin"}"#).await.exited(1);
    denied.saying(&[r#"module.reader["ci"].kubernetes_role_binding_v1.this grants cluster-admin"#, "1 failure"]);
    shop.project.ok("apply --auto-approve").await;
    verdict(" --destroy")
        .await
        .exited(1)
        .saying(&["kubernetes_secret_v1.database would be deleted", "no namespace has"]);
}
