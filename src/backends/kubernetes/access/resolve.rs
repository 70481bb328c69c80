//! Works out where a cluster is and how to sign in, from settings, kubeconfigs and the host.

use reqwest::Url;

use super::exec::Exec;
use super::kubeconfig;
use super::settings::{Login, PartialAccess};
use crate::backends::toolkit::{Settings, invalid};
use crate::engine::BackendError;
use crate::net::{Identity, Tls};

pub struct Access {
    pub endpoint: Url,
    pub tls: Tls,
    pub proxy: Option<Url>,
    pub login: Login,
}

impl Access {
    pub async fn resolve(settings: Settings<'_>) -> Result<Self, BackendError> {
        let written = PartialAccess::from_settings(settings)?;
        let from_files = kubeconfig::load(settings, &written).await?;
        let endpoint = endpoint(&written.host.or(from_files.host).ok_or_else(no_host)?)?;
        let identity = match (written.certificate.or(from_files.certificate), written.key.or(from_files.key)) {
            (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
            (None, None) => None,
            _ => return Err(BackendError::rejected("client_certificate and client_key must be given together")),
        };
        let proxy = written.proxy.or(from_files.proxy).map(|proxy| proxy.parse()).transpose();
        let own = written.login.or(from_files.login);
        let stored = || settings.context.command.clone().map(Exec::stored).map(Login::Exec);
        let (is_stored, login) = (own.is_none(), own.or_else(stored).unwrap_or(Login::Nothing));
        match &login {
            Login::Nothing => {}
            _ if is_unencrypted(&endpoint) => {
                return Err(invalid("host", "is plain http, which would show the credentials to the network"));
            }
            Login::Exec(_) if is_stored => {}
            Login::Exec(_) => settings.context.require_host("The credentials that an exec command prints")?,
            Login::Token(_) | Login::Password { .. } => {}
        }
        Ok(Self {
            endpoint,
            tls: Tls {
                trust: written.trust.or(from_files.trust).unwrap_or_default(),
                server_name: written.server_name.or(from_files.server_name),
                identity,
            },
            proxy: proxy.map_err(|error| invalid("proxy_url", format!("is not a URL: {error}")))?,
            login,
        })
    }
}

fn endpoint(host: &str) -> Result<Url, BackendError> {
    let spelled_out = if host.contains("://") { host.to_owned() } else { format!("https://{host}") };
    let url = Url::parse(&spelled_out).map_err(|error| invalid("host", format!("is not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err(invalid("host", "must be a URL with no user, password, query or fragment"));
    }
    Ok(url)
}

fn is_unencrypted(endpoint: &Url) -> bool {
    let host = endpoint.host_str().unwrap_or_default().trim_matches(['[', ']']);
    endpoint.scheme() == "http"
        && host != "localhost"
        && !host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

fn no_host() -> BackendError {
    BackendError::rejected(
        "Nothing says where the cluster is. Set host or config_path in the provider block, or store a connection for \
         this workspace. The server's own KUBE_* variables count only once an admin turns on its host_credentials setting",
    )
}
