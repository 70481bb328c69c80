use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;
use crate::backends::toolkit::Settings;
use crate::engine::{BackendError, ConnectContext, OtherWorkspaces, ProtectedObject};
use crate::model::{FilePath, Str, UniqueKey, Value};

struct Nobody;

#[async_trait::async_trait]
impl OtherWorkspaces for Nobody {
    async fn shared_outputs(&self, _: &str) -> Result<BTreeMap<Str, Value>, BackendError> {
        Ok(BTreeMap::new())
    }

    async fn manage(&self, _: &str, _: &UniqueKey) -> Result<bool, BackendError> {
        Ok(false)
    }

    async fn protected_objects(&self) -> Result<Vec<ProtectedObject>, BackendError> {
        Ok(Vec::new())
    }
}

/// Resolves `settings` beside an uploaded `kube/config`, whose only user is `user`. Nothing is called.
async fn resolve(settings: &[(&str, &str)], user: &str) -> Result<Access, BackendError> {
    let kubeconfig = format!(
        "\u{feff}current-context: one\r\npreferences: {{}}\r\nusers:\r\n- name: me\r\n  user: {user}\r\n\
         contexts: [{{name: one, context: {{cluster: a, user: me}}}}, {{name: two, context: {{cluster: b, user: me}}}}]\r\n\
         clusters: [{{name: a, cluster: {{server: 'https://a.test'}}}}, {{name: b, cluster: {{server: 'https://b.test'}}}}]"
    );
    let utf16 = Vec::from_iter(kubeconfig.encode_utf16().flat_map(u16::to_le_bytes));
    let files = [
        ("kube/config", kubeconfig.as_bytes()),
        ("kube/token", b"from-a-file"),
        ("kube/utf16", &utf16),
        ("kube/unmarked", &utf16[2..]),
    ];
    let files = files.map(|(path, bytes)| (FilePath::new(path).unwrap(), bytes.into()));
    let context = ConnectContext::new(Arc::new(files.into()), FilePath::ROOT, false, Arc::new(Nobody));
    let written = settings.iter().fold(schema().empty_value(), |all, (name, text)| all.with(name, (*text).into()));
    Access::resolve(Settings::new(&written, &context, VARIABLES)).await
}

const FILE: (&str, &str) = ("config_path", "kube/config");

#[tokio::test]
async fn the_block_overrides_the_kubeconfig() {
    for (settings, user, endpoint, token) in [
        (&[FILE][..], "{token: filed}", "https://a.test/", "filed"),
        (&[("config_path", "kube/utf16")], "{token: filed}", "https://a.test/", "filed"),
        (&[FILE], "{tokenFile: token}", "https://a.test/", "from-a-file"),
        (&[FILE, ("config_context", "two")], "{token: filed}", "https://b.test/", "filed"),
        (&[FILE, ("config_context_cluster", "b")], "{token: filed}", "https://b.test/", "filed"),
        (&[FILE, ("host", "C.test:443"), ("token", "mine")], "{tokenFile: /unused}", "https://c.test/", "mine"),
    ] {
        let access = resolve(settings, user).await.unwrap();
        assert_eq!(access.endpoint.as_str(), endpoint);
        assert!(matches!(access.login, Login::Token(found) if found == token), "{settings:?} {user}");
    }
}

#[tokio::test]
async fn wrong_or_closed_settings_are_refused_with_their_cause() {
    for (settings, user, cause) in [
        (&[][..], "{}", "Set host or config_path"),
        (&[("host", ""), ("token", "hunter2")], "{}", "Set host or config_path"),
        (&[("host", "https://me:hunter2@a.test")], "{}", "no user, password"),
        (&[("host", "http://a.test"), ("token", "hunter2")], "{}", "plain http"),
        (&[("host", "a.test"), ("client_key", "hunter2")], "{}", "given together"),
        (&[("config_path", "~/.kube/config")], "{}", "host_credentials"),
        (&[("config_path", "kube/unmarked")], "{}", "neither UTF-8 nor UTF-16"),
        (&[("config_path", "missing")], "{}", "not among the uploaded files"),
        (&[FILE, ("config_context", "three")], "{}", r#"no context "three"; it has ["one", "two"]"#),
        (&[FILE], "{tokenFile: /outside/token}", "host_credentials"),
        (&[FILE], "{client-key: ../../key}", "host_credentials"),
        (&[FILE], "{exec: {apiVersion: v1, command: 'true'}}", "host_credentials"),
        (&[FILE], "{auth-provider: {name: gcp}}", "auth-provider"),
        (&[FILE], "{token: hunter2, as: someone}", "does not impersonate"),
        (&[FILE], "{client-key-data: hunter2!}", "not Base64"),
        (&[FILE], "{token: [hunter2]}", "not a valid kubeconfig at line 5"),
    ] {
        let message = resolve(settings, user).await.err().unwrap().message;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{settings:?} {user}: {message}");
    }
}
