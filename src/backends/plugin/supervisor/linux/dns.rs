//! Relays a program's DNS queries. A connection names only an address, and the answers tell which names that has.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::OwnedFd;
use std::thread::Builder;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use simple_dns::Packet;
use simple_dns::rdata::RData;

const PORT: u16 = 53;
/// Longer than a resolver waits for an answer.
const IDLE_SECONDS: u8 = 15;
const IDLE_TIME: Duration = Duration::from_secs(IDLE_SECONDS as u64);
const LOOPBACK: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

pub fn is_name_server(address: SocketAddr) -> bool {
    address.port() == PORT
        && name_servers(&std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default())
            .contains(&address.ip().to_canonical())
}

fn name_servers(settings: &str) -> Vec<IpAddr> {
    let address =
        |line: &str| line.strip_prefix("nameserver")?.split_whitespace().next()?.split('%').next()?.parse().ok();
    let listed = Vec::from_iter(settings.lines().filter_map(address));
    if listed.is_empty() { vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()] } else { listed }
}

/// A socket that seems connected to `server`. `note` sees each answer before the socket's user does.
pub fn relay(server: SocketAddr, is_stream: bool, note: impl Fn(&[u8]) + Send + 'static) -> io::Result<OwnedFd> {
    if is_stream {
        let (upstream, listener) = (TcpStream::connect_timeout(&server, IDLE_TIME)?, TcpListener::bind(LOOPBACK)?);
        let theirs = TcpStream::connect(listener.local_addr()?)?;
        let (ours, peer) = listener.accept()?;
        if peer != theirs.local_addr()? {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Builder::new().spawn(move || relay_stream(ours, upstream, note))?;
        return Ok(theirs.into());
    }
    let any: IpAddr = if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let (upstream, ours, theirs) = (UdpSocket::bind((any, 0))?, UdpSocket::bind(LOOPBACK)?, UdpSocket::bind(LOOPBACK)?);
    upstream.connect(server)?;
    ours.connect(theirs.local_addr()?)?;
    theirs.connect(ours.local_addr()?)?;
    Builder::new().spawn(move || relay_datagrams(&ours, &upstream, server, note))?;
    Ok(theirs.into())
}

/// The name that was asked for, and the addresses that it has, directly or through aliases.
pub fn addresses_in(answer: &[u8]) -> Option<(String, Vec<IpAddr>)> {
    let packet = Packet::parse(answer).ok()?;
    let [question] = &packet.questions[..] else { return None };
    let addresses = packet.answers.iter().filter_map(|record| match &record.rdata {
        RData::A(record) => Some(Ipv4Addr::from(record.address).into()),
        RData::AAAA(record) => Some(Ipv6Addr::from(record.address).to_canonical()),
        _ => None,
    });
    Some((question.qname.to_string(), addresses.collect()))
}

fn relay_datagrams(ours: &UdpSocket, upstream: &UdpSocket, server: SocketAddr, note: impl Fn(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; u16::MAX.into()];
    loop {
        let mut waiting = [PollFd::new(ours, PollFlags::IN), PollFd::new(upstream, PollFlags::IN)];
        if poll(&mut waiting, Some(&Timespec { tv_sec: IDLE_SECONDS.into(), tv_nsec: 0 }))? == 0 {
            return Ok(());
        }
        let [has_query, has_answer] = waiting.map(|socket| !socket.revents().is_empty());
        if has_query {
            let length = ours.recv(&mut buffer)?;
            upstream.send(&buffer[..length])?;
        }
        // Anyone could have sent a datagram before the socket was connected.
        if has_answer
            && let (length, sender) = upstream.recv_from(&mut buffer)?
            && (sender.ip(), sender.port()) == (server.ip(), server.port())
        {
            note(&buffer[..length]);
            ours.send(&buffer[..length])?;
        }
    }
}

fn relay_stream(mut ours: TcpStream, mut upstream: TcpStream, note: impl Fn(&[u8])) -> io::Result<()> {
    loop {
        upstream.write_all(&frame(&mut ours)?)?;
        let answer = frame(&mut upstream)?;
        note(&answer[2..]);
        ours.write_all(&answer)?;
    }
}

/// A message, after two bytes that give its length.
fn frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    stream.set_read_timeout(Some(IDLE_TIME))?;
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut frame = length.to_vec();
    frame.resize(2 + usize::from(u16::from_be_bytes(length)), 0);
    stream.read_exact(&mut frame[2..]).map(|()| frame)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    const QUERY: &[u8] = b"\0\x07\x01\0\0\x01\0\0\0\0\0\0\x01a\x07example\0\0\x01\0\x01";
    /// `a.example` is an alias of `b`, which has the address 127.0.0.9.
    const ANSWER: &[u8] = b"\0\x07\x81\x80\0\x01\0\x02\0\0\0\0\x01a\x07example\0\0\x01\0\x01\
        \xc0\x0c\0\x05\0\x01\0\0\0\x3c\0\x03\x01b\0\x01b\0\0\x01\0\x01\0\0\0\x3c\0\x04\x7f\0\0\x09";

    fn expected() -> Option<(String, Vec<IpAddr>)> {
        Some(("a.example".to_owned(), vec![[127, 0, 0, 9].into()]))
    }

    #[test]
    fn an_answer_by_datagram_is_noted_before_it_arrives() {
        let (server, (noted, notes)) = (UdpSocket::bind(LOOPBACK).unwrap(), mpsc::channel());
        let note = move |answer: &[u8]| noted.send(addresses_in(answer)).unwrap();
        let (client, mut buffer) =
            (UdpSocket::from(relay(server.local_addr().unwrap(), false, note).unwrap()), [0; 99]);
        client.send(QUERY).unwrap();
        let (length, sender) = server.recv_from(&mut buffer).unwrap();
        assert_eq!(&buffer[..length], QUERY);
        server.send_to(ANSWER, sender).unwrap();
        assert_eq!(client.recv(&mut buffer).unwrap(), ANSWER.len());
        assert_eq!(notes.try_recv().unwrap(), expected());
    }

    #[test]
    fn an_answer_by_stream_is_noted_before_it_arrives() {
        let (server, (noted, notes)) = (TcpListener::bind(LOOPBACK).unwrap(), mpsc::channel());
        let note = move |answer: &[u8]| noted.send(addresses_in(answer)).unwrap();
        let mut client = TcpStream::from(relay(server.local_addr().unwrap(), true, note).unwrap());
        let framed = |message: &[u8]| [&[0, message.len() as u8], message].concat();
        client.write_all(&framed(QUERY)).unwrap();
        let (mut accepted, _) = server.accept().unwrap();
        assert_eq!(frame(&mut accepted).unwrap(), framed(QUERY));
        accepted.write_all(&framed(ANSWER)).unwrap();
        assert_eq!(frame(&mut client).unwrap(), framed(ANSWER));
        assert_eq!(notes.try_recv().unwrap(), expected());
    }

    #[test]
    fn name_servers_come_from_the_resolvers_settings() {
        let listed =
            name_servers("# nameserver 10.0.0.1\nnameserver\t10.0.0.2 # own\nnameserver fd00::1%eth0\nsearch a");
        assert_eq!(listed, ["10.0.0.2", "fd00::1"].map(|text| text.parse::<IpAddr>().unwrap()));
    }
}
