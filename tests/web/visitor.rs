//! Someone with a session and no browser.

use reqwest::{RequestBuilder, redirect};

use crate::support::service::{Answer, Client};

pub struct Visitor {
    url: String,
    pub cookie: String,
    pub proof: String,
    http: reqwest::Client,
}

impl Visitor {
    pub fn stranger(client: &Client) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(redirect::Policy::none());
        Self {
            url: client.url.clone(),
            cookie: String::new(),
            proof: String::new(),
            http: http.build().expect("a client"),
        }
    }

    pub async fn signed_in(client: &Client) -> Self {
        let mut visitor = Self::stranger(client);
        let answer = visitor.send("/ui/sign-in", &format!("token={}", client.token)).await;
        visitor.cookie = between(&header(&answer, "set-cookie"), "", ";").to_owned();
        visitor.proof = between(&visitor.read("/ui").await, "name=\"proof\" value=\"", "\"").to_owned();
        visitor
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.http.get(format!("{}{path}", self.url)).header("cookie", &self.cookie)).await
    }

    /// Reads a page, which must exist.
    pub async fn read(&self, path: &str) -> String {
        let answer = self.get(path).await;
        assert_eq!(answer.status, 200, "{path}: {}", answer.text);
        answer.text
    }

    pub fn form(&self, path: &str, fields: &str) -> RequestBuilder {
        let request = self.http.post(format!("{}{path}", self.url)).header("cookie", &self.cookie);
        request.header("content-type", "application/x-www-form-urlencoded").body(fields.to_owned())
    }

    /// Submits a form as one of the session's own pages would.
    pub async fn send(&self, path: &str, fields: &str) -> Answer {
        Answer::to(self.form(path, &format!("proof={}&{fields}", self.proof))).await
    }
}

#[track_caller]
pub fn header(answer: &Answer, name: &str) -> String {
    let value = answer.headers.get(name).unwrap_or_else(|| panic!("no {name} in {answer:?}"));
    value.to_str().expect("text").to_owned()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).expect("both marks").0
}
