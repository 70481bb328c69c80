//! `POST /webhooks/ci`, for any other CI.

use reqwest::Method;
use serde_json::json;

use crate::support::documents::data;
use crate::support::receiver::{SECRET, signature};
use crate::support::service::{Answer, Service};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_signed_request_plans_once_and_no_other_plans() {
    let service = Service::start().await;
    service.workspace("w").put("", json!({"webhook_secret": SECRET})).await.ok();
    service.workspace("bare").put("", json!({"webhook_secret": "hunter2"})).await.refused(400, "invalid_secret");
    service.workspace("bare").put("", json!({})).await.ok();
    let send = async |workspace: &str, id: &str, age: i64, secret: &str| {
        let body = json!({"workspace": workspace, "files": {"main.tf": data("a", "x")}}).to_string();
        let time = (chrono::Utc::now().timestamp() - age).to_string();
        let request = service.anonymous(Method::POST, "/webhooks/ci?wait=60").header("webhook-id", id);
        let request =
            request.header("webhook-signature", signature(secret, id, &time, &body)).header("webhook-timestamp", time);
        Answer::to(request.body(body)).await
    };
    let refusal = send("w", "1", 0, "whsec_AAAA").await.refused(401, "unauthorized");
    for workspace in ["bare", "nowhere"] {
        assert_eq!(send(workspace, "1", 0, "whsec_").await.refused(401, "unauthorized"), refusal);
    }
    assert!(send("w", "1", 600, SECRET).await.refused(401, "unauthorized").contains("five minutes"));

    let plan = send("w", "1", 0, SECRET).await.accepted().with_status("ready");
    assert_eq!(plan["requested_by"], "ci (webhook)");
    assert_eq!(send("w", "1", 5, SECRET).await.accepted().id(), plan.id());
    assert_ne!(send("w", "2", 0, SECRET).await.accepted().id(), plan.id());
}
