//! Cookies, and the refusals that are never taken for absence.

use serde_json::json;

use super::simulator::{ANN, AUDITOR};
use super::{Fixture, detail, resource};
use crate::support::simulator::{Fault, Reply};

const LOGIN: &str = "POST /authenticate/";
const REFRESH: &str = "GET /refresh/";

fn read() -> String {
    format!("GET /seclist{ANN}/web")
}

fn list() -> String {
    format!("GET /seclist{ANN}/")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_cookie_is_renewed_before_it_expires_and_replaced_when_that_is_refused() {
    let fixture = Fixture::having(&resource("security_list", "web", "")).await;
    fixture.site.model().max_age = 0;
    fixture.site.next(REFRESH, None);
    fixture.site.next(REFRESH, Fault::Answer(Reply::json(401, &json!({"message": "The login is three hours old"}))));
    fixture.drift().await.with_status("clean");
    assert_eq!(fixture.site.take_calls(), [LOGIN, REFRESH, &read(), REFRESH, LOGIN, &list()]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_expired_cookie_leads_to_a_new_login() {
    let fixture = Fixture::having(&resource("security_list", "web", "")).await;
    fixture.site.model().calls_per_cookie = 1;
    fixture.drift().await.with_status("clean");
    assert_eq!(fixture.site.take_calls(), [LOGIN, &read(), &list(), LOGIN, &list()]);
    fixture.converge(&resource("security_list", "web", r#"policy = "reject""#)).await;
    assert_eq!(fixture.site.object("/seclist", ANN, "web")["policy"], "REJECT");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_missing_role_is_reported_after_one_more_login() {
    let fixture = Fixture::having(&resource("security_list", "web", "")).await;
    fixture.log_in_as(AUDITOR).await;
    let failure = fixture.failure(json!({"destroy": true})).await;
    assert!(failure.starts_with(&format!("DELETE /seclist{ANN}/web: 401 Unauthorized: User ")), "{failure}");
    assert_eq!(fixture.site.take_writes().len(), 2);
    assert_eq!(fixture.addresses().await, ["opc_compute_security_list.web"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn neither_a_wrong_password_nor_a_foreign_404_is_absence() {
    let document = resource("security_list", "web", "");
    let fixture = Fixture::having(&document).await;
    fixture.site.next(&read(), Fault::Answer(Reply::text(404, "<h1>Not Found</h1>")));
    assert_eq!(fixture.drift().await.findings(), ["unreadable opc_compute_security_list.web"]);

    let mut settings = fixture.site.settings(ANN);
    settings["password"] = json!("an-old-password");
    fixture.connect("opc", settings).await;
    let expected = format!("cannot log in as {ANN}: {LOGIN}: 401 Unauthorized: Incorrect username or password");
    assert_eq!(detail(&fixture.try_plan(&document).await), expected);
    assert_eq!(fixture.drift().await.findings(), ["unreadable opc_compute_security_list.web"]);
}
