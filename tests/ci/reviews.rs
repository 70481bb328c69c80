//! Approvals and policies.

use serde_json::json;

use crate::support::documents::data;
use crate::support::project::Project;
use crate::support::receiver::Receiver;
use crate::support::service::{Client, Job, Service, each};

const POLICY: &str = r#"package main

deny contains message if {
    some resource in input.resource_changes
    resource.change.after.input == "forbidden"
    message := sprintf("%s has the input %s", [resource.address, resource.change.after.input])
}

warn contains "something is deleted" if "delete" in input.resource_changes[_].change.actions
"#;

async fn approve(client: &Client, plan: &Job) -> u16 {
    client.approve(plan).await.status
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plan_needs_its_count_of_approvals_from_others() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.put("", json!({"required_approvals": 2})).await.ok();
    let receiver = Receiver::of(&workspace, &["plan.waiting"]).await;
    let (author, one, other) =
        (service.issue("admin", None).await, service.issue("admin", None).await, service.issue("applier", None).await);
    let accomplice = author.issue("applier", None).await;
    let plan = author.workspace("w").plan(data("a", "x")).await;
    assert_eq!(receiver.taken(1).await[0]["data"]["id"], plan.id());

    assert_eq!([approve(&author, &plan).await, approve(&accomplice, &plan).await], [403, 403]);
    assert_eq!([approve(&one, &plan).await, approve(&one, &plan).await], [200, 200]);
    assert_eq!(approve(&one.issue("applier", None).await, &plan).await, 409);
    let refusal = author.post("/applies", json!({"plan_id": plan.id()})).await.refused(409, "approval_required");
    assert!(refusal.contains("1 of 2"), "{refusal}");
    assert_eq!(approve(&other, &plan).await, 200);
    author.workspace("w").carry_out(&plan).await.with_status("succeeded");
    assert!(workspace.apply(data("a", "x")).await.changes().is_empty());
    assert_eq!(receiver.attempts().len(), 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_denial_blocks_even_an_earlier_plan_and_a_warning_only_shows() {
    let service = Service::start().await;
    let (workspace, project) = (service.workspace("shop"), Project::on(&service));
    let earlier = workspace.plan(data("a", "forbidden")).await;
    project.write("rules.rego", format!("\u{feff}{}", POLICY.replace('\n', "\r\n"))).ok("policy set rules.rego").await;
    service.post("/applies", json!({"plan_id": earlier.id()})).await.refused(409, "policy_denied");
    let denied = project.write("main.tf", data("a", "forbidden")).run("apply --auto-approve").await;
    denied.exited(1).saying(&["Denied by main.deny: terraform_data.a has the input forbidden"]);

    workspace.apply(data("a", "fine")).await;
    assert_eq!(
        each(&workspace.destroy().await["review"]["rulings"], &["level", "message"]),
        ["warn something is deleted"]
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_sensitive_value_is_judged_and_not_shown() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.put("/policies/p", json!({"source": POLICY})).await.ok();
    let plan = workspace.plan(r#"resource "terraform_data" "a" { input = sensitive("forbidden") }"#).await;
    assert_eq!(plan["review"]["obstacle"]["code"], "policy_denied");
    assert!(!plan.to_string().contains("forbidden"), "{plan}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_policy_that_cannot_work_is_refused_with_its_line() {
    let service = Service::start().await;
    for (source, cause) in
        [("package main\n\ndeny contains {", "p:3"), ("package main\nf(x) := startwith(x, 1)", "p:2")]
    {
        let refusal =
            service.workspace("w").put("/policies/p", json!({"source": source})).await.refused(400, "invalid_policy");
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn no_edit_of_the_state_goes_round_the_approvals() {
    let service = Service::start().await;
    let (workspace, applier) = (service.workspace("w"), service.issue("applier", None).await);
    workspace.apply(data("a", "x")).await;
    let file = workspace.get("/state?format=tfstate").await.ok();
    for name in ["w", "empty"] {
        service.workspace(name).put("", json!({"required_approvals": 1})).await.ok();
    }
    let edits = [
        ("/state/move", json!({"from": "terraform_data.a", "to": "terraform_data.b"})),
        ("/state/remove", json!({"addresses": ["terraform_data.b"]})),
    ];
    applier.workspace("empty").put("/state", file.clone()).await.refused(403, "forbidden");
    service.workspace("empty").put("/state", file).await.ok();

    let moved = data("b", "x") + "\nmoved {\n from = terraform_data.a\n to = terraform_data.b\n}";
    let removed = "removed {\n from = terraform_data.a\n lifecycle { destroy = false }\n}";
    for document in [&moved, removed] {
        assert_eq!(applier.workspace("w").plan(document).await["review"]["obstacle"]["code"], "approval_required");
    }
    for (path, body) in edits {
        let refusal = applier.workspace("w").post(path, body.clone()).await.refused(403, "forbidden");
        assert!(refusal.contains("requires approvals"), "{refusal}");
        workspace.post(path, body).await.ok();
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_stale_plan_is_made_again_and_keeps_its_approvals_only_for_the_same_changes() {
    let service = Service::start().await;
    let (workspace, document) = (service.workspace("w"), |input| data("a", input) + "\n" + &data("b", "x"));
    let [author, ann, bob] = ["author", "ann", "bob"].map(|name| service.issue_to(name, "admin", None));
    let (author, ann, bob) = tokio::join!(author, ann, bob);
    workspace.apply(document("one") + "\n" + &data("spare", "x")).await;
    workspace.put("", json!({"required_approvals": 2})).await.ok();
    let targeted = json!({"files": {"main.tf": document("two")}, "targets": ["terraform_data.a"]});
    let first = author.workspace("w").plan(targeted).await;
    ann.approve(&first).await.ok();
    let late = ann.issue_to("someone", "applier", None).await;
    ann.issue_to("ann", "applier", None).await.approve(&first).await.refused(409, "already_approved");

    workspace.post("/state/remove", json!({"addresses": ["terraform_data.spare"]})).await.ok();
    let has_anns =
        |plan: &Job| plan["replaces"] == first["id"] && each(&plan["review"]["approvals"], &["approved_by"]) == ["ann"];
    let second = workspace.comes_to_plan(has_anns).await;
    assert!(bob.approve(&first).await.refused(409, "plan_stale").contains(second.id()));
    assert_eq!([approve(&author, &second).await, approve(&late, &second).await], [403, 409]);

    workspace.post("/state/remove", json!({"addresses": ["terraform_data.a"]})).await.ok();
    let third = workspace.comes_to_plan(|plan| plan["replaces"] == second["id"]).await;
    assert_eq!(third.changes(), ["create terraform_data.a"]);
    assert_eq!(each(&bob.approve(&third).await["review"]["approvals"], &["approved_by"]), ["bob"]);
}
