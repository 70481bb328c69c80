//! The systems that a dump names. Their addresses are sealed into it, so they are on fixed ports.
//!
//! A test holds both ports before its server starts, and so also has the fixed names in Postgres to itself.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::postgresql::Postgres;
use crate::support::eventually;

/// Both lie below the ports that systems hand out by themselves.
const POSTGRES_PORT: u16 = 18471;
const HTTP_PORT: u16 = 18472;

const ADMINISTRATOR: &str = "release_admin";
const PASSWORD: &str = "password-of-the-connection";

/// A relay to the tests' Postgres, and an HTTP server that is both a forge and a receiver of notifications.
#[derive(Clone)]
pub struct Surroundings {
    pub postgres: Arc<Postgres>,
    /// Whether notifications are refused.
    is_down: bool,
    requests: Arc<Mutex<Vec<Request>>>,
    /// The server never gets the answer to a statement with this text.
    unanswered: Option<&'static str>,
}

#[derive(Clone)]
pub struct Request {
    pub headers: HeaderMap,
    pub body: String,
    path: String,
}

impl Surroundings {
    /// Surroundings in which everything works.
    pub async fn healthy() -> Self {
        Self::start(false, None).await
    }

    /// Notifications are refused, and the statement with this text takes effect and is never answered.
    pub async fn failing_at(statement: &'static str) -> Self {
        Self::start(true, Some(statement)).await
    }

    async fn start(is_down: bool, unanswered: Option<&'static str>) -> Self {
        let this = Self { postgres: Arc::new(Postgres::find()), is_down, requests: Arc::default(), unanswered };
        let (relay, http) = (listen(POSTGRES_PORT).await, listen(HTTP_PORT).await);
        tokio::spawn(axum::serve(http, axum::Router::new().fallback(answer).with_state(this.clone())).into_future());
        let relaying = this.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = relay.accept().await {
                tokio::spawn(relaying.clone().relay(client));
            }
        });
        this.clear().await;
        this.run(&format!("CREATE ROLE {ADMINISTRATOR} SUPERUSER LOGIN PASSWORD '{PASSWORD}'")).await;
        this
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{HTTP_PORT}")
    }

    /// The settings of a connection to Postgres.
    pub fn settings(&self) -> Value {
        json!({
            "host": "127.0.0.1", "port": POSTGRES_PORT, "username": ADMINISTRATOR, "password": PASSWORD,
            "sslmode": "disable",
        })
    }

    pub async fn run(&self, statement: &str) {
        self.postgres.run("postgres", statement.to_owned()).await;
    }

    /// Drops all that a test has made in Postgres.
    pub async fn clear(&self) {
        self.run("DROP DATABASE IF EXISTS release_shop WITH (FORCE)").await;
        self.run(
            "DO $$ DECLARE name text; BEGIN
                 FOR name IN SELECT rolname FROM pg_roles WHERE starts_with(rolname, 'release_')
                 ORDER BY rolname = 'release_admin' LOOP
                     EXECUTE format('DROP ROLE %I', name);
                 END LOOP;
             END $$",
        )
        .await;
    }

    /// Waits for the first HTTP request whose path ends so.
    pub async fn request_to(&self, path: &str) -> Request {
        let find = || self.requests.lock().expect("no panic").iter().find(|it| it.path.ends_with(path)).cloned();
        eventually(path, async || find()).await
    }

    async fn relay(self, client: TcpStream) -> std::io::Result<()> {
        let settings = self.postgres.settings();
        let server = TcpStream::connect(format!("{}:{}", settings["host"].as_str().expect("a host"), settings["port"]));
        let (mut from_server, mut to_server) = server.await?.into_split();
        let (mut from_client, mut to_client) = client.into_split();
        let muted = CancellationToken::new();
        let answers = muted.run_until_cancelled(tokio::io::copy(&mut from_server, &mut to_client));
        let statements = async {
            let mut buffer = vec![0; 1 << 16];
            loop {
                let length = from_client.read(&mut buffer).await?;
                if length == 0 {
                    return to_server.shutdown().await;
                }
                if self.unanswered.is_some_and(|text| String::from_utf8_lossy(&buffer[..length]).contains(text)) {
                    muted.cancel();
                }
                to_server.write_all(&buffer[..length]).await?;
            }
        };
        tokio::join!(answers, statements).1
    }
}

async fn listen(port: u16) -> TcpListener {
    eventually(&format!("port {port} to be free"), async || TcpListener::bind(("127.0.0.1", port)).await.ok()).await
}

async fn answer(State(this): State<Surroundings>, uri: Uri, headers: HeaderMap, body: String) -> (StatusCode, String) {
    let path = uri.path();
    this.requests.lock().expect("no panic").push(Request { headers, body, path: path.to_owned() });
    match path {
        "/hook" if this.is_down => (StatusCode::SERVICE_UNAVAILABLE, String::new()),
        "/hook" => (StatusCode::OK, String::new()),
        _ if path.ends_with("/branches/main") => {
            (StatusCode::OK, json!({"commit": {"id": "a".repeat(40)}}).to_string())
        }
        _ => (StatusCode::NOT_FOUND, "{}".to_owned()),
    }
}
