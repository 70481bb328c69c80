use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::{PASSWORD, Shop};

const RENDERINGS: [&str; 4] = ["--format text", "--format markdown", "--format terraform-json", "--json"];

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn no_command_and_no_log_shows_a_secret() {
    let shop = Shop::open().await;
    let (edited, rotated) = ("edited-by-hand", "newly-rotated");
    let secrets = [PASSWORD, edited, rotated, &shop.cluster.token];
    let check = |what: &str, text: &str| {
        let mut forms = secrets.iter().flat_map(|secret| [secret.to_string(), STANDARD.encode(secret)]);
        assert_eq!(forms.find(|form| text.contains(form)), None, "in {what}:\n{text}");
    };
    let run = async |line: &str| {
        let run = shop.project.run(line).await.exited(0);
        check(line, &run.said());
        run
    };
    let plan = async |flags: &str| {
        for rendering in RENDERINGS {
            run(&format!("plan {rendering}{flags}")).await.saying(&["sensitive", "kubernetes_secret_v1.database"]);
        }
    };

    plan("").await;
    run("apply --auto-approve").await;
    let home = format!("/api/v1/namespaces/{}", shop.namespace);
    shop.cluster
        .patch(&format!("{home}/secrets/database"), json!({"stringData": {"password": edited, "more": edited}}))
        .await;
    shop.cluster.patch(&format!("{home}/configmaps/app-0"), json!({"data": {"database": edited}})).await;
    run("drift").await.saying(&[r#"data["database"] = (sensitive)"#]);
    run("drift --json").await;
    plan(" --refresh-only").await;
    plan(&format!(" --var password={rotated}")).await;
    let serial = run(&format!("apply --auto-approve --json --var password={rotated}")).await.json()["serial"].clone();
    plan(" --destroy").await;

    let shown = ["kubernetes_secret_v1.database", "kubernetes_config_map_v1.app", "terraform_data.release"];
    let others = [format!("snapshot diff {serial}"), format!("snapshot diff 0 {serial}"), "output".to_owned()];
    for line in shown.map(|address| format!("state show {address}")).into_iter().chain(others) {
        run(&line).await.saying(&["(sensitive)"]);
        run(&format!("{line} --json")).await;
    }
    check("the server's log", &shop.service.process.log());
    assert!(shop.project.ok("state pull").await.contains(rotated));
}
