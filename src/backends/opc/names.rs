//! Three-part names: `/Compute-DOMAIN/USER/NAME`, and `/oracle/public/NAME` for what is predefined.

use std::fmt;

use crate::model::UniqueKey;

const DOMAIN_PREFIX: &str = "Compute-";

/// The first two parts of a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    domain: String,
    user: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FullName {
    pub owner: Owner,
    /// It may have several segments.
    pub short: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "must be a name of letters, digits, \"-\", \"_\" and \".\", alone or as in \"/Compute-DOMAIN/USER/NAME\" or \
     \"/oracle/public/NAME\""
)]
pub struct NotAName;

/// `.` and `..` would address another object once they were part of a URL.
fn is_a_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains('/')
}

impl Owner {
    pub fn new(domain: &str, user: &str) -> Option<Self> {
        (is_a_segment(domain) && is_a_segment(user))
            .then(|| Self { domain: format!("{DOMAIN_PREFIX}{domain}"), user: user.into() })
    }

    pub fn domain(&self) -> &str {
        &self.domain
    }

    pub fn segments(&self) -> [&str; 2] {
        [&self.domain, &self.user]
    }

    /// Whether it is Oracle itself, or the holder of a domain's default security list.
    pub fn is_the_system(&self) -> bool {
        self.is_oracle() || self.user == "default"
    }

    pub fn is_oracle(&self) -> bool {
        self.domain == "oracle"
    }

    /// Parses a full name, or takes a short one to be this owner's.
    pub fn resolve(&self, written: &str) -> Result<FullName, NotAName> {
        if written.starts_with('/') { FullName::parse(written) } else { FullName::new(self.clone(), written) }
    }
}

impl FullName {
    fn new(owner: Owner, short: &str) -> Result<Self, NotAName> {
        let is_plain = short.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
        (is_plain && short.split('/').all(is_a_segment)).then(|| Self { owner, short: short.into() }).ok_or(NotAName)
    }

    pub fn parse(text: &str) -> Result<Self, NotAName> {
        let ["", domain, user, short] = text.splitn(4, '/').collect::<Vec<_>>()[..] else { return Err(NotAName) };
        if !is_a_segment(user) || !(domain == "oracle" || domain.starts_with(DOMAIN_PREFIX)) {
            return Err(NotAName);
        }
        Self::new(Owner { domain: domain.into(), user: user.into() }, short)
    }

    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.owner.segments().into_iter().chain(self.short.split('/'))
    }

    pub fn key(&self, kind: &str) -> UniqueKey {
        UniqueKey { kind: kind.into(), parts: vec![self.to_string().into()] }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}", self.domain, self.user)
    }
}

impl fmt::Display for FullName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.short)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_name_gets_an_owner() {
        let ann = Owner::new("acme", "ann@example.test").unwrap();
        for (written, full) in [
            ("web", "/Compute-acme/ann@example.test/web"),
            ("shop/web", "/Compute-acme/ann@example.test/shop/web"),
            ("/Compute-acme/bob/web", "/Compute-acme/bob/web"),
            ("/oracle/public/ssh", "/oracle/public/ssh"),
        ] {
            assert_eq!(ann.resolve(written).unwrap().to_string(), full);
        }
        for written in ["", "a b", "web/", "../bob/web", "/web", "/Compute-acme/web", "/Compute-acme/../x", "/a/b/c"] {
            assert_eq!(ann.resolve(written), Err(NotAName), "{written}");
        }
    }
}
