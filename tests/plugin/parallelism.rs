//! A request's `parallelism` raises or lowers how much its job does at once.

use serde_json::json;

use super::desk::Desk;
use super::lab::Lab;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn an_apply_does_as_much_at_once_as_it_is_asked_to() {
    let (lab, desk) = tokio::join!(Lab::with(&[], &[]), Desk::start());
    let apply = async |document: &str, parallelism: u16| {
        let request = json!({"plan_id": lab.workspace.plan(document).await.id(), "parallelism": parallelism});
        assert_eq!(lab.service.post("/applies?wait=300", request).await["status"], "succeeded");
    };

    // A plugin usually gets ten writes at once, so the last two would wait forever.
    let creates = Vec::from_iter((0..12).map(|number| format!("create box{number}")));
    creates.iter().for_each(|call| desk.hold(call));
    let boxes = desk.document(r#"resource "lab_box" "all" {; count = 12; path = "box${count.index}"; text = "x" ;}"#);
    tokio::join!(apply(&boxes, 12), async {
        for call in &creates {
            desk.reached(call).await;
        }
        desk.release();
    });

    // Each command fails if another one is running, whichever provider that belongs to.
    lab.workspace.put("", json!({"allow_commands": true})).await.ok();
    let alone = r#"count = 3; provisioner "local-exec" { command = "mkdir busy && sleep 0.2 && rmdir busy" }"#;
    let blocks = format!(
        r#"resource "terraform_data" "one" {{; {alone} ;}}
        resource "lab_box" "other" {{; path = "other${{count.index}}"; text = "x"; {alone} ;}}"#
    );
    apply(&desk.document(&blocks), 1).await;
}
