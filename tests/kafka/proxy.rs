//! A proxy in front of broker 1 that counts requests and can lose an answer. It advertises itself in place
//! of both brokers, so no request goes around it.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use kafka_protocol::messages::ApiKey;
use regex::bytes::{NoExpand, Regex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::cluster::{Kafka, Listener, provider};

/// It stops with the test's runtime.
#[derive(Clone)]
pub struct Proxy {
    port: u16,
    broker: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    counts: BTreeMap<String, usize>,
    to_lose: Vec<ApiKey>,
    advertised: Option<u16>,
}

impl Proxy {
    pub async fn start(kafka: &Kafka) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let port = listener.local_addr().expect("an address").port();
        let proxy = Self { port, broker: kafka.port(Listener::Plaintext), state: Arc::default() };
        let serving = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serving.clone().relay(client));
            }
        });
        proxy
    }

    pub fn provider(&self) -> String {
        provider(self.port, "tls_enabled = false")
    }

    /// The requests since the last call, by name.
    pub fn take_counts(&self) -> BTreeMap<String, usize> {
        std::mem::take(&mut self.state().counts)
    }

    /// The next such request reaches the broker, and its answer does not come back.
    pub fn lose_answer_to(&self, key: ApiKey) {
        self.state().to_lose.push(key);
    }

    /// Has the brokers advertise another port on loopback.
    pub fn advertise(&self, port: u16) {
        self.state().advertised = Some(port);
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().expect("no relay has panicked")
    }

    async fn relay(self, mut client: TcpStream) -> io::Result<()> {
        let mut broker = TcpStream::connect(("127.0.0.1", self.broker)).await?;
        loop {
            let request = read_frame(&mut client).await?;
            let key = ApiKey::try_from(i16::from_be_bytes([request[4], request[5]])).expect("a known request");
            *self.state().counts.entry(format!("{key:?}")).or_default() += 1;
            broker.write_all(&request).await?;
            let answer = read_frame(&mut broker).await?;
            if self.state().to_lose.extract_if(.., |lost| *lost == key).next().is_some() {
                return Ok(());
            }
            client.write_all(&if key == ApiKey::Metadata { self.move_objects(&answer) } else { answer }).await?;
        }
    }

    /// In an answer, a broker's host is followed by its port in four bytes.
    fn move_objects(&self, answer: &[u8]) -> Vec<u8> {
        let port = self.state().advertised.unwrap_or(self.port);
        let address = [&b"127.0.0.1"[..], &u32::from(port).to_be_bytes()].concat();
        let brokers = Regex::new(r"(?s-u)127\.0\.0\.1\x00\x00..").expect("a valid pattern");
        brokers.replace_all(answer, NoExpand(&address)).into_owned()
    }
}

/// Reads one frame, and keeps the length in front of it.
async fn read_frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let length = stream.read_u32().await?;
    let mut frame = length.to_be_bytes().to_vec();
    stream.take(length.into()).read_to_end(&mut frame).await?;
    Ok(frame)
}
