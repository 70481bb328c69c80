//! Outbound calls: TLS, time-outs and the address guard. It knows nothing of what is sent.

mod cache;
mod certificate;
mod client;
mod downloader;
mod error;
mod guard;
mod proxy;
pub mod standard_webhooks;
mod stream;
mod tls;

pub use cache::ContentCache;
pub use client::{Answer, Client, send, send_for_head, send_for_stream};
pub use downloader::Downloader;
pub use error::{SendOutcome, SetupError, TransportError, root_cause};
pub use guard::{Destination, OutboundRules, allow_only, is_loopback};
pub use stream::{Dialer, StartTls, Stream, is_tls_refusal};
pub use tls::{Identity, Tls, Trust};
