//! Each test runs against the stand-ins of both GitHub and GitLab.

use serde_json::{Value, json};

use super::stand_in::{BRANCH, LINK, StandIn, TOKEN};
use crate::support::documents::{data, producer};
use crate::support::eventually;
use crate::support::receiver::{Receiver, SECRET, signature};
use crate::support::service::{Answer, Service, each};

/// The workspace `prod` follows the folder of that name, with these further fields.
async fn on_both(binding: Value, test: impl AsyncFn(&Service, &StandIn)) {
    for kind in ["github", "gitlab"] {
        let service = Service::start_with(&["--public-url=https://trueup.example.com"]).await;
        let (stand_in, mut binding) = (StandIn::start(kind).await, binding.clone());
        binding["folder"] = json!("./prod/");
        stand_in.bind(&service.workspace("prod"), binding).await;
        test(&service, &stand_in).await;
        assert!(!service.process.log().contains(TOKEN));
    }
}

fn only_comment(stand_in: &StandIn) -> String {
    let comments = &stand_in.forge().comments;
    assert_eq!(comments.len(), 1);
    comments.values().cloned().collect()
}

async fn input(service: &Service) -> Value {
    service.workspace("prod").state().await["resources"][0]["attributes"]["input"].clone()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_pull_request_gets_a_status_and_one_comment_and_cannot_be_applied() {
    on_both(json!({"auto_apply": true}), async |service, forge| {
        let first = forge.propose(7, &[("prod/main.tf", &data("a", "one"))]);
        let plan = forge.deliver(service, Some(7), &first).await[0]["plan_id"].clone();
        assert!(forge.status(&first, "success").await.contains("1 to add"));
        assert!(
            only_comment(forge).contains(&format!("(https://trueup.example.com/ui/plans/{})", plan.as_str().unwrap()))
        );
        service.post("/applies", json!({"plan_id": plan})).await.refused(409, "plan_speculative");

        let broken = forge.propose(7, &[("prod/main.tf", "resource {")]);
        forge.deliver(service, Some(7), &broken).await;
        forge.status(&broken, "failure").await;
        assert!(only_comment(forge).contains("prod/main.tf:1") && !only_comment(forge).contains("one"));

        forge.forge().comments.clear();
        let long = forge
            .propose(7, &[("prod/main.tf", "resource \"terraform_data\" \"a\" {\n count = 1000\n input = \"é\"\n}")]);
        forge.deliver(service, Some(7), &long).await;
        forge.status(&long, "success").await;
        assert_eq!(only_comment(forge).contains("cut short"), forge.kind == "github");
        assert_eq!(service.database.count("applies").await, 0);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_wrong_signature_a_replay_and_a_fork_plan_nothing() {
    on_both(json!({}), async |service, forge| {
        let commit = forge.propose(1, &[("prod/main.tf", &data("a", "x"))]);
        Answer::to(forge.hook(service, Some(1), &commit, "wrong")).await.refused(401, "unauthorized");
        let (http, signed) = forge.hook(service, Some(1), &commit, SECRET).build_split();
        let mut unsigned = signed.expect("a request");
        ["x-hub-signature-256", "x-gitlab-token"]
            .into_iter()
            .for_each(|name| drop(unsigned.headers_mut().remove(name)));
        assert_eq!(http.execute(unsigned).await.expect("an answer").status(), 401);
        assert_eq!(service.database.count("deliveries").await, 0);

        assert_eq!(forge.deliver(service, Some(1), &commit).await, forge.deliver(service, Some(1), &commit).await);
        let foreign = forge.propose(2, &[("prod/main.tf", &data("a", "y"))]);
        forge.forge().pulls.get_mut(&2).expect("a pull request").is_fork = true;
        assert_eq!(
            each(&forge.deliver(service, Some(2), &foreign).await, &["status", "detail"]),
            ["skipped the pull request is from a fork"]
        );
        let asked = service.workspace("prod").post("/repository/deliveries?wait=60", json!({"pull_request": 2})).await;
        assert_eq!((&asked["status"], service.database.count("plans").await), (&json!("skipped"), 1));

        forge.forge().pulls.get_mut(&1).expect("a pull request").is_open = false;
        forge.deliver(service, Some(1), "closed").await;
        assert_eq!(each(&service.workspace("prod").get("/repository").await["heads"], &["pull_request"]), ["null"]);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn gitlabs_signature_is_checked_where_it_sends_one() {
    let service = Service::start().await;
    let forge = StandIn::start("gitlab").await;
    forge.bind(&service.workspace("w"), json!({})).await;
    let now = chrono::Utc::now().timestamp();
    for (time, signed_id, status) in [(now, "1", 202), (now, "2", 401), (now - 3600, "1", 401)] {
        let hook = forge.hook(&service, None, "c", SECRET);
        let built = hook.try_clone().unwrap().build().unwrap();
        let body = str::from_utf8(built.body().unwrap().as_bytes().unwrap()).unwrap();
        let hook = hook.header("webhook-id", "1").header("webhook-timestamp", time);
        let answer =
            Answer::to(hook.header("webhook-signature", signature(SECRET, signed_id, &time.to_string(), body))).await;
        assert_eq!(answer.status, status);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn only_workspaces_whose_files_changed_are_planned() {
    on_both(json!({"include": ["data"]}), async |service, forge| {
        forge.bind(&service.workspace("test"), json!({"folder": "test"})).await;
        let start = forge.merge(&[
            (
                "prod/main.tf",
                "module \"m\" {\n source = \"../modules/m\"\n}\noutput \"o\" { value = file(\"../data/x\") }",
            ),
            ("prod/common.tf", &format!("{LINK}../common.tf")),
            (".terraformignore", "\u{feff}*.md\r\n"),
            ("modules/m/main.tf", &data("a", "x")),
            ("common.tf", &data("shared", "x")),
            ("data/x", "1"),
            ("test/main.tf", &data("a", "x")),
        ]);
        let plan = forge.deliver(service, None, &start).await[0]["plan_id"].clone();
        let plan = service.get(&format!("/plans/{}?wait=60", plan.as_str().expect("a plan"))).await;
        assert_eq!(each(&plan["changes"], &["address"]), ["terraform_data.shared", "module.m.terraform_data.a"]);
        for (number, (path, expected)) in (1..).zip([
            ("modules/m/main.tf", ["planned", "skipped"]),
            ("common.tf", ["planned", "skipped"]),
            ("data/x", ["planned", "skipped"]),
            ("test/new.tf", ["skipped", "planned"]),
            ("prod/notes.md", ["skipped", "skipped"]),
            ("production/main.tf", ["skipped", "skipped"]),
        ]) {
            let commit = forge.propose(number, &[(path, "# changed")]);
            assert_eq!(each(&forge.deliver(service, Some(number), &commit).await, &["status"]), expected, "{path}");
        }
        let pushed = forge.merge(&[("test/new.tf", "")]);
        assert_eq!(each(&forge.deliver(service, None, &pushed).await, &["status"]), ["skipped", "planned"]);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_late_delivery_never_applies_an_older_commit() {
    on_both(json!({"auto_apply": true}), async |service, forge| {
        let [older, newer] = ["older", "newer"].map(|input| forge.merge(&[("prod/main.tf", &data("a", input))]));
        forge.deliver(service, None, &newer).await;
        assert!(forge.status(&newer, "success").await.contains("Applied"));
        assert_eq!(
            each(&forge.deliver(service, None, &older).await, &["status", "commit"]),
            [format!("skipped {newer}")]
        );
        assert_eq!((input(service).await, service.database.count("applies").await), (json!("newer"), 1));
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_merge_waits_for_someone_else_and_only_its_newest_plan_counts() {
    on_both(json!({}), async |service, forge| {
        let workspace = service.workspace("prod");
        let receiver = Receiver::of(&workspace, &["plan.waiting"]).await;
        let author = service.post("/tokens", json!({"name": "Author", "role": "applier"})).await;
        let author =
            crate::support::service::Client::new(service.url.clone(), author["token"].as_str().expect("a token"));
        let approval = |plan: &Value| format!("/plans/{}/approvals", plan["data"]["id"].as_str().expect("an id"));
        let mut commit = String::new();
        for (count, input) in [(1, "older"), (2, "newer")] {
            commit = forge.merge(&[("prod/main.tf", &data("a", input))]);
            forge.deliver(service, None, &commit).await;
            receiver.taken(count).await;
        }
        let plans = receiver.taken(2).await;
        service.post(&approval(&plans[0]), json!(null)).await.refused(409, "plan_superseded");
        author.post(&approval(&plans[1]), json!(null)).await.refused(403, "forbidden");

        workspace.apply(data("a", "by hand")).await;
        service.post(&approval(&receiver.taken(3).await[2]), json!(null)).await.ok();
        forge.status(&commit, "success").await;
        assert_eq!(input(service).await, "newer");
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_forge_that_is_down_delays_a_delivery_and_loses_nothing() {
    on_both(json!({}), async |service, forge| {
        let commit = forge.propose(1, &[("prod/main.tf", &data("a", "x"))]);
        forge.forge().is_down = true;
        Answer::to(forge.hook(service, Some(1), &commit, SECRET)).await.accepted();
        let workspace = service.workspace("prod");
        let detail =
            async || workspace.get("/repository/deliveries").await["items"][0]["detail"].as_str().map(str::to_owned);
        assert!(eventually("a failure", detail).await.contains("503"));
        forge.forge().loses_answer = true;
        forge.forge().is_down = false;
        forge.status(&commit, "success").await;
        let is_reported =
            async || workspace.get("/repository").await["heads"][1]["report_error"].is_null().then_some(());
        eventually("the comment", is_reported).await;
        assert!(only_comment(forge).contains("1 to add"));
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_binding_that_cannot_be_read_is_refused_with_the_cause() {
    on_both(json!({}), async |service, _| {
        let workspace = service.workspace("prod");
        let bound = workspace.get("/repository").await.ok();
        for (field, value, cause) in [
            ("token", "wrong", "401"),
            ("branch", "other", "404"),
            ("branch", "../../x", "no branch"),
            ("repository", "ops/../infra", "OWNER/NAME"),
            ("server", "--upload-pack=x", "https://"),
            ("server", "ext::sh -c x", "https://"),
            ("folder", "../x", "no path"),
        ] {
            let mut binding = json!({"token": TOKEN});
            ["forge", "server", "repository", "branch"]
                .into_iter()
                .for_each(|name| binding[name] = bound[name].clone());
            binding[field] = json!(value);
            let detail = workspace.put("/repository", binding).await.refused(400, "invalid_repository");
            assert!(detail.contains(cause), "{detail}");
        }
        assert_eq!(workspace.get("/repository").await.ok(), bound);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn no_author_of_an_unapplied_commit_approves() {
    on_both(json!({}), async |service, forge| {
        let mut tokens = std::collections::BTreeMap::new();
        for login in ["alice", "bob", "carol", "dave"] {
            tokens.insert(login, service.issue_to(login, "applier", None).await);
        }
        let approve = async |login: &str, plan: &Value| {
            let path = format!("/plans/{}", plan.as_str().expect("a plan"));
            service.get(&format!("{path}?wait=60")).await;
            tokens[login].post(&format!("{path}/approvals"), json!(null)).await.status
        };
        forge.deliver(service, None, &forge.merge_by("alice", &[("prod/main.tf", &data("a", "x"))])).await;
        // The webhooks of these are lost.
        forge.merge_by("Bob", &[("prod/more.tf", &data("b", "x"))]);
        forge.merge_by("carol", &[("test/main.tf", "")]);
        forge.merge_by("dave", &[("prod/NOTES.md", "1")]);
        let commit = forge.merge_by("dave", &[("prod/NOTES.md", "2")]);
        let plan = forge.deliver(service, None, &commit).await[0]["plan_id"].clone();
        let from_a_clone = json!({"files": {"main.tf": data("a", "x")}, "commit": commit});
        assert_eq!(approve("alice", &service.workspace("prod").plan(from_a_clone).await["id"]).await, 403);
        for (login, status) in [("alice", 403), ("bob", 403), ("dave", 403), ("carol", 200)] {
            assert_eq!(approve(login, &plan).await, status, "{login}");
        }
        forge.status(&commit, "success").await;

        let commit = forge.merge_by("carol", &[("prod/main.tf", &data("a", "y"))]);
        let plan = forge.deliver(service, None, &commit).await[0]["plan_id"].clone();
        assert_eq!(approve("carol", &plan).await, 403);
        eventually("alice to count again", async || (approve("alice", &plan).await == 200).then_some(())).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_root_folder_has_its_own_name_or_the_repositorys() {
    on_both(json!({}), async |service, forge| {
        forge.bind(&service.workspace("top"), json!({})).await;
        let name = "output \"name\" { value = basename(path.cwd) }";
        let commit = forge.propose(1, &[("main.tf", name), ("prod/main.tf", name)]);
        let mut names = Vec::new();
        for plan in each(&forge.deliver(service, Some(1), &commit).await, &["plan_id"]) {
            names.push(service.get(&format!("/plans/{plan}?wait=60")).await["outputs"]["name"]["value"].clone());
        }
        assert_eq!(names, ["prod", "infra"]);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_module_whose_source_comes_from_a_variable_file_is_checked_out() {
    on_both(json!({}), async |service, forge| {
        let call = "variable \"kind\" {}\nmodule \"m\" { source = \"../${var.kind}\" }";
        let files =
            [("prod/main.tf", call), ("prod/terraform.tfvars", "kind = \"small\""), ("small/main.tf", &data("a", "1"))];
        let commit = forge.propose(7, &files);
        forge.deliver(service, Some(7), &commit).await;
        assert!(forge.status(&commit, "success").await.contains("1 to add"));
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_pull_request_that_changes_no_workspace_gets_a_success_for_a_few_requests() {
    on_both(json!({}), async |service, forge| {
        let commit = forge.propose(1, &[("README.md", "new")]);
        forge.forge().requests = 0;
        forge.deliver(service, Some(1), &commit).await;
        assert!(forge.status(&commit, "success").await.contains("No changes"));
        let forge = forge.forge();
        assert!(forge.requests <= 5 && forge.comments.is_empty(), "{} requests", forge.requests);
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_refused_comment_still_leaves_a_status_and_a_missing_secret_says_where_it_goes() {
    on_both(json!({}), async |service, forge| {
        forge.forge().refuses_comments = true;
        let commit = forge.propose(1, &[("prod/main.tf", "variable \"key\" { sensitive = true }")]);
        forge.deliver(service, Some(1), &commit).await;
        forge.status(&commit, "failure").await;
        let error = async || {
            service.workspace("prod").get("/repository").await["heads"][1]["report_error"].as_str().map(str::to_owned)
        };
        assert!(eventually("the cause", error).await.contains("locked"));
        forge.forge().refuses_comments = false;
        service.database.run("UPDATE bindings SET poll_at = now()").await;
        eventually("the comment", async || (!forge.forge().comments.is_empty()).then_some(())).await;
        assert!(
            only_comment(forge).contains("trueup variable set key --sensitive")
                && !only_comment(forge).contains("tfvars")
        );
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_merge_outlasts_a_rate_limit_a_lagging_api_a_lost_webhook_and_a_new_name() {
    on_both(json!({}), async |service, forge| {
        let merge = |input| forge.merge(&[("prod/main.tf", &data("a", input))]);
        let in_an_hour = (chrono::Utc::now().timestamp() + 3000).to_string();
        let used_up = vec![("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", in_an_hour)];
        for (headers, pause) in [(Vec::new(), "50 seconds"), (used_up, "45 minutes")] {
            let commit = merge(pause);
            forge.forge().limits = vec![headers];
            Answer::to(forge.hook(service, None, &commit, SECRET)).await.accepted();
            let later = format!("graphile_worker.jobs WHERE run_at > now() + '{pause}'");
            eventually("the pause", async || (service.database.count(&later).await == 1).then_some(())).await;
            service.database.run("UPDATE graphile_worker._private_jobs SET run_at = now()").await;
            forge.described(&commit, "Waits for approval").await;
        }

        let (before, commit) = {
            let before = forge.forge().branch.clone();
            (before, merge("lagging"))
        };
        forge.forge().branch.clone_from(&before);
        let push = if forge.kind == "github" { "push" } else { "Push Hook" };
        let push = (push, json!({"ref": format!("refs/heads/{BRANCH}"), "before": before}));
        Answer::to(forge.event(service, push, "merger", SECRET)).await.accepted();
        let waits = "deliveries WHERE detail = 'the forge does not show the push yet'";
        eventually("the wait", async || (service.database.count(waits).await == 1).then_some(())).await;
        forge.forge().branch.clone_from(&commit);
        forge.described(&commit, "Waits for approval").await;

        let (commit, proposed) = (merge("lost"), forge.propose(3, &[("prod/more.tf", &data("b", "x"))]));
        service.database.run("UPDATE bindings SET poll_at = now()").await;
        forge.described(&commit, "Waits for approval").await;
        forge.described(&proposed, "Plan: 2 to add").await;

        forge.forge().name = "platform/estate".to_owned();
        let commit = merge("renamed");
        forge.deliver(service, None, &commit).await;
        forge.described(&commit, "Waits for approval").await;
        assert_eq!(service.workspace("prod").get("/repository").await["repository"], "platform/estate");
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_workspace_keeps_the_values_that_it_was_applied_with_until_a_file_or_the_server_has_others() {
    on_both(json!({}), async |service, forge| {
        let document = "variable \"name\" { default = \"default\" }\n".to_owned() + &producer("var.name");
        let workspace = service.workspace("prod");
        workspace.apply(json!({"files": {"main.tf": document}, "variables": {"name": "given"}})).await;
        let commit = forge.merge(&[("prod/main.tf", &document), ("values/prod.tfvars", "name = \"file\"")]);
        let comes_to = async |value: &str| {
            let id = workspace.post("/repository/deliveries?wait=60", json!({})).await["plan_id"].clone();
            let plan = workspace.comes_to_plan(|plan| plan["id"] == id).await;
            assert_eq!(plan["outputs"]["value"]["value"], value);
            plan["diagnostics"].to_string()
        };
        assert!(comes_to("given").await.contains("keep the values"));
        forge.described(&commit, "Applied. No changes").await;
        workspace.put("/variables/name", json!({"value": "stored"})).await.ok();
        comes_to("stored").await;
        forge.bind(&workspace, json!({"folder": "prod", "var_files": ["values/prod.tfvars"]})).await;
        assert_eq!(comes_to("file").await, "[]");
        let commit = forge.merge(&[("values/prod.tfvars", "name = \"edited\"")]);
        assert_eq!(forge.deliver(service, None, &commit).await[0]["status"], "planned");
    })
    .await;
}
