//! Tells what a job has written. A file is read again only if its size or times have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::fs::{FileType, Stat};

use crate::backends::plugin::transcript::Transcript;
use crate::backends::plugin::tree::{Tree, kind};
use crate::engine::{WrittenFile, WrittenFiles};
use crate::model::FilePath;

const MAX_BYTES: usize = 256 << 20;
const MAX_FILES: usize = 20_000;
/// File times are coarse, so a file that changed this recently could change again and keep its stamp.
const SETTLING_TIME: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Ledger {
    /// What trueup itself has put into the folder.
    placed: BTreeMap<FilePath, (WrittenFile, Origin)>,
    last_seen: BTreeMap<FilePath, (Stamp, WrittenFile)>,
    /// What the log already names as not kept.
    skipped: BTreeSet<Vec<u8>>,
}

#[derive(PartialEq)]
pub enum Origin {
    Upload,
    /// It came with a provider's settings, so nobody misses it if it is deleted.
    FilledIn,
}

/// A file's size, inode and mode, and the times of the last changes to its content and its inode.
#[derive(PartialEq)]
struct Stamp([i128; 7]);

impl Stamp {
    fn of(stat: &Stat) -> Self {
        let Stat { st_size, st_ino, st_mode, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec, .. } = *stat;
        Self([
            st_size.into(),
            st_ino.into(),
            st_mode.into(),
            st_mtime.into(),
            st_mtime_nsec.into(),
            st_ctime.into(),
            st_ctime_nsec.into(),
        ])
    }
}

impl Ledger {
    pub fn has_placed(&self, path: &FilePath) -> bool {
        self.placed.contains_key(path)
    }

    pub fn place(&mut self, path: FilePath, file: WrittenFile, origin: Origin, stat: &Stat) {
        self.last_seen.insert(path.clone(), (Stamp::of(stat), file.clone()));
        self.placed.insert(path, (file, origin));
    }

    pub fn differences(&mut self, top: &Tree, log: &Transcript) -> io::Result<WrittenFiles> {
        let (mut written, mut present, mut bytes) = (WrittenFiles::new(), BTreeSet::new(), 0);
        top.walk(&mut |name, stat| {
            let path = match (kind(stat), as_file_path(name)) {
                (FileType::Directory, _) => return Ok(()),
                (FileType::RegularFile, Some(path)) => path,
                _ => return self.skip(name, log),
            };
            let current = self.current(top, &path, stat).map_err(|error| io::Error::other(format!("{path}: {error}")));
            let Some(file) = current? else { return Ok(()) };
            let is_same = |placed: &WrittenFile| {
                placed.mode == file.mode
                    && (placed.modified.is_none() || placed.modified == file.modified)
                    && (Arc::ptr_eq(&placed.content, &file.content) || placed.content == file.content)
            };
            if !self.placed.get(&path).is_some_and(|(placed, _)| is_same(placed)) {
                bytes += file.content.len();
                written.insert(path.clone(), Some(file));
            }
            present.insert(path);
            if bytes > MAX_BYTES || written.len() > MAX_FILES { Err(too_much()) } else { Ok(()) }
        })?;
        self.last_seen.retain(|path, _| present.contains(path));
        let deleted = self.placed.iter().filter(|(path, (_, from))| *from == Origin::Upload && !present.contains(path));
        written.extend(deleted.map(|(path, _)| (path.clone(), None)));
        Ok(written)
    }

    fn current(&mut self, top: &Tree, path: &FilePath, stat: &Stat) -> io::Result<Option<WrittenFile>> {
        let stamp = Stamp::of(stat);
        if let Some((_, file)) = self.last_seen.get(path).filter(|(seen, _)| *seen == stamp) {
            return Ok(Some(file.clone()));
        }
        let Some(opened) = top.file(path.as_str())? else { return Ok(None) };
        let metadata = opened.metadata()?;
        // A time before 1970 cannot be stored.
        let modified = metadata.modified()?.max(SystemTime::UNIX_EPOCH);
        let is_settled = modified < SystemTime::now() - SETTLING_TIME;
        let mode = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o777;
        let file = WrittenFile { content: content_of(opened)?, mode, modified: Some(modified) };
        if is_settled {
            self.last_seen.insert(path.clone(), (stamp, file.clone()));
        }
        Ok(Some(file))
    }

    fn skip(&mut self, name: &[u8], log: &Transcript) -> io::Result<()> {
        if self.skipped.insert(name.to_vec()) {
            let name = String::from_utf8_lossy(name);
            log.add(format!("trueup: {name:?} is not kept, as it is not a plain file with a plain name."));
        }
        if self.skipped.len() > MAX_FILES { Err(too_much()) } else { Ok(()) }
    }
}

/// `None` for a name that an upload could not have.
pub fn as_file_path(name: &[u8]) -> Option<FilePath> {
    FilePath::new(str::from_utf8(name).ok()?).ok().filter(|path| path.as_str().as_bytes() == name)
}

pub fn content_of(file: File) -> io::Result<Arc<[u8]>> {
    let (mut content, limit) = (Vec::new(), MAX_BYTES as u64);
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut content)? > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(content.into())
}

fn too_much() -> io::Error {
    io::Error::other(format!(
        "they are over the limit of {} MiB and {MAX_FILES} files. What need not be kept belongs in $TMPDIR",
        MAX_BYTES >> 20
    ))
}
