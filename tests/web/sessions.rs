//! Who can sign in, and which forms are accepted.

use serde_json::json;

use super::visitor::{Visitor, header};
use crate::support::documents::data;
use crate::support::service::{Answer, Service, TOKEN, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_cookie_is_closed_to_scripts_and_is_no_token() {
    let service = Service::start().await;
    let stranger = Visitor::stranger(&service);
    assert_eq!(
        header(&stranger.get("/ui/audit?action=x").await, "location"),
        "/ui/sign-in?next=%2Fui%2Faudit%3Faction%3Dx"
    );
    assert_eq!(stranger.send("/ui/sign-in", "token=guess").await.status, 401);

    let request = stranger.form("/ui/sign-in", &format!("token=+{TOKEN}%0A&next=//elsewhere.example/ui"));
    let answer =
        Answer::to(request.header("origin", "https://trueup.example").header("sec-fetch-site", "same-origin")).await;
    let cookie = header(&answer, "set-cookie");
    assert!(cookie.ends_with("; HttpOnly; SameSite=Lax; Secure; Path=/ui; Max-Age=43200"), "{cookie}");
    assert!(!cookie.contains(TOKEN));
    assert_eq!(header(&answer, "location"), "/ui");

    let visitor = Visitor::signed_in(&service).await;
    let request = service.anonymous(reqwest::Method::GET, "/workspaces").header("cookie", &visitor.cookie);
    assert_eq!(Answer::to(request).await.status, 401);
    for path in ["/ui", "/ui/sign-in", "/ui/nowhere", "/ui/plans/cut-short"] {
        let policy = header(&visitor.get(path).await, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self'; style-src 'self';"), "{path}: {policy}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_form_needs_its_own_sessions_proof_and_origin() {
    let service = Service::start().await;
    let plan = service.workspace("w").plan(data("a", "x")).await;
    let (visitor, other) = (Visitor::signed_in(&service).await, Visitor::signed_in(&service).await);
    let (path, proof) = (format!("/ui/plans/{}/apply", plan.id()), format!("proof={}", visitor.proof));
    for forged in [
        visitor.form(&path, ""),
        other.form(&path, &proof),
        visitor.form(&path, &proof).header("origin", "http://elsewhere.example"),
        visitor.form(&path, &proof).header("sec-fetch-site", "same-site"),
        visitor.form("/ui/sign-in", &format!("token={TOKEN}")).header("sec-fetch-site", "cross-site"),
    ] {
        assert_eq!(Answer::to(forged).await.status, 403);
    }
    assert_eq!(service.get("/applies").await["items"], json!([]));

    let (first, second) = (visitor.send(&path, "").await, visitor.send(&path, "").await);
    assert!(header(&first, "location").starts_with("/ui/applies/"));
    assert_eq!(header(&first, "location"), header(&second, "location"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_session_ends_with_a_sign_out_and_with_its_token() {
    let service = Service::start().await;
    let viewer = service.issue("viewer", None).await;
    let (leaving, staying) = (Visitor::signed_in(&viewer).await, Visitor::signed_in(&viewer).await);
    leaving.send("/ui/sign-out", "").await;
    assert_eq!([leaving.get("/ui").await.status, staying.get("/ui").await.status], [303, 200]);
    let token = &each(&service.get("/tokens").await["items"], &["id"])[0];
    assert!(service.delete(&format!("/tokens/{token}")).await.status < 300);
    assert_eq!(staying.get("/ui").await.status, 303);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_session_has_its_tokens_role_and_scope() {
    let service = Service::start().await;
    let (own, foreign) = (service.workspace("own"), service.workspace("foreign"));
    own.apply(data("a", "x")).await;
    let (plan, hidden) = (own.plan(data("a", "y")).await, foreign.plan(data("a", "x")).await);
    let (hidden_apply, hidden_check) = (foreign.carry_out(&hidden).await, foreign.drift().await);
    let visitor = Visitor::signed_in(&service.issue("viewer", Some(&["own"])).await).await;

    assert!(!visitor.read("/ui").await.contains("foreign"));
    assert!(!visitor.read(&format!("/ui/plans/{}", plan.id())).await.contains("/apply"));
    for below in ["", "/applies", "/drift", "/history", "/history/diff?to=1"] {
        assert_eq!(visitor.get(&format!("/ui/workspaces/foreign{below}")).await.status, 403, "{below}");
    }
    for (section, job) in [("plans", hidden), ("applies", hidden_apply), ("drift", hidden_check)] {
        assert_eq!(visitor.get(&format!("/ui/{section}/{}", job.id())).await.status, 404, "{section}");
    }
    assert_eq!(visitor.get("/ui/audit").await.status, 403);
    let forms =
        ["plan", "drift", "drift/revert", "drift/accept", "drift/adopt"].map(|it| format!("workspaces/own/{it}"));
    for form in forms.into_iter().chain(["approve", "apply"].map(|it| format!("plans/{}/{it}", plan.id()))) {
        assert_eq!(visitor.send(&format!("/ui/{form}"), "").await.status, 403, "{form}");
    }
    assert_eq!(service.get("/audit?action=access_denied").await["items"].as_array().unwrap().len(), 13);
}
