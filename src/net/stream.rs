//! Connections for protocols other than HTTP.

use std::io;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::client::CONNECT_TIMEOUT;
use super::error::{SendOutcome, SetupError, TransportError};
use super::guard::Guard;
use super::tls::Tls;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Opens sockets. Each one passes the address guard, even if a server named the host.
pub struct Dialer {
    tls: Option<TlsConnector>,
    start_tls: Option<StartTls>,
}

/// For protocols that upgrade to TLS: the plain-text request for it, and the byte with which the server agrees.
pub struct StartTls {
    pub request: &'static [u8],
    pub consent: u8,
}

impl Dialer {
    pub fn new(tls: Option<&Tls>) -> Result<Self, SetupError> {
        let tls = tls.map(Tls::configuration).transpose()?.map(|mut configuration| {
            configuration.alpn_protocols.clear();
            Arc::new(configuration).into()
        });
        Ok(Self { tls, start_tls: None })
    }

    pub fn after(self, start_tls: StartTls) -> Self {
        Self { start_tls: Some(start_tls), ..self }
    }

    pub async fn dial(&self, host: &str, port: u16) -> Result<Box<dyn Stream>, TransportError> {
        let timed_out = |_| unsent(io::Error::other("it timed out"));
        tokio::time::timeout(CONNECT_TIMEOUT, self.open(host, port)).await.map_err(timed_out)?
    }

    async fn open(&self, host: &str, port: u16) -> Result<Box<dyn Stream>, TransportError> {
        let refused = |cause: String| TransportError { outcome: SendOutcome::Refused, is_untrusted: false, cause };
        let resolved = tokio::net::lookup_host((host, port)).await.map_err(unsent)?.collect();
        let allowed = Guard::of_process().admit(host, resolved).map_err(|error| refused(error.0))?;
        let mut socket = TcpStream::connect(allowed.as_slice()).await.map_err(unsent)?;
        socket.set_nodelay(true).map_err(unsent)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(socket)) };
        if let Some(StartTls { request, consent }) = self.start_tls {
            socket.write_all(request).await.map_err(unsent)?;
            if socket.read_u8().await.map_err(unsent)? != consent {
                return Err(refused("the server does not offer TLS".to_owned()));
            }
        }
        let name = ServerName::try_from(host.to_owned()).map_err(|error| refused(error.to_string()))?;
        Ok(Box::new(tls.connect(name, socket).await.map_err(unsent)?))
    }
}

fn unsent(error: io::Error) -> TransportError {
    let outcome = if is_tls_refusal(&error) { SendOutcome::Refused } else { SendOutcome::NeverSent };
    let is_untrusted = matches!(tls_error(&error), Some(rustls::Error::InvalidCertificate(_)));
    TransportError { outcome, is_untrusted, cause: error.to_string() }
}

/// Whether either side's TLS refused the other. Under TLS 1.3, a server's refusal of the client's
/// certificate only comes with the first read.
pub fn is_tls_refusal(error: &io::Error) -> bool {
    tls_error(error).is_some()
}

fn tls_error(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}
