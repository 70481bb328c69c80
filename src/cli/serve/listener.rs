//! Accepts the API's connections, with TLS if there is a certificate, and within limits.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

/// Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// This also closes an idle connection, so it is longer than the time for which clients and proxies keep theirs.
const HEADER_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the requests in flight get at shutdown.
const REQUEST_GRACE: Duration = Duration::from_secs(10);
/// A renewed certificate is picked up within this time.
const RELOAD_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, clap::Args)]
pub(super) struct TlsArgs {
    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, env = "TRUEUP_TLS_CERT", requires = "tls_key", value_name = "FILE")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM
    #[arg(long, env = "TRUEUP_TLS_KEY", requires = "tls_cert", value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

pub(super) struct Listener {
    socket: TcpListener,
    files: TlsArgs,
    tls: Option<TlsAcceptor>,
    loaded_at: Instant,
}

impl TlsArgs {
    fn load(&self) -> Result<Option<TlsAcceptor>> {
        let (Some(chain_file), Some(key_file)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let read = |file: &PathBuf| std::fs::read(file).with_context(|| format!("cannot read {}", file.display()));
        let chain = CertificateDer::pem_slice_iter(&read(chain_file)?).collect::<Result<Vec<_>, _>>().ok();
        let chain = (chain.filter(|chain| !chain.is_empty()))
            .with_context(|| format!("{} holds no certificate in PEM", chain_file.display()))?;
        // The parser's own error can quote a line of the key.
        let key = (PrivateKeyDer::from_pem_slice(&read(key_file)?).ok())
            .with_context(|| format!("{} holds no unencrypted private key in PEM", key_file.display()))?;
        let configuration = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .with_context(|| format!("{} does not go with {}", key_file.display(), chain_file.display()))?;
        Ok(Some(Arc::new(configuration).into()))
    }
}

impl Listener {
    pub async fn bind(address: &str, files: &TlsArgs) -> Result<Self> {
        let tls = files.load()?;
        let socket = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        if tls.is_none() && !socket.local_addr()?.ip().is_loopback() {
            tracing::warn!("tokens will cross the network in the clear, unless a proxy adds TLS. See --tls-cert");
        }
        Ok(Self { socket, files: files.clone(), tls, loaded_at: Instant::now() })
    }

    /// How a client on this machine reaches it.
    pub fn local_url(&self) -> Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        Ok(format!("{scheme}://{}", reachable(self.socket.local_addr()?)))
    }

    pub async fn serve(mut self, router: Router, shutdown: &CancellationToken) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = shutdown.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.socket.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => _ = connections.spawn(accept(stream, self.tls(), router.clone(), shutdown.clone())),
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        }
        drop(self.socket);
        _ = timeout(REQUEST_GRACE, async { while connections.join_next().await.is_some() {} }).await;
    }

    fn tls(&mut self) -> Option<TlsAcceptor> {
        if self.loaded_at.elapsed() > RELOAD_INTERVAL {
            self.loaded_at = Instant::now();
            match self.files.load() {
                Ok(tls) => self.tls = tls,
                Err(error) => tracing::warn!("keeping the old certificate: {error:#}"),
            }
        }
        self.tls.clone()
    }
}

async fn accept(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router, shutdown: CancellationToken) {
    // An event is a small write, which must not wait for more.
    _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return serve_http(stream, router, shutdown).await };
    match timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await.unwrap_or_else(|late| Err(late.into())) {
        Ok(stream) => serve_http(stream, router, shutdown).await,
        Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
    }
}

/// Serves HTTP on one connection. Its errors are not logged, as the client sees them.
async fn serve_http(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router, shutdown: CancellationToken) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    tokio::pin!(connection);
    if shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_on_every_interface_is_reached_on_loopback() {
        for (bound, reached) in
            [("0.0.0.0:80", "127.0.0.1:80"), ("[::]:80", "[::1]:80"), ("10.0.0.7:80", "10.0.0.7:80")]
        {
            assert_eq!(reachable(bound.parse().unwrap()).to_string(), reached);
        }
    }
}
