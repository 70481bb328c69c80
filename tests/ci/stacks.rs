//! A repository that is bound by its stacks file, on the stand-ins of both GitHub and GitLab.

use std::process::Command;

use jsonwebtoken::DecodingKey;
use serde_json::{Value, json};

use super::stand_in::{BRANCH, STRANGER, StandIn};
use crate::support::documents::{data, producer, reader};
use crate::support::eventually;
use crate::support::service::{Service, each};

const FILE: &str = "stacks:\n  net: {folder: net}\n  app: {folder: app, depends_on: [net]}\n";

/// The stack `app` reads `net`, and both are applied. `binding` holds any further fields of the request.
async fn bound(kind: &'static str, mut binding: Value) -> (Service, StandIn) {
    let (service, forge) = (Service::start_public().await, StandIn::start(kind).await);
    let commit = forge.merge(&[
        ("trueup.yaml", FILE),
        ("net/main.tf", &producer("1")),
        ("app/main.tf", &reader("app", &["net"])),
    ]);
    service.put("/repositories/infra", forge.binding(json!({"auto_apply": true}))).await.ok();
    service.post("/repositories/infra/deliveries", json!({})).await.accepted();
    forge.described(&commit, "2 stacks: 2 applied").await;
    binding["workspaces"] = json!(["net", "app", "team-*"]);
    service.put("/repositories/infra", forge.binding(binding)).await.ok();
    assert_eq!(forge.forge().hooks.len(), 1);
    (service, forge)
}

async fn on_both(binding: Value, test: impl AsyncFn(&Service, &StandIn)) {
    for kind in ["github", "gitlab"] {
        let (service, forge) = bound(kind, binding.clone()).await;
        test(&service, &forge).await;
    }
}

async fn comment_with(forge: &StandIn, phrase: &str) -> String {
    eventually(phrase, async || forge.forge().comments.values().find(|text| text.contains(phrase)).cloned()).await
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_file_gains_no_workspace_and_no_outputs_that_an_admin_has_not_allowed() {
    on_both(json!({}), async |service, forge| {
        for name in ["vault", "team-old"] {
            service.workspace(name).apply(producer("\"secret\"")).await;
        }
        let file = FILE.replace("{folder: net}", "{folder: net, depends_on: [team-old]}")
            + "  vault: {folder: net}\n  team-old: {folder: net}\n  team-new: {folder: new}\n";
        let changes =
            [("trueup.yaml", &*file), ("net/main.tf", &reader("net", &["team-old"])), ("new/main.tf", &data("a", "x"))];
        let commit = forge.propose(1, &changes);
        forge.deliver(service, Some(1), &commit).await;
        forge.status(&commit, "failure").await;
        let comment = comment_with(forge, "shares its outputs").await;
        for phrase in ["\"vault\" is not among", "\"team-old\" is a workspace already", "\"team-new\" is a new stack"] {
            assert!(comment.contains(phrase), "{comment}");
        }
        service.workspace("team-new").get("").await.refused(404, "workspace_not_found");

        let commit = forge.merge(&changes);
        forge.deliver(service, None, &commit).await;
        forge.status(&commit, "failure").await;
        let stacks = each(&service.get("/repositories/infra").await["stacks"], &["workspace"]);
        assert_eq!(stacks, ["app", "net", "team-new"]);
        service.workspace("team-new").comes_to_plan(|plan| plan["has_changes"] == true).await;
        service.workspace("net").comes_to_plan(|plan| plan["status"] == "failed").await;
        assert_eq!(service.database.count("plans WHERE head_id IS NULL").await, 2);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_broken_file_holds_changes_back_until_it_is_mended_and_a_stack_waits_for_its_source() {
    on_both(json!({"repository_only": true}), async |service, forge| {
        let cycle = FILE.replace("{folder: net}", "{folder: net, depends_on: [app]}");
        let changes = [("trueup.yaml", &*cycle), ("net/main.tf", &producer("2")), ("app/more.tf", &data("b", "x"))];
        let commit = forge.merge(&changes);
        forge.deliver(service, None, &commit).await;
        assert!(forge.status(&commit, "failure").await.contains("a cycle of app, net"));

        let commit = forge.merge(&[("trueup.yaml", FILE)]);
        forge.deliver(service, None, &commit).await;
        forge.described(&commit, "2 stacks: 1 to approve, 1 waiting for another").await;
        for name in ["net", "app"] {
            let plan = service.workspace(name).comes_to_plan(|plan| plan["apply_id"].is_null()).await;
            service.approve(&plan).await.ok();
        }
        forge.described(&commit, "2 stacks: 2 applied").await;
        let app = service.workspace("app");
        assert_eq!(app.get("/outputs").await["outputs"]["value"]["value"], "app-2");
        assert_eq!(app.plan(data("a", "x")).await["review"]["obstacle"]["code"], "repository_only");
        let applier = service.issue("applier", None).await.workspace("app");
        applier.post("/state/remove", json!({"addresses": ["terraform_data.b"]})).await.refused(403, "forbidden");
        service.delete("/workspaces/app/repository").await.refused(409, "invalid_repository");
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_review_counts_if_a_writer_other_than_the_author_has_seen_what_is_merged() {
    on_both(json!({"reviews": "writers", "required_approvals": 3}), async |service, forge| {
        let reviewed = async |number, changes: &[(&str, &str)]| {
            let earlier = forge.propose(number, &[]);
            let commit = forge.propose(number, changes);
            forge.deliver(service, Some(number), &commit).await;
            forge.status(&commit, "success").await;
            let of_last = ["ann", "bob", "author", STRANGER].map(|login| (login, commit.clone()));
            forge.forge().approvals = [&of_last[..], &[("carol", earlier)]].concat();
        };
        let changes = [("app/more.tf", &*data("b", "x"))];
        reviewed(1, &changes).await;
        let (namesake, commit) = (service.issue_to("Ann", "applier", None).await, forge.merge_pull(1, &changes));
        forge.deliver(service, Some(1), &commit).await;
        let plan = service.workspace("app").comes_to_plan(|plan| plan["review"]["approvals"].get(1).is_some()).await;
        assert_eq!(
            each(&plan["review"]["approvals"], &["approved_by"]),
            ["ann", "bob"].map(|it| format!("{it} ({})", forge.kind))
        );
        comment_with(forge, "Waits for approval").await;
        namesake.approve(&plan).await.refused(409, "already_approved");
        service.approve(&plan).await.ok();
        comment_with(forge, "Applied").await;

        reviewed(2, &[("app/more.tf", &data("b", "seen"))]).await;
        let commit = forge.merge_pull(2, &[("app/more.tf", &data("b", "slipped in"))]);
        forge.deliver(service, None, &commit).await;
        forge.described(&commit, "Waits for approval").await;
        let plan = service.workspace("app").comes_to_plan(|plan| plan["commit"] == commit).await;
        assert_eq!(each(&service.approve(&plan).await["review"]["approvals"], &["approved_by"]), ["admin"]);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_comment_plans_again_if_its_author_may_plan() {
    on_both(json!({}), async |service, forge| {
        let commit = forge.propose(1, &[("app/more.tf", &data("b", "x"))]);
        forge.deliver(service, Some(1), &commit).await;
        for (author, text, plans) in [
            (STRANGER, "trueup plan", 1),
            ("ann", "Please run trueup plan", 1),
            ("ann", "trueup plan nowhere", 1),
            ("ann", " `Trueup plan`\r\nThe quota is raised now.", 2),
            ("ann", "/trueup plan net, app", 4),
        ] {
            forge.comment(service, 1, author, text).await;
            assert_eq!(service.database.count("plans WHERE pull_request = 1").await, plans, "{text}");
        }
        forge.described(&commit, "2 stacks: 2 planned").await;
        forge.forge().pulls.get_mut(&1).expect("a pull request").is_open = false;
        forge.deliver(service, Some(1), "closed").await;
        let reopened = forge.propose(1, &[("app/more.tf", &data("reopened", "x"))]);
        forge.deliver(service, Some(1), &reopened).await;
        comment_with(forge, "reopened").await;
        assert_eq!(forge.forge().comments.len(), 1);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_push_lowers_no_protection_and_its_pusher_cannot_approve_although_a_sync_came_first() {
    on_both(json!({"required_approvals": 1, "repository_only": false}), async |service, forge| {
        let (app, pusher) = (service.workspace("app"), service.issue_to("merger", "applier", None).await);
        app.put("", json!({"required_approvals": 2, "repository_only": true})).await.ok();
        for file in ["stacks: {net: {folder: net}}", FILE] {
            forge.deliver(service, None, &forge.merge(&[("trueup.yaml", file)])).await;
        }
        let settings = app.get("").await;
        assert_eq!((&settings["required_approvals"], &settings["repository_only"]), (&json!(2), &json!(true)));

        let commit = forge.push(&[("app/more.tf", &data("b", "x"))]);
        service.post("/repositories/infra/deliveries?wait=60", json!({})).await.accepted();
        forge.deliver(service, None, &commit).await;
        let plan = app.comes_to_plan(|plan| plan["commit"] == commit && plan["status"] == "ready").await;
        pusher.approve(&plan).await.refused(403, "forbidden");
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_comment_tells_of_a_broken_reader_a_renamed_stack_and_a_failed_apply() {
    let (service, forge) = bound("github", json!({"auto_apply": true})).await;
    let renamed = FILE.replace("  app:", "  team-app:");
    let failing = r#"
        resource "terraform_data" "b" {
          lifecycle {
            postcondition {
              condition     = self.id == ""
              error_message = "It has an id."
            }
          }
        }"#;
    for (number, change, status, phrase) in [
        (1, ("net/main.tf", &*data("a", "x")), "2 stacks: 1 failed, 1 planned", "None of its files change"),
        (2, ("trueup.yaml", &renamed), "\"team-app\" takes the place of \"app\"", "Keep the name"),
        (3, ("app/more.tf", failing), "Plan: 1 to add", "terraform_data.b"),
    ] {
        let commit = forge.propose(number, &[change]);
        forge.deliver(&service, Some(number), &commit).await;
        forge.described(&commit, status).await;
        comment_with(&forge, phrase).await;
    }
    let commit = forge.merge_pull(3, &[("app/more.tf", failing)]);
    forge.deliver(&service, None, &commit).await;
    assert!(comment_with(&forge, "It has an id.").await.contains(&format!("(at {commit:.12})")));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_person_who_may_be_the_author_under_another_login_cannot_approve() {
    let (service, forge) = bound("github", json!({"required_approvals": 3})).await;
    service.put("/groups/staff/roles/applier", json!({"workspaces": ["*"]})).await.ok();
    let mut people = Vec::new();
    for name in ["ann", "bob", "carol"] {
        people.push(service.sign_in_to_staff(name).await);
    }
    let commit = forge.merge_by("ann-at-work", &[("app/more.tf", &data("b", "x"))]);
    forge.deliver(&service, None, &commit).await;
    let plan = service.workspace("app").comes_to_plan(|plan| plan["commit"] == commit).await;
    let ids = each(&service.get("/people").await["items"], &["id"]);
    let set_login = async |index: usize, login: &str| {
        service.put(&format!("/people/{}", ids[index]), json!({"forge_login": login})).await.ok();
    };
    assert!(people[0].approve(&plan).await.text.contains("cannot tell whether that is you"));
    set_login(1, "bob").await;
    people[1].approve(&plan).await.ok();
    people[2].approve(&plan).await.refused(403, "forbidden");
    set_login(0, "ann-at-work").await;
    people[2].approve(&plan).await.ok();
    people[0].approve(&plan).await.refused(403, "forbidden");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_part_that_is_always_deferred_is_not_applied_for_ever() {
    let (service, forge) = bound("github", json!({"auto_apply": true})).await;
    let endless = r#"
        resource "terraform_data" "cluster" { triggers_replace = uuid() }
        provider "kubernetes" { host = terraform_data.cluster.id }
        resource "kubernetes_namespace_v1" "a" {
          metadata { name = "a" }
        }"#;
    forge.deliver(&service, None, &forge.merge(&[("app/more.tf", endless)])).await;
    eventually("an idle queue", async || {
        (service.database.count("graphile_worker.jobs WHERE run_at <= now()").await == 0).then_some(())
    })
    .await;
    assert_eq!(service.database.count("applies WHERE status = 'succeeded'").await, 2 + 2);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn each_entry_of_the_merge_queue_gets_a_status_from_a_github_app() {
    let (service, forge) = bound("github", json!({})).await;
    let openssl = |arguments: &str| Command::new("openssl").args(arguments.split(' ')).output().unwrap().stdout;
    let [key, other] = [(); 2].map(|()| String::from_utf8(openssl("genrsa -traditional 2048")).unwrap());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("key"), &key).unwrap();
    let public = openssl(&format!("rsa -RSAPublicKey_out -outform DER -in {}/key", folder.path().display()));
    forge.forge().app_key = Some(DecodingKey::from_rsa_der(&public));
    for (key, status) in [("nonsense", 400), (&other, 400), (&key.replace('\n', "\r\n"), 200)] {
        let mut binding = forge.binding(json!({"github_app": {"id": "Iv1.app", "private_key": key}}));
        binding["token"].take();
        assert_eq!(service.put("/repositories/infra", binding).await.status, status);
    }
    for (number, path, description) in [(1, "README.md", "No changes"), (2, "net/more.tf", "Plan: 1 to add")] {
        let (branch, commit) =
            (format!("gh-readonly-queue/{BRANCH}/pr-{number}-0a1b"), forge.commit(&[(path, &data("b", "x"))]));
        forge.forge().queue.insert(branch.clone(), commit.clone());
        let event = json!({"action": "checks_requested", "merge_group": {"head_ref": format!("refs/heads/{branch}")}});
        StandIn::outcomes(&service, forge.event(&service, ("merge_group", event), "ann", &forge.secret())).await;
        let status = forge.described(&commit, description).await;
        assert_eq!((&status["state"], &status["context"]), (&json!("success"), &json!("trueup/infra")));
    }
    let plan = service.workspace("net").comes_to_plan(|plan| plan["pull_request"] == 2).await;
    assert!(plan["review"]["obstacle"]["code"] == "plan_speculative" && forge.forge().comments.is_empty());
    forge.forge().queue.clear();
    service.database.run("UPDATE bindings SET poll_at = now()").await;
    eventually("the queue to empty", async || (service.database.count("refs").await == 1).then_some(())).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_registrys_module_is_fetched_with_the_workspaces_token_and_pinned_in_the_plan() {
    let ((service, forge), host) = (bound("github", json!({})).await, crate::cli::modules::registry().await);
    let call = format!("module \"m\" {{\n source = \"{host}/ops/app/any\"\n version = \"~> 1.2\"\n}}");
    let commit = forge.propose(1, &[("net/module.tf", &call)]);
    forge.deliver(&service, Some(1), &commit).await;
    let variable = format!("TF_TOKEN_{}", host.replace(['.', ':'], "_"));
    assert!(comment_with(&forge, "net/module.tf:1").await.contains(&format!("trueup env set {variable}")));
    service.workspace("n*").put(&format!("/environment/{variable}"), json!({"value": "sesame"})).await.ok();
    forge.comment(&service, 1, "ann", "trueup plan").await;
    let plan = service.workspace("net").comes_to_plan(|plan| plan["pull_request"] == 1).await.with_status("ready");
    assert!(plan["modules"][format!("{host}/ops/app/any")][0].as_str().unwrap().starts_with("1."), "{plan}");

    for (number, source, cause) in
        [(2, "git::file:///srv/m", "over HTTPS alone"), (3, "s3::https://s3.amazonaws.com/b/m.zip", "no credentials")]
    {
        let commit = forge.propose(number, &[("net/module.tf", &format!("module \"m\" {{ source = \"{source}\" }}"))]);
        forge.deliver(&service, Some(number), &commit).await;
        forge.forge().comments.retain(|_, text| text.contains(&commit[..12]));
        comment_with(&forge, cause).await;
    }
}
