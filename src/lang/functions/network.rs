//! Arithmetic on IP address ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use ipnet::IpNet;

use super::FunctionError;
use super::call::{Call, CallResult, Function, NUMBER, TEXT};
use crate::model::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("cidrhost", [TEXT, NUMBER], Type::String, host),
        Function::new("cidrnetmask", [TEXT], Type::String, netmask),
        Function::new("cidrsubnet", [TEXT, NUMBER, NUMBER], Type::String, subnet),
        Function::new("cidrsubnets", [TEXT], Type::list(Type::String), subnets).rest(NUMBER),
        Function::new("cidrcontains", [TEXT, TEXT], Type::Bool, contains),
    ]
}

fn decimal(digits: &str) -> Option<u8> {
    if digits.starts_with('+') { None } else { digits.parse().ok() }
}

/// Terraform reads `010` in an IPv4 address as ten, where the standard library refuses it.
fn parse_address(text: &str) -> Option<IpAddr> {
    let octets = text.split('.').map(decimal).collect::<Option<Vec<u8>>>();
    octets.and_then(|octets| <[u8; 4]>::try_from(octets).ok()).map(IpAddr::from).or_else(|| text.parse().ok())
}

fn network(call: &Call, position: usize) -> CallResult<IpNet> {
    let parsed = call
        .text(position)
        .split_once('/')
        .and_then(|(address, length)| IpNet::new(parse_address(address)?, decimal(length)?).ok());
    let problem = "an address range such as 10.0.0.0/16 is required";
    Ok(parsed.ok_or_else(|| call.error(position, problem, call.quoted(position)))?.trunc())
}

fn whole_number(call: &Call, position: usize) -> CallResult<IBig> {
    call.number(position)?.as_integer().ok_or_else(|| FunctionError::at(position, "a whole number is required"))
}

/// How many addresses share a prefix of `length`.
fn size(network: IpNet, length: u8) -> IBig {
    IBig::ONE << usize::from(network.max_prefix_len() - length)
}

/// The address at `offset`, if the network reaches that far.
fn address_at(network: IpNet, offset: &IBig) -> Option<IpAddr> {
    if *offset >= size(network, network.prefix_len()) {
        return None;
    }
    let offset = u128::try_from(offset).ok()?;
    Some(match network.network() {
        IpAddr::V4(first) => Ipv4Addr::from_bits(first.to_bits() | offset as u32).into(),
        IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits() | offset).into(),
    })
}

/// The prefix length after adding the bits of the argument at `position`.
fn extended(call: &Call, network: IpNet, position: usize) -> CallResult<u8> {
    let length = u8::try_from(call.count(position)? + usize::from(network.prefix_len())).ok();
    let most = network.max_prefix_len();
    length
        .filter(|length| *length <= most)
        .ok_or_else(|| FunctionError::at(position, format!("the prefix would be longer than {most} bits")))
}

/// A negative number counts from the end.
fn host(call: &mut Call) -> CallResult {
    let (network, number) = (network(call, 0)?, whole_number(call, 1)?);
    let offset = if number < IBig::ZERO { number + size(network, network.prefix_len()) } else { number };
    let address = address_at(network, &offset);
    Ok(address.ok_or_else(|| FunctionError::at(1, "the range has no host of that number"))?.to_string().into())
}

fn netmask(call: &mut Call) -> CallResult {
    match network(call, 0)? {
        IpNet::V4(network) => Ok(network.netmask().to_string().into()),
        IpNet::V6(_) => Err(FunctionError::at(0, "only IPv4 ranges have a netmask")),
    }
}

fn subnet(call: &mut Call) -> CallResult {
    let network = network(call, 0)?;
    let length = extended(call, network, 1)?;
    let first = address_at(network, &(whole_number(call, 2)? * size(network, length)));
    let first = first.ok_or_else(|| FunctionError::at(2, "the new bits cannot hold that subnet number"))?;
    Ok(format!("{first}/{length}").into())
}

/// Allocates the subnets one after the other, each at the next multiple of its own size.
fn subnets(call: &mut Call) -> CallResult {
    let (network, mut used) = (network(call, 0)?, IBig::ZERO);
    let subnets = (1..call.len()).map(|position| {
        let length = extended(call, network, position)?;
        if !(1..=32).contains(&(length - network.prefix_len())) {
            return Err(FunctionError::at(position, "the prefix must grow by 1 to 32 bits"));
        }
        let size = size(network, length);
        let offset = (&used + &size - 1) / &size * &size;
        let first = address_at(network, &offset);
        let first = first.ok_or_else(|| FunctionError::at(position, "the range has no room left for this subnet"))?;
        used = offset + size;
        Ok(format!("{first}/{length}").into())
    });
    Ok(Value::list(Type::String, subnets.collect::<CallResult<Vec<_>>>()?))
}

fn contains(call: &mut Call) -> CallResult {
    let outer = network(call, 0)?;
    let inner = parse_address(call.text(1)).map_or_else(|| network(call, 1), |address| Ok(address.into()))?;
    if outer.max_prefix_len() != inner.max_prefix_len() {
        return Err(FunctionError::at(1, "IPv4 and IPv6 addresses cannot be compared"));
    }
    Ok(outer.contains(&inner).into())
}
