//! One connection to one broker, with one request at a time.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, VersionRange};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::Instant;

use super::access::{Access, Address};
use super::bounded::Bounded;
use super::error::check;
use super::request::Request;
use crate::backends::toolkit::RequestKind;
use crate::engine::{BackendError, ErrorClass};
use crate::net::{self, Stream};

/// The start of a TLS record, read as a length, exceeds this, so a TLS listener is noticed at once.
const LARGEST_ANSWER: u32 = 256 << 20;
/// This is well within the time after which brokers and load balancers drop an idle connection.
const LONGEST_IDLE: Duration = Duration::from_secs(50);
/// The version of Kafka 2.4, which brought incremental reassignments and flexible messages.
const OLDEST_METADATA_VERSION: i16 = 9;

pub struct Connection {
    pub address: Address,
    stream: Box<dyn Stream>,
    timeout: Duration,
    /// What the broker speaks, by API key.
    versions: HashMap<i16, VersionRange>,
    correlation_id: i32,
    last_used: Instant,
    /// When to stop using it, where the broker limits how long a login lasts.
    expiry: Option<Instant>,
}

impl Connection {
    /// Connects and agrees on versions. It does not log in.
    pub async fn open(address: &Address, access: &Access) -> Result<Self, BackendError> {
        let stream = access.dialer.dial(&address.host, address.port).await.map_err(|error| {
            let class = RequestKind::Read.class_of_transport(&error);
            let hint = if error.is_untrusted { "; check ca_cert" } else { "" };
            BackendError::new(class, format!("cannot connect to {address}: {error}{hint}"))
        })?;
        let mut connection = Self {
            address: address.clone(),
            stream,
            timeout: access.timeout,
            versions: HashMap::new(),
            correlation_id: 0,
            last_used: Instant::now(),
            expiry: None,
        };
        connection.negotiate().await.map_err(nothing_written)?;
        Ok(connection)
    }

    /// Has the connection go out of use well before a login that lasts for `lifetime` ends.
    pub fn expire_within(&mut self, lifetime: Duration) {
        self.expiry = Instant::now().checked_add(lifetime / 2);
    }

    pub fn is_fresh(&self) -> bool {
        self.last_used.elapsed() < LONGEST_IDLE && self.expiry.is_none_or(|expiry| Instant::now() < expiry)
    }

    /// Sends the request that `build` makes for the newest version that both sides speak.
    pub async fn call<R: Request>(&mut self, build: impl FnOnce(i16) -> R) -> Result<R::Response, BackendError> {
        let shared = self.versions.get(&(R::KEY as i16)).map(|theirs| theirs.intersect(&R::VERSIONS));
        let Some(shared) = shared.filter(|shared| !shared.is_empty()) else {
            let message =
                format!("the broker at {} does not offer {:?} in a version that trueup has", self.address, R::KEY);
            return Err(BackendError::new(ErrorClass::Unsupported, message));
        };
        self.exchange(build(shared.max), shared.max).await
    }

    async fn negotiate(&mut self) -> Result<(), BackendError> {
        let answer = self.exchange(ApiVersionsRequest::default(), 0).await?;
        check(answer.error_code, None)?;
        let offered = answer.api_keys.iter();
        self.versions =
            offered.map(|it| (it.api_key, VersionRange { min: it.min_version, max: it.max_version })).collect();
        match self.versions.get(&(ApiKey::Metadata as i16)) {
            Some(metadata) if metadata.max >= OLDEST_METADATA_VERSION => Ok(()),
            _ => Err(BackendError::new(
                ErrorClass::Unsupported,
                format!("{} is not a broker of Kafka 2.4 or later", self.address),
            )),
        }
    }

    async fn exchange<R: Request>(&mut self, request: R, version: i16) -> Result<R::Response, BackendError> {
        self.correlation_id = (self.correlation_id + 1) % i32::from(i16::MAX);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY as i16)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some("trueup".into()));
        let frame = frame(&header, &request)
            .map_err(|error| BackendError::rejected(format!("the request does not fit Kafka's protocol: {error}")))?;

        let answer = tokio::time::timeout(self.timeout, self.round_trip(&frame)).await;
        let answer = answer.unwrap_or_else(|_| Err(io::Error::other("it timed out")));
        let answer = answer.map_err(|error| self.broken(&error))?;
        self.last_used = Instant::now();

        let header_version = R::Response::header_version(version);
        let mut answer = Bounded::new(answer.into(), header_version > 0);
        (ResponseHeader::decode(&mut answer, header_version).ok())
            .filter(|header| header.correlation_id == self.correlation_id)
            .and_then(|_| R::Response::decode(&mut answer, version).ok())
            .ok_or_else(|| self.broken(&not_kafka()))
    }

    async fn round_trip(&mut self, frame: &[u8]) -> io::Result<Vec<u8>> {
        self.stream.write_all(frame).await?;
        self.stream.flush().await?;
        let length = self.stream.read_u32().await?;
        if length > LARGEST_ANSWER {
            return Err(not_kafka());
        }
        let mut answer = Vec::new();
        let read = (&mut self.stream).take(length.into()).read_to_end(&mut answer).await?;
        if read == length as usize { Ok(answer) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn broken(&self, error: &io::Error) -> BackendError {
        if net::is_tls_refusal(error) && self.versions.is_empty() {
            let message = format!("{} refused the connection: {error}; check client_cert", self.address);
            return BackendError::new(ErrorClass::Denied, message);
        }
        let cause = match error.kind() {
            io::ErrorKind::UnexpectedEof => "it hung up".to_owned(),
            _ => error.to_string(),
        };
        BackendError::new(ErrorClass::OutcomeUnknown, format!("no answer from {}: {cause}", self.address))
    }
}

fn frame<R: Request>(header: &RequestHeader, request: &R) -> anyhow::Result<Vec<u8>> {
    let mut frame = vec![0; 4];
    header.encode(&mut frame, R::header_version(header.request_api_version))?;
    request.encode(&mut frame, header.request_api_version)?;
    let length = i32::try_from(frame.len() - 4)?;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

fn not_kafka() -> io::Error {
    io::Error::other("what it sent is not Kafka's protocol")
}

/// Reclasses a failure from before the caller's own request was sent, which leaves nothing in doubt.
pub fn nothing_written(error: BackendError) -> BackendError {
    match error.class {
        ErrorClass::OutcomeUnknown => BackendError { class: ErrorClass::Transient, ..error },
        _ => error,
    }
}
