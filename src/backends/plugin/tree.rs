//! A folder that a plugin controls. Whoever opens it here may have more rights than the plugin, so no link is followed.

use std::ffi::{CStr, CString};
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat, mkdirat, openat, statat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

/// Each level of a walk holds a descriptor and a stack frame.
const DEEPEST: usize = 200;
const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
const FOLDER: OFlags = NO_LINK.union(OFlags::DIRECTORY);

pub struct Tree(OwnedFd);

/// The user whom plugins run as, where that is not the server's own.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Account {
    pub user: u32,
    pub group: u32,
}

impl Tree {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, FOLDER, Mode::empty())?))
    }

    /// The folder at `path`, if there is one.
    pub fn folder(&self, path: &str) -> io::Result<Option<Self>> {
        let mut folder = self.0.try_clone()?;
        for name in parts(path)? {
            let Some(inner) = if_there(openat(&folder, name, FOLDER, Mode::empty()))? else { return Ok(None) };
            folder = inner;
        }
        Ok(Some(Self(folder)))
    }

    /// The plain file at `path`, if there is one.
    pub fn file(&self, path: &str) -> io::Result<Option<File>> {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let Some(parent) = self.folder(parent)? else { return Ok(None) };
        // Opening a named pipe would otherwise wait for a writer.
        let opened = if_there(openat(&parent.0, name, NO_LINK | OFlags::NONBLOCK, Mode::empty()))?;
        Ok(opened.map(File::from).filter(|file| file.metadata().is_ok_and(|metadata| metadata.is_file())))
    }

    /// Makes the folders of `path` that are missing.
    pub fn make_folder(&self, path: &str, owner: Option<Account>) -> io::Result<Self> {
        let mut folder = self.0.try_clone()?;
        for name in parts(path)? {
            let is_new = match mkdirat(&folder, name, Mode::from_raw_mode(0o755)) {
                Err(Errno::EXIST) => false,
                made => made.map(|()| true)?,
            };
            folder = openat(&folder, name, FOLDER, Mode::empty())?;
            if let Some(Account { user, group }) = owner.filter(|_| is_new) {
                fchown(&folder, Some(user), Some(group))?;
            }
        }
        Ok(Self(folder))
    }

    /// Fails where anything is at `path` already.
    pub fn make_file(&self, path: &str, mode: u32, owner: Option<Account>) -> io::Result<File> {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let flags = NO_LINK | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let file = File::from(openat(&self.make_folder(parent, owner)?.0, name, flags, Mode::RUSR)?);
        file.set_permissions(Permissions::from_mode(mode & 0o777))?;
        if let Some(Account { user, group }) = owner {
            fchown(&file, Some(user), Some(group))?;
        }
        Ok(file)
    }

    /// Visits every entry at any depth, with its path from here.
    pub fn walk(&self, visit: &mut impl FnMut(&[u8], &Stat) -> io::Result<()>) -> io::Result<()> {
        walk(&self.0, None, &mut Vec::new(), 0, visit)
    }

    /// The same, without the entry of this folder that is called `left_out`.
    pub fn walk_without(
        &self,
        left_out: &str,
        visit: &mut impl FnMut(&[u8], &Stat) -> io::Result<()>,
    ) -> io::Result<()> {
        walk(&self.0, Some(left_out.as_bytes()), &mut Vec::new(), 0, visit)
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

fn walk(
    folder: &OwnedFd,
    left_out: Option<&[u8]>,
    path: &mut Vec<u8>,
    depth: usize,
    visit: &mut impl FnMut(&[u8], &Stat) -> io::Result<()>,
) -> io::Result<()> {
    if depth > DEEPEST {
        return Err(io::Error::other(format!("its folders are nested more than {DEEPEST} deep")));
    }
    let Some(entries) = if_there(Dir::read_from(folder))? else { return Ok(()) };
    let names = entries.map(|entry| Ok(entry?.file_name().to_owned())).collect::<io::Result<Vec<CString>>>()?;
    let start = path.len();
    for name in
        names.iter().filter(|name| !matches!(name.to_bytes(), b"." | b"..") && Some(name.to_bytes()) != left_out)
    {
        let Some(stat) = if_there(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW))? else { continue };
        path.truncate(start);
        path.extend(name.to_bytes());
        visit(path, &stat)?;
        if kind(&stat) == FileType::Directory {
            if stat.st_mode & 0o700 != 0o700 {
                open_to_owner(folder, name, &stat);
            }
            path.push(b'/');
            if let Some(inner) = if_there(openat(folder, name, FOLDER, Mode::empty()))? {
                walk(&inner, None, path, depth + 1, visit)?;
            }
        }
    }
    Ok(())
}

/// A folder that is closed to its owner could be neither measured nor removed.
fn open_to_owner(parent: &OwnedFd, name: &CStr, stat: &Stat) {
    use nix::sys::stat::{FchmodatFlags, Mode, fchmodat};
    _ = fchmodat(parent, name, Mode::from_bits_truncate(stat.st_mode | 0o700), FchmodatFlags::NoFollowSymlink);
}

fn parts(path: &str) -> io::Result<impl Iterator<Item = &str>> {
    if path.split('/').any(|part| part == "..") {
        return Err(io::Error::other("the path leads out of the folder"));
    }
    Ok(path.split('/').filter(|part| !part.is_empty()))
}

/// A link, or an entry of another kind, counts as nothing.
fn if_there<T>(opened: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match opened {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO) => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_link_leads_out() {
        let (inside, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::fs::write(outside.path().join("canary"), "").unwrap();
        symlink(outside.path(), inside.path().join("folder")).unwrap();
        symlink(outside.path().join("canary"), inside.path().join("file")).unwrap();
        let tree = Tree::open(inside.path()).unwrap();
        assert!(tree.file("folder/canary").unwrap().is_none() && tree.file("file").unwrap().is_none());
        assert!(tree.make_file("folder/new", 0o644, None).is_err() && tree.make_file("file", 0o644, None).is_err());
        assert!(tree.file("../canary").is_err());

        tree.make_file("a/b", 0o644, None).unwrap();
        let mut paths = Vec::new();
        let mut note = |path: &[u8], _: &Stat| {
            paths.push(String::from_utf8_lossy(path).into_owned());
            Ok(())
        };
        tree.walk(&mut note).unwrap();
        paths.sort();
        assert_eq!(paths, ["a", "a/b", "file", "folder"]);
    }
}
