//! How packages are reached.

use std::path::Path;

use async_trait::async_trait;
use reqwest::{Response, Url};

use super::bucket::StoredObject;
use super::error::{ModuleErrorKind, Result};
use super::unpack::{MAX_BYTES, too_large};
use crate::net::{ContentCache, root_cause};

#[async_trait]
pub trait Transport: Sync {
    /// The token does not follow a redirect to another host.
    async fn get(&self, url: &Url, token: Option<&str>) -> Result<Response>;

    fn registry_token(&self, host: &str) -> Result<Option<String>>;

    /// Where a token goes, as the end of a sentence such as "It needs a token".
    fn place_of_token(&self, host: &str) -> String;

    /// Writes the files of a commit into `folder`, and gives the commit.
    async fn check_out(&self, remote: &str, reference: &str, folder: &Path) -> Result<String>;

    async fn read_object(&self, object: &StoredObject) -> Result<Vec<u8>>;

    fn cache(&self) -> Option<&ContentCache>;
}

/// The whole body, within the limit of an upload.
pub(super) async fn body(mut answer: Response) -> Result<Vec<u8>> {
    let broke_off = |error: reqwest::Error| {
        ModuleErrorKind::Unavailable.saying(format!("A download broke off: {}.", root_cause(&error.without_url())))
    };
    let mut bytes = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(broke_off)? {
        if bytes.len() + chunk.len() > MAX_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
