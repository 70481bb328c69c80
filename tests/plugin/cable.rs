//! A proxy between a worker and Postgres, which can be cut, or lose the answer to one of an apply's commits.

use std::io;

use regex::bytes::Regex;
use reqwest::Url;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::support::database::Database;

pub struct Cable {
    pub url: String,
    faults: watch::Sender<Faults>,
}

#[derive(Default)]
struct Faults {
    is_cut: bool,
    /// How many commits pass before the one whose answer is lost.
    commits_to_pass: Option<usize>,
}

impl Cable {
    pub async fn to(database: &Database) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let mut url: Url = database.url.parse().expect("a URL");
        let postgres = url.socket_addrs(|| Some(5432)).expect("an address")[0];
        url.set_host(Some("127.0.0.1")).expect("a host");
        url.set_port(Some(listener.local_addr().expect("an address").port())).expect("a port");
        url.set_query(Some("sslmode=disable"));
        let cable = Self { url: url.into(), faults: watch::Sender::default() };
        let faults = cable.faults.clone();
        tokio::spawn(async move {
            while let Ok((worker, _)) = listener.accept().await {
                let (faults, mut changes) = (faults.clone(), faults.subscribe());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        () = async { drop(changes.wait_for(|faults| faults.is_cut).await) } => {}
                        _ = async { relay(worker, TcpStream::connect(postgres).await?, &faults).await } => {}
                    }
                });
            }
        });
        cable
    }

    /// Ends every connection, and each new one until [`Self::mend`].
    pub fn cut(&self) {
        self.faults.send_modify(|faults| faults.is_cut = true);
    }

    pub fn mend(&self) {
        self.faults.send_modify(|faults| faults.is_cut = false);
    }

    /// The commit after the next `passing` takes effect, and its connection ends without the answer.
    pub fn lose_an_answer(&self, passing: usize) {
        self.faults.send_modify(|faults| faults.commits_to_pass = Some(passing));
    }

    pub fn has_lost_it(&self) -> bool {
        self.faults.borrow().commits_to_pass.is_none()
    }
}

async fn relay(mut worker: TcpStream, mut postgres: TcpStream, faults: &watch::Sender<Faults>) -> io::Result<()> {
    worker.set_nodelay(true)?;
    postgres.set_nodelay(true)?;
    // A commit is the one statement that writes intents. It is prepared once, and then run by its name.
    let preparation = Regex::new(r"(?s-u)(sqlx_s_\d+\x00)[^\x00]*INSERT INTO intents").expect("a pattern");
    let (mut commit, mut loses_answer) = (None::<Vec<u8>>, false);
    let (mut question, mut answer) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        tokio::select! {
            length = worker.read(&mut question) => {
                let sent = &question[..length?];
                if sent.is_empty() {
                    return Ok(());
                } else if let Some(found) = preparation.captures(sent) {
                    commit = Some(found[1].to_vec());
                } else if commit.as_ref().is_some_and(|name| sent.windows(name.len()).any(|it| it == name)) {
                    faults.send_modify(|faults| {
                        loses_answer = faults.commits_to_pass == Some(0);
                        faults.commits_to_pass = faults.commits_to_pass.and_then(|count| count.checked_sub(1));
                    });
                }
                postgres.write_all(sent).await?;
            }
            length = postgres.read(&mut answer) => {
                let received = &answer[..length?];
                if received.is_empty() || loses_answer {
                    return Ok(());
                }
                worker.write_all(received).await?;
            }
        }
    }
}
