//! The test cluster, and a client of it that shares no code with trueup's.
//!
//! `TRUEUP_TEST_KUBERNETES` names a folder with these files:
//!
//! | File | Holds |
//! |---|---|
//! | `url`, `ca.crt` | the API server, whose certificate is for `127.0.0.1` and `kubernetes.test` |
//! | `admin.token` | the token of an admin |
//! | `client.crt`, `client.key` | the certificate of another admin |
//! | `kubeconfig` | the server and that certificate, by relative paths |

use std::path::PathBuf;

use reqwest::{Certificate, Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};

pub const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Cluster {
    pub url: String,
    pub token: String,
    pub folder: PathBuf,
    http: Client,
}

impl Cluster {
    pub fn connect() -> Self {
        let folder = PathBuf::from(super::provided("TRUEUP_TEST_KUBERNETES"));
        let read = |name| std::fs::read_to_string(folder.join(name)).expect("a file of the test cluster");
        let authority = Certificate::from_pem(read("ca.crt").as_bytes()).expect("a certificate");
        let http = Client::builder().no_proxy().tls_certs_only([authority]).build().expect("a client");
        Self { url: read("url"), token: read("admin.token"), folder, http }
    }

    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).expect("a file of the test cluster")
    }

    /// A `provider` block for the admin.
    pub fn provider(&self) -> String {
        self.provider_with_token(&self.token)
    }

    pub fn provider_with_token(&self, token: &str) -> String {
        let (host, authority) = (&self.url, self.file("ca.crt"));
        format!(
            "provider \"kubernetes\" {{\n  host = {host:?}\n  token = {token:?}\n  \
             cluster_ca_certificate = {authority:?}\n}}\n"
        )
    }

    /// The settings of a stored connection.
    pub fn connection(&self, token: &str) -> Value {
        json!({"host": self.url, "token": token, "cluster_ca_certificate": self.file("ca.crt")})
    }

    /// Makes a namespace that no other test uses.
    pub async fn namespace(&self) -> String {
        let name = super::unique("test-");
        self.create("/api/v1/namespaces", json!({"metadata": {"name": name}})).await;
        name
    }

    /// The token of a new account in `namespace`, which may do `verbs` to the config maps there and no more.
    pub async fn account(&self, namespace: &str, verbs: &[&str]) -> String {
        let (accounts, metadata) = (format!("/api/v1/namespaces/{namespace}/serviceaccounts"), json!({"name": "bot"}));
        let rbac = format!("/apis/{RBAC}/v1/namespaces/{namespace}");
        self.create(&accounts, json!({"metadata": metadata})).await;
        self.create(&format!("{rbac}/roles"), json!({"metadata": metadata})).await;
        let binding = json!({
            "metadata": metadata,
            "roleRef": {"kind": "Role", "name": "bot"},
            "subjects": [{"kind": "ServiceAccount", "name": "bot"}],
        });
        self.create(&format!("{rbac}/rolebindings"), binding).await;
        self.allow(namespace, verbs).await;
        let issued = self.create(&format!("{accounts}/bot/token"), json!({"spec": {}})).await;
        issued["status"]["token"].as_str().expect("a token").to_owned()
    }

    /// Changes what that account may do, and waits until it holds.
    pub async fn allow(&self, namespace: &str, verbs: &[&str]) {
        let rules = verbs.iter().map(|verb| json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": [verb]}));
        let role = format!("/apis/{RBAC}/v1/namespaces/{namespace}/roles/bot");
        self.patch(&role, json!({"rules": rules.collect::<Value>()})).await;
        for verb in ["get", "list", "create", "patch", "delete"] {
            let question = json!({"spec": {
                "user": format!("system:serviceaccount:{namespace}:bot"),
                "resourceAttributes": {"namespace": namespace, "resource": "configmaps", "verb": verb},
            }});
            super::eventually("the role to hold", async || {
                let answer = self.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", question.clone()).await;
                (answer["status"]["allowed"] == verbs.contains(&verb)).then_some(())
            })
            .await;
        }
    }

    /// The object or list at `path`, or `None` where there is none.
    pub async fn get(&self, path: &str) -> Option<Value> {
        let (status, body) = self.call(Method::GET, path, None).await;
        assert!(status.is_success() || status == StatusCode::NOT_FOUND, "GET {path}: {body}");
        status.is_success().then_some(body)
    }

    pub async fn create(&self, collection: &str, object: Value) -> Value {
        self.must(Method::POST, collection, Some(object)).await
    }

    /// Applies a JSON merge patch.
    pub async fn patch(&self, path: &str, patch: Value) -> Value {
        self.must(Method::PATCH, path, Some(patch)).await
    }

    /// A forced server-side apply.
    pub async fn apply(&self, path: &str, manager: &str, object: Value) {
        let request = self.request(Method::PATCH, &format!("{path}?force=true&fieldManager={manager}"));
        let request = request.header("content-type", "application/apply-patch+yaml");
        request.body(object.to_string()).send().await.and_then(Response::error_for_status).expect("an apply");
    }

    /// Deletes the object, and waits until it is gone.
    pub async fn delete(&self, path: &str) {
        self.must(Method::DELETE, path, None).await;
        super::eventually(&format!("{path} to go"), async || self.get(path).await.is_none().then_some(())).await;
    }

    pub async fn must(&self, method: Method, path: &str, body: Option<Value>) -> Value {
        let (status, answer) = self.call(method.clone(), path, body).await;
        assert!(status.is_success(), "{method} {path}: {answer}");
        answer
    }

    /// A request with the admin's token.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> (StatusCode, Value) {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let mut request = self.request(method, path);
        if let Some(body) = body {
            request = request.header("content-type", content_type).body(body.to_string());
        }
        let answer = request.send().await.expect("the test cluster answers");
        let status = answer.status();
        let text = answer.text().await.expect("the test cluster answers in full");
        (status, serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }
}
