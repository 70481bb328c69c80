//! `connect`, under the outbound rules.
//!
//! Containers forbid borrowing another process's socket. So the supervisor connects a new one of the same kind, and
//! puts that in its place.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, ToSocketAddrs};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, connect, socket_with, sockopt};

use super::call::{Call, up_to_nul};
use super::dns;
use crate::backends::plugin::supervisor::messages::{Report, Reporter};
use crate::net::OutboundRules;

const LONGEST_ADDRESS: usize = 128;
const MAX_NAMED: usize = 1 << 16;
const MAX_UNDER_WAY: usize = 1024;
/// The C library tries these sockets for every name, and does without them.
const NAME_SERVICES: [&str; 2] = ["/nscd/", "/systemd/"];

pub struct Connector {
    rules: OutboundRules,
    job_folder: PathBuf,
    reporter: Arc<Reporter>,
    /// The addresses that listed names have had.
    named: Mutex<HashSet<IpAddr>>,
    /// The inodes of the latest sockets that were handed over before they were connected.
    under_way: Mutex<VecDeque<u64>>,
}

/// The socket that the program wants to connect.
struct Original {
    kind: SocketType,
    is_unix: bool,
    flags: OFlags,
    inode: u64,
}

enum Target {
    /// This undoes a connection, which the next one does anyway.
    Nothing,
    File(PathBuf),
    Network(SocketAddr),
}

impl Connector {
    pub fn new(rules: OutboundRules, job_folder: PathBuf, reporter: Arc<Reporter>) -> Self {
        Self { rules, job_folder, reporter, named: Mutex::default(), under_way: Mutex::default() }
    }

    pub fn connect(self: &Arc<Self>, call: &Call) -> io::Result<()> {
        let original = Original::of(call)?;
        let length = usize::try_from(call.number(2)).ok().filter(|it| *it <= LONGEST_ADDRESS).ok_or(Errno::INVAL)?;
        if lock(&self.under_way).contains(&original.inode) {
            return Err(progress_of(original.inode).into());
        }
        let (socket, outcome) = match Target::parse(&call.memory(1, length)?).ok_or(Errno::INVAL)? {
            Target::Nothing => return Ok(()),
            Target::File(path) if original.is_unix => (self.to_file(call, &original, &path)?, Ok(())),
            Target::Network(address) if !original.is_unix => self.to_network(&original, address)?,
            _ => return Err(Errno::AFNOSUPPORT.into()),
        };
        let closes_on_exec = original.flags.contains(OFlags::CLOEXEC);
        call.listener.replace(call.notice.id, call.number(0), socket.as_fd(), closes_on_exec)?;
        Ok(outcome?)
    }

    fn to_file(&self, call: &Call, original: &Original, path: &Path) -> io::Result<OwnedFd> {
        if path.as_os_str().is_empty() {
            return Err(self.refuse("a connection to an abstract socket".into()));
        }
        let file = call.hold(libc::AT_FDCWD, path, OFlags::empty())?;
        if !file.is_inside(&self.job_folder)? {
            let path = path.to_string_lossy();
            if NAME_SERVICES.iter().any(|service| path.contains(service)) {
                return Err(Errno::ACCESS.into());
            }
            return Err(self.refuse(format!("a connection to {path:?}, which is outside its job's folder")));
        }
        let socket = original.twin(AddressFamily::UNIX)?;
        connect(&socket, &SocketAddrUnix::new(file.handle())?)?;
        Ok(socket)
    }

    /// A connection that is still under way gives both a socket and an error.
    fn to_network(
        self: &Arc<Self>,
        original: &Original,
        address: SocketAddr,
    ) -> io::Result<(OwnedFd, Result<(), Errno>)> {
        let is_stream = original.kind == SocketType::STREAM;
        if dns::is_name_server(address) {
            if self.rules.has_names() {
                let own = self.clone();
                let socket = dns::relay(address, is_stream, move |answer| own.note_answer(answer))?;
                rustix::io::ioctl_fionbio(&socket, original.flags.contains(OFlags::NONBLOCK))?;
                return Ok((socket, Ok(())));
            }
        } else if let Err(reason) = self.rules.check(address.ip(), || self.has_listed_name(address.ip())) {
            // Resolvers connect a datagram socket to each address of a name, only to sort them.
            return Err(if is_stream {
                self.refuse(format!("a connection to {address}, {reason}"))
            } else {
                Errno::ACCESS.into()
            });
        }
        let socket = original.twin(if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 })?;
        if is_stream {
            // What the program had set on its own socket is lost, and most programs set these.
            sockopt::set_tcp_nodelay(&socket, true)?;
            sockopt::set_socket_keepalive(&socket, true)?;
        }
        match connect(&socket, &address) {
            Err(Errno::INPROGRESS) => {
                let mut under_way = lock(&self.under_way);
                under_way.truncate(MAX_UNDER_WAY);
                under_way.push_front(rustix::fs::fstat(&socket)?.st_ino);
                Ok((socket, Err(Errno::INPROGRESS)))
            }
            connected => Ok((socket, Ok(connected?))),
        }
    }

    /// A name in `/etc/hosts` never passes the relay, so the listed ones are looked up here too.
    fn has_listed_name(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        if lock(&self.named).contains(&address) {
            return true;
        }
        let mut resolved = self.rules.hosts().flat_map(|host| (host, 0).to_socket_addrs().into_iter().flatten());
        resolved.any(|found| found.ip().to_canonical() == address)
    }

    fn note_answer(&self, answer: &[u8]) {
        let Some((_, addresses)) = dns::addresses_in(answer).filter(|(name, _)| self.rules.lists_name(name)) else {
            return;
        };
        let mut named = lock(&self.named);
        if named.len() > MAX_NAMED {
            named.clear();
        }
        named.extend(addresses);
    }

    fn refuse(&self, attempt: String) -> io::Error {
        self.reporter.send(&Report::Refused(attempt));
        Errno::ACCESS.into()
    }
}

impl Original {
    fn of(call: &Call) -> io::Result<Self> {
        let (path, mut name) = (call.own(&format!("fd/{}", call.number(0))), [0; 32]);
        let inode = path.metadata().map_err(|_| Errno::BADF)?.ino();
        rustix::fs::getxattr(&path, "system.sockprotoname", &mut name[..]).map_err(|_| Errno::NOTSOCK)?;
        let (kind, is_unix) = match up_to_nul(&name).to_str() {
            Some("TCP" | "TCPv6") => (SocketType::STREAM, false),
            Some("UDP" | "UDPv6") => (SocketType::DGRAM, false),
            Some("UNIX-STREAM") => (SocketType::STREAM, true),
            Some("UNIX") => (SocketType::SEQPACKET, true),
            _ => return Err(Errno::ACCESS.into()),
        };
        let details = std::fs::read_to_string(call.own(&format!("fdinfo/{}", call.number(0))))?;
        let flags = details.lines().find_map(|line| u32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
        Ok(Self { kind, is_unix, flags: OFlags::from_bits_retain(flags.unwrap_or_default()), inode })
    }

    fn twin(&self, family: AddressFamily) -> io::Result<OwnedFd> {
        let waiting = if self.flags.contains(OFlags::NONBLOCK) { SocketFlags::NONBLOCK } else { SocketFlags::empty() };
        Ok(socket_with(family, self.kind, waiting | SocketFlags::CLOEXEC, None)?)
    }
}

impl Target {
    /// From the bytes of a `sockaddr`.
    fn parse(bytes: &[u8]) -> Option<Self> {
        fn at<const N: usize>(bytes: &[u8], start: usize) -> Option<[u8; N]> {
            bytes.get(start..)?.first_chunk().copied()
        }
        let port = || at(bytes, 2).map(u16::from_be_bytes);
        Some(match u16::from_ne_bytes(at(bytes, 0)?).into() {
            libc::AF_UNSPEC => Self::Nothing,
            libc::AF_UNIX => Self::File(up_to_nul(bytes.get(2..)?).to_owned()),
            libc::AF_INET => Self::Network((Ipv4Addr::from(at::<4>(bytes, 4)?), port()?).into()),
            libc::AF_INET6 => {
                let scope = at(bytes, 24).map_or(0, u32::from_ne_bytes);
                Self::Network(SocketAddrV6::new(Ipv6Addr::from(at::<16>(bytes, 8)?), port()?, 0, scope).into())
            }
            _ => return None,
        })
    }
}

/// Some programs call `connect` again to learn how the first call went.
fn progress_of(inode: u64) -> Errno {
    const CONNECTING: &str = "02";
    let tables =
        ["/proc/self/net/tcp", "/proc/self/net/tcp6"].map(|it| std::fs::read_to_string(it).unwrap_or_default());
    let mut rows = tables.iter().flat_map(|table| table.lines()).map(|row| Vec::from_iter(row.split_whitespace()));
    match rows.find(|row| row.get(9).is_some_and(|column| column.parse() == Ok(inode))) {
        Some(row) if row.get(3) == Some(&CONNECTING) => Errno::ALREADY,
        Some(_) => Errno::ISCONN,
        None => Errno::CONNREFUSED,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
