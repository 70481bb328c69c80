//! People who sign in at the real Keycloak, in a browser and from the CLI.

use std::os::unix::fs::PermissionsExt;

use reqwest::Url;
use serde_json::{Value, json};

use super::browser::{Browser, ENTER};
use super::visitor::{Visitor, header};
use crate::keycloak::admin::Admin;
use crate::support::documents::data;
use crate::support::process::Process;
use crate::support::project::Project;
use crate::support::service::{Answer, Client, Service, each};
use crate::support::{eventually, unique};

/// A realm with the user `ann` in the group `ops`, and a server that signs people in there.
struct Team {
    service: Service,
    keycloak: Admin,
    browser: Browser,
    /// Paths below `/admin/realms`.
    realm: String,
    client: String,
    ann: String,
    membership: String,
}

fn mapper(kind: &str, mut config: Value) -> Value {
    config["id.token.claim"] = json!("true");
    json!({"name": kind, "protocol": "openid-connect", "protocolMapper": kind, "config": config})
}

impl Team {
    async fn start() -> Self {
        let (service, browser, keycloak) =
            (Service::start_public().await, Browser::start(false).await, Admin::connect().await);
        let name = unique("staff-");
        let (realm, secret) = (format!("/{name}"), "a secret: 100% +odd");
        keycloak.add_realm(&name).await;
        let client = json!({
            "clientId": "trueup", "secret": secret, "redirectUris": [format!("{}/ui/sign-in/callback*", service.url)],
            "protocolMappers": [mapper("oidc-group-membership-mapper", json!({"claim.name": "groups", "full.path": "true"}))],
        });
        let client = format!("{realm}/clients/{}", keycloak.post(&format!("{realm}/clients"), client).await);
        let user = json!({
            "username": "ann", "enabled": true, "email": "ann@example.com", "firstName": "A", "lastName": "N",
            "credentials": [{"type": "password", "value": "sesame"}],
        });
        let ann = format!("{realm}/users/{}", keycloak.post(&format!("{realm}/users"), user).await);
        let membership =
            format!("{ann}/groups/{}", keycloak.post(&format!("{realm}/groups"), json!({"name": "ops"})).await);
        keycloak.put(&membership, json!({})).await;
        let line =
            format!("sign-in set --issuer {}/realms/{name} --client-id trueup --check-interval 1s", keycloak.url);
        Project::on(&service).run_with_input(&line, secret).await.exited(0).saying(&["/ui/sign-in/callback"]);
        Project::on(&service).ok("group grant ops --role admin --workspaces prod-*").await;
        Self { service, keycloak, browser, realm, client, ann, membership }
    }

    async fn sign_in(&self, page: &str) {
        self.browser.clear_cookies().await;
        self.browser.open(&format!("{}{page}", self.service.url)).await;
        self.browser.click("Use single sign-on").await;
        self.give_password().await;
    }

    async fn give_password(&self) {
        self.browser.type_into("#username", "ann").await;
        self.browser.type_into("#password", &format!("sesame{ENTER}")).await;
    }

    /// Signs in with one parameter of the request to the issuer replaced, and gives the answer to the callback.
    async fn attempt_with(&self, next: &str, replaced: (&str, &str)) -> Answer {
        let mut visitor = Visitor::stranger(&self.service);
        let start = visitor.get(&format!("/ui/sign-in/start?next={next}")).await;
        visitor.cookie = header(&start, "set-cookie").split(';').take(1).collect();
        let mut url: Url = header(&start, "location").parse().expect("a URL");
        let kept = Vec::from_iter(url.query_pairs().into_owned().filter(|(name, _)| name != replaced.0));
        url.query_pairs_mut().clear().extend_pairs(kept).extend_pairs([replaced]);
        // The browser lacks the attempt's cookie, so it gets a code that it cannot use.
        self.browser.clear_cookies().await;
        self.browser.open(url.as_str()).await;
        self.give_password().await;
        self.browser.shows(&["its state is not"]).await;
        visitor
            .get(&format!(
                "/ui/sign-in/callback{}",
                self.browser.evaluate("location.search").await.as_str().expect("a query")
            ))
            .await
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, Chromium)"]
async fn a_person_has_the_roles_of_their_groups_for_as_long_as_the_issuer_says() {
    let team = Team::start().await;
    let Team { service, keycloak, browser, .. } = &team;
    for name in ["prod-db", "dev-db"] {
        service.workspace(name).put("", json!({"required_approvals": 2})).await.ok();
    }
    let terminal = Project::without_server();
    let mut login = Process::spawn(&mut terminal.command(&format!("login {}", service.url)));
    let code = login.logged("type the code ").await;
    team.sign_in("/ui/login").await;
    browser.shows(&["Sign a terminal in", "ann (sso)"]).await;
    browser.inspect("login").await;
    browser.type_into("#code", &format!(" {}{ENTER}", code.to_lowercase())).await;
    assert!(login.ended().await.success());
    let saved = terminal.folder.join("../.config/trueup/logins.json").metadata().unwrap();
    assert_eq!(saved.permissions().mode() & 0o777, 0o600);
    terminal.run("token show").await.exited(0).saying(&["\"ann (sso)\" has the role admin in prod-*"]);
    browser.open(&service.url).await;
    assert!(!browser.shows(&["prod-db"]).await.contains("dev-db"));
    terminal.write("main.tf", data("a", "x")).run("--workspace dev-db plan").await.exited(1).saying(&["no role in"]);

    // She counts once, whichever way she comes, and never for her own plan.
    let issued = terminal.ok("token create second --role applier --workspaces prod-db").await;
    let (issued, namesake) =
        (Client::new(service.url.clone(), issued.trim()), service.issue_to("Ann", "applier", None).await);
    let plan = service.workspace("prod-db").plan(data("a", "x")).await;
    browser.open(&format!("{}/ui/plans/{}", service.url, plan.id())).await;
    browser.click("Approve").await;
    browser.shows(&["Approved by ann (sso)"]).await;
    terminal.ok(&format!("approve {}", plan.id())).await;
    namesake.approve(&plan).await.refused(409, "already_approved");
    assert_eq!(each(&issued.approve(&plan).await["review"]["approvals"], &["approved_by"]), ["ann (sso)"]);
    terminal.ok("--workspace prod-db plan").await;
    let own = service.workspace("prod-db").comes_to_plan(|plan| plan["requested_by"] == "ann (sso)").await;
    assert_eq!([issued.approve(&own).await.status, namesake.approve(&own).await.status], [403, 403]);

    let comes_to = async |status: u16| {
        eventually("a check", async || (issued.get("/workspaces").await.status == status).then_some(())).await;
        terminal.run("workspace list").await.exited(i32::from(status != 200))
    };
    keycloak.delete(&team.membership, None).await;
    comes_to(401).await.saying(&["No group of ann has a role"]);
    browser.open(&service.url).await;
    browser.shows(&["Use single sign-on"]).await;
    team.sign_in("/ui").await;
    browser.shows(&["No group of ann has a role"]).await;
    browser.inspect("single-sign-on").await;
    keycloak.put(&team.membership, json!({})).await;
    comes_to(200).await;
    team.sign_in("/ui").await;
    browser.shows(&["prod-db"]).await;

    keycloak.put(&team.ann, json!({"enabled": false})).await;
    comes_to(401).await.saying(&["The session has ended"]);
    browser.open(&service.url).await;
    browser.shows(&["Use single sign-on"]).await;
    Project::on(service).run("person list").await.saying(&["ann", "disabled"]);
    terminal.ok("logout").await;
    assert!(!service.process.log().contains("sesame"));
    keycloak.delete(&team.realm, None).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, Chromium)"]
async fn a_wrong_state_nonce_audience_or_redirect_is_refused() {
    let team = Team::start().await;
    let unchanged = ("ui_locales", "en");
    for (next, expected) in
        [("/ui/audit", "/ui/audit"), ("//elsewhere.example/ui", "/ui"), ("https://elsewhere.example", "/ui")]
    {
        assert_eq!(header(&team.attempt_with(next, unchanged).await, "location"), expected);
    }
    let is_refused = |answer: Answer, cause: &str| {
        assert!(answer.status == 401 && answer.text.contains(cause), "{cause}: {}", answer.text);
        assert!(!answer.headers.contains_key("set-cookie"));
    };
    let elsewhere = format!("{}/ui/sign-in/callback?other", team.service.url);
    for (replaced, cause) in [
        (("state", "other"), "its state is not"),
        (("nonce", "other"), "its nonce is not"),
        (("redirect_uri", &elsewhere), "redirect_uri"),
        (("code_challenge", &"a".repeat(43)), "PKCE"),
    ] {
        is_refused(team.attempt_with("/ui", replaced).await, cause);
    }
    let audience = mapper("oidc-hardcoded-claim-mapper", json!({"claim.name": "aud", "claim.value": "other"}));
    team.keycloak.post(&format!("{}/protocol-mappers/models", team.client), audience).await;
    is_refused(team.attempt_with("/ui", unchanged).await, "another audience");
    team.keycloak.delete(&team.realm, None).await;
}
