//! Holds a program and its descendants to the limits. Without privileges there is no cgroup, so it looks at intervals.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use nix::unistd::Pid;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::family::{MAX_PROCESSES, descendants, sum_of};
use crate::backends::plugin::supervisor::messages::{Limits, Spec};
use crate::backends::plugin::tree::Tree;

const PAUSE: Duration = Duration::from_millis(200);
/// How often the folder is measured while these processes write nothing.
const IDLE_PAUSE: Duration = Duration::from_secs(5);
/// Even an empty file counts for this much.
const SMALLEST_FILE: u64 = 4096;
/// Less than this is no reason to take a process for the one that fills the folder.
const SMALL_WRITE: u64 = 64 << 10;
/// If nobody is found to be writing, all processes end once the folder has grown this often at twice its limit.
const MAX_GROWTHS: u32 = 10;

pub struct Meter {
    limits: Limits,
    folder: Tree,
    /// The field of `/proc/PID/io` that counts writes to the folder's kind of file system.
    counter: &'static str,
    disk: Mutex<DiskHistory>,
}

#[derive(Default)]
struct DiskHistory {
    /// What these processes had written when the folder was last within its limit.
    written_in_bounds: u64,
    size: u64,
    growths: u32,
}

impl Meter {
    pub fn new(spec: &Spec) -> io::Result<Self> {
        // No one file can outgrow the folder between two looks, and a crash leaves no dump of its secrets.
        for (resource, most) in [(Resource::Fsize, spec.limits.disk + (1 << 20)), (Resource::Core, 0)] {
            let most = Some(getrlimit(resource).current.map_or(most, |inherited| inherited.min(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        let in_memory = statfs(&spec.job_folder)?.filesystem_type() == TMPFS_MAGIC;
        let counter = if in_memory { "wchar" } else { "write_bytes" };
        Ok(Self { limits: spec.limits, folder: Tree::open(&spec.job_folder)?, counter, disk: Mutex::default() })
    }

    /// Says which limit was passed, once one is.
    pub fn wait_for_excess(&self) -> String {
        let (mut last_written, mut earliest, mut latest) = (0, Instant::now(), Instant::now() + IDLE_PAUSE);
        loop {
            std::thread::sleep(PAUSE);
            let family = descendants();
            if let Some(reason) = self.excess_in_memory(&family) {
                return reason;
            }
            let (written, start) = (self.written(&family), Instant::now());
            if start >= earliest && (written != last_written || start >= latest) {
                if let Some(reason) = self.measure_disk(&family, written) {
                    return reason;
                }
                let is_full = self.disk.lock().is_ok_and(|history| history.size > self.limits.disk);
                // A folder of very many files is measured less often.
                earliest = start + start.elapsed() * 5;
                (last_written, latest) = (written, if is_full { start } else { start + IDLE_PAUSE });
            }
        }
    }

    pub fn excess_on_disk(&self) -> Option<String> {
        let family = descendants();
        let written = self.written(&family);
        if written < SMALL_WRITE { None } else { self.measure_disk(&family, written) }
    }

    fn excess_in_memory(&self, family: &[Pid]) -> Option<String> {
        if family.len() > MAX_PROCESSES {
            return Some(format!("it ran more than {MAX_PROCESSES} processes"));
        }
        let whole = |process: &Pid| sum_of(*process, "status", &["RssAnon", "RssShmem", "VmSwap"]);
        // This is slower to read, but counts only once what a process shares with its forks.
        let share = |process: &Pid| sum_of(*process, "smaps_rollup", &["Pss_Anon", "Pss_Shmem", "SwapPss"]);
        let limit = self.limits.memory >> 10;
        let is_over = family.iter().filter_map(whole).sum::<u64>() > limit
            && family.iter().filter_map(|process| share(process).or_else(|| whole(process))).sum::<u64>() > limit;
        is_over.then(|| format!("it used more than {} MiB of memory (--plugin-memory)", self.limits.memory >> 20))
    }

    /// A process's count includes the children that it has waited for.
    fn written(&self, family: &[Pid]) -> u64 {
        family.iter().chain([&Pid::this()]).filter_map(|process| sum_of(*process, "io", &[self.counter])).sum()
    }

    /// The job's other processes share the folder, so these are only blamed for a fair part of the excess.
    fn measure_disk(&self, family: &[Pid], written: u64) -> Option<String> {
        let (limit, mut size) = (self.limits.disk, 0);
        let walked = self.folder.walk(&mut |_, stat| {
            size += (u64::try_from(stat.st_blocks).unwrap_or_default() * 512).max(SMALLEST_FILE);
            Ok(())
        });
        // An error of the system comes from a change under way, and the next look makes up for it.
        if let Some(error) = walked.err().filter(|error| error.raw_os_error().is_none()) {
            return Some(format!("the job's folder cannot be measured: {error}"));
        }
        let mut history = self.disk.lock().unwrap_or_else(PoisonError::into_inner);
        history.growths = if size > 2 * limit { history.growths + u32::from(size > history.size) } else { 0 };
        history.size = size;
        if size <= limit {
            history.written_in_bounds = written;
        }
        let own = written.saturating_sub(history.written_in_bounds);
        let is_writer = size > limit && own >= SMALL_WRITE.max((size - limit) / 4);
        (is_writer || history.growths >= MAX_GROWTHS || nameless_bytes(family) > limit)
            .then(|| format!("it filled the job's folder past {} MiB (--plugin-disk)", limit >> 20))
    }
}

/// The size of the files that are open and in no folder.
fn nameless_bytes(family: &[Pid]) -> u64 {
    let open = family.iter().flat_map(|process| std::fs::read_dir(format!("/proc/{process}/fd"))).flatten().flatten();
    let nameless = open.flat_map(|entry| entry.path().metadata()).filter(|file| file.is_file() && file.nlink() == 0);
    BTreeMap::from_iter(nameless.map(|file| ((file.dev(), file.ino()), file.blocks() * 512))).values().sum()
}
