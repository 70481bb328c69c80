//! Drift of a plugin's objects on moto: omitted settings, audit events, and a state that stays in its bucket.

use reqwest::Method;
use serde_json::json;

use super::moto::{Account, REGION, TRUST};
use super::{Site, Tofu, hcl};
use crate::support::project::Project;
use crate::support::receiver::{SECRET, signature};
use crate::support::service::{Answer, each};
use crate::support::{provided, unique};

const EVERYTHING: &str = "%7B%22Version%22:%222012-10-17%22,%22Statement%22:%5B%7B%22Effect%22:%22Allow%22,\
                          %22Action%22:%22*%22,%22Resource%22:%22*%22%7D%5D%7D";

fn roles(description: &str) -> String {
    let role = |name| {
        format!(
            r#"resource "aws_iam_role" "{name}" {{; name = "{name}"; description = "{description}"; assume_role_policy = {TRUST}; }};"#
        )
    };
    role("app") + &role("web")
}

async fn add_policy(account: &Account, role: &str) {
    account
        .query("iam", &format!("PutRolePolicy&RoleName={role}&PolicyName=all&PolicyDocument={EVERYTHING}"), "x")
        .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn an_omitted_setting_is_reported_until_it_is_taken_as_the_baseline() {
    let (site, account) = (Site::open().await, Account::open().await);
    let workspace = &site.workspace;
    site.converge(&account.document(&roles("one"))).await;
    add_policy(&account, "app").await;
    let report = workspace.drift().await;
    assert_eq!(report.findings(), ["modified aws_iam_role.app"]);
    assert!(report.undeclared()[0].starts_with("inline_policy"));
    workspace.post("/drift/revert", json!({})).await.refused(409, "no_drift");

    // An apply that writes to the role neither removes the policy nor hides it.
    let document = account.document(&roles("two"));
    workspace.apply(&document).await;
    assert_eq!(account.query("iam", "ListRolePolicies&RoleName=app", "member").await, ["all"]);
    assert_eq!(workspace.drift().await.findings(), ["modified aws_iam_role.app"]);

    site.set("ignore_drift", &["aws_iam_role.*.inline_policy"]).await;
    workspace.drift().await.with_status("clean");
    site.set("ignore_drift", &[]).await;
    workspace.apply(json!({"files": {"main.tf": document}, "refresh_only": true})).await;
    workspace.drift().await.with_status("clean");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn a_signed_audit_event_has_the_objects_checked_that_it_names() {
    let (site, account) = (Site::open().await, Account::open().await);
    site.workspace.put("", json!({"webhook_secret": SECRET})).await.ok();
    site.converge(&account.document(&roles("one"))).await;
    for role in ["app", "web"] {
        add_policy(&account, role).await;
    }
    let event = |action: &str, role: &str| {
        let caller = json!({"arn": "arn:aws:iam::111122223333:user/kim"});
        json!({"detail": {"eventName": action, "userIdentity": caller, "requestParameters": {"roleName": role}}})
    };
    let send = async |body: serde_json::Value, secret: &str| {
        let (body, time) = (body.to_string(), chrono::Utc::now().timestamp().to_string());
        let request = site.service.anonymous(Method::POST, "/webhooks/audit/test").header("webhook-id", "1");
        let request = request.header("webhook-signature", signature(secret, "1", &time, &body));
        Answer::to(request.header("webhook-timestamp", time).body(body)).await
    };
    send(event("PutRolePolicy", "app"), "whsec_AAAA").await.refused(401, "unauthorized");
    assert_eq!(send(event("GetRole", "web"), SECRET).await.accepted()["objects"], 0);
    assert_eq!(send(event("PutRolePolicy", "app"), SECRET).await.accepted()["objects"], 1);
    let report = site.workspace.comes_to_report(&["modified aws_iam_role.app"]).await;
    assert_eq!(each(&report["resources"][0]["changed_by"], &["by"]), ["arn:aws:iam::111122223333:user/kim"]);

    // This is how an upgrade leaves the stored objects.
    site.service.database.run("UPDATE state_entries SET claims = '{}'").await;
    site.service.database.run("UPDATE workspaces SET lacks_event_names = true").await;
    let stranger = site.service.issue("planner", Some(&["other"])).await;
    assert_eq!(stranger.post("/drift/events", event("PutRolePolicy", "web")).await.accepted()["objects"], 0);
    site.service.post("/drift/events", event("PutRolePolicy", "web")).await.accepted();
    site.workspace.comes_to_report(&["modified aws_iam_role.app", "modified aws_iam_role.web"]).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto, tools)"]
async fn a_state_in_a_bucket_is_followed_and_then_moved_and_moved_back() {
    let (site, account, bucket) = (Site::open().await, Account::open().await, unique("states-"));
    account.make_bucket(&bucket).await;
    let tofu = Tofu::with(&["aws"], Project::on(&site.service).with_variable("TRUEUP_WORKSPACE", "test"));
    let (project, workspace, moto) = (&tofu.project, &site.workspace, provided("TRUEUP_TEST_MOTO"));
    let backend = format!(
        r#"terraform {{; backend "s3" {{; bucket = "{bucket}"; key = "shop"; region = "{REGION}"; use_lockfile = true
        access_key = "a"; secret_key = "b"; use_path_style = true; endpoints = {{ s3 = "{moto}" }}
        skip_credentials_validation = true; skip_requesting_account_id = true; skip_metadata_api_check = true; }}; }};"#
    );
    project.write("backend.tf", hcl(&backend)).write("main.tf", account.document(&roles("one")));
    tofu.run("init").await.exited(0);
    tofu.run("apply -auto-approve").await.exited(0);
    project.ok("state follow").await;
    assert_eq!(workspace.addresses().await, ["aws_iam_role.app", "aws_iam_role.web"]);
    workspace.get("/terraform").await.refused(409, "managed_by_terraform");
    workspace.connect("aws", account.connection()).await;
    workspace.drift().await.with_status("clean");

    project.write("main.tf", account.document(&roles("two")));
    tofu.run("apply -auto-approve").await.exited(0);
    workspace.drift().await.with_status("clean");
    assert_eq!(site.stored("aws_iam_role.app").await["attributes"]["description"], "two");
    add_policy(&account, "app").await;
    assert_eq!(workspace.drift().await.findings(), ["modified aws_iam_role.app"]);

    let program = crate::support::tools().join("bin/tofu");
    let hand_over = |to| format!("move --auto-approve --to {to} --program {}", program.display());
    project.run(&hand_over("trueup")).await.exited(0).saying(&["trueup now manages"]);
    project.write("main.tf", account.document(&roles("three")));
    project.run("apply --auto-approve").await.exited(0).saying(&["2 changed"]);
    project.run(&hand_over("terraform")).await.exited(0).saying(&["tofu now manages"]);
    assert!(tofu.run("state pull").await.exited(0).said().contains("three"));
    project.ok("state follow").await;
    assert_eq!(workspace.get("/followed-state").await.ok()["error"], json!(null));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn an_omitted_setting_is_accepted_unless_other_resources_manage_parts_of_it() {
    let (site, account) = (Site::open().await, Account::open().await);
    let policy = r#"resource "aws_iam_role_policy" "own" {; name = "own"; role = aws_iam_role.app.name
      policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:*", Resource = "*" }] }); }"#;
    site.workspace.apply(account.document(&(roles("one") + policy))).await;
    for role in ["app", "web"] {
        add_policy(&account, role).await;
    }
    site.workspace.drift().await;
    let accepted = site.workspace.post("/drift/accept", json!({})).await.ok();
    assert_eq!(accepted["patch"].to_string().matches("inline_policy").count(), 1, "{accepted}");
    let left = accepted["left"].to_string();
    assert!(left.contains("aws_iam_role.app") && !left.contains("aws_iam_role.web"), "{left}");
}
