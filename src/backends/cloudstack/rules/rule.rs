//! A rule as the server keeps it: one direction, one protocol and range, and one peer.

use std::collections::BTreeSet;
use std::fmt;

use ipnet::IpNet;
use serde::Deserialize;

use crate::backends::cloudstack::client::{Command, Id};
use crate::model::{Quoted, Type, UniqueKey, Value};

/// The most rules that one block may expand to: its peers times its ports.
const MAX_RULES: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    pub direction: Direction,
    pub traffic: Traffic,
    pub peer: Peer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Ingress,
    Egress,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Traffic {
    protocol: String,
    range: Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Range {
    Whole,
    Ports(u16, u16),
    Icmp { kind: i64, code: i64 },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Cidr(String),
    Group(String),
    /// A group of another account. No document can name one, and it must not be mistaken for this account's group of
    /// the same name.
    ForeignGroup {
        account: String,
        name: String,
    },
}

/// A rule in a group's listing.
#[derive(Deserialize)]
pub struct ListedRule {
    pub ruleid: Id,
    #[serde(default)]
    protocol: String,
    startport: Option<i64>,
    endport: Option<i64>,
    icmptype: Option<i64>,
    icmpcode: Option<i64>,
    cidr: Option<String>,
    #[serde(default)]
    securitygroupname: String,
    account: Option<String>,
}

impl ListedRule {
    /// `owner` is the account of the group that has the rule.
    pub fn rule(&self, direction: Direction, owner: Option<&str>) -> Rule {
        let protocol = self.protocol.to_lowercase();
        let port = |port: Option<i64>| port.and_then(|port| port.try_into().ok()).unwrap_or(0);
        let range = match protocol.as_str() {
            "tcp" | "udp" => Range::ports(port(self.startport), port(self.endport)),
            "icmp" => Range::Icmp { kind: self.icmptype.unwrap_or(0), code: self.icmpcode.unwrap_or(0) },
            _ => Range::Whole,
        };
        let name = self.securitygroupname.clone();
        let peer = match (&self.cidr, self.account.clone()) {
            (Some(cidr), _) => Peer::cidr(cidr).unwrap_or_else(|_| Peer::Cidr(cidr.clone())),
            (None, Some(account)) if owner.is_some_and(|owner| owner != account) => {
                Peer::ForeignGroup { account, name }
            }
            (None, _) => Peer::Group(name),
        };
        Rule { direction, traffic: Traffic { protocol, range }, peer }
    }
}

impl Rule {
    /// The rules of a wholly known `rule` block, or what is wrong with it.
    pub fn expand(block: &Value) -> Result<BTreeSet<Self>, String> {
        let direction = match block.get("traffic_type").as_str().map(str::to_lowercase).as_deref() {
            None | Some("ingress") => Direction::Ingress,
            Some("egress") => Direction::Egress,
            Some(other) => return Err(format!("traffic_type is \"ingress\" or \"egress\", not {}", Quoted(other))),
        };
        let mut peers = strings(block, "cidr_list")?.into_iter().map(Peer::cidr).collect::<Result<Vec<_>, _>>()?;
        peers.extend(strings(block, "user_security_group_list")?.into_iter().map(|name| Peer::Group(name.into())));
        if peers.is_empty() {
            return Err("it needs an entry in cidr_list or user_security_group_list".into());
        }
        let protocol = protocol(block.get("protocol").as_str().unwrap_or_default())?;
        let ranges = ranges(block, &protocol)?;
        if peers.len() * ranges.len() > MAX_RULES {
            return Err(format!("it stands for over {MAX_RULES} rules"));
        }
        let pairs = ranges.into_iter().flat_map(|range| peers.iter().map(move |peer| (range, peer.clone())));
        Ok(pairs
            .map(|(range, peer)| Self { direction, traffic: Traffic { protocol: protocol.clone(), range }, peer })
            .collect())
    }

    /// A `rule` block that stands for this rule alone.
    pub fn block(&self) -> Value {
        let one = |item: Option<String>| {
            item.map_or(Value::null(Type::set(Type::String)), |item| Value::set(Type::String, [item.into()]))
        };
        let (cidr, group) = match &self.peer {
            Peer::Cidr(cidr) => (Some(cidr.clone()), None),
            Peer::Group(name) | Peer::ForeignGroup { name, .. } => (None, Some(name.clone())),
        };
        let range = self.traffic.range;
        let [icmp_type, icmp_code] = match range {
            Range::Icmp { kind, code } => [kind.into(), code.into()],
            _ => [Value::null(Type::Number), Value::null(Type::Number)],
        };
        Value::object([
            ("traffic_type", self.direction.as_str().into()),
            ("protocol", self.traffic.protocol.as_str().into()),
            ("ports", one(matches!(range, Range::Ports(..)).then(|| range.to_string()))),
            ("icmp_type", icmp_type),
            ("icmp_code", icmp_code),
            ("cidr_list", one(cidr)),
            ("user_security_group_list", one(group)),
        ])
    }

    pub fn key(&self, group_id: &str) -> UniqueKey {
        UniqueKey { kind: "SecurityGroupRule".into(), parts: vec![group_id.into(), self.to_string().into()] }
    }
}

fn strings<'a>(block: &'a Value, attribute: &str) -> Result<Vec<&'a str>, String> {
    let items = block.get(attribute).items().iter().map(|item| item.as_str().filter(|text| !text.is_empty()));
    items.collect::<Option<_>>().ok_or_else(|| format!("{attribute} has an empty entry"))
}

fn protocol(written: &str) -> Result<String, String> {
    let protocol = written.trim().to_lowercase();
    match (protocol.as_str(), protocol.parse::<u8>()) {
        ("tcp" | "udp" | "icmp" | "all", _) => Ok(protocol),
        (_, Ok(1)) => Ok("icmp".into()),
        (_, Ok(number)) => Ok(number.to_string()),
        _ => Err(format!("protocol is tcp, udp, icmp, all or a number up to 255, not {}", Quoted(written))),
    }
}

fn ranges(block: &Value, protocol: &str) -> Result<Vec<Range>, String> {
    let icmp = |attribute| match block.get(attribute).as_number().map(|number| number.as_i64()) {
        None => Ok(0),
        Some(Some(number @ -1..=255)) => Ok(number),
        Some(_) => Err(format!("{attribute} is from 0 to 255, or -1 for any")),
    };
    let (ports, kind, code) = (strings(block, "ports")?, icmp("icmp_type")?, icmp("icmp_code")?);
    match protocol {
        "tcp" | "udp" if ports.is_empty() => Err(format!("{protocol} needs ports; \"0-65535\" is all of them")),
        _ if !ports.is_empty() && !matches!(protocol, "tcp" | "udp") => Err("only tcp and udp take ports".into()),
        "icmp" if kind == -1 && code != -1 => Err("an icmp_type of -1 needs an icmp_code of -1".into()),
        "icmp" => Ok(vec![Range::Icmp { kind, code }]),
        _ if (kind, code) != (0, 0) => Err("only icmp takes icmp_type and icmp_code".into()),
        "tcp" | "udp" => ports.into_iter().map(Range::parse).collect(),
        _ => Ok(vec![Range::Whole]),
    }
}

impl Range {
    /// To the server, port 0 alone means every port.
    fn ports(start: u16, end: u16) -> Self {
        Self::Ports(start, if (start, end) == (0, 0) { u16::MAX } else { end })
    }

    fn parse(written: &str) -> Result<Self, String> {
        let (start, end) = written.split_once('-').unwrap_or((written, written));
        match (start.trim().parse(), end.trim().parse()) {
            (Ok(start), Ok(end)) if start <= end => Ok(Self::ports(start, end)),
            _ => Err(format!("{} is not a port up to 65535, or an ascending range such as \"80-90\"", Quoted(written))),
        }
    }
}

impl Peer {
    fn cidr(written: &str) -> Result<Self, String> {
        let parsed = written.trim().parse::<IpNet>().map(|range| Self::Cidr(range.to_string()));
        parsed.map_err(|_| format!("{} is not a CIDR range, such as \"10.0.0.0/8\"", Quoted(written)))
    }
}

impl Direction {
    fn as_str(self) -> &'static str {
        match self {
            Self::Ingress => "ingress",
            Self::Egress => "egress",
        }
    }

    /// The command that lets `traffic` through, still without its group and peers.
    pub fn authorize(self, traffic: &Traffic) -> Command {
        let command = Command::new(match self {
            Self::Ingress => "authorizeSecurityGroupIngress",
            Self::Egress => "authorizeSecurityGroupEgress",
        });
        match (command.with("protocol", &traffic.protocol), traffic.range) {
            (command, Range::Whole) => command,
            (command, Range::Ports(start, end)) => command.with("startport", start).with("endport", end),
            (command, Range::Icmp { kind, code }) => command.with("icmptype", kind).with("icmpcode", code),
        }
    }

    pub fn revoke(self, rule: &Id) -> Command {
        let name = match self {
            Self::Ingress => "revokeSecurityGroupIngress",
            Self::Egress => "revokeSecurityGroupEgress",
        };
        Command::new(name).with("id", rule)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => f.write_str("traffic"),
            Self::Ports(start, end) if start == end => write!(f, "{start}"),
            Self::Ports(start, end) => write!(f, "{start}-{end}"),
            Self::Icmp { kind, code } => write!(f, "type {kind} code {code}"),
        }
    }
}

/// Such as `tcp 80-90 from 10.0.0.0/8`.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let towards = if self.direction == Direction::Ingress { "from" } else { "to" };
        write!(f, "{} {} {towards} ", self.traffic.protocol, self.traffic.range)?;
        match &self.peer {
            Peer::Cidr(cidr) => f.write_str(cidr),
            Peer::Group(name) => write!(f, "group {name}"),
            Peer::ForeignGroup { account, name } => write!(f, "{account}'s group {name}"),
        }
    }
}
