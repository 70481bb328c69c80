//! The server's own calls behind `HTTPS_PROXY`.

use std::sync::{Arc, Mutex};

use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::support::receiver::{SECRET, host};
use crate::support::service::Service;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn calls_take_the_proxy_unless_they_are_exempt_or_the_guard_refuses_them() {
    let tunnels = Arc::new(Mutex::new(Vec::new()));
    let asked = tunnels.clone();
    let refuse = async move |request: Parts| {
        assert_eq!(request.method, Method::CONNECT);
        asked.lock().unwrap().push((request.uri.to_string(), request.headers["proxy-authorization"].clone()));
        StatusCode::FORBIDDEN
    };
    let proxy = host(|_| axum::Router::new().fallback(refuse)).await;
    let port = proxy.rsplit(':').next().unwrap();
    let mut service = Service::start().await;
    let mut command = service.command("serve");
    command.args(["--allow-outbound", "127.0.0.1,127.0.0.2"]).env("NO_PROXY", "::ffff:127.0.0.2");
    service.restart_with(command.env("HTTPS_PROXY", proxy.replace("//", "//user:secret@"))).await;

    // In this spelling an address does not count as this machine's, and still no call can leave it.
    let remote = |last: u8| format!("[::ffff:7f00:{last}]:{port}");
    let workspace = service.workspace("w");
    workspace.put("", json!({})).await.ok();
    for (target, is_proxied) in [(remote(1), true), (remote(2), false), (format!("127.0.0.1:{port}"), false)] {
        workspace.put("/notifications/hook", json!({"url": format!("https://{target}"), "secret": SECRET})).await.ok();
        workspace.post("/notifications/hook/test", Value::Null).await;
        let expected = is_proxied.then(|| (target.clone(), "Basic dXNlcjpzZWNyZXQ=".parse().unwrap()));
        assert_eq!(std::mem::take(&mut *tunnels.lock().unwrap()), Vec::from_iter(expected), "{target}");
    }
    let unlisted = json!({"url": format!("https://{}", remote(3)), "secret": SECRET});
    let refusal = workspace.put("/notifications/hook", unlisted).await;
    assert!(refusal.text.contains("allow-list") && tunnels.lock().unwrap().is_empty(), "{}", refusal.text);

    service.restart_with(command.env("NO_PROXY", "*")).await;
    let workspace = service.workspace("w");
    workspace.put("/notifications/hook", json!({"url": format!("https://{}", remote(1)), "secret": SECRET})).await.ok();
    workspace.post("/notifications/hook/test", Value::Null).await;
    assert_eq!(*tunnels.lock().unwrap(), []);
}
