//! Today's server reads all that a release has stored, and finishes its work.

use reqwest::Method;
use serde_json::{Value, json};

use super::surroundings::Surroundings;
use super::{FORGE_TOKEN, next_shop, roles, stopped_service};
use crate::support::receiver::{SECRET, signature};
use crate::support::service::{Answer, Client, Job, Service, detail, each};

const DUMP: &str = include_str!("0.1.0.sql");

/// Each column of sealed payloads that the release has.
const SEALED: [(&str, &str); 18] = [
    ("keys", "wrapped"),
    ("blobs", "content"),
    ("connections", "credentials"),
    ("variables", "value"),
    ("workspaces", "webhook_secret"),
    ("policies", "source"),
    ("plans", "rulings"),
    ("state_entries", "payload"),
    ("plans", "options"),
    ("plans", "outcome"),
    ("plans", "outline"),
    ("intents", "payload"),
    ("apply_events", "diagnostics"),
    ("applies", "diagnostics"),
    ("drift_checks", "report"),
    ("bindings", "token"),
    ("endpoints", "target"),
    ("outbox", "message"),
];

/// Moves the times, so that the release stopped an hour ago: its leases have run out, and nothing else has.
/// The audit log cannot change, and a finding's time is also sealed into its report.
const AN_HOUR_LATER: &str = "
    DO $$ DECLARE
        shift interval := now() - interval '1 hour' - (SELECT max(at) FROM audit_log);
        found record;
    BEGIN
        FOR found IN
            SELECT table_schema, table_name, column_name
            FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
            WHERE table_schema IN ('public', 'graphile_worker') AND table_type = 'BASE TABLE'
                AND table_name NOT IN ('audit_log', 'findings') AND data_type = 'timestamp with time zone'
        LOOP
            EXECUTE format('UPDATE %I.%I SET %3$I = %3$I + $1', found.table_schema, found.table_name, found.column_name)
            USING shift;
        END LOOP;
    END $$";

/// The managed Postgres as the release left it.
const LEFT_BEHIND: [&str; 2] = [
    "CREATE ROLE release_owner LOGIN CONNECTION LIMIT 5 PASSWORD 'password-of-the-owner';
     ALTER ROLE release_owner VALID UNTIL '2099-01-01';
     ALTER ROLE release_owner SET search_path TO set_by_hand;
     CREATE ROLE release_readers ROLE release_owner;
     CREATE ROLE release_changed CONNECTION LIMIT 9;
     CREATE ROLE release_stray;
     CREATE ROLE release_overtaken CONNECTION LIMIT 3;
     CREATE ROLE release_first CONNECTION LIMIT 1;
     CREATE ROLE release_second CONNECTION LIMIT 1",
    "CREATE DATABASE release_shop OWNER release_owner TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'",
];

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn all_that_the_release_stored_opens_and_its_work_is_finished() {
    let around = Surroundings::healthy().await;
    let (mut service, mut command) = stopped_service().await;
    for statements in LEFT_BEHIND {
        around.run(statements).await;
    }
    around.postgres.run("release_shop", "CREATE SCHEMA orders AUTHORIZATION release_admin".to_owned()).await;
    let second = around.postgres.role("release_second").await;

    service.database.run(DUMP).await;
    service.database.run(AN_HOUR_LATER).await;
    for (table, column) in SEALED {
        assert_ne!(service.database.count(&format!("{table} WHERE {column} IS NOT NULL")).await, 0, "{table}.{column}");
    }
    service.restart_with(&mut command).await;

    read_settings(&service).await;
    read_state_and_history(&service).await;
    read_failures(&service).await;
    read_every_job(&service).await;
    finish_the_waiting_plan(&service, &around).await;
    keep_the_findings(&service, &around).await;
    finish_the_interrupted_apply(&service, &around).await;
    assert_eq!(around.postgres.role("release_second").await, second);
    use_the_secrets_of_forge_and_webhook(&service, &around).await;

    service.process.kill();
    around.clear().await;
}

async fn items(service: &Service, path: &str) -> Value {
    service.get(path).await.ok()["items"].take()
}

/// A workspace's plans or applies in full, newest first.
async fn jobs(service: &Service, kind: &str, workspace: &str) -> Vec<Job> {
    let mut jobs = Vec::new();
    for id in each(&items(service, &format!("/{kind}?workspace={workspace}")).await, &["id"]) {
        jobs.push(service.get(&format!("/{kind}/{id}?wait=120")).await.ok().into());
    }
    jobs
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

async fn read_settings(service: &Service) {
    let listed = async |path: &str, fields: &[&str]| sorted(each(&items(service, path).await, fields));
    assert_eq!(listed("/workspaces", &["name"]).await, ["bound", "drifted", "failed", "interrupted", "shop"]);
    let shop = service.get("/workspaces/shop").await.ok();
    assert_eq!(each(&json!([shop]), &["terraform_workspace", "named_root"]), ["shop false"]);
    assert_eq!(listed("/tokens", &["name", "role"]).await, ["planner planner", "reviewer applier"]);
    assert_eq!(listed("/trusts", &["name", "claims"]).await, [r#"pipeline {"repository_id":"42"}"#]);
    assert_eq!(
        listed("/workspaces/shop/variables", &["name", "value", "sensitive"]).await,
        ["password null true", "sizes { readers = 3 } false"]
    );
    let settings = r#"["host","password","port","sslmode","username"]"#;
    assert_eq!(
        listed("/workspaces/shop/connections", &["read_only", "settings"]).await,
        [format!("false {settings}"), format!("true {settings}")]
    );
    assert!(listed("/workspaces/shop/policies", &["source"]).await[0].contains("%s is new"));
    assert_eq!(listed("/workspaces/shop/notifications", &["name", "host"]).await, ["hook 127.0.0.1"]);
    let binding = service.get("/workspaces/bound/repository").await.ok();
    assert_eq!(each(&json!([binding]), &["forge", "repository", "folder"]), ["gitea ops/infra envs/prod"]);
    assert!(listed("/audit?workspace=shop", &["actor"]).await.contains(&"planner".to_owned()));
}

async fn read_state_and_history(service: &Service) {
    let shop = service.workspace("shop");
    let exported = shop.get("/state?format=tfstate").await.ok();
    let attributes = |name: &str| {
        let resource =
            exported["resources"].as_array().expect("resources").iter().find(|resource| resource["name"] == name);
        &resource.unwrap_or_else(|| panic!("no {name} in {exported}"))["instances"][0]["attributes"]
    };
    let session = attributes("session")["result"].as_str().expect("a result");
    assert_eq!(session.len(), 20);
    assert_eq!(attributes("owner")["password"], "password-of-the-owner");
    assert_eq!(attributes("shop")["owner"], "release_owner");
    assert_eq!(
        attributes("note")["input"]["value"],
        json!({"ratio": 0.5, "tags": ["a", "b"], "list": [true, null], "session": session})
    );
    assert_eq!(exported["outputs"]["schema"]["value"], "release_shop.orders");
    assert_eq!(exported["outputs"]["password"]["value"], "password-of-the-owner");

    let shown = shop.state().await.to_string() + &shop.get("/outputs").await.ok().to_string();
    assert!(
        !shown.contains("password-of-the-owner") && !shown.contains(json!(session).to_string().as_str()),
        "{shown}"
    );
    assert_eq!(shop.addresses().await.len(), 7);

    let snapshots = items(service, "/workspaces/shop/snapshots").await;
    assert_eq!(each(&snapshots, &["commit"]), ["b".repeat(40), "null".to_owned()]);
    let diff = shop.get(&format!("/snapshots/{}/diff", snapshots[0]["serial"])).await.ok();
    assert_eq!(each(&diff["resources"][0]["diff"], &["path", "before", "after"]), ["connection_limit 3 5"]);
}

async fn read_failures(service: &Service) {
    let [overtaken, with_failed_step] = &jobs(service, "applies", "failed").await[..] else { panic!("two applies") };
    assert_eq!(overtaken.error()["code"], "overtaken");
    assert_eq!(sorted(each(&with_failed_step["steps"], &["status"])), ["done", "failed"]);
    let events = service.get(&format!("/applies/{}/events", with_failed_step.id())).await.text;
    assert!(detail(with_failed_step).contains("release_nobody") && events.contains("release_nobody"), "{events}");
    assert!(detail(&jobs(service, "plans", "failed").await[0]).contains("undeclared"));
}

async fn read_every_job(service: &Service) {
    for workspace in ["shop", "drifted", "failed", "interrupted"] {
        for plan in jobs(service, "plans", workspace).await.iter().filter(|plan| plan["status"] == "ready") {
            for format in ["text", "markdown", "terraform-json"] {
                let shown = service.get(&format!("/plans/{}?format={format}", plan.id())).await;
                assert!(shown.status == 200 && shown.text.contains("postgresql_role."), "{}", shown.text);
                assert!(!shown.text.contains("password-of-the-owner"), "{}", shown.text);
            }
        }
    }
}

async fn finish_the_waiting_plan(service: &Service, around: &Surroundings) {
    let plan = jobs(service, "plans", "shop").await.remove(0);
    assert_eq!(plan.changes(), ["update postgresql_role.owner", "create random_id.next"]);
    assert_eq!(each(&plan["review"]["rulings"], &["level", "message"]), ["warn random_id.next is new"]);
    assert_eq!(plan["review"]["obstacle"]["code"], "approval_required");

    let message = around.request_to("/hook").await;
    let header = |name: &str| message.headers[name].to_str().expect("a text");
    let expected = signature(SECRET, header("webhook-id"), header("webhook-timestamp"), &message.body);
    assert_eq!(header("webhook-signature"), expected);
    let body: Value = serde_json::from_str(&message.body).expect("JSON");
    assert_eq!((&body["type"], &body["data"]["id"]), (&json!("plan.waiting"), &plan["id"]));

    let token =
        DUMP.lines().find_map(|line| line.strip_prefix("-- An applier's token: ")).expect("a token in the dump");
    let reviewer = Client::new(service.url.clone(), token);
    reviewer.post(&format!("/plans/{}/approvals", plan.id()), Value::Null).await.ok();
    reviewer.workspace("shop").carry_out(&plan).await.with_status("succeeded");
    assert_eq!(around.postgres.role("release_owner").await.expect("the role")["rolconnlimit"], 7);
    assert!(around.postgres.accepts("release_owner", "password-of-the-owner").await);

    let shop = service.workspace("shop");
    shop.assert_settled(json!({})).await;
    assert_eq!(shop.plan(next_shop()).await["has_changes"], false);
    let first = items(service, "/workspaces/shop/snapshots").await[2]["serial"].take();
    let rollback = shop.plan(json!({"snapshot": first})).await;
    assert_eq!(rollback.changes(), ["update postgresql_role.owner", "delete random_id.next"]);
}

async fn keep_the_findings(service: &Service, around: &Surroundings) {
    let id = items(service, "/drift?workspace=drifted").await[0]["id"].take();
    let stored = Job::from(service.get(&format!("/drift/checks/{}", id.as_str().expect("an id"))).await.ok());
    assert_eq!(stored.findings(), ["modified postgresql_role.changed", "missing postgresql_role.dropped"]);
    assert_eq!(each(stored.diff("postgresql_role.changed"), &["path", "before", "after"]), ["connection_limit 1 9"]);
    assert!(each(&stored["unmanaged"], &["id"]).contains(&"release_stray".to_owned()));
    assert_eq!(stored["resources"][0]["acknowledged"]["by"], "admin");

    let workspace = service.workspace("drifted");
    let fresh = workspace.drift().await;
    let kept = ["id", "address", "first_seen", "acknowledged"];
    assert_eq!(each(&fresh["resources"], &kept), each(&stored["resources"], &kept));

    let revert = workspace.post("/drift/revert?wait=120", json!({"addresses": ["postgresql_role.changed"]})).await;
    workspace.carry_out(&revert.accepted()).await.with_status("succeeded");
    assert_eq!(around.postgres.role("release_changed").await.expect("the role")["rolconnlimit"], 1);
    assert_eq!(workspace.apply(json!({})).await.changes(), ["create postgresql_role.dropped"]);
}

async fn finish_the_interrupted_apply(service: &Service, around: &Surroundings) {
    let apply = jobs(service, "applies", "interrupted").await.remove(0).with_status("succeeded");
    assert_eq!(each(&apply["steps"], &["status"]), ["done"; 3]);
    assert!(around.postgres.role("release_third").await.is_some());
    assert_eq!(service.database.count("intents").await, 0);
    service.workspace("interrupted").assert_settled(roles(&["first", "second", "third"], 1)).await;
}

async fn use_the_secrets_of_forge_and_webhook(service: &Service, around: &Surroundings) {
    service.workspace("bound").post("/repository/deliveries", json!({})).await;
    let asked = around.request_to("/branches/main").await;
    assert!(asked.headers["authorization"].to_str().expect("a text").ends_with(FORGE_TOKEN));

    let (body, time) = (json!({"workspace": "shop"}).to_string(), chrono::Utc::now().timestamp().to_string());
    let request = service.anonymous(Method::POST, "/webhooks/ci?wait=120").header("webhook-id", "1");
    let request = request.header("webhook-signature", signature(SECRET, "1", &time, &body));
    Answer::to(request.header("webhook-timestamp", time).body(body)).await.accepted().with_status("ready");
}
