//! Keeps calls away from link-local addresses, where clouds hand out the host's own credentials, and
//! within the operator's allow-list.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::sync::OnceLock;

use ipnet::IpNet;
use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use serde::{Deserialize, Serialize};

use super::error::SetupError;

/// The list is global, so that no backend can make a client that ignores it.
static ALLOW_LIST: OnceLock<Vec<Destination>> = OnceLock::new();

/// An entry of the allow-list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Destination {
    Network(IpNet),
    Host(String),
    /// Any name that ends with this suffix, which starts with a dot.
    Subdomains(String),
}

/// Checks destinations against an allow-list. An empty list allows all but link-local and metadata addresses.
#[derive(Clone, Copy)]
pub(super) struct Guard<'a>(&'a [Destination]);

/// The metadata services that are not link-local: Alibaba's, and those of AWS and Google over IPv6.
const METADATA_SERVICES: [IpAddr; 3] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

pub(super) fn check_address(address: IpAddr) -> Result<(), SetupError> {
    let is_link_local = match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => {
            address.is_unicast_link_local() || matches!(address.segments(), [0x64, 0xff9b, 0, 0, 0, 0, 0xa9fe, _])
        }
    };
    if is_link_local || METADATA_SERVICES.contains(&address.to_canonical()) {
        return Err(SetupError(format!("{address} is a link-local or metadata address, which trueup never calls")));
    }
    Ok(())
}

/// Sets the allow-list for every later call of this process. Only the first call has an effect.
pub fn allow_only(destinations: Vec<Destination>) {
    ALLOW_LIST.get_or_init(|| destinations);
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = normalised(text.trim());
        if let Ok(network) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self::Network(network));
        }
        let name = text.strip_prefix("*.").unwrap_or(&text);
        let is_label =
            |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !name.split('.').all(is_label) || !name.contains(char::is_alphabetic) {
            return Err(
                "expected a host, *.DOMAIN, an address or a network such as 10.0.0.0/8, with no scheme or port",
            );
        }
        Ok(if name == text { Self::Host(name.into()) } else { Self::Subdomains(format!(".{name}")) })
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        match destination {
            Destination::Network(network) => network.to_string(),
            Destination::Host(name) => name,
            Destination::Subdomains(ending) => format!("*{ending}"),
        }
    }
}

impl TryFrom<String> for Destination {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// The guard's rules, for another process that sees only the addresses of connections.
#[derive(Clone, Serialize, Deserialize)]
pub struct OutboundRules {
    allowed: Vec<Destination>,
    /// Whether the host's own cloud identity may be fetched.
    allows_metadata: bool,
}

impl OutboundRules {
    pub fn new(allowed: Vec<Destination>, allows_metadata: bool) -> Self {
        Self { allowed, allows_metadata }
    }

    pub fn of_process(allows_metadata: bool) -> Self {
        Self::new(Guard::of_process().0.to_vec(), allows_metadata)
    }

    pub fn has_allow_list(&self) -> bool {
        !self.allowed.is_empty()
    }

    pub fn has_names(&self) -> bool {
        self.allowed.iter().any(|entry| !matches!(entry, Destination::Network(_)))
    }

    pub fn lists_name(&self, name: &str) -> bool {
        Guard(&self.allowed).lists_name(name)
    }

    /// The names that are listed in full.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().filter_map(|entry| if let Destination::Host(name) = entry { Some(&**name) } else { None })
    }

    /// `has_listed_name` is only asked where the address alone does not decide. The error continues a sentence.
    pub fn check(&self, address: IpAddr, has_listed_name: impl FnOnce() -> bool) -> Result<(), &'static str> {
        let is_listed = || Guard(&self.allowed).lists_address(address.to_canonical());
        match check_address(address) {
            Err(_) if self.allows_metadata => Ok(()),
            Err(_) => Err("a link-local or metadata address, which needs host_credentials"),
            Ok(()) if !self.has_allow_list() || is_listed() || has_listed_name() => Ok(()),
            Ok(()) => Err("which is not on the server's allow-list (--allow-outbound)"),
        }
    }
}

/// Whether the URL's host is this machine, by its address or as `localhost`.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn normalised(host: &str) -> String {
    host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

impl Guard<'_> {
    pub fn of_process() -> Guard<'static> {
        Guard(ALLOW_LIST.get().map_or(&[], Vec::as_slice))
    }

    /// Checks the scheme, and a host that is an address. A name is checked each time it is resolved.
    pub fn check_url(self, url: &Url) -> Result<(), SetupError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(SetupError(format!("the scheme must be http or https, not {}", url.scheme())));
        }
        let host = normalised(url.host_str().unwrap_or_default());
        host.parse().map_or(Ok(()), |address| self.admit(&host, vec![SocketAddr::new(address, 0)]).map(drop))
    }

    /// A proxy resolves the name itself, so its addresses cannot be checked. The name must be listed.
    pub fn check_proxied(self, url: &Url) -> Result<(), SetupError> {
        match url.domain() {
            Some(name) if !self.lists_name(name) => Err(unlisted(name)),
            _ => Ok(()),
        }
    }

    /// Keeps those of a host's addresses that may be called, and fails if there are none.
    pub fn admit(self, host: &str, mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, SetupError> {
        addresses.iter().try_for_each(|address| check_address(address.ip()))?;
        if self.lists_name(host) {
            return Ok(addresses);
        }
        addresses.retain(|address| self.lists_address(address.ip().to_canonical()));
        if addresses.is_empty() { Err(unlisted(host)) } else { Ok(addresses) }
    }

    fn lists_name(self, host: &str) -> bool {
        let host = normalised(host);
        self.0.is_empty()
            || self.0.iter().any(|entry| match entry {
                Destination::Host(name) => host == *name,
                Destination::Subdomains(ending) => host.ends_with(ending),
                Destination::Network(_) => false,
            })
    }

    fn lists_address(self, address: IpAddr) -> bool {
        self.0.iter().any(|entry| matches!(entry, Destination::Network(network) if network.contains(&address)))
    }
}

fn unlisted(host: &str) -> SetupError {
    SetupError(format!("{host} is not on this server's allow-list. Its operator can add it to --allow-outbound"))
}

/// Checks names as it resolves them. The socket connects to the checked addresses, so DNS cannot change in between.
pub struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let resolved = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            Ok(Box::new(Guard::of_process().admit(name.as_str(), resolved)?.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_hosts_are_refused_in_every_spelling() {
        for (url, allowed) in [
            ("https://10.0.0.1", true),
            ("https://[::1]:6443", true),
            ("https://cluster.example", true),
            ("http://169.254.0.7", false),
            ("http://0xa9fe0007", false),
            ("http://[::ffff:169.254.0.7]", false),
            ("http://[64:ff9b::169.254.0.7]", false),
            ("http://[fe80::1]", false),
            ("http://[fd00:ec2::254]", false),
            ("file:///etc/hosts", false),
        ] {
            assert_eq!(Guard(&[]).check_url(&url.parse().unwrap()).is_ok(), allowed, "{url}");
        }
    }

    #[test]
    fn one_link_local_address_among_those_of_a_name_refuses_it() {
        let (private, link_local) = ("10.0.0.1:0".parse().unwrap(), "169.254.0.7:0".parse().unwrap());
        assert!(Guard(&[]).admit("cluster.example", vec![private]).is_ok());
        assert!(Guard(&[]).admit("cluster.example", vec![private, link_local]).is_err());
    }

    fn list(entries: &str) -> Vec<Destination> {
        entries.split(',').map(|entry| entry.parse().unwrap()).collect()
    }

    #[test]
    fn the_allow_list_admits_a_listed_name_or_the_listed_among_its_addresses() {
        let list = list("Cluster.example., *.corp.example, 10.1.0.0/16, [fd00::7], 169.254.0.0/16");
        for (host, resolved, admitted) in [
            ("cluster.example", "192.0.2.1", "192.0.2.1"),
            ("CLUSTER.example.", "192.0.2.1", "192.0.2.1"),
            ("a.cluster.example", "192.0.2.1", ""),
            ("a.b.corp.example", "192.0.2.1", "192.0.2.1"),
            ("corp.example", "192.0.2.1", ""),
            ("evilcorp.example", "192.0.2.1", ""),
            ("other.example", "192.0.2.1 10.1.2.3", "10.1.2.3"),
            ("other.example", "::ffff:10.1.2.3 fd00::7 fd00::8", "::ffff:10.1.2.3 fd00::7"),
            ("cluster.example", "169.254.0.7", ""),
        ] {
            let sockets =
                |text: &str| Vec::from_iter(text.split_whitespace().map(|ip| SocketAddr::new(ip.parse().unwrap(), 0)));
            assert_eq!(Guard(&list).admit(host, sockets(resolved)).unwrap_or_default(), sockets(admitted), "{host}");
        }
    }

    #[test]
    fn an_address_must_be_in_a_listed_network_and_a_proxied_name_must_be_listed_itself() {
        let (list, url) = (list("cluster.example, 10.1.0.0/16"), |text: &str| text.parse::<Url>().unwrap());
        assert!(Guard(&list).check_url(&url("https://10.1.0.1")).is_ok());
        assert!(Guard(&list).check_url(&url("https://0x0a020001")).is_err());
        assert!(Guard(&list).check_proxied(&url("https://cluster.example")).is_ok());
        assert!(Guard(&list).check_proxied(&url("https://other.example")).is_err());
    }

    #[test]
    fn another_process_gets_the_same_rules_and_metadata_only_with_the_hosts_credentials() {
        let (entries, ip) = (list("a.example, *.b.example, 10.1.0.0/16"), |text: &str| text.parse().unwrap());
        let sent = serde_json::to_string(&OutboundRules::new(entries.clone(), false)).unwrap();
        let rules: OutboundRules = serde_json::from_str(&sent).unwrap();
        assert_eq!(rules.allowed, entries);
        assert!(rules.check(ip("::ffff:10.1.0.1"), || false).is_ok() && rules.check(ip("10.2.0.1"), || true).is_ok());
        assert!(rules.check(ip("10.2.0.1"), || false).is_err() && rules.check(ip("169.254.0.7"), || true).is_err());
        assert!(OutboundRules::new(entries, true).check(ip("169.254.0.7"), || false).is_ok());
    }

    #[test]
    fn an_entry_that_could_match_nothing_is_refused() {
        for entry in ["", "*", "https://cluster.example", "cluster.example:6443", "10.0.0.0/33", "10.0.0", "a*.example"]
        {
            assert!(entry.parse::<Destination>().is_err(), "{entry}");
        }
    }
}
