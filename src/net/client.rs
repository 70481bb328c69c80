//! The HTTP client.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use tower::util::MapFutureLayer;

use super::error::{SendOutcome, SetupError, TransportError, root_cause};
use super::guard::{self, Guard};
use super::proxy;
use super::tls::Tls;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Servers commonly give up after a minute. Waiting longer lets their own error arrive.
const CALL_TIMEOUT: Duration = Duration::from_secs(75);
const LARGEST_ANSWER: usize = 512 << 20;

/// A client of one endpoint. It follows no redirect. Unless it is given a proxy, it uses that of `HTTPS_PROXY`.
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
        Guard::of_process().check_url(&endpoint)?;
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.configuration()?)
            .dns_resolver(guard::Resolver)
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .user_agent(concat!("trueup/", env!("CARGO_PKG_VERSION")));
        let proxy = match proxy {
            Some(url) => Some(proxy::at(url, &endpoint)?),
            None => proxy::of_environment(&endpoint)?,
        };
        if let Some(proxy) = proxy {
            let host = endpoint.host_str().unwrap_or_default().to_owned();
            let check = MapFutureLayer::new(move |connection| proxy::connect_checked(host.clone(), connection));
            builder = builder.proxy(proxy).connector_layer(check);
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

/// Makes one attempt, and reads the whole answer.
pub async fn send(request: RequestBuilder) -> Result<Answer, TransportError> {
    read(request.send().await?).await
}

/// Makes one attempt. The body of a success is left to the caller, and any other answer is read whole.
pub async fn send_for_stream(request: RequestBuilder) -> Result<Result<Response, Answer>, TransportError> {
    let response = request.send().await?;
    Ok(if response.status().is_success() { Ok(response) } else { Err(read(response).await?) })
}

async fn read(mut response: Response) -> Result<Answer, TransportError> {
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

    #[tokio::test]
    async fn a_socks_proxy_is_given_the_name_to_resolve() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = format!("socks5://{}", listener.local_addr().unwrap()).parse().ok();
        let client = Client::new("http://localhost:81".parse().unwrap(), &Tls::default(), proxy).unwrap();
        let serve = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            let steps: [(&[u8], &[u8]); 3] = [
                (b"\x05\x01\x00", b"\x05\x00"),
                (b"\x05\x01\x00\x03\x09localhost\x00\x51", b"\x05\x00\x00\x01\0\0\0\0\0\0"),
                (b"GET /a ", b"HTTP/1.1 204 No Content\r\n\r\n"),
            ];
            for (expected, reply) in steps {
                let mut request = vec![0; expected.len()];
                stream.read_exact(&mut request).await.unwrap();
                assert_eq!(request, expected);
                stream.write_all(reply).await.unwrap();
            }
            stream
        };
        assert_eq!(tokio::join!(send(client.request(Method::GET, ["a"])), serve).0.unwrap().status, 204);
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
