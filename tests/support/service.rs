//! A real `trueup serve` on a fresh database, and a client that knows it only by its JSON.
//!
//! ```ignore
//! let service = Service::start().await;
//! let workspace = service.workspace("prod");
//! let plan = workspace.apply(r#"resource "terraform_data" "a" {}"#).await;
//! assert_eq!(plan.changes(), ["create terraform_data.a"]);
//! assert_eq!(workspace.drift().await["status"], "clean");
//! ```

use std::fmt;
use std::ops::Deref;
use std::process::Command;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::database::Database;
use super::process::{Process, trueup};
use super::relay::Relay;

pub const TOKEN: &str = "admin-token-for-tests";
const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/// A running server. It derefs to the admin's [`Client`].
pub struct Service {
    client: Client,
    pub process: Process,
    pub database: Database,
    pub data_dir: TempDir,
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
    http: reqwest::Client,
}

#[derive(Clone)]
pub struct Workspace {
    pub name: String,
    client: Client,
}

/// An HTTP response. It derefs to its body as JSON, which is null for any other body.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    json: Value,
}

/// A plan, an apply or a drift check. It derefs to its JSON.
#[derive(Clone, Debug)]
pub struct Job(Value);

/// What to plan: the text of `main.tf`, or the JSON body of `POST /plans`.
pub struct Order(Value);

impl Service {
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    /// Starts a service with further arguments for `trueup serve`.
    pub async fn start_with(arguments: &[&str]) -> Self {
        let (database, data_dir) = (Database::create().await, TempDir::new().expect("a data folder"));
        let (process, client) = serve(command("serve", &database, &data_dir).args(arguments)).await;
        Self { client, process, database, data_dir }
    }

    /// Starts a service that knows its own address, as forges and issuers need.
    pub async fn start_public() -> Self {
        let relay = Relay::start().await;
        let mut service = Self::start_with(&["--public-url", &relay.url]).await;
        service.client.url = relay.leading_to(&service.url).url;
        service
    }

    /// A person in the group `staff`, as if an issuer had signed them in.
    pub async fn sign_in_to_staff(&self, name: &str) -> Client {
        let token = format!("trueup_login_{name}");
        let signed_in = format!(
            "WITH person AS (
                 INSERT INTO people (id, issuer, subject, name, groups, valid_until)
                 VALUES (gen_random_uuid(), '', '{name}', '{name}', '{{staff}}', 'infinity') RETURNING id
             )
             INSERT INTO sessions (hash, principal_id, expires_at)
             SELECT sha256('{token}'), id, now() + interval '1 hour' FROM person"
        );
        self.database.run(sqlx::AssertSqlSafe(signed_in)).await;
        Client::new(self.url.clone(), &token)
    }

    /// Starts the server again on another port, after killing it if it still runs. Earlier [`Workspace`]s are stale.
    pub async fn restart(&mut self) {
        self.restart_with(&mut self.command("serve")).await;
    }

    pub async fn restart_with(&mut self, command: &mut Command) {
        self.process.kill();
        (self.process, self.client) = serve(command).await;
    }

    pub async fn add_worker(&self) -> Process {
        let mut worker = Process::spawn(&mut self.command("worker"));
        worker.logged("waiting for jobs").await;
        worker
    }

    /// `serve`, `worker` or `key rotate`, on this service's database and with its secrets.
    pub fn command(&self, subcommand: &str) -> Command {
        command(subcommand, &self.database, &self.data_dir)
    }
}

fn command(subcommand: &str, database: &Database, data_dir: &TempDir) -> Command {
    let mut command = trueup();
    command.args(subcommand.split(' ')).arg("--data-dir").arg(data_dir.path()).env("TRUEUP_LISTEN", "127.0.0.1:0");
    command.env("DATABASE_URL", &database.url).env("TRUEUP_ADMIN_TOKEN", TOKEN).env("TRUEUP_KEY", KEY);
    command
}

async fn serve(command: &mut Command) -> (Process, Client) {
    let mut process = Process::spawn(command);
    let client = Client::new(process.url().await, TOKEN);
    (process, client)
}

impl Client {
    pub fn new(url: String, token: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
        Self { url, token: token.to_owned(), http }
    }

    /// A client with a new token, which is named after its role.
    pub async fn issue(&self, role: &str, workspaces: Option<&[&str]>) -> Self {
        self.issue_to(&role.replace("admin", "lead"), role, workspaces).await
    }

    pub async fn issue_to(&self, name: &str, role: &str, workspaces: Option<&[&str]>) -> Self {
        let issued = self.post("/tokens", json!({"name": name, "role": role, "workspaces": workspaces})).await;
        assert_eq!(issued.status, 201, "{}", issued.text);
        Self { token: issued["token"].as_str().expect("a token").to_owned(), ..self.clone() }
    }

    /// The same token, at another server.
    pub fn at(&self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self.clone() }
    }

    /// A client for a workspace, which need not exist yet.
    pub fn workspace(&self, name: &str) -> Workspace {
        Workspace { name: name.to_owned(), client: self.clone() }
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn approve(&self, plan: &Job) -> Answer {
        self.post(&format!("/plans/{}/approvals", plan.id()), Value::Null).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    /// A request with the token, to pass to [`Answer::to`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// Starts a job and waits for its end, whatever that is.
    async fn job(&self, path: &str, body: Value) -> Job {
        self.post(&format!("{path}?wait=300"), body).await.accepted()
    }
}

impl Workspace {
    /// The plan, which must be ready.
    pub async fn plan(&self, body: impl Into<Order>) -> Job {
        self.try_plan(body).await.with_status("ready")
    }

    /// The plan, ready or failed.
    pub async fn try_plan(&self, body: impl Into<Order>) -> Job {
        let Order(mut body) = body.into();
        body["workspace"] = json!(self.name);
        self.client.job("/plans", body).await
    }

    /// Plans and applies, both of which must work. Gives the plan.
    pub async fn apply(&self, body: impl Into<Order>) -> Job {
        let plan = self.plan(body).await;
        self.carry_out(&plan).await.with_status("succeeded");
        plan
    }

    /// The apply of `plan`, however it ended.
    pub async fn carry_out(&self, plan: &Job) -> Job {
        self.client.job("/applies", json!({"plan_id": plan.id()})).await
    }

    /// The apply of `plan`, just queued.
    pub async fn start_apply(&self, plan: &Job) -> Job {
        self.client.post("/applies", json!({"plan_id": plan.id()})).await.accepted()
    }

    /// Plans and applies a destroy, and gives the plan.
    pub async fn destroy(&self) -> Job {
        self.apply(json!({"destroy": true})).await
    }

    /// The report of a new check.
    pub async fn drift(&self) -> Job {
        self.client.job("/drift/checks", json!({"workspace": self.name})).await
    }

    /// Waits until the latest report has these findings. It asks for no check.
    pub async fn comes_to_report(&self, findings: &[&str]) -> Job {
        super::eventually(&format!("a report of {findings:?}"), async || {
            let latest = self.client.get(&format!("/drift?workspace={}", self.name)).await["items"].get(0)?.clone();
            Some(Job(latest)).filter(|report| report["status"] != "failed" && report.findings() == findings)
        })
        .await
    }

    /// Waits until the workspace's newest plan has ended and is as wanted.
    pub async fn comes_to_plan(&self, is_wanted: impl Fn(&Job) -> bool) -> Job {
        super::eventually(&format!("a plan of {}", self.name), async || {
            let newest = self.client.get(&format!("/plans?workspace={}", self.name)).await["items"].get(0)?.clone();
            let plan = Job(self.client.get(&format!("/plans/{}", newest["id"].as_str()?)).await.ok());
            Some(plan).filter(|plan| !plan["finished_at"].is_null() && is_wanted(plan))
        })
        .await
    }

    /// Asserts that a plan is empty and finds no drift.
    pub async fn assert_settled(&self, body: impl Into<Order>) {
        let plan = self.plan(body).await;
        assert_eq!(plan.changes(), [""; 0], "{plan}");
        self.drift().await.with_status("clean");
    }

    /// The detail of the first error of the apply, which must fail.
    pub async fn failure(&self, body: impl Into<Order>) -> String {
        detail(&self.carry_out(&self.plan(body).await).await)
    }

    pub async fn state(&self) -> Value {
        self.get("/state").await.ok()
    }

    /// The addresses in the state.
    pub async fn addresses(&self) -> Vec<String> {
        each(&self.state().await["resources"], &["address"])
    }

    /// Stores a connection.
    pub async fn connect(&self, provider: &str, settings: Value) {
        self.put(&format!("/connections/{provider}"), json!({"settings": settings})).await.ok();
    }

    /// These three take a path below `/workspaces/NAME`.
    pub async fn get(&self, path: &str) -> Answer {
        self.client.get(&format!("/workspaces/{}{path}", self.name)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.client.post(&format!("/workspaces/{}{path}", self.name), body).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        self.client.put(&format!("/workspaces/{}{path}", self.name), body).await
    }
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.expect("trueup answers");
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.expect("trueup answers in full");
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json
    }

    #[track_caller]
    pub fn accepted(self) -> Job {
        assert_eq!(self.status, 202, "{}", self.text);
        Job(self.json)
    }

    /// Asserts that the answer is this error, and gives its detail.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> String {
        assert_eq!((self.status, self["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        self["detail"].as_str().expect("a detail").to_owned()
    }
}

impl Job {
    pub fn id(&self) -> &str {
        self["id"].as_str().expect("an id")
    }

    #[track_caller]
    pub fn with_status(self, status: &str) -> Self {
        assert_eq!(self["status"], status, "{self}");
        self
    }

    /// A plan's changes, such as "create terraform_data.a", sorted by address.
    pub fn changes(&self) -> Vec<String> {
        each(&self["changes"], &["action", "address"])
    }

    /// The steps of a plan or an apply, such as "create terraform_data.a", in order and without the wait steps.
    pub fn steps(&self) -> Vec<String> {
        let steps = each(&self["steps"], &["operation", "address"]);
        steps.into_iter().filter(|step| !step.starts_with("wait ")).collect()
    }

    /// A drift check's findings, such as "missing kubernetes_role.a", sorted by address.
    pub fn findings(&self) -> Vec<String> {
        each(&self["resources"], &["status", "address"])
    }

    /// The paths of a report's differences, all of which must be undeclared.
    #[track_caller]
    pub fn undeclared(&self) -> Vec<String> {
        let diffs = Vec::from_iter(self["resources"].as_array().into_iter().flatten().map(|found| &found["diff"]));
        assert!(diffs.iter().flat_map(|diff| diff.as_array()).flatten().all(|it| it["undeclared"] == true), "{self}");
        diffs.into_iter().flat_map(|diff| each(diff, &["path"])).collect()
    }

    /// The diff of one of a plan's changes or a report's resources.
    #[track_caller]
    pub fn diff(&self, address: &str) -> &Value {
        let mut entries = ["changes", "resources"].into_iter().filter_map(|list| self[list].as_array()).flatten();
        &entries.find(|entry| entry["address"] == address).unwrap_or_else(|| panic!("no {address} in {self}"))["diff"]
    }

    /// The first error of a job, which must have failed.
    #[track_caller]
    pub fn error(&self) -> &Value {
        assert_eq!(self["status"], "failed", "{self}");
        let mut diagnostics = self["diagnostics"].as_array().into_iter().flatten();
        diagnostics.find(|diagnostic| diagnostic["severity"] == "error").expect("an error")
    }
}

/// The detail of the first error of a job, which must have failed.
#[track_caller]
pub fn detail(job: &Job) -> String {
    job.error()["detail"].as_str().expect("a detail").to_owned()
}

/// For each item of a JSON array, these fields with spaces between them.
#[track_caller]
pub fn each(items: &Value, fields: &[&str]) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |item: &Value| Vec::from_iter(fields.iter().map(|field| word(&item[*field]))).join(" ");
    items.as_array().expect("an array").iter().map(line).collect()
}

impl From<&str> for Order {
    fn from(document: &str) -> Self {
        Self(json!({"files": {"main.tf": document}}))
    }
}

impl From<&String> for Order {
    fn from(document: &String) -> Self {
        document.as_str().into()
    }
}

impl From<String> for Order {
    fn from(document: String) -> Self {
        document.as_str().into()
    }
}

impl From<Value> for Order {
    fn from(body: Value) -> Self {
        Self(body)
    }
}

impl From<Value> for Job {
    fn from(json: Value) -> Self {
        Self(json)
    }
}

impl Deref for Service {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Deref for Answer {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

impl Deref for Job {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}
