//! From a pull request to an apply, with a real Gitea and the real cluster.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::{Method, Url};
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::documents::{config_map, config_map_path, data};
use crate::support::project::Project;
use crate::support::receiver::Receiver;
use crate::support::service::{Answer, Service};
use crate::support::{eventually, provided, unique};

/// A new repository, as the server's admin sees it.
#[derive(Clone)]
pub struct Gitea {
    pub server: String,
    pub repository: String,
    pub admin: Url,
    http: reqwest::Client,
}

impl Gitea {
    pub async fn create() -> Self {
        let admin: Url = provided("TRUEUP_TEST_GITEA").parse().expect("a URL");
        let (name, http) =
            (unique("infra-"), reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client"));
        let gitea =
            Self { server: admin.origin().ascii_serialization(), repository: format!("root/{name}"), admin, http };
        gitea
            .call(Method::POST, "/user/repos", json!({"name": name, "auto_init": true, "default_branch": "main"}))
            .await;
        gitea
    }

    pub async fn try_call(&self, method: Method, path: &str, body: Value) -> Answer {
        let path = path.replace('~', &format!("/repos/{}", self.repository));
        let request = self.http.request(method, format!("{}/api/v1{path}", self.server));
        Answer::to(request.basic_auth(self.admin.username(), self.admin.password()).json(&body)).await
    }

    /// A new account that may do this much in the repository, and the repository as that account sees it.
    pub async fn add_user(&self, permission: &str) -> Self {
        let (login, password, mut admin) = (unique("user-"), unique("Pw-"), self.admin.clone());
        let user =
            json!({"username": login, "email": email(&login), "password": password, "must_change_password": false});
        self.call(Method::POST, "/admin/users", user).await;
        self.call(Method::PUT, &format!("~/collaborators/{login}"), json!({"permission": permission})).await;
        admin.set_username(&login).and(admin.set_password(Some(&password))).expect("a URL with a host");
        Self { admin, ..self.clone() }
    }

    /// A token that may do no more than the manual asks for.
    pub async fn token(&self) -> String {
        let token = json!({"name": unique("trueup-"), "scopes": ["write:repository", "write:issue"]});
        let token = self.call(Method::POST, &format!("/users/{}/tokens", self.admin.username()), token).await;
        token["sha1"].as_str().expect("a token").to_owned()
    }

    /// Merges a pull request once Gitea has worked out that it can, and gives the commit.
    pub async fn merge(&self, number: u32) -> String {
        let merge =
            async || self.try_call(Method::POST, &format!("~/pulls/{number}/merge"), json!({"Do": "merge"})).await;
        eventually("the merge", async || (merge().await.status == 200).then_some(())).await;
        self.get("~/branches/main").await["commit"]["id"].as_str().expect("a commit").to_owned()
    }

    /// In `path`, `~` stands for the repository.
    pub async fn call(&self, method: Method, path: &str, body: Value) -> Answer {
        let answer = self.try_call(method, path, body).await;
        assert!(answer.status < 300, "{path}: {}", answer.text);
        answer
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.call(Method::GET, path, Value::Null).await
    }

    /// Adds files to the branch `topic`, and gives the commit.
    pub async fn push(&self, is_first: bool, files: &[(&str, &str)]) -> String {
        let file = |(path, text): &(&str, &str)| json!({"operation": "create", "path": path, "content": STANDARD.encode(text)});
        let mut change = json!({"files": Vec::from_iter(files.iter().map(file))});
        change[if is_first { "new_branch" } else { "branch" }] = json!("topic");
        self.call(Method::POST, "~/contents", change).await["commit"]["sha"].as_str().expect("a commit").to_owned()
    }

    /// Adds a file to `main`, as written by the account `author`. Gives the commit.
    pub async fn commit_as(&self, author: &str, path: &str, text: &str) -> String {
        let change = json!({"content": STANDARD.encode(text), "author": {"name": author, "email": email(author)}});
        let made = self.call(Method::POST, &format!("~/contents/{path}"), change).await;
        made["commit"]["sha"].as_str().expect("a commit").to_owned()
    }

    /// Waits for a status whose description has this prefix.
    pub async fn status(&self, commit: &str, description: &str) -> Value {
        eventually(&format!("the status {description:?}"), async || {
            let status = self.get(&format!("~/commits/{commit}/status")).await["statuses"][0].clone();
            status["description"].as_str()?.starts_with(description).then_some(status)
        })
        .await
    }

    /// Binds the workspace `shop` as the manual says.
    pub async fn bind(&self, service: &Service) {
        let line = format!("repository bind gitea {} --server {} --folder prod --json", self.repository, self.server);
        let bound = Project::on(service).run_with_input(&line, &self.token().await).await.exited(0).json();
        let config = json!({"url": format!("{}/webhooks/gitea", service.url), "content_type": "json", "secret": bound["webhook_secret"]});
        let hook = json!({"type": "gitea", "active": true, "events": ["push", "pull_request"], "config": config});
        self.call(Method::POST, "~/hooks", hook).await;
    }
}

fn email(login: &str) -> String {
    format!("{login}@example.com")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, Gitea)"]
async fn from_a_pull_request_to_the_cluster_and_on_to_a_notification_of_drift() {
    let (service, cluster, gitea) = (Service::start().await, Cluster::connect(), Gitea::create().await);
    let (workspace, namespace) = (service.workspace("shop"), cluster.namespace().await);
    workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    workspace.put("", json!({"required_approvals": 1, "drift_interval": "10s"})).await.ok();
    let (receiver, reviewer) =
        (Receiver::of(&workspace, &["drift.detected", "drift.cleared"]).await, service.issue("applier", None).await);
    gitea.bind(&service).await;

    let first = gitea
        .push(true, &[("prod/main.tf", &config_map("app", &namespace, "")), ("prod/empty.tf", ""), ("docs/a", "a")])
        .await;
    gitea.call(Method::POST, "~/pulls", json!({"head": "topic", "base": "main", "title": "Add the app"})).await;
    let status = gitea.status(&first, "Plan: 1 to add").await;
    assert_eq!((&status["status"], &status["context"]), (&json!("success"), &json!("trueup/shop")));
    let before = gitea.get("~/issues/1/comments").await;

    let hostile = config_map("web", &namespace, "").replace("info", r"```\n@root <img src=x> [a](b) #1\n````");
    let second = gitea.push(false, &[("prod/web.tf", &hostile)]).await;
    gitea.status(&second, "Plan: 2 to add").await;
    let after = gitea.get("~/issues/1/comments").await;
    assert_eq!((after.as_array().unwrap().len(), &after[0]["id"]), (1, &before[0]["id"]));
    let page = Answer::to(gitea.http.get(format!("{}/{}/pulls/1", gitea.server, gitea.repository))).await.text;
    let html = page.rsplit("render-content markup").next().and_then(|rest| rest.split_once("raw-content")).unwrap().0;
    assert!(
        html.contains("@root &lt;img src=x&gt; [a](b)") && !html.contains("<img") && !html.contains("mention"),
        "{html}"
    );

    let merged = gitea.merge(1).await;
    assert_eq!(gitea.status(&merged, "Waits for approval").await["status"], "pending");
    let (path, plan) = (config_map_path("app", &namespace), service.get("/plans").await["items"][0].clone());
    assert_eq!((cluster.get(&path).await, &plan["commit"], &plan["author"]), (None, &json!(merged), &json!("root")));
    reviewer.post(&format!("/plans/{}/approvals", plan["id"].as_str().unwrap()), json!(null)).await.ok();
    assert_eq!(gitea.status(&merged, "Applied").await["status"], "success");
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], "info");

    cluster.patch(&path, json!({"data": {"level": "debug"}})).await;
    let told = receiver.taken(1).await.remove(0);
    assert_eq!(
        service.get(&format!("/drift/checks/{}", told["data"]["id"].as_str().unwrap())).await["status"],
        "drifted"
    );
    eventually("a later check", async || {
        (service.database.count("drift_checks WHERE status = 'drifted'").await > 1).then_some(())
    })
    .await;
    assert_eq!(service.database.count("outbox").await, 1);
    assert_eq!(Vec::from_iter(receiver.attempts().iter().map(|attempt| attempt.is_signed)), [true]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Gitea)"]
async fn neither_a_fork_nor_a_push_to_no_branch_is_planned() {
    let (service, gitea) = (Service::start().await, Gitea::create().await);
    gitea.bind(&service).await;
    let owner = unique("org-");
    gitea.call(Method::POST, "/orgs", json!({"username": owner})).await;
    let forked = gitea.call(Method::POST, "~/forks", json!({"organization": owner})).await;
    let fork = Gitea { repository: forked["full_name"].as_str().unwrap().to_owned(), ..gitea.clone() };
    fork.push(true, &[("prod/main.tf", "")]).await;
    gitea
        .call(
            Method::POST,
            "~/pulls",
            json!({"head": format!("{owner}:topic"), "base": "main", "title": "From a fork"}),
        )
        .await;

    let clone = Project::without_server();
    clone.git(".", &format!("clone -q {}{}.git .", gitea.admin, gitea.repository)).await;
    clone.write("prod/main.tf", "").commit(".").await;
    clone.git(".", "push -q origin HEAD:refs/for/main/agit").await;

    let refused =
        "(SELECT DISTINCT pull_request FROM deliveries WHERE detail = 'the pull request is from a fork') forks";
    eventually("both to be refused", async || (service.database.count(refused).await == 2).then_some(())).await;
    assert_eq!(service.database.count("plans").await, 0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Gitea)"]
async fn whoever_wrote_a_commit_since_the_last_apply_does_not_approve() {
    let (service, gitea) = (Service::start().await, Gitea::create().await);
    let [applied, first, elsewhere, last] = [(); 4].map(|()| unique("user-"));
    let mut tokens = Vec::new();
    for login in [&first, &last, &applied, &elsewhere] {
        gitea
            .call(
                Method::POST,
                "/admin/users",
                json!({"username": login, "email": email(login), "password": unique("Pw-")}),
            )
            .await;
        tokens.push(service.issue_to(login, "applier", None).await);
    }
    let (workspace, document) = (service.workspace("shop"), data("a", "x"));
    let commit = gitea.commit_as(&applied, "prod/main.tf", &document).await;
    workspace.apply(json!({"files": {"main.tf": document}, "commit": commit})).await;
    workspace.put("", json!({"required_approvals": 2})).await.ok();
    gitea.commit_as(&first, "prod/more.tf", &data("b", "x")).await;
    gitea.commit_as(&elsewhere, "test/main.tf", "#").await;
    gitea.bind(&service).await;

    let commit = gitea.commit_as(&last, "prod/NOTES.md", "A note").await;
    gitea.status(&commit, "Waits for approval").await;
    let plan = workspace.get("/repository").await["heads"][0]["plan_id"].clone();
    for (token, status) in tokens.iter().zip([403, 403, 200, 200]) {
        let answer = token.post(&format!("/plans/{}/approvals", plan.as_str().unwrap()), json!(null)).await;
        assert_eq!(answer.status, status, "{}", answer.text);
    }
    gitea.status(&commit, "Applied").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Gitea)"]
async fn a_pointer_of_git_lfs_is_not_taken_for_its_file() {
    let (service, gitea) = (Service::start().await, Gitea::create().await);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 4096\n", "ab".repeat(32));
    gitea.commit_as("root", "prod/seed.sql", &pointer).await;
    gitea
        .commit_as(
            "root",
            "prod/main.tf",
            "output \"seed\" { value = fileexists(\"seed.sql\") ? file(\"seed.sql\") : \"\" }",
        )
        .await;
    gitea.bind(&service).await;
    let project = Project::on(&service);
    project.run("repository sync").await.exited(1).saying(&["\"prod/seed.sql\" is stored in Git LFS"]);
    assert_eq!(service.database.count("plans").await, 0);
    let commit = gitea.commit_as("root", "prod/.terraformignore", "*.sql").await;
    gitea.status(&commit, "Waits for approval").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, Gitea)"]
async fn hand_edits_end_in_one_pull_request_whose_merge_leaves_a_clean_report() {
    let (service, cluster, gitea) = (Service::start().await, Cluster::connect(), Gitea::create().await);
    let (workspace, namespace) = (service.workspace("shop"), cluster.namespace().await);
    workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    gitea.bind(&service).await;
    let approve = async |commit: &str| {
        gitea.status(commit, "Waits for approval").await;
        let plan = workspace.get("/repository").await["heads"][0]["plan_id"].clone();
        service.post(&format!("/plans/{}/approvals", plan.as_str().unwrap()), json!(null)).await.ok();
        gitea.status(commit, "Applied").await;
    };
    approve(&gitea.commit_as("root", "prod/main.tf", &config_map("app", &namespace, "")).await).await;

    let (project, path) =
        (Project::on(&service).with_variable("TRUEUP_WORKSPACE", "shop"), config_map_path("app", &namespace));
    // The second round starts where the merge of the first has left its branch behind.
    for (number, stray) in [(1, "one"), (2, "two")] {
        let address = format!("/pulls/{number}");
        for level in ["debug", stray] {
            cluster.patch(&path, json!({"data": {"level": level}})).await;
            project.run("drift accept").await.exited(0).saying(&[&address]);
        }
        cluster
            .create(&format!("/api/v1/namespaces/{namespace}/configmaps"), json!({"metadata": {"name": stray}}))
            .await;
        for _ in 0..2 {
            project.run("drift adopt").await.exited(0).saying(&[&address]);
        }
        assert_eq!(gitea.get("~/pulls?state=open").await.as_array().unwrap().len(), 1);

        approve(&gitea.merge(number).await).await;
        workspace.comes_to_report(&[]).await;
        assert_eq!(workspace.drift().await.with_status("clean")["unmanaged"], json!([]));
        assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], stray);
    }
}
