//! What a module's `source` means.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::Url;

use super::bucket::{self, StoredObject};
use super::checksum::Checksum;
use super::error::{Result, failed, unsupported};
use crate::model::FilePath;

const DEFAULT_HOST: &str = "registry.terraform.io";

#[derive(Debug, PartialEq)]
pub struct Source {
    pub address: Address,
    /// What follows `//`.
    pub folder: FilePath,
}

#[derive(Debug, PartialEq)]
pub enum Address {
    Registry(RegistryModule),
    Package(Package),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Package {
    /// Both fields are validated, so that git cannot take them for options.
    Git { remote: String, reference: String },
    /// A `.tar.gz` or a `.zip`.
    Archive { url: Url, checksums: Vec<Checksum> },
    /// The same, in a bucket.
    Stored { object: StoredObject, checksums: Vec<Checksum> },
}

#[derive(Debug, PartialEq)]
pub struct RegistryModule {
    pub host: String,
    /// `NAMESPACE/NAME/SYSTEM`.
    pub name: String,
}

impl RegistryModule {
    pub fn parse(text: &str) -> Option<Self> {
        let is_made_of = |part: &str, signs: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|next| next.is_alphanumeric() || signs.contains(next))
        };
        let (host, name) = if text.matches('/').count() == 3 { text.split_once('/')? } else { (DEFAULT_HOST, text) };
        (is_made_of(host, "-.:")
            && name.matches('/').count() == 2
            && name.split('/').all(|part| is_made_of(part, "-_")))
        .then(|| Self { host: host.to_lowercase(), name: name.to_owned() })
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A URL of a transport that runs no command of the source's choosing, or scp's `user@host:path`.
static GIT_REMOTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(?:https?|ssh|git)://[\w\[]|file:///|\w[\w.-]*@\w[\w.-]*:[\w/~.])\P{Cc}*$"));
static GIT_REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\w[\w./+@-]*$"));
static FORGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^((?:github\.com|bitbucket\.org)/[^/]+/[^/]+)/?(.*)$"));
static CREDENTIALS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(://)[^/@\s]*@|(?:sshkey|token|aws_access_key_secret)=[^&\s]*"));

pub fn without_credentials(text: &str) -> String {
    CREDENTIALS.replace_all(text, "$1").into_owned()
}

/// A source as the server shows it. Its query may hold a signature.
pub fn source_name(source: &str) -> String {
    without_credentials(source.split('?').next().unwrap_or_default())
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        let (location, query) = text.split_once('?').unwrap_or((text, ""));
        let after_scheme = location.find("://").map_or(0, |at| at + "://".len());
        let (location, folder) =
            location.split_at(location[after_scheme..].find("//").map_or(location.len(), |at| after_scheme + at));
        let mut folder = inner_folder(folder)?;
        let address = if let Some(forge) = FORGE.captures(location.strip_prefix("git::").unwrap_or(location)) {
            folder = inner_folder(&format!("{}/{}", &forge[2], folder.as_str()))?;
            Address::Package(git(&format!("https://{}", &forge[1]), query)?)
        } else if let Some(remote) = location.strip_prefix("git::").or(location.starts_with("git@").then_some(location))
        {
            Address::Package(git(remote, query)?)
        } else if let Some((bucket, url)) = bucket::named_by(location) {
            let (url, checksums) = archive(url, query)?;
            Address::Package(Package::Stored { object: StoredObject::at(bucket, &url)?, checksums })
        } else if let Some(url) = Url::parse(location).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
            let (url, checksums) = archive(url, query)?;
            Address::Package(Package::Archive { url, checksums })
        } else if let Some(module) = RegistryModule::parse(location)
            && query.is_empty()
        {
            Address::Registry(module)
        } else {
            let detail = "trueup fetches from git, from a module registry, and from an archive on HTTP, S3 or GCS. \
                          A folder's path starts with ./ or ../.";
            return Err(unsupported(detail));
        };
        Ok(Self { address, folder })
    }
}

fn inner_folder(path: &str) -> Result<FilePath> {
    FilePath::new(path.trim_start_matches('/')).map_err(|_| failed("The folder after // leads outside the package."))
}

fn git(remote: &str, query: &str) -> Result<Package> {
    let mut reference = "HEAD".to_owned();
    for (name, value) in
        query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
    {
        match name {
            "ref" => reference = percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned(),
            // No history is uploaded at any depth.
            "depth" => {}
            _ => {
                return Err(unsupported(format!("A git source takes ref and depth, and not {name:?}.")));
            }
        }
    }
    if !GIT_REMOTE.is_match(remote) {
        return Err(failed("A git source is an https, http, ssh, git or file URL, or like git@HOST:PATH."));
    }
    if !GIT_REFERENCE.is_match(&reference) {
        return Err(failed(format!("{reference:?} is not the name of a branch, a tag or a commit.")));
    }
    Ok(Package::Git { remote: remote.to_owned(), reference })
}

/// `archive=` and `checksum=` are instructions to the downloader. They are removed, as they would break a signed URL.
fn archive(mut url: Url, query: &str) -> Result<(Url, Vec<Checksum>)> {
    let (mut kept, mut checksums) = (Vec::new(), Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("archive", _)) => {}
            Some(("checksum", text)) => {
                checksums.push(Checksum::parse(&percent_encoding::percent_decode_str(text).decode_utf8_lossy())?);
            }
            _ => kept.push(pair),
        }
    }
    url.set_query(Some(kept.join("&")).as_deref().filter(|query| !query.is_empty()));
    Ok((url, checksums))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::ModuleErrorKind;

    fn meaning(text: &str) -> String {
        let Source { address, folder } = Source::parse(text).unwrap();
        match address {
            Address::Package(Package::Git { remote, reference }) => format!("git {remote} {reference} {folder}"),
            Address::Package(Package::Archive { url, .. }) => format!("archive {url} {folder}"),
            Address::Package(Package::Stored { object, .. }) => {
                let settings = Vec::from_iter(object.settings.iter().map(|(name, value)| format!("{name}={value}")));
                format!("{:?} {} {} {folder}", object.bucket, settings.join(" "), object.key)
            }
            Address::Registry(module) => format!("registry {} {} {folder}", module.host, module.name),
        }
    }

    #[test]
    fn sources_mean_what_they_do_in_terraform() {
        for (text, expected) in [
            ("git::https://example.com/a.git", "git https://example.com/a.git HEAD ."),
            (
                "git::ssh://git@example.com/a.git//m/n?ref=v1.2%2B3&depth=1",
                "git ssh://git@example.com/a.git v1.2+3 m/n",
            ),
            ("git::file:///srv/a//m?ref=feature/x", "git file:///srv/a feature/x m"),
            ("git@example.com:ops/a.git//m", "git git@example.com:ops/a.git HEAD m"),
            ("github.com/ops/a/m?ref=v1", "git https://github.com/ops/a v1 m"),
            ("github.com/ops/a//m", "git https://github.com/ops/a HEAD m"),
            ("git::github.com/ops/a.git//m?ref=v1", "git https://github.com/ops/a.git v1 m"),
            ("s3::https://s3-eu-west-1.amazonaws.com/b/a.zip//m", "S3 bucket=b region=eu-west-1 a.zip m"),
            ("s3::https://s3.amazonaws.com/b/v%201/a.zip", "S3 bucket=b region=us-east-1 v 1/a.zip ."),
            ("b.c.s3.eu-west-1.amazonaws.com/v1/a.zip", "S3 bucket=b.c region=eu-west-1 v1/a.zip ."),
            (
                "s3::http://example.com:9000/b/a.zip?region=r&aws_profile=p",
                "S3 bucket=b endpoint=http://example.com:9000 profile=p region=r use_path_style=true a.zip .",
            ),
            ("gcs::https://www.googleapis.com/storage/v1/b/v1/a.zip", "Gcs bucket=b v1/a.zip ."),
            ("https://b.s3.amazonaws.com/a.zip", "archive https://b.s3.amazonaws.com/a.zip ."),
            ("https://example.com/a//*?sig=a%2Fb&archive=tgz", "archive https://example.com/a?sig=a%2Fb *"),
            ("example.com:8443/ops/net/kubernetes//m", "registry example.com:8443 ops/net/kubernetes m"),
        ] {
            assert_eq!(meaning(text), expected);
        }
    }

    #[test]
    fn no_source_or_ref_can_become_an_option_or_a_command() {
        for text in [
            "git::--upload-pack=x",
            "git::-u@example.com:a",
            "git::ssh://-oProxyCommand=x/a",
            "git::git@-oProxyCommand=x:a",
            "git::git@example.com:-a",
            "git::ext::x",
            "git::https://example.com/a?ref=--upload-pack=x",
            "git::https://example.com/a?ref=%2D%2Dorphan",
            "git::https://example.com/a?ref=a:b",
            "git::https://example.com/a?ref=",
            "git::https://example.com/a//../..",
        ] {
            assert_eq!(Source::parse(text).unwrap_err().kind, ModuleErrorKind::Failed, "{text}");
        }
    }

    #[test]
    fn other_kinds_of_source_are_named_as_unsupported() {
        for text in ["oci://example.com/a", "hg::https://example.com/a", "modules/app", "/srv/a/b", ""] {
            assert_eq!(Source::parse(text).unwrap_err().kind, ModuleErrorKind::Unsupported, "{text}");
        }
    }

    #[test]
    fn credentials_are_kept_out_of_messages() {
        let shown = without_credentials("git::https://ci:hunter2@example.com/a?ref=v1&sshkey=hunter2");
        assert_eq!(shown, "git::https://example.com/a?ref=v1&");
    }
}
