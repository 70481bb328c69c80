//! IP address ranges.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};

use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{ARRAY, ARRAY_OR_SET, BOOLEAN, Builtin, COLLECTION, SET, STRING, TypeSpec, succeeds};

const RANGES: TypeSpec = STRING.or(COLLECTION);
const STRINGS: TypeSpec = ARRAY_OR_SET.holding(STRING);

pub(super) fn functions() -> Vec<Builtin> {
    let relation = |name, body| Builtin::new(name, &[STRING, STRING], BOOLEAN, body);
    vec![
        relation("net.cidr_contains", |args| contains(&args[0], &args[1]).map(Value::from)),
        relation("net.cidr_overlap", |args| contains(&args[0], &args[1]).map(Value::from)).deprecated(),
        relation("net.cidr_intersects", |args| {
            let (one, other) = (network(&args[0])?, network(&args[1])?);
            Ok((one.contains(&other) || other.contains(&one)).into())
        }),
        Builtin::new("net.cidr_is_valid", &[STRING], BOOLEAN, |args| succeeds(network(&args[0]))),
        Builtin::new("net.cidr_contains_matches", &[RANGES, RANGES], SET.holding(ARRAY), contains_matches),
        Builtin::new("net.cidr_expand", &[STRING], SET.holding(STRING), expand),
        Builtin::new("net.cidr_merge", &[STRINGS], SET.holding(STRING), merge),
    ]
}

/// As in Go, an IPv4 address that is written as IPv6 is the IPv4 address.
fn address(value: &Value) -> Option<IpAddr> {
    value.as_str()?.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

fn network(value: &Value) -> Outcome<IpNet> {
    let (address, length) =
        value.text()?.split_once('/').filter(|it| !it.1.starts_with('+')).ok_or(EvalError::Undefined)?;
    let network = address.parse().ok().zip(length.parse().ok()).and_then(|(at, length)| IpNet::new(at, length).ok());
    let network = network.ok_or(EvalError::Undefined)?.trunc();
    Ok(match (network, network.addr().to_canonical()) {
        (IpNet::V6(_), IpAddr::V4(address)) => Ipv4Net::new_assert(address, network.prefix_len() - 96).into(),
        _ => network,
    })
}

fn contains(outer: &Value, inner: &Value) -> Outcome<bool> {
    let outer = network(outer)?;
    let ends = match address(inner) {
        Some(address) => [address; 2],
        None => network(inner).map(|inner| [inner.network(), inner.broadcast().to_canonical()])?,
    };
    Ok(ends.iter().all(|end| outer.contains(end)))
}

/// Pairs each range with its key. A member may also be an array that starts with the range.
fn keyed(ranges: &Value) -> Box<dyn Iterator<Item = Outcome<(Value, &Value)>> + '_> {
    if ranges.as_str().is_some() {
        return Box::new([Ok((ranges.clone(), ranges))].into_iter());
    }
    Box::new(ranges.members().map(|(key, member)| match member {
        Value::String(_) => Ok((key, member)),
        _ => Ok((key, member.array_items()?.first().ok_or(EvalError::Undefined)?)),
    }))
}

fn contains_matches(args: &[Value]) -> Outcome {
    let mut pairs = Vec::new();
    for outer in keyed(&args[0]) {
        let (outer_key, outer) = outer?;
        for inner in keyed(&args[1]) {
            budget::check()?;
            let (inner_key, inner) = inner?;
            pairs.extend(contains(outer, inner)?.then(|| Value::array([&outer_key, &inner_key])));
        }
    }
    Ok(Value::set(pairs))
}

fn expand(args: &[Value]) -> Outcome {
    let network = network(&args[0])?;
    let count = 1usize.checked_shl((network.max_prefix_len() - network.prefix_len()).into());
    budget::room_for(count.unwrap_or(usize::MAX).saturating_mul(size_of::<Value>()))?;
    let singles = network.subnets(network.max_prefix_len()).into_iter().flatten();
    let addresses = singles.map(|single| budget::check().map(|()| Value::from(single.addr().to_string())));
    Ok(Value::set(addresses.collect::<Result<Vec<_>, _>>()?))
}

fn merge(args: &[Value]) -> Outcome {
    let range = |item| match address(item) {
        Some(IpAddr::V4(address)) => Ok(Ipv4Net::new_assert(address, class_length(address)).into()),
        _ => network(item),
    };
    let items = args[0].items()?;
    if args[0].texts()?.iter().any(|text| text.starts_with("::") && text.contains('.')) {
        return Err(EvalError::unsupported("merging IPv4 addresses that are written as IPv6"));
    }
    let ranges = items.iter().map(range).collect::<Outcome<Vec<IpNet>>>()?;
    let mut merged = IpNet::aggregate(&ranges);
    // For OPA, IPv4 is a part of IPv6 here.
    if merged.iter().any(|range| range.contains(&IpAddr::V6(Ipv4Addr::UNSPECIFIED.to_ipv6_mapped()))) {
        merged.retain(|range| range.addr().is_ipv6());
    }
    // OPA keeps the host's bits of a bare address unless its range is merged with another.
    let shown = |whole: &IpNet| {
        let mut inside = ranges.iter().filter(|range| whole.contains(*range));
        inside.next().filter(|range| range.trunc() == *whole && inside.next().is_none()).unwrap_or(whole).to_string()
    };
    let shown = merged.iter().map(|whole| budget::check().map(|()| shown(whole)));
    Ok(Value::set(shown.collect::<Result<Vec<_>, _>>()?))
}

/// A bare address stands for its network of class A, B or C.
fn class_length(address: Ipv4Addr) -> u8 {
    match address.octets()[0] {
        ..128 => 8,
        128..192 => 16,
        192.. => 24,
    }
}
