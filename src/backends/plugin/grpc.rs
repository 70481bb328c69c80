//! As much of gRPC as a plugin needs: uncompressed messages over HTTP/2 on a Unix socket.

use std::io;
use std::path::Path;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::SendRequest;
use http::HeaderMap;
use percent_encoding::percent_decode;
use prost::Message;
use tokio::net::UnixStream;

/// A flag for compression, and the length in four bytes.
const PREFIX: usize = 5;
const LARGEST_MESSAGE: usize = 256 << 20;
const WINDOW: u32 = 8 << 20;

#[derive(Clone)]
pub struct Channel(SendRequest<Bytes>);

/// The answers to one call. Dropping it cancels the call.
pub struct Answers {
    body: RecvStream,
    received: BytesMut,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("the connection broke: {0}")]
    Broken(#[from] h2::Error),
    #[error("it answered with gRPC status {code}: {message}")]
    Status { code: String, message: String },
    #[error("a message is malformed: {0}")]
    Malformed(String),
    #[error("no answer came in time")]
    TimedOut,
}

impl Channel {
    pub async fn open(socket: &Path) -> io::Result<Self> {
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(WINDOW).initial_connection_window_size(WINDOW);
        let handshake = builder.handshake(UnixStream::connect(socket).await?).await;
        let (requests, connection) = handshake.map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self(requests))
    }

    pub async fn call<Answer: Message + Default>(
        &self,
        path: &str,
        request: &impl Message,
    ) -> Result<Answer, CallError> {
        let mut answers = self.start(path, request.encode_to_vec()).await?;
        let answer = answers.next().await?;
        while answers.next::<()>().await?.is_some() {}
        answer.ok_or_else(|| malformed("the call ended without an answer"))
    }

    pub async fn start(&self, path: &str, request: Vec<u8>) -> Result<Answers, CallError> {
        let head = http::Request::post(format!("http://plugin{path}"));
        let head = head.header("content-type", "application/grpc").header("te", "trailers").body(());
        let mut frame = BytesMut::with_capacity(PREFIX + request.len());
        frame.put_u8(0);
        frame.put_u32(request.len().try_into().map_err(malformed)?);
        frame.put_slice(&request);

        let mut requests = self.0.clone().ready().await?;
        let (response, mut body) = requests.send_request(head.map_err(malformed)?, false)?;
        body.send_data(frame.freeze(), true)?;
        let response = response.await?;
        // A call that fails at once has its status here, and no body.
        check_status(response.headers())?;
        Ok(Answers { body: response.into_body(), received: BytesMut::new() })
    }
}

impl Answers {
    pub async fn next<Answer: Message + Default>(&mut self) -> Result<Option<Answer>, CallError> {
        loop {
            if let Some(mut length) = self.received.get(1..PREFIX) {
                let length = length.get_u32() as usize;
                if length > LARGEST_MESSAGE {
                    return Err(malformed(format!("it is over {} MiB", LARGEST_MESSAGE >> 20)));
                }
                if self.received.len() >= PREFIX + length {
                    let frame = self.received.split_to(PREFIX + length);
                    return Answer::decode(&frame[PREFIX..]).map(Some).map_err(malformed);
                }
            }
            let Some(chunk) = self.body.data().await.transpose()? else {
                return self.body.trailers().await?.iter().try_for_each(check_status).map(|()| None);
            };
            self.body.flow_control().release_capacity(chunk.len())?;
            self.received.extend_from_slice(&chunk);
        }
    }
}

fn check_status(headers: &HeaderMap) -> Result<(), CallError> {
    let text = |name| headers.get(name).map(|text| percent_decode(text.as_bytes()).decode_utf8_lossy().into_owned());
    match text("grpc-status").filter(|code| code != "0") {
        Some(code) => Err(CallError::Status { code, message: text("grpc-message").unwrap_or_default() }),
        None => Ok(()),
    }
}

fn malformed(cause: impl ToString) -> CallError {
    CallError::Malformed(cause.to_string())
}
