//! The `provider "kubernetes"` block, and the `KUBE_*` variables that stand in for its arguments.

use regex::RegexSet;

use super::exec::Exec;
use crate::backends::toolkit::{Settings, Variables, invalid};
use crate::engine::{BackendError, CredentialCommand};
use crate::model::{Attribute, BlockSchema, NestedBlock, Type, Value};
use crate::net::Trust;

/// What goes into the `Authorization` header.
pub enum Login {
    Nothing,
    Token(String),
    Password { username: String, password: String },
    Exec(Exec),
}

/// What one source says: the `provider` block, or a kubeconfig.
#[derive(Default)]
pub(super) struct PartialAccess {
    pub host: Option<String>,
    pub trust: Option<Trust>,
    pub server_name: Option<String>,
    pub proxy: Option<String>,
    pub certificate: Option<Vec<u8>>,
    pub key: Option<Vec<u8>>,
    pub login: Option<Login>,
}

pub fn schema() -> BlockSchema {
    let text = |name| Attribute::optional(name, Type::String);
    let texts = |name| Attribute::optional(name, Type::list(Type::String));
    let exec = BlockSchema::new([
        Attribute::required("api_version", Type::String),
        texts("args"),
        Attribute::required("command", Type::String),
        Attribute::optional("env", Type::map(Type::String)).sensitive(),
    ]);
    let experiments = BlockSchema::new([Attribute::optional("manifest_resource", Type::Bool)]);
    BlockSchema::new([
        text("host").binds_connection(),
        Attribute::optional("insecure", Type::Bool).binds_connection(),
        text("cluster_ca_certificate").binds_connection(),
        text("tls_server_name").binds_connection(),
        // A proxy's URL may hold its password.
        text("proxy_url").binds_connection().sensitive(),
        text("config_path").binds_connection(),
        texts("config_paths").binds_connection(),
        text("config_context").binds_connection(),
        text("config_context_auth_info").binds_connection(),
        text("config_context_cluster").binds_connection(),
        text("token").sensitive(),
        text("username"),
        text("password").sensitive(),
        text("client_certificate"),
        text("client_key").sensitive(),
        texts("ignore_annotations").described("Regular expressions for annotations that belong to others."),
        texts("ignore_labels").described("Regular expressions for labels that belong to others."),
    ])
    .with_block(NestedBlock::list("exec", exec).at_most(1))
    .with_block(NestedBlock::list("experiments", experiments).at_most(1))
}

/// `KUBE_CONFIG_PATHS` is not here, because it holds a list.
pub const VARIABLES: Variables = &[
    ("host", "KUBE_HOST"),
    ("insecure", "KUBE_INSECURE"),
    ("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
    ("tls_server_name", "KUBE_TLS_SERVER_NAME"),
    ("proxy_url", "KUBE_PROXY_URL"),
    ("config_path", "KUBE_CONFIG_PATH"),
    ("config_context", "KUBE_CTX"),
    ("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
    ("config_context_cluster", "KUBE_CTX_CLUSTER"),
    ("token", "KUBE_TOKEN"),
    ("username", "KUBE_USER"),
    ("password", "KUBE_PASSWORD"),
    ("client_certificate", "KUBE_CLIENT_CERT_DATA"),
    ("client_key", "KUBE_CLIENT_KEY_DATA"),
];

pub fn patterns(settings: Settings<'_>, argument: &str) -> Result<RegexSet, BackendError> {
    RegexSet::new(strings(settings.written.get(argument)))
        .map_err(|error| invalid(argument, format!("holds a wrong regular expression: {error}")))
}

/// Either argument wins over both variables, and one path wins over a list.
pub(super) fn kubeconfig_paths(settings: Settings<'_>) -> Vec<String> {
    let listed = strings(settings.written.get("config_paths"));
    if !listed.is_empty() && settings.argument("config_path").is_none() {
        return listed;
    }
    match (settings.text("config_path"), settings.context.host_variable("KUBE_CONFIG_PATHS")) {
        (Some(path), _) => vec![path],
        (None, Some(paths)) => paths.split(':').map(Into::into).collect(),
        (None, None) => Vec::new(),
    }
}

impl PartialAccess {
    pub(super) fn from_settings(settings: Settings<'_>) -> Result<Self, BackendError> {
        let pem = |argument| settings.text(argument).map(String::into_bytes);
        let trust = match (settings.flag("insecure")?.unwrap_or(false), pem("cluster_ca_certificate")) {
            (true, Some(_)) => return Err(invalid("insecure", "would leave cluster_ca_certificate unused: drop one")),
            (true, None) => Some(Trust::Anyone),
            (false, roots) => roots.map(Trust::Roots),
        };
        Ok(Self {
            host: settings.text("host"),
            trust,
            server_name: settings.text("tls_server_name"),
            proxy: settings.text("proxy_url"),
            certificate: pem("client_certificate"),
            key: pem("client_key"),
            login: login(settings),
        })
    }
}

fn login(settings: Settings<'_>) -> Option<Login> {
    if let Some(token) = settings.text("token") {
        return Some(Login::Token(token));
    }
    if let Some(username) = settings.text("username") {
        return Some(Login::Password { username, password: settings.text("password").unwrap_or_default() });
    }
    let block = settings.written.get("exec").items().first()?;
    let variables = block.get("env").entries().iter();
    Some(Login::Exec(Exec {
        api_version: block.get("api_version").as_str()?.into(),
        command: CredentialCommand {
            program: block.get("command").as_str()?.into(),
            arguments: strings(block.get("args")),
            environment: variables.filter_map(|(name, set)| Some((name.to_string(), set.as_str()?.into()))).collect(),
        },
    }))
}

fn strings(list: &Value) -> Vec<String> {
    list.items().iter().filter_map(Value::as_str).map(Into::into).collect()
}
