//! A team's repository on a real Gitea, set up as `docs/ci.md` says.

use reqwest::Method;
use serde_json::{Value, json};

use super::gitea::Gitea;
use crate::support::documents::{data, producer, reader};
use crate::support::eventually;
use crate::support::project::Project;
use crate::support::relay::Relay;
use crate::support::service::{Service, each};

const MANUAL: &str = include_str!("../../docs/ci.md");

/// The manual's first code block that has these words.
fn block_with(words: &str) -> &'static str {
    let mut blocks = MANUAL.split("```").skip(1).step_by(2);
    blocks.find(|block| block.contains(words)).and_then(|block| block.split_once('\n')).expect("such a block").1
}

async fn clone_of(gitea: &Gitea) -> Project {
    let clone = Project::without_server();
    clone.git(".", &format!("clone -q {}{}.git .", gitea.admin, gitea.repository)).await;
    clone
}

async fn push(clone: &Project, branch: &str) -> String {
    let commit = clone.commit(".").await;
    clone.git(".", &format!("push -q --tags origin HEAD:refs/heads/{branch}")).await;
    commit
}

/// Runs the manual's command, with the token of an account that administers this repository alone. Gives that account.
async fn bind(service: &Service, gitea: &Gitea, server: &str) -> Gitea {
    let robot = gitea.add_user("admin").await;
    let words = block_with("--stacks").replace("\\\n", "").replace("ops/infra", &gitea.repository);
    let words = words.replace("https://git.example.com", server);
    let line =
        Vec::from_iter(words.split_whitespace().skip(1).take_while(|word| *word != "<")).join(" ") + " --name infra";
    let bound = Project::on(service).run_with_input(&line, &robot.token().await).await;
    bound.exited(0).saying(&["The forge has the webhook", "trueup/infra"]);
    let protection =
        json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": ["trueup/infra"]});
    gitea.call(Method::POST, "~/branch_protections", protection).await;
    robot
}

async fn open_pull(gitea: &Gitea) {
    gitea.call(Method::POST, "~/pulls", json!({"head": "topic", "base": "main", "title": "A change"})).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Gitea)"]
async fn a_reviewed_merge_applies_two_stacks_in_order_and_plans_their_reader() {
    let (service, gitea, library) = (Service::start_public().await, Gitea::create().await, Gitea::create().await);
    library.call(Method::PATCH, "~", json!({"private": true})).await;
    let modules = clone_of(&library).await;
    modules.write(
        "label/main.tf",
        "variable \"name\" {}\noutput \"text\" { value = \"${var.name}${file(\"${path.module}/sign\")}\" }",
    );
    std::os::unix::fs::symlink("../SIGN", modules.write("SIGN", "!").folder.join("label/sign")).unwrap();
    let released = modules.commit(".").await;
    modules.git(".", "-c user.name=test -c user.email=test@example.com tag -a v1 -m v1").await;
    push(modules.write("SIGN", "?"), "main").await;

    let network = |name: &str| {
        let call = format!(
            "source = \"git::{}/{}.git//label?ref=v1\"\n name = \"{name}\"",
            library.server, library.repository
        );
        format!("module \"label\" {{\n {call}\n}}\n{}", producer("module.label.text"))
    };
    // The server has no key for SSH, and no server resolves an abbreviated commit.
    let over_ssh = format!("git@127.0.0.1:{}.git//label?ref={}", library.repository, &released[..8]);
    let clone = clone_of(&gitea).await;
    clone
        .write("trueup.yaml", block_with("stacks:"))
        .write("network/main.tf", network("one"))
        .write("database/main.tf", reader("db", &["network"]))
        .write("app/main.tf", reader("${var.name}", &["network", "database"]) + "variable \"name\" {}")
        .write("app/prod.tfvars", "name = \"shop\"")
        .write("dns/main.tf", producer("file(\"../zones/a\")"))
        .write("zones/a", "zone")
        .write(
            "monitoring/main.tf",
            format!("module \"label\" {{\n source = \"{over_ssh}\"\n name = 1\n}}\n{}", producer("module.label.text")),
        );
    let first = push(&clone, "main").await;
    let robot = bind(&service, &gitea, &gitea.server).await;
    let project = Project::on(&service);
    project.run("repository sync infra").await.exited(1).saying(&["2 stacks cannot be read"]);
    project
        .run("repository show infra")
        .await
        .saying(&["Cannot fetch the module", "must be open to the forge's token"]);
    library
        .call(Method::PUT, &format!("~/collaborators/{}", robot.admin.username()), json!({"permission": "read"}))
        .await;
    project.ok("repository sync infra").await;
    for (name, value) in [
        ("network", "one!"),
        ("database", "db-one!"),
        ("app", "shop-one!-db-one!"),
        ("dns", "zone"),
        ("monitoring", "1!"),
    ] {
        let plan = service.workspace(name).comes_to_plan(|plan| plan["status"] == "ready").await;
        assert_eq!(plan["outputs"]["value"]["value"], value);
        assert_eq!(plan["modules"].to_string().contains(&released), matches!(name, "network" | "monitoring"));
        project.ok(&format!("approve {}", plan.id())).await;
    }
    gitea.status(&first, "5 stacks: 5 applied").await;

    let (author, reviewer, onlooker) =
        (gitea.add_user("write").await, gitea.add_user("write").await, gitea.add_user("read").await);
    clone.write("network/main.tf", network("two")).write("database/more.tf", data("replica", "x"));
    let proposed = push(&clone, "topic").await;
    open_pull(&author).await;
    assert_eq!(gitea.status(&proposed, "3 stacks: 3 planned").await["status"], "success");
    let comment = async |phrase: &str| {
        eventually(phrase, async || {
            let all = each(&*gitea.get("~/issues/1/comments").await, &["body"]);
            let own = Vec::from_iter(all.into_iter().filter(|text| text.starts_with("<!-- trueup")));
            assert_eq!(own.len(), 1);
            own.into_iter().find(|text| text.matches(phrase).count() >= 2)
        })
        .await
    };
    assert!(comment("#### ").await.contains("\"db-one!\" -> \"db-two!\""));
    for (user, detail) in [(&onlooker, "the comment''s author may not plan"), (&reviewer, "3 stacks")] {
        user.call(Method::POST, "~/issues/1/comments", json!({"body": "trueup plan"})).await;
        let handled = format!("deliveries WHERE cause = 'comment' AND detail = '{detail}'");
        eventually(detail, async || (service.database.count(&handled).await == 1).then_some(())).await;
        user.call(Method::POST, "~/pulls/1/reviews", json!({"event": "APPROVED"})).await;
    }
    let merged = author.merge(1).await;
    assert!(comment("Applied").await.contains("After the merge"));
    gitea.status(&merged, "3 stacks: 1 to approve, 2 applied").await;
    let applies = service.get("/applies?limit=2").await["items"].clone();
    assert_eq!(each(&applies, &["workspace", "status"]), ["database succeeded", "network succeeded"]);
    let time = |value: &Value| value.as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap();
    assert!(time(&applies[0]["created_at"]) > time(&applies[1]["finished_at"]));
    let applied = service.workspace("database").comes_to_plan(|_| true).await;
    assert_eq!(
        each(&applied["review"]["approvals"], &["approved_by"]),
        [format!("{} (gitea)", reviewer.admin.username())]
    );

    let plan = service.workspace("app").comes_to_plan(|plan| plan["apply_id"].is_null()).await;
    assert_eq!(plan["outputs"]["value"]["value"], "shop-two!-db-two!");
    assert_eq!(plan["review"]["obstacle"]["code"], "approval_required");
    assert_eq!(
        service.database.count("plans WHERE requested_by = 'trueup (outputs)' AND pull_request IS NULL").await,
        1
    );
    Project::on(&service).run("repository show infra").await.saying(&["Waits for approval", "Applied"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Gitea)"]
async fn a_pull_request_that_touches_none_of_25_stacks_takes_few_requests_and_can_be_merged() {
    let (service, gitea) = (Service::start_public().await, Gitea::create().await);
    let (clone, relay) = (clone_of(&gitea).await, Relay::start().await.leading_to(&gitea.server));
    let stack = |number| {
        clone.write(&format!("s{number}/main.tf"), producer(&format!("{number}")));
        format!("  s{number}: {{folder: s{number}}}\n")
    };
    push(clone.write("trueup.yaml", format!("stacks:\n{}", String::from_iter((0..25).map(stack)))), "main").await;
    bind(&service, &gitea, &relay.url).await;
    let proposed = push(clone.write("README.md", "New words"), "topic").await;
    relay.take_count();
    open_pull(&gitea).await;
    assert_eq!(gitea.status(&proposed, "No changes").await["status"], "success");
    let requests = relay.take_count();
    assert!((1..10).contains(&requests), "{requests} requests");
    println!("{requests} requests");
    gitea.status(&gitea.merge(1).await, "No changes").await;
    assert_eq!((service.database.count("plans").await, gitea.get("~/issues/1/comments").await.ok()), (0, json!([])));

    let name = gitea.repository.replace("root/", "renamed-");
    gitea.call(Method::PATCH, "~", json!({"name": name})).await;
    let mut renamed = gitea.clone();
    renamed.repository = format!("root/{name}");
    let proposed = renamed.push(false, &[("s7/more.tf", &data("b", "x"))]).await;
    open_pull(&renamed).await;
    renamed.status(&proposed, "Plan: 2 to add").await;
}
