//! The formats that an attribute's value can take: what is valid, what is equal, and what it refers to.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::names::{FullName, Owner};
use crate::model::{Quoted, Type, UniqueKey, Value};

/// The kinds of object that a [`Format::ListName`] can name.
pub const SECURITY_LIST: &str = "SecList";
pub const SECURITY_IP_LIST: &str = "SecIPList";

const MAX_ADDRESSES: usize = 100;
const SHORTEST_PREFIX: u8 = 16;
const PROTOCOLS: &str = "all ah esp gre icmp icmpv6 igmp ipip mplsip ospf pim rdp sctp tcp udp";

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Flag,
    /// One of these words, in any case.
    Word(&'static str),
    Protocol,
    Ports,
    Prefix,
    Tags,
    Addresses,
    PublicKey,
    /// The name of an object of this kind.
    Name(&'static str),
    /// `seclist:NAME` or `seciplist:NAME`.
    ListName,
}

impl Format {
    pub fn ty(self) -> Type {
        match self {
            Self::Flag => Type::Bool,
            Self::Tags | Self::Addresses => Type::list(Type::String),
            _ => Type::String,
        }
    }

    pub fn normaliser(self) -> Option<fn(&Value, &Value) -> Value> {
        fn each(value: &Value, change: fn(&str) -> String) -> Value {
            value.as_str().map_or_else(|| value.clone(), |text| change(text).into())
        }
        fn as_a_set(list: &Value, change: fn(&str) -> String) -> Value {
            Value::set(Type::String, list.items().iter().map(|item| each(item, change)))
        }
        Some(match self {
            Self::Word(_) | Self::Protocol => |word, _| each(word, str::to_lowercase),
            Self::Tags => |tags, _| as_a_set(tags, str::to_owned),
            Self::Addresses => |entries, _| as_a_set(entries, |entry| entry.trim_end_matches("/32").into()),
            // `file()` keeps the line break that ends a key.
            Self::PublicKey => |key, _| each(key, |text| text.trim().into()),
            _ => return None,
        })
    }

    /// Checks a known value, and writes a name out in full. A short name is taken to be `owner`'s.
    pub fn resolve(self, value: &Value, owner: &Owner) -> Result<Value, String> {
        let text = value.as_str().unwrap_or_default();
        let full = match self {
            Self::Name(_) => owner.resolve(text).map_err(|error| error.to_string())?.to_string(),
            Self::ListName => {
                let ListName { prefix, name, .. } =
                    ListName::parse(text).ok_or("must start with \"seclist:\" or \"seciplist:\"")?;
                format!("{prefix}:{}", owner.resolve(name).map_err(|error| format!("after its colon {error}"))?)
            }
            _ => return self.check(value, text).map(|()| value.clone()),
        };
        Ok(Value::from(full).sensitive_if(value.is_hidden()))
    }

    fn check(self, value: &Value, text: &str) -> Result<(), String> {
        let is_among = |words: &str| words.split(' ').any(|word| word.eq_ignore_ascii_case(text));
        let expected = match self {
            Self::Word(words) if !is_among(words) => format!("one of {}", words.replace(' ', ", ")),
            Self::Protocol if !is_among(PROTOCOLS) && !matches!(text.parse::<u8>(), Ok(..=254)) => {
                format!("a number up to 254, or one of {}", PROTOCOLS.replace(' ', ", "))
            }
            Self::Ports if !are_ports(text) => "a port, or an ascending range such as \"80-90\"".into(),
            Self::Prefix if !text.parse().is_ok_and(is_a_prefix) => {
                format!("an IPv4 range without host bits, of /{SHORTEST_PREFIX} at the largest")
            }
            Self::Tags if value.items().iter().any(Value::is_null) => "free of nulls".into(),
            Self::Addresses => return check_addresses(value.items()),
            _ => return Ok(()),
        };
        Err(format!("must be {expected}"))
    }

    pub fn is_a_name(self) -> bool {
        matches!(self, Self::Name(_) | Self::ListName)
    }

    /// The object that a resolved value names.
    pub fn target(self, value: &Value) -> Option<UniqueKey> {
        let (name, kind) = match self {
            Self::Name(kind) => (value.as_str()?, kind),
            Self::ListName => ListName::parse(value.as_str()?).map(|list| (list.name, list.kind))?,
            _ => return None,
        };
        Some(FullName::parse(name).ok()?.key(kind))
    }
}

struct ListName<'a> {
    prefix: &'a str,
    name: &'a str,
    kind: &'static str,
}

impl<'a> ListName<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (prefix, name) = text.split_once(':')?;
        let kind = match prefix {
            "seclist" => SECURITY_LIST,
            "seciplist" => SECURITY_IP_LIST,
            _ => return None,
        };
        Some(Self { prefix, name, kind })
    }
}

fn are_ports(text: &str) -> bool {
    let (start, end) = text.split_once('-').unwrap_or((text, text));
    matches!((start.parse::<u16>(), end.parse::<u16>()), (Ok(start), Ok(end)) if start <= end)
}

fn is_a_prefix(range: Ipv4Net) -> bool {
    range == range.trunc() && range.prefix_len() >= SHORTEST_PREFIX
}

fn check_addresses(entries: &[Value]) -> Result<(), String> {
    if entries.len() > MAX_ADDRESSES {
        return Err(format!("has {} entries, and the service takes {MAX_ADDRESSES}", entries.len()));
    }
    let mut texts = entries.iter().map(|entry| entry.as_str().unwrap_or_default());
    let wrong = texts.find(|text| text.parse::<Ipv4Addr>().is_err() && text.parse::<Ipv4Net>().is_err());
    wrong.map_or(Ok(()), |text| Err(format!("holds {}, which is not an IPv4 address or range", Quoted(text))))
}
