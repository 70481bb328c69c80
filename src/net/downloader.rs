//! Downloads from hosts that another party names, as a registry names the host of a package.

use std::time::Duration;

use reqwest::header::LOCATION;
use reqwest::{Response, Url};

use super::client::CONNECT_TIMEOUT;
use super::error::{SetupError, TransportError, root_cause};
use super::guard::{self, Guard, is_loopback};
use super::tls::Tls;

const MAX_REDIRECTS: usize = 10;
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// It follows redirects, and each of them passes the guard. It uses the proxy of this process's environment.
#[derive(Clone)]
pub struct Downloader {
    http: reqwest::Client,
    has_proxy: bool,
    allows_loopback: bool,
}

impl Downloader {
    /// Only what starts at a loopback URL may lead to one, or go without TLS.
    pub fn starting_at(url: &Url) -> Result<Self, SetupError> {
        let allows_loopback = is_loopback(url);
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let has_proxy =
            !allows_loopback && ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"].into_iter().any(is_set);
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(Tls::default().configuration()?)
            .dns_resolver(guard::Resolver)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .user_agent(concat!("trueup/", env!("CARGO_PKG_VERSION")));
        let http = if has_proxy { builder } else { builder.no_proxy() }.build();
        Ok(Self {
            http: http.map_err(|error| SetupError(root_cause(&error.without_url())))?,
            has_proxy,
            allows_loopback,
        })
    }

    /// The answer, with its body unread. `token` goes to the origin of `url` alone. An error names the host.
    pub async fn get(&self, url: &Url, token: Option<&str>) -> Result<Response, String> {
        let mut next = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let host = next.host_str().unwrap_or_default().to_owned();
            self.check(&next).map_err(|error| format!("{host}: {error}"))?;
            let mut request = self.http.get(next.clone());
            if let Some(token) = token.filter(|_| next.origin() == url.origin()) {
                request = request.bearer_auth(token.trim());
            }
            let answer = request.send().await.map_err(|error| format!("{host}: {}", TransportError::from(error)))?;
            let location = answer.headers().get(LOCATION).filter(|_| answer.status().is_redirection());
            match location.and_then(|location| next.join(location.to_str().ok()?).ok()) {
                Some(target) => next = target,
                None => return Ok(answer),
            }
        }
        Err(format!("{}: it redirects more than {MAX_REDIRECTS} times", url.host_str().unwrap_or_default()))
    }

    fn check(&self, url: &Url) -> Result<(), SetupError> {
        match is_loopback(url) {
            true if !self.allows_loopback => return Err(SetupError("another host may not lead to this one".into())),
            false if url.scheme() != "https" => return Err(SetupError("the download is not over HTTPS".into())),
            _ => {}
        }
        Guard::of_process().check_url(url)?;
        if self.has_proxy { Guard::of_process().check_proxied(url) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_needs_tls_and_cannot_lead_from_elsewhere_to_this_machine() {
        let allows = |start: &str, next: &str| {
            Downloader::starting_at(&start.parse().unwrap()).unwrap().check(&next.parse().unwrap()).is_ok()
        };
        assert!(allows("https://a.example", "https://b.example") && allows("http://localhost", "http://127.0.0.1:1"));
        assert!(!allows("https://a.example", "http://b.example") && !allows("https://a.example", "https://[::1]"));
    }
}
