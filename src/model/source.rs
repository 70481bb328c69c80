//! Where a provider comes from, and what serves an object.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Str;

/// The default registries of Terraform and of OpenTofu, for a source that names no host.
const PUBLIC_HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

/// `HOST/NAMESPACE/NAME` in lower case. It is safe as a relative path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProviderSource(Str);

/// One version of a provider's plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub source: ProviderSource,
    pub version: Str,
}

/// The kind of backend that manages an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServedBy {
    #[default]
    Native,
    Plugin(Release),
}

impl ProviderSource {
    /// Reads a source as `required_providers` writes it, where the host and the namespace may be left out.
    pub fn parse(written: &str) -> Option<Self> {
        let source = written.to_lowercase();
        let is_plain = |part: &str| {
            part.contains(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        let [host, _] = PUBLIC_HOSTS;
        match source.split('/').map(is_plain).collect::<Vec<_>>()[..] {
            [true] => Some(Self(format!("{host}/hashicorp/{source}").into())),
            [true, true] => Some(Self(format!("{host}/{source}").into())),
            [true, true, true] => Some(Self(source.into())),
            _ => None,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn host(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// `NAMESPACE/NAME`.
    pub fn without_host(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, rest)| rest)
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The source as people write it: without the host, if that is a public registry's.
    pub fn short(&self) -> &str {
        if PUBLIC_HOSTS.contains(&self.host()) { self.without_host() } else { &self.0 }
    }

    /// The public registries list the same providers, so a lock file or a mirror of either will do.
    pub fn is_same_provider(&self, other: &Self) -> bool {
        self.short() == other.short()
    }
}

impl fmt::Display for ServedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("native"),
            Self::Plugin(Release { source, version }) => write!(f, "plugin {} {version}", source.short()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ProviderSource;

    #[test]
    fn a_source_is_completed_and_never_leaves_its_folder() {
        let short = |written| ProviderSource::parse(written).map(|source| source.short().to_owned());
        assert_eq!(short("AWS").unwrap(), "hashicorp/aws");
        assert_eq!(short("registry.opentofu.org/ops/shelf").unwrap(), "ops/shelf");
        assert_eq!(short("example.com:8443/ops/shelf").unwrap(), "example.com:8443/ops/shelf");
        for wrong in ["", "../aws", "a/../b", "/a/b", "a/b/c/d"] {
            assert_eq!(short(wrong), None, "{wrong}");
        }
    }
}
