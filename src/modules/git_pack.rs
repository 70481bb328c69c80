//! From a git pack to a tar archive of one commit's files.

use gix_hash::{Kind, ObjectId, Prefix};
use gix_object::tree::EntryKind;
use gix_object::{CommitRef, TreeRef};
use gix_pack::Bundle;
use gix_pack::bundle::write::Options;
use gix_pack::data::DecodeLimits;
use tar::{EntryType, Header};

use super::error::{ModuleError, Result, failed, unsupported};
use super::unpack::{MAX_BYTES, MAX_ENTRIES, too_large};
use crate::model::FilePath;

/// `commit` may be abbreviated. The archive's first entry is a note that holds it in full.
pub fn archive_of(pack: &[u8], commit: &str) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().map_err(damaged)?;
    let limit = Some(MAX_BYTES as u64);
    let decode_limits = DecodeLimits { max_entry_bytes: limit, max_decode_workspace_bytes: limit };
    let written = Bundle::write_to_directory(
        &mut &*pack,
        Some(scratch.path()),
        &mut gix_utils::progress::Discard,
        &|| false,
        None::<gix_object::find::Never>,
        Kind::Sha1,
        Options { thread_limit: Some(1), decode_limits, ..Options::default() },
    );
    let missing = || failed(format!("Its repository has no commit {commit}."));
    let bundle = written.map_err(damaged)?.to_bundle().ok_or_else(missing)?.map_err(damaged)?;
    let found = bundle.index.lookup_prefix(Prefix::from_hex(commit).map_err(damaged)?, None);
    let id = bundle.index.oid_at_index(found.and_then(|found| found.ok()).ok_or_else(missing)?).to_owned();

    let top = CommitRef::from_bytes(&read(&bundle, id)?, Kind::Sha1).map_err(|_| missing())?.tree();
    let (mut archive, mut folders, mut entries) = (tar::Builder::new(Vec::new()), vec![(FilePath::ROOT, top)], 0);
    let note = id.to_string();
    archive
        .append_data(&mut header(EntryType::XGlobalHeader, 0, note.len()), "commit", note.as_bytes())
        .map_err(damaged)?;
    while let Some((folder, tree)) = folders.pop() {
        let tree = read(&bundle, tree)?;
        for entry in TreeRef::from_bytes(&tree, Kind::Sha1).map_err(damaged)?.entries {
            entries += 1;
            if entries > MAX_ENTRIES || archive.get_ref().len() > MAX_BYTES {
                return Err(too_large());
            }
            let (path, id) = (folder.join(&entry.filename.to_string()).map_err(damaged)?, entry.oid.to_owned());
            let added = match entry.mode.kind() {
                EntryKind::Tree => {
                    folders.push((path, id));
                    continue;
                }
                EntryKind::Commit => {
                    return Err(unsupported(format!("\"{path}\" is a submodule. Plan from a pipeline.")));
                }
                EntryKind::Link => {
                    let target = String::from_utf8_lossy(&read(&bundle, id)?).into_owned();
                    archive.append_link(&mut header(EntryType::Symlink, 0o777, 0), path.as_str(), target)
                }
                kind @ (EntryKind::Blob | EntryKind::BlobExecutable) => {
                    let (content, mode) = (read(&bundle, id)?, if kind == EntryKind::Blob { 0o644 } else { 0o755 });
                    if is_lfs_pointer(&content) {
                        return Err(unsupported(format!("\"{path}\" is stored in Git LFS. Plan from a pipeline.")));
                    }
                    archive.append_data(&mut header(EntryType::Regular, mode, content.len()), path.as_str(), &*content)
                }
            };
            added.map_err(damaged)?;
        }
    }
    archive.into_inner().map_err(damaged)
}

/// The commit that [`archive_of`] has noted in an archive.
pub fn commit_of(archive: &[u8]) -> Result<String> {
    let mut archive = tar::Archive::new(archive);
    let note = archive.entries().map_err(damaged)?.next().ok_or_else(|| damaged("it is empty"))?;
    note.and_then(std::io::read_to_string).map_err(damaged)
}

/// Whether this is the pointer that Git LFS stores in place of a file.
pub fn is_lfs_pointer(content: &[u8]) -> bool {
    const LONGEST: usize = 1024;
    const VERSIONS: [&str; 3] =
        ["https://git-lfs.github.com/spec/v1", "https://hawser.github.com/spec/v1", "http://git-media.io/v/2"];
    if content.len() > LONGEST {
        return false;
    }
    let Ok(text) = str::from_utf8(content) else { return false };
    let mut lines = text.lines();
    lines.next().and_then(|line| line.strip_prefix("version ")).is_some_and(|version| VERSIONS.contains(&version))
        && lines.any(|line| line.starts_with("oid sha256:"))
}

fn read(bundle: &Bundle, id: ObjectId) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    let found = bundle.find(&id, &mut buffer, &mut Default::default(), &mut gix_pack::cache::Never).map_err(damaged)?;
    found.map(|(object, _)| object.data.to_vec()).ok_or_else(|| damaged(format!("it lacks the object {id}")))
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header
}

fn damaged(cause: impl std::fmt::Display) -> ModuleError {
    failed(format!("What its git server has sent cannot be read: {cause}."))
}
