//! Git's protocol over HTTP, as far as it takes to fetch one commit.

use std::collections::{BTreeMap, BTreeSet};

use gix_packetline::PacketLineRef;
use gix_packetline::blocking_io::encode::{flush_to_write, text_to_write};
use gix_packetline::decode::{Stream, streaming};
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Method, RequestBuilder, StatusCode, Url};

use super::error::{ModuleError, ModuleErrorKind, Result, failed, refusal};
use super::transport::body;
use crate::net::{self, Answer, Client, SendOutcome, Tls};

const SERVICE: &str = "git-upload-pack";
const MAX_REDIRECTS: usize = 3;
/// Those that a request names where the server has them. Some servers refuse a client without `multi_ack_detailed`.
const CAPABILITIES: [&str; 3] = ["ofs-delta", "multi_ack_detailed", "shallow"];

/// A user's name and password.
pub type Login = (String, String);

pub struct Remote {
    url: Url,
    login: Option<Login>,
    /// The commit of each branch and tag, by its full name.
    refs: BTreeMap<String, String>,
    capabilities: Vec<&'static str>,
}

impl Remote {
    /// Lists the refs, which also shows that `login` may read the repository. `advice` follows a refusal.
    pub async fn open(mut url: Url, login: Option<Login>, advice: &str) -> Result<Self> {
        for _ in 0..=MAX_REDIRECTS {
            let mut remote = Self { url, login: login.clone(), refs: BTreeMap::new(), capabilities: Vec::new() };
            let listing = remote.request(Method::GET, &["info", "refs"])?.query(&[("service", SERVICE)]);
            let Answer { status, headers, .. } = match send(listing).await? {
                Ok(listing) => return remote.read_refs(&listing).map(|()| remote),
                Err(answer) => answer,
            };
            // A forge redirects to a repository's new name. The login must not leave the host.
            let moved = headers.get(LOCATION).and_then(|to| remote.url.join(to.to_str().ok()?).ok());
            let moved = moved.filter(|to| status.is_redirection() && to.origin() == remote.url.origin());
            match moved.and_then(|to| to.join(to.path().strip_suffix("/info/refs")?).ok()) {
                Some(to) if to.origin() == remote.url.origin() => url = to,
                _ => {
                    let is_closed =
                        matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND);
                    let advice = if is_closed { advice } else { "" };
                    return Err(refusal(status, format!("Its git server answered {status}.{advice}")));
                }
            }
        }
        Err(failed("Its git server keeps redirecting."))
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The commit that `reference` names, in git's own order of look-up. It is abbreviated if `reference` is.
    pub fn resolve(&self, reference: &str) -> Result<String> {
        let is_hash = (4..=40).contains(&reference.len()) && reference.bytes().all(|digit| digit.is_ascii_hexdigit());
        let named = ["", "refs/", "refs/tags/", "refs/heads/"]
            .iter()
            .find_map(|start| self.refs.get(&format!("{start}{reference}")));
        match named {
            // A branch that is named like a commit must not stand in for it.
            Some(commit) if !(is_hash && reference.len() == 40) => Ok(commit.clone()),
            _ if is_hash => Ok(reference.to_ascii_lowercase()),
            _ => Err(failed(format!("Its repository has no branch or tag {reference:?}."))),
        }
    }

    /// A pack that has the commit, if the repository has it.
    pub async fn pack_with(&self, commit: &str) -> Result<Vec<u8>> {
        if commit.len() == 40 {
            match self.fetch([commit].into(), self.capabilities.contains(&"shallow")).await {
                Err(error) if error.kind == ModuleErrorKind::Failed && !self.refs.values().any(|tip| tip == commit) => {
                }
                fetched => return fetched,
            }
        }
        // No server resolves an abbreviated commit, and some give only the commits that refs name.
        let is_own = |name: &str| name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
        self.fetch(self.refs.iter().filter(|(name, _)| is_own(name)).map(|(_, tip)| tip.as_str()).collect(), false)
            .await
    }

    async fn fetch(&self, commits: BTreeSet<&str>, is_shallow: bool) -> Result<Vec<u8>> {
        let mut wishes = Vec::from_iter(commits.iter().map(|commit| format!("want {commit}")));
        wishes.iter_mut().take(1).for_each(|first| *first += &format!(" {}", self.capabilities.join(" ")));
        wishes.extend(is_shallow.then(|| "deepen 1".to_owned()));
        let mut lines = Vec::new();
        wishes.iter().try_for_each(|wish| text_to_write(wish.as_bytes(), &mut lines).map(drop)).map_err(failed)?;
        flush_to_write(&mut lines).and_then(|_| text_to_write(b"done", &mut lines)).map_err(failed)?;
        let request =
            self.request(Method::POST, &[SERVICE])?.header(CONTENT_TYPE, format!("application/x-{SERVICE}-request"));
        let mut answer = send(request.body(lines)).await?.map_err(|Answer { status, .. }| {
            refusal(status, format!("Its git server answered {status} when it was asked for the commit."))
        })?;
        let mut rest = &answer[..];
        while !rest.starts_with(b"PACK") {
            next_line(&mut rest)?;
        }
        Ok(answer.split_off(answer.len() - rest.len()))
    }

    fn read_refs(&mut self, mut listing: &[u8]) -> Result<()> {
        while !listing.is_empty() {
            let line = next_line(&mut listing)?;
            let (line, offered) = line.split_once('\0').unwrap_or((&line, ""));
            self.capabilities.extend(CAPABILITIES.iter().filter(|name| offered.split(' ').any(|it| it == **name)));
            // A tag's commit follows the tag, as `NAME^{}`.
            if let Some((commit, name)) = line.split_once(' ').filter(|(commit, _)| commit.len() == 40) {
                self.refs.insert(name.trim_end_matches("^{}").to_owned(), commit.to_owned());
            }
        }
        Ok(())
    }

    fn request(&self, method: Method, below: &[&str]) -> Result<RequestBuilder> {
        let client = Client::new(self.url.clone(), &Tls::default(), None);
        let request = client.map_err(|error| failed(format!("Its git server cannot be called: {error}.")))?;
        let request = request.request(method, below);
        Ok(self.login.iter().fold(request, |request, (user, password)| request.basic_auth(user, Some(password))))
    }
}

/// The body of a success, or any other answer.
async fn send(request: RequestBuilder) -> Result<std::result::Result<Vec<u8>, Answer>> {
    let answer = net::send_for_stream(request).await.map_err(|error| {
        let kind =
            if error.outcome == SendOutcome::Refused { ModuleErrorKind::Failed } else { ModuleErrorKind::Unavailable };
        kind.saying(format!("Its git server cannot be reached: {error}."))
    })?;
    match answer {
        Ok(success) => body(success).await.map(Ok),
        Err(other) => Ok(Err(other)),
    }
}

/// Takes one line off the front. It is empty for the marks between sections.
fn next_line(rest: &mut &[u8]) -> Result<String> {
    let Ok(Stream::Complete { line, bytes_consumed }) = streaming(rest) else { return Err(not_git()) };
    *rest = &rest[bytes_consumed..];
    let PacketLineRef::Data(text) = line else { return Ok(String::new()) };
    Ok(String::from_utf8_lossy(text).trim_end().to_owned())
}

fn not_git() -> ModuleError {
    failed("Its server does not answer as git does over HTTP, or does not have the commit.")
}
