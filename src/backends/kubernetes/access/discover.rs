//! Turns this machine's `KUBE_*` variables or kubeconfig into settings that name no file.

use super::resolve::Access;
use super::settings::{Login, VARIABLES, kubeconfig_paths};
use crate::backends::toolkit::Settings;
use crate::engine::{BackendError, Discovered};
use crate::model::{Type, Value};
use crate::net::Trust;

/// The settings that are not about access, and so are stored as given.
const KEPT: [&str; 2] = ["ignore_annotations", "ignore_labels"];

pub async fn discover(given: Settings<'_>) -> Result<Discovered, BackendError> {
    let (written, context) = (&with_kubectls_files(given), given.context);
    let Access { endpoint, tls, proxy, login } = Access::resolve(Settings::new(written, context, VARIABLES)).await?;
    let pem = |bytes: Vec<u8>| Value::from(&*String::from_utf8_lossy(&bytes));
    let mut settings = vec![("host", Value::from(endpoint.as_str().trim_end_matches('/')))];
    settings.extend(KEPT.map(|name| (name, given.written.get(name).clone())));
    settings.extend(tls.server_name.map(|name| ("tls_server_name", name.into())));
    settings.extend(proxy.map(|url| ("proxy_url", url.as_str().into())));
    match tls.trust {
        Trust::SystemRoots => {}
        Trust::Roots(roots) | Trust::ExtraRoots(roots) => settings.push(("cluster_ca_certificate", pem(roots))),
        Trust::Anyone => settings.push(("insecure", true.into())),
    }
    // A credential command replaces the user's own credentials, which would otherwise win over it.
    let (identity, login) = if context.command.is_some() { (None, Login::Nothing) } else { (tls.identity, login) };
    if let Some(identity) = identity {
        settings.extend([("client_certificate", pem(identity.certificate)), ("client_key", pem(identity.key))]);
    }
    let mut command = None;
    match login {
        Login::Nothing => {}
        Login::Token(token) => settings.push(("token", token.trim().into())),
        Login::Password { username, password } => {
            settings.extend([("username", username.into()), ("password", password.into())]);
        }
        Login::Exec(exec) => command = Some(exec.command),
    }
    Ok(Discovered { settings: Value::object(settings), command })
}

/// Adds kubectl's kubeconfig files if nothing says where the cluster is. The provider would give up, but a user means
/// the cluster that kubectl reaches.
fn with_kubectls_files(settings: Settings<'_>) -> Value {
    if settings.text("host").is_some() || !kubeconfig_paths(settings).is_empty() {
        return settings.written.clone();
    }
    let paths = settings.context.host_variable("KUBECONFIG").unwrap_or_else(|| "~/.kube/config".into());
    let paths = paths.split(':').filter(|path| !path.is_empty()).map(Value::from);
    Value::object(
        (settings.written.entries().iter().cloned()).chain([("config_paths".into(), Value::list(Type::String, paths))]),
    )
}
