//! An AWS account of its own on moto. The plugin reaches it through a proxy, which can hold back answers. The test
//! asks moto itself.

use axum::body::{Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use regex::Regex;
use reqwest::RequestBuilder;
use tokio::sync::watch;

use super::hcl;
use crate::support::receiver::host;
use crate::support::{eventually, provided};

pub const REGION: &str = "eu-west-1";
const SERVICES: [&str; 5] = ["ec2", "iam", "lambda", "s3", "sts"];
pub const TRUST: &str = r#"jsonencode({ Version = "2012-10-17", Statement = [
  { Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }
] })"#;

#[derive(Clone)]
pub struct Account {
    proxy: String,
    id: String,
    http: reqwest::Client,
    traffic: watch::Sender<Traffic>,
}

#[derive(Default)]
struct Traffic {
    /// The body of each request that moto has answered.
    bodies: Vec<Bytes>,
    holds_creates: bool,
    /// A request that has this text is never answered.
    stalls: Option<String>,
}

impl Account {
    pub async fn open() -> Self {
        let mut account = Self {
            proxy: String::new(),
            id: rand::random_range(100_000_000_000_u64..1_000_000_000_000).to_string(),
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client"),
            traffic: watch::Sender::default(),
        };
        account.proxy = host(|_| axum::Router::new().fallback(forward).with_state(account.clone())).await;
        account
    }

    /// These blocks, with a provider that calls the proxy and nothing else.
    pub fn document(&self, blocks: &str) -> String {
        self.document_with(&format!(r#"region = "{REGION}""#), blocks)
    }

    pub fn document_with(&self, settings: &str, blocks: &str) -> String {
        let url = &self.proxy;
        let endpoints = SERVICES.map(|service| format!(r#"{service} = "{url}";"#)).concat();
        hcl(&format!(
            r#"provider "aws" {{
              {settings}; access_key = "test-access-key"; secret_key = "test-secret-key"
              skip_metadata_api_check = true; s3_use_path_style = true; https_proxy = "{url}"; max_retries = 2
              endpoints {{; {endpoints} }}
            }};{blocks};"#
        ))
    }

    /// The same provider, as a stored connection.
    pub fn connection(&self) -> serde_json::Value {
        serde_json::json!({
            "region": REGION, "access_key": "test-access-key", "secret_key": "test-secret-key",
            "skip_metadata_api_check": "true", "https_proxy": self.proxy,
            "endpoints": [serde_json::Value::from_iter(SERVICES.map(|service| (service, &*self.proxy)))],
        })
    }

    /// While this is set, a create takes effect and its answer waits.
    pub fn hold_creates(&self, holds: bool) {
        self.traffic.send_modify(|traffic| traffic.holds_creates = holds);
    }

    pub fn stall_requests_with(&self, text: &str) {
        self.traffic.send_modify(|traffic| traffic.stalls = Some(text.to_owned()));
    }

    pub fn bodies(&self) -> Vec<Bytes> {
        self.traffic.borrow().bodies.clone()
    }

    /// How often the plugin has called this action of EC2 or IAM.
    pub fn count(&self, action: &str) -> usize {
        self.bodies().iter().filter(|body| body.starts_with(format!("Action={action}&").as_bytes())).count()
    }

    pub async fn reached(&self, action: &str) {
        eventually(action, async || (self.count(action) > 0).then_some(())).await;
    }

    pub async fn get(&self, service: &str, path: &str) -> Bytes {
        send(self.request(Method::GET, path), service).await
    }

    pub async fn make_bucket(&self, name: &str) {
        let place = format!("<LocationConstraint>{REGION}</LocationConstraint>");
        let body = format!("<CreateBucketConfiguration>{place}</CreateBucketConfiguration>");
        send(self.request(Method::PUT, &format!("/{name}")).body(body), "s3").await;
    }

    /// Calls an action of EC2 or IAM, and gives the text of each `element` of the answer.
    pub async fn query(&self, service: &str, action: &str, element: &str) -> Vec<String> {
        let version = if service == "ec2" { "2016-11-15" } else { "2010-05-08" };
        let request = self.request(Method::POST, "/").header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let answer = send(request.body(format!("Action={action}&Version={version}")), service).await;
        let pattern = Regex::new(&format!("<{element}>(.*?)</{element}>")).expect("a pattern");
        pattern.captures_iter(&String::from_utf8_lossy(&answer)).map(|found| found[1].to_owned()).collect()
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, provided("TRUEUP_TEST_MOTO") + path).header("x-moto-account-id", &self.id)
    }
}

async fn send(request: RequestBuilder, service: &str) -> Bytes {
    let scope = format!("AWS4-HMAC-SHA256 Credential=test/20300101/{REGION}/{service}/aws4_request, Signature=0");
    let answer = request.header(header::AUTHORIZATION, scope).send().await.expect("moto answers");
    let (status, body) = (answer.status(), answer.bytes().await.expect("moto answers in full"));
    assert!(status.is_success(), "{body:?}");
    body
}

async fn forward(State(account): State<Account>, request: Request) -> (StatusCode, HeaderMap, Bytes) {
    let (mut head, body) = request.into_parts();
    if head.method == Method::CONNECT {
        return (StatusCode::FORBIDDEN, HeaderMap::new(), Bytes::new());
    }
    let body = to_bytes(body, usize::MAX).await.expect("a whole request");
    if account.traffic.borrow().stalls.as_ref().is_some_and(|text| String::from_utf8_lossy(&body).contains(text)) {
        return std::future::pending().await;
    }
    for name in [header::HOST, header::EXPECT, header::TRANSFER_ENCODING] {
        head.headers.remove(name);
    }
    let onward = account.request(head.method, &head.uri.to_string()).headers(head.headers).body(body.clone());
    let answer = onward.send().await.expect("moto answers");
    let answer = (answer.status(), answer.headers().clone(), answer.bytes().await.expect("moto answers in full"));
    let is_create = body.starts_with(b"Action=Create");
    account.traffic.send_modify(|traffic| traffic.bodies.push(body));
    account.traffic.subscribe().wait_for(|traffic| !(is_create && traffic.holds_creates)).await.expect("a sender");
    answer
}
