//! A root folder of the supervisor's own, so that the paths of `abspath` and `path.cwd` lead to the job's files.
//!
//! It shows all that the real root does, so the confinement does not rest on it.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid, pivot_root};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use crate::backends::plugin::supervisor::messages::{Report, Reporter, UPLOAD_FOLDER};

/// Where the real root is while its entries are copied.
const REAL_ROOT: &str = ".real-root";

/// Makes `/upload` a link to the job's files. The process must have only one thread.
///
/// Where the machine forbids that, the program still runs, since it may never open such a path.
pub fn link_upload(job_folder: &Path, reporter: &Reporter) -> io::Result<()> {
    if let Err(error) = mount_empty_folder(job_folder) {
        reporter.send(&Report::Refused(format!(
            "the paths under /{UPLOAD_FOLDER} that `abspath` and `path.cwd` give, which need a user namespace \
             ({error}). Paths that start with `path.module` need none"
        )));
        return Ok(());
    }
    // The new root moves away from the job's folder. Inside it, Landlock would take every file for one of the job's.
    fs::create_dir(job_folder.join(REAL_ROOT))?;
    pivot_root(job_folder, &job_folder.join(REAL_ROOT))?;
    std::env::set_current_dir("/")?;
    for entry in fs::read_dir(REAL_ROOT)? {
        let entry = entry?;
        if entry.file_name() != UPLOAD_FOLDER {
            show(&entry)?;
        }
    }
    umount2(REAL_ROOT, MntFlags::MNT_DETACH)?;
    fs::remove_dir(REAL_ROOT)?;
    symlink(job_folder.join(UPLOAD_FOLDER), UPLOAD_FOLDER)
}

/// Enters namespaces of its own, as the same user, and covers `folder` there.
fn mount_empty_folder(folder: &Path) -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    // A change of user has closed the supervisor's own entries in /proc to it.
    set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    Ok(mount(Some("tmpfs"), folder, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, Some("mode=755"))?)
}

/// Gives the new root an entry of the real one.
fn show(entry: &fs::DirEntry) -> io::Result<()> {
    let (source, name, kind) = (entry.path(), entry.file_name(), entry.file_type()?);
    if kind.is_symlink() {
        return symlink(source.read_link()?, name);
    }
    if kind.is_dir() { fs::create_dir(&name) } else { fs::write(&name, "") }?;
    Ok(mount(Some(&source), name.as_os_str(), None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)?)
}
