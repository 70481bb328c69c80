//! A port on loopback that passes its connections on, and counts the HTTP requests in them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone)]
pub struct Relay {
    pub url: String,
    target: Arc<OnceLock<String>>,
    requests: Arc<AtomicUsize>,
}

impl Relay {
    /// Its address is known before that of its target.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let relay = Self { url, target: Arc::default(), requests: Arc::default() };
        let accepting = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(accepting.clone().pass_on(client));
            }
        });
        relay
    }

    pub fn leading_to(self, url: &str) -> Self {
        self.target.set(url.trim_start_matches("http://").to_owned()).expect("one target");
        self
    }

    /// The number of requests since it was last asked.
    pub fn take_count(&self) -> usize {
        self.requests.swap(0, Ordering::Relaxed)
    }

    async fn pass_on(self, client: TcpStream) -> std::io::Result<()> {
        let server = TcpStream::connect(self.target.get().expect("a target")).await?;
        let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
            (client.into_split(), server.into_split());
        let requests = async {
            let mut buffer = vec![0; 1 << 16];
            while let length @ 1.. = from_client.read(&mut buffer).await? {
                let count = String::from_utf8_lossy(&buffer[..length]).matches(" HTTP/1.1\r\n").count();
                self.requests.fetch_add(count, Ordering::Relaxed);
                to_server.write_all(&buffer[..length]).await?;
            }
            Ok(())
        };
        tokio::select! {
            ended = requests => ended,
            ended = tokio::io::copy(&mut from_server, &mut to_client) => ended.map(drop),
        }
    }
}
