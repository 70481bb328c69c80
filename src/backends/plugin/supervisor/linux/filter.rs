//! The system calls that a program may not make, and those that its supervisor makes for it.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, sock_filter};

use super::kernel::Listener;

type Error = Box<dyn std::error::Error + Send + Sync>;
/// The position of an argument, and what must hold of it.
type Test = (u8, Is);

/// Newer calls have the same number on every architecture, and the `libc` crate lacks some of them.
pub const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
/// Any later call is answered as an older kernel would. That covers the numbers of x32, which are far above.
const LAST_KNOWN: u32 = 468;

const HANDED_OVER: &[c_long] = &[
    libc::SYS_connect,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];

/// These reach other processes or what a user's processes share, or do I/O that no filter sees.
const REFUSED: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_setns,
    libc::SYS_syslog,
];

/// Each names a process first, and 0 stands for the caller.
const ONLY_ON_ITSELF: [c_long; 5] = [
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

/// Programs do without these where a file system lacks them. An extended attribute can open a file to others, and
/// `fallocate` fills a disk faster than it can be measured.
const UNSUPPORTED: [c_long; 9] = [
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
    libc::SYS_fallocate,
];

#[derive(Clone, Copy)]
enum Is {
    Equal(c_int),
    Not(c_int),
    NotNull,
    WithFlag(c_int),
    /// A socket's type, whatever its flags.
    OfType(c_int),
}

/// Puts the calling thread, and what it starts, under the filters. A datagram's own address cannot be checked, so
/// `only_connected` refuses every call that could carry one.
pub fn install(only_connected: bool) -> Result<Listener, Error> {
    let always = |calls: &[c_long]| Vec::from_iter(calls.iter().map(|call| (*call, Vec::new())));
    let error = |number: c_int| SeccompAction::Errno(number.cast_unsigned());
    rustix::thread::set_no_new_privs(true)?;
    let listener = Listener::install(&handing_over(compile(always(HANDED_OVER), SeccompAction::Trace(0))?))?;
    seccompiler::apply_filter(&compile(always(&UNSUPPORTED), error(libc::EOPNOTSUPP))?)?;
    // The supervisor could neither serve nor measure a process that hides itself, so this call only seems to work.
    let hiding = vec![(libc::SYS_prctl, vec![(0, Is::Equal(libc::PR_SET_DUMPABLE))])];
    seccompiler::apply_filter(&compile(hiding, error(0))?)?;
    seccompiler::apply_filter(&compile([always(REFUSED), refused_uses(only_connected)].concat(), error(libc::EPERM))?)?;
    Ok(listener)
}

fn refused_uses(only_connected: bool) -> Vec<(c_long, Vec<Test>)> {
    use libc::{AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET, SOCK_STREAM};
    const IOPRIO_WHO_PROCESS: c_int = 1;
    let mut uses = Vec::from_iter(ONLY_ON_ITSELF.map(|call| (call, vec![(0, Is::Not(0))])));
    for (call, one_process) in [(libc::SYS_setpriority, 0), (libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS)] {
        uses.extend([(call, vec![(0, Is::Not(one_process))]), (call, vec![(1, Is::Not(0))])]);
    }
    uses.push((libc::SYS_seccomp, vec![(1, Is::WithFlag(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as c_int))]));
    for call in [libc::SYS_socket, libc::SYS_socketpair] {
        let not_unix = (0, Is::Not(AF_UNIX));
        uses.push((call, vec![not_unix, (0, Is::Not(AF_INET)), (0, Is::Not(AF_INET6))]));
        uses.push((call, vec![(2, Is::Not(0)), (2, Is::Not(libc::IPPROTO_TCP)), (2, Is::Not(libc::IPPROTO_UDP))]));
        let other_types = (0..16).filter(|kind| ![SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET].contains(kind));
        uses.extend(other_types.map(|kind| (call, vec![(1, Is::OfType(kind))])));
        uses.push((call, vec![not_unix, (1, Is::OfType(SOCK_SEQPACKET))]));
        // Such a socket can send to any socket file without connecting.
        uses.extend([SOCK_DGRAM, SOCK_RAW].map(|kind| (call, vec![(0, Is::Equal(AF_UNIX)), (1, Is::OfType(kind))])));
    }
    // This flag connects as it sends.
    let fast_open = Is::WithFlag(libc::MSG_FASTOPEN);
    uses.push((libc::SYS_sendto, vec![(3, fast_open)]));
    if only_connected {
        uses.extend([
            (libc::SYS_sendto, vec![(4, Is::NotNull)]),
            (libc::SYS_sendmsg, vec![]),
            (libc::SYS_sendmmsg, vec![]),
        ]);
    } else {
        uses.extend([(libc::SYS_sendmsg, vec![(2, fast_open)]), (libc::SYS_sendmmsg, vec![(3, fast_open)])]);
    }
    uses
}

/// A call meets `action` if all tests of one of its entries hold. A call of another architecture kills the process.
fn compile(uses: Vec<(c_long, Vec<Test>)>, action: SeccompAction) -> Result<BpfProgram, Error> {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for (call, tests) in uses {
        let of_call = rules.entry(call).or_default();
        if !tests.is_empty() {
            of_call.push(SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?)?);
        }
    }
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()?)
}

fn condition((position, test): Test) -> Result<SeccompCondition, seccompiler::BackendError> {
    let wide = |number: c_int| u64::from(number.cast_unsigned());
    match test {
        Is::Equal(value) => SeccompCondition::new(position, Dword, Eq, wide(value)),
        Is::Not(value) => SeccompCondition::new(position, Dword, Ne, wide(value)),
        Is::NotNull => SeccompCondition::new(position, Qword, Ne, 0),
        Is::WithFlag(flag) => SeccompCondition::new(position, Dword, MaskedEq(wide(flag)), wide(flag)),
        Is::OfType(kind) => SeccompCondition::new(position, Dword, MaskedEq(0xf), wide(kind)),
    }
}

/// The compiler has no action for handing a call over, so `Trace` stands in. It cannot compare a call's number either.
fn handing_over(mut program: BpfProgram) -> BpfProgram {
    use libc::{BPF_ABS, BPF_JGT, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let traced = step(BPF_RET | BPF_K, libc::SECCOMP_RET_TRACE, 0);
    program.iter_mut().filter(|it| **it == traced).for_each(|it| it.k = libc::SECCOMP_RET_USER_NOTIF);
    let unknown_calls = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(), 0),
    ];
    unknown_calls.into_iter().chain(program).collect()
}
