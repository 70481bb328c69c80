//! The HTTP client.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, StatusCode, Url};

use super::error::{SendOutcome, SetupError, TransportError, root_cause};
use super::guard::{self, Guard};
use super::tls::Tls;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Servers commonly give up after a minute. Waiting longer lets their own error arrive.
const CALL_TIMEOUT: Duration = Duration::from_secs(75);
const LARGEST_ANSWER: usize = 512 << 20;

/// A client of one endpoint. It follows no redirect and uses no proxy but the one it is given.
#[derive(Clone)]
pub struct Client {
    endpoint: Url,
    http: reqwest::Client,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(endpoint: Url, tls: &Tls, proxy: Option<Url>) -> Result<Self, SetupError> {
        let unusable = |error: reqwest::Error| SetupError(root_cause(&error.without_url()));
        let guard = Guard::of_process();
        guard.check_url(&endpoint)?;
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.configuration()?)
            .dns_resolver(guard::Resolver)
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .user_agent(concat!("trueup/", env!("CARGO_PKG_VERSION")));
        if let Some(proxy) = proxy {
            let proxy = checked_proxy(guard, proxy)?;
            guard.check_proxied(&endpoint)?;
            builder = builder.proxy(reqwest::Proxy::all(proxy).map_err(unusable)?);
        }
        Ok(Self { endpoint, http: builder.build().map_err(unusable)? })
    }

    /// A request for a path below the endpoint. Each segment is escaped.
    pub fn request(&self, method: Method, segments: impl IntoIterator<Item = impl AsRef<str>>) -> RequestBuilder {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        self.http.request(method, url)
    }

    /// A request for the endpoint's own URL, with nothing appended.
    pub fn request_endpoint(&self, method: Method) -> RequestBuilder {
        self.http.request(method, self.endpoint.clone())
    }
}

/// Checks a proxy's own address. As with Terraform's providers, a SOCKS proxy resolves the endpoint's name itself.
fn checked_proxy(guard: Guard<'_>, mut proxy: Url) -> Result<Url, SetupError> {
    const SOCKS_PORT: u16 = 1080;
    let unusable = || SetupError("a proxy's URL must start with http, https or socks5, and name a host".into());
    match proxy.scheme() {
        "http" | "https" => guard.check_url(&proxy)?,
        "socks5" | "socks5h" => {
            // Only in an HTTP URL is every spelling of an address parsed as one.
            let as_http = format!("http://{}", proxy.host_str().unwrap_or_default());
            let as_http: Url = as_http.parse().map_err(|_| unusable())?;
            guard.check_url(&as_http)?;
            proxy.set_host(as_http.host_str()).map_err(|_| unusable())?;
            proxy.set_port(proxy.port().or(Some(SOCKS_PORT))).map_err(|()| unusable())?;
            proxy.set_scheme("socks5h").map_err(|()| unusable())?;
        }
        _ => return Err(unusable()),
    }
    Ok(proxy)
}

/// Makes one attempt, and reads the whole answer.
pub async fn send(request: RequestBuilder) -> Result<Answer, TransportError> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > LARGEST_ANSWER {
            let cause = format!("the answer is over {} MiB", LARGEST_ANSWER >> 20);
            return Err(TransportError { outcome: SendOutcome::Unknown, is_untrusted: false, cause });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Answer { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
}

/// Makes one attempt, and leaves the answer's body unread.
pub async fn send_for_head(request: RequestBuilder) -> Result<Answer, TransportError> {
    let mut response = request.send().await?;
    Ok(Answer { status: response.status(), headers: std::mem::take(response.headers_mut()), body: Vec::new() })
}

impl Answer {
    /// The pause that `Retry-After` asks for, in seconds or until a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.headers.get("retry-after")?.to_str().ok()?;
        let until_then = || (DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()).to_std().ok();
        text.parse().ok().map(Duration::from_secs).or_else(until_then)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::{TcpListener, TcpSocket};

    use super::*;
    use crate::net::Trust;

    async fn get(url: String) -> Result<Answer, TransportError> {
        let tls = Tls { trust: Trust::Anyone, ..Tls::default() };
        send(Client::new(url.parse().unwrap(), &tls, None).unwrap().request(Method::GET, ["a/b"])).await
    }

    /// Calls a server that reads one request, writes `reply` and hangs up.
    async fn exchange(scheme: &str, reply: &'static str) -> Result<Answer, TransportError> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let serve = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert!(stream.read(&mut [0; 8192]).await.unwrap() > 0);
            stream.write_all(reply.as_bytes()).await.unwrap();
        };
        tokio::join!(get(url), serve).0
    }

    #[tokio::test]
    async fn a_refused_connection_was_never_sent() {
        let not_listening = TcpSocket::new_v4().unwrap();
        not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let error = get(format!("http://{}", not_listening.local_addr().unwrap())).await.err().unwrap();
        assert_eq!(error.outcome, SendOutcome::NeverSent, "{error}");
    }

    #[tokio::test]
    async fn a_missing_or_cut_off_answer_leaves_the_outcome_unknown() {
        for reply in ["", "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf"] {
            assert_eq!(exchange("http", reply).await.err().unwrap().outcome, SendOutcome::Unknown);
        }
    }

    #[tokio::test]
    async fn a_failed_handshake_is_final() {
        assert_eq!(
            exchange("https", "HTTP/1.1 400 Bad Request\r\n\r\n").await.err().unwrap().outcome,
            SendOutcome::Refused
        );
    }

    #[test]
    fn a_socks_proxy_gets_its_usual_port_and_resolves_names() {
        let checked = |url: &str| checked_proxy(Guard::of_process(), url.parse().unwrap()).ok().map(String::from);
        assert_eq!(checked("socks5://me:pw@127.1").as_deref(), Some("socks5h://me:pw@127.0.0.1:1080"));
        assert_eq!((checked("socks4://127.0.0.1"), checked("socks5:")), (None, None));
    }

    #[test]
    fn retry_after_may_be_a_date() {
        let pause = |date: &str| {
            let headers = HeaderMap::from_iter([(reqwest::header::RETRY_AFTER, date.parse().unwrap())]);
            Answer { status: StatusCode::TOO_MANY_REQUESTS, headers, body: Vec::new() }.retry_after()
        };
        assert!(pause("Fri, 01 Jan 2100 00:00:00 GMT").is_some_and(|pause| pause > CALL_TIMEOUT));
        assert_eq!(pause("Sun, 06 Nov 1994 08:49:37 GMT"), None);
    }

    #[tokio::test]
    async fn a_redirect_is_handed_back() {
        let reply = "HTTP/1.1 307 Moved\r\nlocation: /elsewhere\r\nretry-after: 3\r\ncontent-length: 0\r\n\r\n";
        let answer = exchange("http", reply).await.unwrap();
        assert_eq!((answer.status.as_u16(), answer.retry_after()), (307, Some(Duration::from_secs(3))));
    }
}
