//! What pages hold, and what they must not.

use serde_json::json;

use super::MARKUP;
use super::visitor::{Visitor, header};
use crate::postgresql::Postgres;
use crate::support::service::Service;
use crate::support::unique;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn on_every_page_markup_is_text_and_a_secret_is_masked() {
    let service = Service::start().await;
    let (workspace, visitor) = (service.workspace("w"), Visitor::signed_in(&service).await);
    let document = format!(
        r#"resource "terraform_data" "a" {{
             for_each = toset(["{MARKUP}"])
             input    = {{ shown = each.key, hidden = sensitive("hunter2") }}
           }}
           resource "terraform_data" "b" {{ input = terraform_data.a["{MARKUP}"].id }}
           output "shown" {{ value = "{MARKUP}" }}
           output "hidden" {{
             value     = "hunter2"
             sensitive = true
           }}"#
    );
    let plan = workspace.plan(document).await;
    let apply = workspace.carry_out(&plan).await.with_status("succeeded");
    let failed = workspace
        .try_plan(format!("locals {{ a = tonumber(\"{MARKUP}\") }}\noutput \"a\" {{ value = local.a }}"))
        .await;
    for path in [
        format!("/ui/plans/{}", plan.id()),
        format!("/ui/plans/{}/order", plan.id()),
        format!("/ui/plans/{}", failed.id()),
        format!("/ui/applies/{}", apply.id()),
        format!("/ui/workspaces/w/history/diff?to={}", apply["serial"]),
        "/ui?q=%22%3E%3Cscript%3Edocument".to_owned(),
    ] {
        let page = visitor.read(&path).await;
        assert!(page.contains("&lt;script&gt;document") && !page.contains("<script>"), "{path}: {page}");
        assert!(!page.contains("hunter2"), "{path}: {page}");
    }
    let text = visitor.get(&format!("/ui/plans/{}/text", plan.id())).await;
    assert_eq!(
        [header(&text, "content-type"), header(&text, "x-content-type-options")],
        ["text/plain; charset=utf-8", "nosniff"]
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plan_of_10_000_changes_comes_in_small_pages() {
    let service = Service::start().await;
    let document = r#"
        resource "terraform_data" "disk" { count = 5000 }
        resource "terraform_data" "machine" {
          count = 5000
          input = terraform_data.disk[count.index].id
        }"#;
    let (plan, visitor) = (service.workspace("w").plan(document).await, Visitor::signed_in(&service).await);
    for (below, words) in [
        ("", "1–100 of 10000"),
        ("?skip=9950", "9951–10000 of 10000"),
        ("?q=MACHINE[4999]", "terraform_data.machine[4999]"),
        ("?only=delete", "Nothing matches"),
        ("/order", "The instances of a block share a box"),
        ("/order?step=9999", "one step and its nearest neighbours"),
        ("/order?step=99999", "Comes after"),
    ] {
        let page = visitor.read(&format!("/ui/plans/{}{below}", plan.id())).await;
        assert!(page.contains(words) && page.len() < 150_000, "{below}: {} bytes: {page:.3000}", page.len());
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_tangle_is_drawn_without_its_shortcuts_and_listed_with_them() {
    let service = Service::start().await;
    let after_all_before = |number| {
        let earlier = Vec::from_iter((0..number).map(|earlier| format!("terraform_data.n{earlier}"))).join(", ");
        format!("resource \"terraform_data\" \"n{number}\" {{ depends_on = [{earlier}] }}\n")
    };
    let plan = service.workspace("w").plan(String::from_iter((0..8).map(after_all_before))).await;
    let page = Visitor::signed_in(&service).await.read(&format!("/ui/plans/{}/order", plan.id())).await;
    let (drawing, list) = page.split_once("</figure>").unwrap();
    let reasons = [drawing, list].map(|part| part.matches(" uses terraform_data.n").count());
    assert_eq!(reasons, [7, 28], "{page}");
    assert!(drawing.contains("n7 uses terraform_data.n6") && drawing.contains("others imply"), "{drawing}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_loss_of_data_is_not_applied_without_consent_and_a_denied_plan_not_at_all() {
    let (service, postgres) = (Service::start().await, Postgres::find());
    let (workspace, visitor, name) = (service.workspace("w"), Visitor::signed_in(&service).await, unique("kept"));
    workspace
        .apply(
            postgres.provider(json!({})) + &format!("resource \"postgresql_database\" \"a\" {{ name = \"{name}\" }}"),
        )
        .await;
    let plan = format!("/ui/plans/{}", workspace.plan(json!({"destroy": true})).await.id());
    let refused = visitor.send(&format!("{plan}/apply"), "").await;
    assert!(refused.status == 400 && refused.text.contains("destroys data"), "{refused:?}");

    workspace.put("/policies/p", json!({"source": "package main\ndeny contains \"not today\" if true"})).await.ok();
    let page = visitor.read(&plan).await;
    assert!(page.contains("Denied by") && page.contains("not today") && !page.contains("/apply"), "{page}");
    assert_eq!(visitor.send(&format!("{plan}/apply"), "accepts_loss=true").await.status, 409);
    assert!(postgres.connect(&name).await.is_ok());
}
