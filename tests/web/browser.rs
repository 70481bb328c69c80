//! Headless Chromium, which can reach loopback only.

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::process::Process;
use crate::support::service::{Answer, Client};
use crate::support::{eventually, provided};

/// WebDriver's code for the key.
pub const ENTER: char = '\u{e007}';
const SCREENS: [(&str, u32, u32); 2] = [("phone", 390, 844), ("desktop", 1200, 900)];

pub struct Browser {
    session: Client,
    _driver: Process,
    _scratch: TempDir,
}

impl Browser {
    pub async fn start(is_dark: bool) -> Self {
        let (program, scratch) = (provided("TRUEUP_TEST_CHROMEDRIVER"), TempDir::new().expect("a folder"));
        let mut driver = Process::spawn(Command::new(program).arg("--port=0").env("TMPDIR", scratch.path()));
        let port = driver.logged("started successfully on port ").await;
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--hide-scrollbars",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            // Over a pipe, the browser ends with its driver.
            "--remote-debugging-pipe",
            &format!("--blink-settings=preferredColorScheme={}", u8::from(!is_dark)),
        ];
        let server = Client::new(format!("http://127.0.0.1:{}", port.trim_end_matches('.')), "");
        let capabilities = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": arguments}}}});
        let id = server.post("/session", capabilities).await.ok()["value"]["sessionId"].take();
        let session = server.at(&format!("{}/session/{}", server.url, id.as_str().expect("an id")));
        Self { session, _driver: driver, _scratch: scratch }
    }

    pub async fn open(&self, url: &str) {
        self.session.post("/url", json!({"url": url})).await.ok();
    }

    pub async fn clear_cookies(&self) {
        self.session.post("/goog/cdp/execute", json!({"cmd": "Network.clearBrowserCookies", "params": {}})).await.ok();
    }

    pub async fn go_back(&self) {
        self.session.post("/back", json!({})).await.ok();
    }

    pub async fn evaluate(&self, expression: &str) -> Value {
        self.try_to_evaluate(expression).await.ok()["value"].take()
    }

    async fn try_to_evaluate(&self, expression: &str) -> Answer {
        self.session.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    /// Waits until the page shows all of these, and gives its text.
    pub async fn shows(&self, phrases: &[&str]) -> String {
        eventually(&format!("a page with {phrases:?}"), async || {
            let text = self.try_to_evaluate("document.body.innerText").await;
            let text = Vec::from_iter(text["value"].as_str()?.split_whitespace()).join(" ");
            phrases.iter().all(|phrase| text.contains(phrase)).then_some(text)
        })
        .await
    }

    /// Clicks the first link, button or label with these words.
    pub async fn click(&self, words: &str) {
        let path = format!("//*[self::a or self::button or self::label][normalize-space() = '{words}']");
        self.act("xpath", &path, "click", json!({})).await;
    }

    pub async fn type_into(&self, selector: &str, text: &str) {
        self.act("css selector", selector, "value", json!({"text": text})).await;
    }

    /// The element may be yet to come, and a live page may replace it at any time.
    async fn act(&self, language: &str, query: &str, action: &str, details: Value) {
        eventually(query, async || {
            let found = self.session.post("/element", json!({"using": language, "value": query})).await;
            let element = found["value"].as_object().filter(|_| found.status == 200)?.values().next()?.as_str()?;
            let done = self.session.post(&format!("/element/{element}/{action}"), details.clone()).await;
            (done.status == 200).then_some(())
        })
        .await;
    }

    /// The page must fit each screen, and hold no markup of a user's. It is saved where `SCREENSHOTS` names a folder.
    pub async fn inspect(&self, name: &str) {
        for (screen, width, height) in SCREENS {
            let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
            let resize = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size});
            self.session.post("/goog/cdp/execute", resize).await.ok();
            let widths = self.evaluate("[innerWidth, document.documentElement.scrollWidth]").await;
            assert_eq!(widths, json!([width, width]), "{name} on a {screen}");
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                let picture = self.session.get("/screenshot").await;
                let picture = BASE64_STANDARD.decode(picture["value"].as_str().expect("a screenshot")).expect("Base64");
                std::fs::write(Path::new(&folder).join(format!("{name}-{screen}.png")), picture).expect("a folder");
            }
        }
        assert_eq!(self.evaluate("document.querySelectorAll('main script, main img').length").await, 0, "{name}");
    }
}
