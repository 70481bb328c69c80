//! The proxy that this process's environment names for HTTPS.

use std::error::Error;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Proxy, Url};

use super::error::SetupError;
use super::guard::{self, Guard, is_loopback};

/// Behind a proxy, a name server may never answer for outside names.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// The proxy of `HTTPS_PROXY`, unless `NO_PROXY` exempts the endpoint or it is on this machine.
pub fn of_environment(endpoint: &Url) -> Result<Option<Proxy>, SetupError> {
    let variable = |name: &str| {
        let values = [name.to_owned(), name.to_lowercase()].map(|name| std::env::var(name).unwrap_or_default());
        values.into_iter().find(|value| !value.is_empty()).unwrap_or_default()
    };
    let exempt = variable("NO_PROXY");
    // The matcher lets `*` stand for names only, and Go's clients for addresses too.
    if exempt.split(',').any(|entry| entry.trim() == "*") {
        return Ok(None);
    }
    let rules = Matcher::builder().https(variable("HTTPS_PROXY")).no(exempt).build();
    let target = endpoint.origin().ascii_serialization().parse().ok().filter(|_| !is_loopback(endpoint));
    let Some(chosen) = target.and_then(|target| rules.intercept(&target)) else { return Ok(None) };
    let named = |cause: String| SetupError(format!("HTTPS_PROXY applies, and {cause}"));
    let mut url: Url = chosen.uri().to_string().parse().map_err(|_| named("is not a URL".to_owned()))?;
    if let Some((user, password)) = chosen.raw_auth() {
        _ = (url.set_username(user), url.set_password(Some(password)));
    }
    let proxy = at(url, endpoint).map_err(|error| named(error.0))?;
    Ok(Some(chosen.basic_auth().cloned().into_iter().fold(proxy, Proxy::custom_http_auth)))
}

/// A proxy for the calls to `endpoint`, if the guard allows both.
pub fn at(mut url: Url, endpoint: &Url) -> Result<Proxy, SetupError> {
    let guard = Guard::of_process();
    if matches!(url.scheme(), "socks5" | "socks5h") {
        // Its host is read as that of an HTTP URL, so that the guard knows every spelling of an address.
        let host = format!("http://{}", url.host_str().unwrap_or_default()).parse();
        guard.check_url(&host.map_err(|_| SetupError("the proxy has no host".into()))?)?;
        // As in Go, the proxy resolves the endpoint's name.
        _ = url.set_scheme("socks5h");
    } else {
        guard.check_url(&url)?;
    }
    guard.check_proxied(endpoint)?;
    Proxy::all(url).map_err(|_| SetupError("the proxy's URL cannot be used".into()))
}

/// Awaits a connection through a proxy, unless `host` has a link-local or metadata address here. The proxy resolves
/// the name by itself, and would then likely reach its own metadata service.
pub async fn connect_checked<T>(
    host: String,
    connection: impl Future<Output = Result<T, Box<dyn Error + Send + Sync>>>,
) -> Result<T, Box<dyn Error + Send + Sync>> {
    let lookup = tokio::net::lookup_host((host.trim_matches(['[', ']']), 0));
    if let Ok(Ok(mut addresses)) = tokio::time::timeout(LOOKUP_TIMEOUT, lookup).await {
        addresses.try_for_each(|address| guard::check_address(address.ip()))?;
    }
    connection.await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_connection_is_started_for_a_link_local_host() {
        for (host, is_allowed) in [("169.254.0.7", false), ("[fe80::1]", false), ("127.0.0.1", true)] {
            assert_eq!(connect_checked(host.into(), async { Ok(()) }).await.is_ok(), is_allowed, "{host}");
        }
    }
}
