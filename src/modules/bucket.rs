//! Module sources in S3 and in Google Cloud Storage.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use reqwest::Url;

use super::error::{Result, failed, unsupported};
use crate::backends::{Bucket, download};
use crate::model::Value;

/// The bucket, if the host has it, and the region.
static AMAZON_HOST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(.+)\.)?s3(?:[.-]([a-z0-9-]+))?\.amazonaws\.com$").expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoredObject {
    pub bucket: Bucket,
    /// As the bucket's state backend takes them.
    pub settings: BTreeMap<&'static str, String>,
    pub key: String,
    version: Option<String>,
}

/// The kind of bucket that a source names, by a prefix or by a host without a scheme, and its URL.
pub fn named_by(location: &str) -> Option<(Bucket, Url)> {
    let (bucket, rest) = match location.split_once("::") {
        Some(("s3", rest)) => (Bucket::S3, rest),
        Some(("gcs", rest)) => (Bucket::Gcs, rest),
        _ => match location.split_once('/')?.0 {
            host if AMAZON_HOST.is_match(host) => (Bucket::S3, location),
            "www.googleapis.com" => (Bucket::Gcs, location),
            _ => return None,
        },
    };
    Some((bucket, if rest.contains("://") { rest.parse() } else { format!("https://{rest}").parse() }.ok()?))
}

impl StoredObject {
    pub fn at(bucket: Bucket, url: &Url) -> Result<Self> {
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let (mut path, mut settings, mut version) = (path.trim_start_matches('/'), BTreeMap::new(), None);
        let amazon = url.host_str().and_then(|host| AMAZON_HOST.captures(host));
        if bucket == Bucket::Gcs {
            path = path.strip_prefix("storage/v1/").unwrap_or(path);
        } else {
            let region = amazon.as_ref().and_then(|host| host.get(2));
            settings.insert("region", region.map_or("us-east-1", |region| region.as_str()).to_owned());
            if amazon.is_none() {
                settings.extend([("endpoint", url.origin().ascii_serialization()), ("use_path_style", "true".into())]);
            }
        }
        let in_host = amazon.and_then(|host| Some((host.get(1)?.as_str(), path)));
        let (name, key) = in_host.or(path.split_once('/')).ok_or_else(|| failed("It names no object in a bucket."))?;
        settings.insert("bucket", name.to_owned());
        for (name, value) in url.query_pairs() {
            let setting = match (bucket, &*name) {
                (Bucket::S3, "version") => {
                    version = Some(value.into_owned());
                    continue;
                }
                (Bucket::S3, "region") => "region",
                (Bucket::S3, "aws_profile") => "profile",
                (Bucket::S3, "aws_access_key_id") => "access_key",
                (Bucket::S3, "aws_access_key_secret") => "secret_key",
                (Bucket::S3, "aws_access_token") => "token",
                _ => {
                    return Err(unsupported(format!("A bucket's source takes no {name:?}.")));
                }
            };
            settings.insert(setting, value.into_owned());
        }
        Ok(Self { bucket, settings, key: key.to_owned(), version })
    }

    pub async fn download(&self) -> Result<Vec<u8>> {
        let settings = Value::object(self.settings.iter().map(|(name, text)| (*name, Value::from(text.as_str()))));
        let content = download(self.bucket, &settings, &self.key, self.version.clone()).await;
        content.map_err(|error| failed(format!("Its archive was not downloaded: {error}.")))
    }
}
