//! Terraform's `http` backend, which GitLab and others serve.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use object_store::client::HttpRequestBody;
use percent_encoding::percent_decode_str;

use super::config::{Config, Names, misconfigured, url};
use super::transport::Transport;
use crate::engine::{BackendError, ErrorClass};
use crate::net::{Identity, Tls, Trust};

pub const NAMES: Names = Names {
    used: "address username password headers skip_cert_verification client_ca_certificate_pem \
           client_certificate_pem client_private_key_pem",
    without_effect: "update_method lock_address lock_method unlock_address unlock_method retry_max retry_wait_min \
                     retry_wait_max",
};

pub async fn read(config: Config<'_>, workspace: Option<&str>) -> Result<Vec<u8>, BackendError> {
    if workspace.is_some() {
        return Err(BackendError::rejected("the http backend has no workspaces"));
    }
    let setting = |name: &str| config.text_or(name, &[&format!("TF_HTTP_{}", name.to_uppercase())]);
    let trust = match setting("client_ca_certificate_pem") {
        _ if config.is_on("skip_cert_verification") => Trust::Anyone,
        Some(roots) => Trust::Roots(roots.into()),
        None => Trust::SystemRoots,
    };
    let identity = setting("client_certificate_pem").zip(setting("client_private_key_pem"));
    let identity = identity.map(|(certificate, key)| Identity { certificate: certificate.into(), key: key.into() });

    let mut address = url("address", &setting("address").ok_or_else(|| misconfigured("needs address"))?)?;
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let in_address =
        (!address.username().is_empty()).then(|| (decoded(address.username()), address.password().map(decoded)));
    _ = (address.set_username(""), address.set_password(None));
    let mut request = http::Request::get(address.as_str());
    if let Some((user, password)) = setting("username").map(|user| (user, setting("password"))).or(in_address) {
        let login = STANDARD.encode(format!("{user}:{}", password.unwrap_or_default()));
        request = request.header("authorization", format!("Basic {login}"));
    }
    let headers = config.inner("headers");
    for (name, _) in headers.written.entries() {
        request = request.header(name.as_str(), headers.text(name).unwrap_or_default());
    }
    let request =
        request.body(HttpRequestBody::empty()).map_err(|_| misconfigured("has a malformed header or address"))?;
    let answer = Transport::new(Tls { trust, identity, server_name: None }).send(request).await?;
    match answer.body.is_empty() {
        true => Err(BackendError::new(ErrorClass::Absent, "the address has no state")),
        false => Ok(answer.body),
    }
}
