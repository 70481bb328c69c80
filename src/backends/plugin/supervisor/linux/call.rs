//! A system call that waits for the supervisor, and the view of its caller through `/proc`.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::kernel::Listener;

const LONGEST_PATH: usize = 4096;

pub struct Call {
    pub listener: Arc<Listener>,
    pub notice: libc::seccomp_notif,
}

/// A file that is held open, so that what is checked is what is used.
pub struct Held(OwnedFd);

impl Call {
    /// An argument of C's type `int`.
    pub fn number(&self, position: usize) -> i32 {
        self.notice.data.args[position] as i32
    }

    /// Up to `length` bytes from where an argument points.
    pub fn memory(&self, position: usize, length: usize) -> io::Result<Vec<u8>> {
        let (memory, mut bytes) = (File::open(self.own("mem"))?, vec![0; length]);
        self.listener.check_waiting(self.notice.id)?;
        let read = memory.read_at(&mut bytes, self.notice.data.args[position]).map_err(|_| Errno::FAULT)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    pub fn path(&self, position: usize) -> io::Result<PathBuf> {
        Ok(up_to_nul(&self.memory(position, LONGEST_PATH)?).to_owned())
    }

    /// An entry of the caller's folder in `/proc`.
    pub fn own(&self, entry: &str) -> PathBuf {
        format!("/proc/{}/{entry}", self.notice.pid).into()
    }

    /// Finds `path` as the caller would, from its descriptor `start`. An empty path stands for that itself.
    pub fn hold(&self, start: RawFd, path: &Path, flags: OFlags) -> io::Result<Held> {
        let start = self.own(&if start == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{start}") });
        let (full, flags) = match path.strip_prefix("/proc/self") {
            _ if path.as_os_str().is_empty() => (start, OFlags::empty()),
            Ok(rest) => (self.own("").join(rest), flags),
            Err(_) => (start.join(path), flags),
        };
        Ok(Held(rustix::fs::open(full, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub fn answer(&self, outcome: io::Result<()>) {
        let outcome = outcome.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO));
        // The caller may have been killed meanwhile.
        _ = self.listener.answer(self.notice.id, outcome);
    }
}

impl Held {
    /// A path that leads to this very file.
    pub fn handle(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    /// Landlock lets nothing move into or out of a job's folder, so the answer stays true.
    pub fn is_inside(&self, folder: &Path) -> io::Result<bool> {
        Ok(self.handle().read_link()?.parent().is_some_and(|parent| parent.starts_with(folder)))
    }
}

pub fn up_to_nul(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()))
}
