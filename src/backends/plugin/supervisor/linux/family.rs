//! The processes that descend from the supervisor. It adopts orphans, so none can leave the family.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// A search stops here, as processes that multiply could keep it going.
pub const MAX_PROCESSES: usize = 1024;

/// Parents come before their children.
pub fn descendants() -> Vec<Pid> {
    let (mut found, mut next) = (children(Pid::this()), 0);
    while let Some(parent) = found.get(next).filter(|_| found.len() <= MAX_PROCESSES) {
        found.extend(children(*parent));
        next += 1;
    }
    found
}

pub fn kill_descendants() {
    descendants().into_iter().for_each(|process| _ = kill(process, Signal::SIGKILL));
}

/// The sum of some fields of a file such as `status`. A process that has just ended counts as nothing.
pub fn sum_of(process: Pid, file: &str, fields: &[&str]) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/{process}/{file}")).ok()?;
    let wanted = text.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| fields.contains(name));
    Some(wanted.filter_map(|(_, value)| value.split_whitespace().next()?.parse::<u64>().ok()).sum())
}

fn children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().flat_map(str::parse).map(Pid::from_raw).collect()
}
