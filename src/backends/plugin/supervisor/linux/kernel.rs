//! The few calls to the kernel that no crate wraps safely. All of trueup's `unsafe` is here.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{seccomp_data, seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::io::Errno;
use seccompiler::sock_filter;

/// Receives the system calls that a filter hands over.
pub struct Listener(OwnedFd);

impl Listener {
    /// Puts the calling thread, and what it starts, under `filter`.
    pub fn install(filter: &[sock_filter]) -> io::Result<Self> {
        let length = filter.len().try_into().map_err(io::Error::other)?;
        let program = libc::sock_fprog { len: length, filter: filter.as_ptr().cast_mut().cast() };
        // Without the second flag, any signal would make a call start again after it was carried out.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: The kernel only reads `program` and its instructions, whose layout is the kernel's own.
        let result =
            unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
        let descriptor = RawFd::try_from(result).ok().filter(|it| *it >= 0).ok_or_else(io::Error::last_os_error)?;
        // SAFETY: The descriptor is new, so nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) }))
    }

    pub fn receive(&self) -> io::Result<seccomp_notif> {
        let data = seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut call = seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: This request fills in one `seccomp_notif`.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) })
            .map(|()| call)
    }

    /// Fails if the caller has ended, as its process id may then be another's.
    pub fn check_waiting(&self, id: u64) -> io::Result<()> {
        // SAFETY: This request reads one `u64`.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw const id) })
    }

    /// Makes the caller's descriptor `number` stand for `file`.
    pub fn replace(&self, id: u64, number: RawFd, file: BorrowedFd, closes_on_exec: bool) -> io::Result<()> {
        let order = seccomp_notif_addfd {
            id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: number.cast_unsigned(),
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        // SAFETY: This request reads one `seccomp_notif_addfd`.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const order) })
    }

    pub fn answer(&self, id: u64, outcome: Result<(), Errno>) -> io::Result<()> {
        let error = outcome.err().map_or(0, |error| -error.raw_os_error());
        let answer = seccomp_notif_resp { id, val: 0, error, flags: 0 };
        // SAFETY: This request reads one `seccomp_notif_resp`.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) })
    }
}

/// Has the child enter `ruleset`, take signals again, and die with the thread that starts it.
///
/// If a thread of the supervisor entered the ruleset instead, the program could signal the supervisor through it.
pub fn prepare_child(command: &mut Command, mut ruleset: Option<landlock::RulesetCreated>) {
    let prepare = move || {
        nix::sys::signal::SigSet::empty().thread_set_mask()?;
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        let entered = ruleset.take().map(landlock::RulesetCreated::restrict_self).transpose();
        entered.map(drop).map_err(|_| io::Error::from(Errno::PERM))
    };
    // SAFETY: Between fork and exec, this only makes system calls. It neither allocates nor takes a lock.
    unsafe { command.pre_exec(prepare) };
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
