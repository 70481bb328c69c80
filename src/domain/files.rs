//! The files that plugins and commands write, and how they combine with an upload.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::engine::{WrittenFile, WrittenFiles};
use crate::lang::{Documents, is_configuration_file};
use crate::model::{FilePath, Files};

/// Two files in the root module's folder, as JSON, that no job sees. One has the modes that are not plain.
const MODES: &str = ".trueup/modes.json";
/// The other lists the kept files that the user has deleted, by their paths from that folder.
pub const DELETED_FILES: &str = ".trueup/deleted.json";
const PLAIN_MODE: u32 = 0o644;
const EXECUTABLE_MODE: u32 = 0o755;

/// How a job's folder differs from its upload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChanges {
    /// The root module's folder, by which the paths are matched with those of another upload.
    pub root: FilePath,
    pub files: WrittenFiles,
    /// Those of the files that an earlier apply wrote, and that this plan and its apply have left alone.
    pub carried: BTreeSet<FilePath>,
    /// What was in the place of those that were not new.
    pub replaced: BTreeMap<FilePath, Replaced>,
}

/// A file as it was before a plan or its apply changed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replaced {
    #[serde(with = "serde_bytes")]
    pub sha256: [u8; 32],
    /// Whether it is the user's own, and no job's. Such a file never fills in, or it could not be deleted.
    pub is_source: bool,
}

/// [`FileChanges`] without the contents.
pub struct FileListing {
    pub root: FilePath,
    pub files: Vec<ListedFile>,
}

pub struct ListedFile {
    pub path: FilePath,
    pub is_carried: bool,
    /// `None` stands for a deleted file.
    pub summary: Option<FileSummary>,
    pub replaced: Option<Replaced>,
}

pub struct FileSummary {
    pub mode: u32,
    pub size: u64,
    pub sha256: [u8; 32],
}

/// An upload, with its modes apart from its files.
pub struct Folder {
    pub files: Files,
    pub root: FilePath,
    /// The permission bits of the files that are not plain.
    pub modes: BTreeMap<FilePath, u32>,
    /// When each of the files that a job has written was last changed.
    pub times: BTreeMap<FilePath, SystemTime>,
    /// The kept files that must not fill in.
    deleted: BTreeSet<FilePath>,
}

/// Records in an upload which of its files are executable.
pub fn mark_executables(files: &mut Files, root: &FilePath, executables: &BTreeSet<FilePath>) {
    mark_modes(files, root, executables.iter().map(|path| (path.clone(), EXECUTABLE_MODE)).collect());
}

/// Records in an upload the permission bits of these files, beside those that it has.
pub fn mark_modes(files: &mut Files, root: &FilePath, mut modes: BTreeMap<FilePath, u32>) {
    modes.retain(|_, mode| *mode != PLAIN_MODE);
    if let Ok(path) = root.join(MODES)
        && !modes.is_empty()
    {
        modes.append(&mut files.get(&path).and_then(|known| serde_json::from_slice(known).ok()).unwrap_or_default());
        files.insert(path, serde_json::json!(modes).to_string().into_bytes().into());
    }
}

impl Folder {
    pub fn of(Documents { files, root, .. }: &Documents) -> Self {
        let mut files = Files::clone(files);
        let mut take = |name| files.remove(&root.join(name).ok()?);
        let mut modes: BTreeMap<FilePath, u32> =
            take(MODES).and_then(|modes| serde_json::from_slice(&modes).ok()).unwrap_or_default();
        let deleted: Vec<String> =
            take(DELETED_FILES).and_then(|list| serde_json::from_slice(&list).ok()).unwrap_or_default();
        modes.retain(|path, _| files.contains_key(path));
        let deleted = deleted.iter().filter_map(|path| root.join(path).ok()).collect();
        Self { modes, times: BTreeMap::new(), files, root: root.clone(), deleted }
    }

    /// The kept files as they stand beside this upload. Those that it lacks fill in, and the others take its content,
    /// so that they can fill in for the next upload.
    pub fn fill_in(&self, kept: FileChanges) -> FileChanges {
        let mut changes = self.carry(kept);
        let is_source = |path: &FilePath| changes.replaced.get(path).is_some_and(|earlier| earlier.is_source);
        changes.files.retain(|path, file| file.is_some() && !is_source(path) && !self.deleted.contains(path));
        changes.carried.retain(|path| changes.files.contains_key(path));
        changes.replaced.retain(|path, _| changes.files.contains_key(path));
        for (path, file) in &mut changes.files {
            if let (Some(file), Some(content)) = (file, self.files.get(path)) {
                // A checkout only says whether a file is executable, so a key keeps its narrower mode.
                let mode = self.modes.get(path).copied().unwrap_or(PLAIN_MODE);
                if file.content != *content || (file.mode ^ mode) & 0o100 != 0 {
                    *file = WrittenFile { content: content.clone(), mode, modified: None };
                }
            }
        }
        changes
    }

    /// The kept files at their places in this upload, whose top may be another folder than theirs was.
    pub fn carry(&self, kept: FileChanges) -> FileChanges {
        let moved =
            kept.files.into_iter().filter_map(|(path, file)| Some((rebase(&path, &kept.root, &self.root)?, file)));
        let files: WrittenFiles = moved.collect();
        let is_deleted = |path: &FilePath| files.get(path).is_some_and(Option::is_none);
        let fitting = files.iter().filter(|(path, _)| self.has_room_for(path, is_deleted));
        let files: WrittenFiles = fitting.map(|(path, file)| (path.clone(), file.clone())).collect();
        let replaced =
            kept.replaced.into_iter().filter_map(|(path, it)| Some((rebase(&path, &kept.root, &self.root)?, it)));
        let replaced = replaced.filter(|(path, _)| files.contains_key(path)).collect();
        FileChanges { root: self.root.clone(), carried: files.keys().cloned().collect(), replaced, files }
    }

    /// Whether the upload has neither a folder at `path`, nor a file in place of a folder above it.
    fn has_room_for(&self, path: &FilePath, is_deleted: impl Fn(&FilePath) -> bool) -> bool {
        let mut folders = std::iter::successors(Some(path.folder()), |at| (*at != FilePath::ROOT).then(|| at.folder()));
        let alike = self.files.range(path..).map(|(other, _)| other);
        let mut alike = alike.take_while(|other| other.as_str().starts_with(path.as_str()));
        !folders.any(|folder| self.files.contains_key(&folder) && !is_deleted(&folder))
            && !alike.any(|other| other.below(path).is_some() && !is_deleted(other))
    }

    /// The files that expressions see. What a plugin has written never becomes configuration, as nobody has reviewed it.
    pub fn documents_with(&self, changes: &FileChanges) -> Files {
        let mut files = self.files.clone();
        overlay(&mut files, changes.files.iter().filter(|(path, _)| !steers_a_plan(path)));
        files
    }

    /// The folder that a job starts with.
    pub fn with(mut self, changes: &FileChanges) -> Self {
        let changed = || changes.files.iter().filter(|(path, _)| !is_bookkeeping(path));
        overlay(&mut self.files, changed());
        for (path, file) in changed() {
            match file.as_ref().filter(|file| file.mode != PLAIN_MODE) {
                Some(file) => self.modes.insert(path.clone(), file.mode),
                None => self.modes.remove(path),
            };
            self.times.extend(file.as_ref().and_then(|file| Some((path.clone(), file.modified?))));
        }
        self
    }
}

impl FileChanges {
    pub fn none(root: &FilePath) -> Self {
        Self { root: root.clone(), files: WrittenFiles::new(), carried: BTreeSet::new(), replaced: BTreeMap::new() }
    }

    /// These changes to `upload`, and after them what a job has written.
    pub fn followed_by(&self, written: WrittenFiles, upload: &Files) -> Self {
        let mut changes = self.clone();
        // An apply goes on from its plan's changes, and the user's folder still has what was there before those.
        for path in written.keys().filter(|path| self.carried.contains(*path) || !self.files.contains_key(*path)) {
            let (content, is_source) = match self.files.get(path) {
                Some(kept) => (
                    kept.as_ref().map(|file| &file.content),
                    self.replaced.get(path).is_some_and(|earlier| earlier.is_source),
                ),
                None => (upload.get(path), true),
            };
            match content.map(|content| Replaced { sha256: Sha256::digest(content).into(), is_source }) {
                Some(earlier) => changes.replaced.insert(path.clone(), earlier),
                None => changes.replaced.remove(path),
            };
        }
        changes.carried.retain(|path| !written.contains_key(path));
        changes.files.extend(written.into_iter().filter(|(path, _)| !is_bookkeeping(path)));
        changes
    }

    pub fn size(&self) -> usize {
        self.files.values().flatten().map(|file| file.content.len()).sum()
    }
}

fn overlay<'a>(files: &mut Files, changes: impl Iterator<Item = (&'a FilePath, &'a Option<WrittenFile>)>) {
    for (path, file) in changes {
        match file {
            Some(file) => files.insert(path.clone(), file.content.clone()),
            None => files.remove(path),
        };
    }
}

/// The path that lies to `to` as `path` lies to `from`, unless it leaves the upload.
fn rebase(path: &FilePath, from: &FilePath, to: &FilePath) -> Option<FilePath> {
    let (mut shared, mut way_up) = (from.clone(), String::from("./"));
    loop {
        match path.below(&shared) {
            Some(rest) => return to.join(&(way_up + rest)).ok(),
            None => (shared, way_up) = (shared.folder(), way_up + "../"),
        }
    }
}

fn is_bookkeeping(path: &FilePath) -> bool {
    path.folder().file_name() == ".trueup"
}

fn steers_a_plan(path: &FilePath) -> bool {
    let name = path.file_name();
    is_configuration_file(path)
        || is_bookkeeping(path)
        || name == ".terraform.lock.hcl"
        || name.split('.').skip(1).any(|suffix| suffix == "tfvars")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> FilePath {
        FilePath::new(text).unwrap()
    }

    fn upload(root: &str, names: &[&str]) -> Folder {
        let files = names.iter().map(|name| (path(name), b"uploaded"[..].into())).collect();
        Folder { files, root: path(root), modes: BTreeMap::new(), times: BTreeMap::new(), deleted: BTreeSet::new() }
    }

    fn kept(root: &str, written: &[&str], deleted: &[&str]) -> FileChanges {
        let file = WrittenFile { content: b"kept"[..].into(), mode: 0o600, modified: None };
        let written = written.iter().map(|name| (path(name), Some(file.clone())));
        let files = written.chain(deleted.iter().map(|name| (path(name), None))).collect();
        FileChanges { files, ..FileChanges::none(&path(root)) }
    }

    fn shown(files: &Files) -> Vec<String> {
        files.iter().map(|(path, content)| format!("{path} {}", String::from_utf8_lossy(content))).collect()
    }

    #[test]
    fn kept_files_fill_in_or_win() {
        let (upload, kept) = (upload("", &["both", "gone"]), kept("", &["both", "new"], &["gone"]));
        let filled = upload.documents_with(&upload.fill_in(kept.clone()));
        assert_eq!(shown(&filled), ["both uploaded", "gone uploaded", "new kept"]);
        assert_eq!(shown(&upload.documents_with(&upload.carry(kept))), ["both kept", "new kept"]);
    }

    #[test]
    fn a_written_file_never_steers_a_plan() {
        let names = ["a.tf", "a.tf.json", "a.auto.tfvars.json", "terraform.tfvars", ".terraform.lock.hcl"];
        let upload = upload("", &["main.tf"]);
        let changes = upload.carry(kept("", &names, &["main.tf"]));
        assert_eq!(shown(&upload.documents_with(&changes)), ["main.tf uploaded"]);
        assert_eq!(upload.with(&changes).files.len(), names.len());
    }

    #[test]
    fn kept_files_follow_the_root_and_give_way_to_folders() {
        let upload = upload("prod", &["prod/folder/a", "prod/file"]);
        let names = ["envs/prod/out/a", "envs/shared", "top", "envs/prod/folder", "envs/prod/file/a"];
        let changes = upload.fill_in(kept("envs/prod", &names, &[]));
        assert_eq!(Vec::from_iter(changes.files.keys().map(FilePath::as_str)), ["prod/out/a", "shared"]);
    }
}
