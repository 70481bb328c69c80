//! Unpacks a `.tar.gz` into memory. Each link becomes a copy of its target inside the archive.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Bound;

use flate2::read::MultiGzDecoder;
use tar::EntryType;

use super::files::{MAX_FILES, MAX_MEBIBYTES, UploadedFiles, path_from};
use super::problem::{ApiError, Result};
use crate::domain::ErrorCode;
use crate::model::FilePath;

/// The limit on the unpacked stream. It also bounds headers, folders and long names, which no other limit counts.
const LONGEST_STREAM: u64 = ((MAX_MEBIBYTES << 20) + MAX_FILES * 4096) as u64;
const LONGEST_CHAIN_OF_LINKS: usize = 8;

type Links = BTreeMap<FilePath, FilePath>;

pub(super) fn unpack(packed: &[u8]) -> Result<UploadedFiles> {
    let mut stream = MultiGzDecoder::new(packed).take(LONGEST_STREAM);
    let read = read_entries(&mut stream).and_then(|read| {
        // The checksum comes last, and only it shows that no file was damaged.
        io::copy(&mut stream, &mut io::sink()).map(|_| read).map_err(damaged)
    });
    if stream.limit() == 0 {
        return Err(ApiError::too_large(format!("The archive unpacks to more than {MAX_MEBIBYTES} MiB.")));
    }
    let (mut uploaded, links) = read?;
    follow(links, &mut uploaded)?;
    Ok(uploaded)
}

fn read_entries(stream: impl Read) -> Result<(UploadedFiles, Links)> {
    let (mut uploaded, mut links) = (UploadedFiles::default(), Links::new());
    for entry in tar::Archive::new(stream).entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let kind = entry.header().entry_type();
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) {
            continue;
        }
        let path = path_from(&FilePath::ROOT, utf8(&entry.path_bytes())?)?;
        match kind {
            EntryType::Regular | EntryType::Continuous => {
                uploaded.reserve(entry.size())?;
                let mut content = Vec::new();
                entry.read_to_end(&mut content).map_err(damaged)?;
                if entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0) {
                    uploaded.executables.insert(path.clone());
                }
                uploaded.add_reserved(path, content.into())?;
            }
            EntryType::Symlink | EntryType::Link if links.len() < MAX_FILES => {
                let start = if kind == EntryType::Symlink { path.folder() } else { FilePath::ROOT };
                let target = path_from(&start, utf8(&entry.link_name_bytes().unwrap_or_default())?);
                let target = target.map_err(|_| invalid(format!("The link \"{path}\" leads outside the archive.")))?;
                links.insert(path, target);
            }
            EntryType::Symlink | EntryType::Link => {
                return Err(ApiError::too_large(format!("The archive has more than the limit of {MAX_FILES} links.")));
            }
            _ => return Err(invalid(format!("\"{path}\" is neither a plain file, a folder nor a link."))),
        }
    }
    Ok((uploaded, links))
}

/// Replaces links with copies. A link waits while its target still holds links, so a cycle is never resolved.
fn follow(mut links: Links, uploaded: &mut UploadedFiles) -> Result<()> {
    for _ in 0..LONGEST_CHAIN_OF_LINKS {
        for (link, target) in links.clone() {
            if within(&links, &target).next().is_some() {
                continue;
            }
            let copies: Vec<_> =
                within(&uploaded.files, &target).map(|(rest, content)| (rest.to_owned(), content.clone())).collect();
            if !copies.is_empty() {
                links.remove(&link);
            }
            for (rest, content) in copies {
                let copy = path_from(&link, &rest)?;
                if target.join(&rest).is_ok_and(|original| uploaded.executables.contains(&original)) {
                    uploaded.executables.insert(copy.clone());
                }
                uploaded.add(copy, content)?;
            }
        }
    }
    match links.first_key_value() {
        Some((link, _)) => {
            Err(invalid(format!("The link \"{link}\" leads to no file in the archive, or in a circle.")))
        }
        None => Ok(()),
    }
}

/// The entries at or below `place`, each with its path relative to `place`.
fn within<'a, T>(entries: &'a BTreeMap<FilePath, T>, place: &'a FilePath) -> impl Iterator<Item = (&'a str, &'a T)> {
    entries
        .range((Bound::Included(place), Bound::Unbounded))
        .map_while(|(path, entry)| Some((path.as_str().strip_prefix(place.as_str())?, entry)))
        .filter(|(rest, _)| rest.is_empty() || rest.starts_with('/') || *place == FilePath::ROOT)
        .map(|(rest, entry)| (rest.trim_start_matches('/'), entry))
}

fn utf8(name: &[u8]) -> Result<&str> {
    str::from_utf8(name).map_err(|_| invalid("A name in the archive is not UTF-8."))
}

/// The tar reader's own messages can quote what it took for a header, which may be a file's secret.
fn damaged(error: io::Error) -> ApiError {
    let cause =
        if error.kind() == io::ErrorKind::Other { "it holds no tar archive".to_owned() } else { error.to_string() };
    invalid(format!("The body is not a whole .tar.gz: {cause}."))
}

fn invalid(detail: impl Into<String>) -> ApiError {
    ApiError::invalid(ErrorCode::InvalidArchive, detail)
}
