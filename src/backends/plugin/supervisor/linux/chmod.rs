//! `chmod` and its kin, which Landlock does not cover. Here they work only inside the job's folder.

use std::fs::{Permissions, set_permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::call::Call;
use super::filter::FCHMODAT2;

pub fn change_mode(call: &Call, job_folder: &Path) -> io::Result<()> {
    let (start, path, mode, flags) = match call.notice.data.nr.into() {
        libc::SYS_fchmod => (call.number(0), PathBuf::new(), call.number(1), AT_EMPTY_PATH),
        libc::SYS_fchmodat => (call.number(0), call.path(1)?, call.number(2), 0),
        FCHMODAT2 => (call.number(0), call.path(1)?, call.number(2), call.number(3)),
        _ => (AT_FDCWD, call.path(0)?, call.number(1), 0),
    };
    if path.as_os_str().is_empty() && flags & AT_EMPTY_PATH == 0 {
        return Err(Errno::NOENT.into());
    }
    let file =
        call.hold(start, &path, if flags & AT_SYMLINK_NOFOLLOW == 0 { OFlags::empty() } else { OFlags::NOFOLLOW })?;
    if !file.is_inside(job_folder)? {
        return Err(Errno::PERM.into());
    }
    set_permissions(file.handle(), Permissions::from_mode(mode.cast_unsigned() & 0o777))
}
