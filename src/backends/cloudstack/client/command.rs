//! One API command, and its signature.

use std::collections::BTreeMap;
use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, Utc};
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha1::Sha1;

use crate::backends::toolkit::RequestKind;

/// What Java's `URLEncoder` escapes, since the server checks signatures with that. It includes `~`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'*');

pub struct Keys {
    pub api_key: String,
    pub secret: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Command {
    pub name: &'static str,
    parameters: BTreeMap<String, String>,
}

impl Command {
    pub fn new(name: &'static str) -> Self {
        Self { name, parameters: BTreeMap::new() }
    }

    pub fn with(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.parameters.insert(name.into(), value.to_string());
        self
    }

    pub fn maybe(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub(super) fn writes(&self) -> bool {
        !["list", "query", "get"].iter().any(|verb| self.name.starts_with(verb))
    }

    pub(super) fn kind(&self) -> RequestKind {
        if self.writes() { RequestKind::Write } else { RequestKind::Read }
    }

    /// Every parameter to send, including the signature.
    pub(super) fn signed(&self, keys: &Keys, expires: DateTime<Utc>) -> BTreeMap<String, String> {
        let command = (self.clone())
            .with("command", self.name)
            .with("apiKey", &keys.api_key)
            .with("response", "json")
            .with("signatureversion", 3)
            .with("expires", expires.to_rfc3339_opts(chrono::SecondsFormat::Secs, true).replace('Z', "+0000"));
        let mut mac = Hmac::<Sha1>::new_from_slice(keys.secret.as_bytes()).expect("HMAC takes a key of any length");
        mac.update(form(&command.parameters).to_lowercase().as_bytes());
        command.with("signature", STANDARD.encode(mac.finalize().into_bytes())).parameters
    }
}

/// Encodes parameters as a form. Names are not escaped: they are all trueup's own, and their brackets are signed as
/// they are.
pub(super) fn form(parameters: &BTreeMap<String, String>) -> String {
    let pairs = parameters.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED)));
    pairs.collect::<Vec<_>>().join("&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_follow_the_servers_escaping() {
        let keys = Keys { api_key: "DemoKey".into(), secret: "DemoSecret".into() };
        for (name, signature) in [("Web *A/b", "Z+tk9FHXIRPCSCczJ/GGpCpEHcs="), ("a~b", "9lDOMNfY1yuWyEHtszA+ypeCJOU=")]
        {
            let command = Command::new("createSecurityGroup").with("name", name);
            assert_eq!(command.signed(&keys, "2030-01-02T03:04:05Z".parse().unwrap())["signature"], signature);
        }
    }
}
