//! Where a cluster is, and how to log in to it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::oauth::Issuer;
use super::scram::Scram;
use crate::net::Dialer;

const DEFAULT_PORT: u16 = 9092;

pub struct Access {
    pub bootstrap: Vec<Address>,
    pub dialer: Dialer,
    pub login: Option<Login>,
    /// How long one request may take, and how long a write may take to become visible.
    pub timeout: Duration,
}

pub struct Login {
    pub mechanism: Mechanism,
    pub username: String,
    pub password: String,
}

pub enum Mechanism {
    Plain,
    Scram(Scram),
    /// The name and the password are those of an OAuth client.
    OAuthBearer(Box<Issuer>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl FromStr for Address {
    type Err = ();

    /// Takes `host:port`, and what Kafka's own tools print: `SASL_SSL://host:port`.
    fn from_str(text: &str) -> Result<Self, ()> {
        let text = text.trim();
        let text = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().map_err(drop)?),
            _ => (text, DEFAULT_PORT),
        };
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) if inner.parse::<std::net::Ipv6Addr>().is_ok() => Ok(Self { host: inner.into(), port }),
            None if is_name => Ok(Self { host: host.into(), port }),
            _ => Err(()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_write_them() {
        for (written, read) in [
            ("kafka.example:9093", Some("kafka.example:9093")),
            (" SASL_SSL://kafka.example:9093\n", Some("kafka.example:9093")),
            ("kafka", Some("kafka:9092")),
            ("[::1]:9093", Some("[::1]:9093")),
            ("[::1]", Some("[::1]:9092")),
            ("::1", None),
            (":9092", None),
            ("kafka:65536", None),
            ("user@kafka:9092", None),
        ] {
            assert_eq!(written.parse::<Address>().ok().map(|it| it.to_string()).as_deref(), read, "{written}");
        }
    }
}
