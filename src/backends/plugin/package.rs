//! What is inside a package: its program, and the checksums that a lock file knows it by.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{Context, Digest, SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::mirror::{PROGRAM_PREFIX, names};

const MAX_UNPACKED_GIBIBYTES: u128 = 4;

/// A package whose files can be run.
#[derive(Clone, PartialEq, Eq)]
pub struct Unpacked {
    pub folder: PathBuf,
    pub program: PathBuf,
    /// In hexadecimal, if it came as an archive.
    archive_checksum: Option<String>,
}

impl Unpacked {
    /// The package of the provider `name`. An archive is unpacked once, into a folder under `cache`. This blocks.
    pub fn of(package: &Path, name: &str, cache: &Path) -> io::Result<Self> {
        if !package.is_file() {
            return Self::in_folder(package, name, None);
        }
        let checksum = archive_checksum(package)?;
        if !cache.join(&checksum).is_dir() {
            unpack(package, cache, &cache.join(&checksum))?;
        }
        Self::in_cache(&checksum, name, cache)
    }

    /// The package whose archive has `checksum`, and was unpacked earlier.
    pub fn in_cache(checksum: &str, name: &str, cache: &Path) -> io::Result<Self> {
        let unpacked = Self::in_folder(&cache.join(checksum), name, Some(checksum.to_owned()))?;
        fs::set_permissions(&unpacked.program, fs::Permissions::from_mode(0o755)).map(|()| unpacked)
    }

    fn in_folder(folder: &Path, name: &str, archive_checksum: Option<String>) -> io::Result<Self> {
        let folder = folder.canonicalize()?;
        let program = names(&folder)?.into_iter().find(|file| is_program(file, name));
        let program = program.ok_or_else(|| io::Error::other(format!("it holds no {PROGRAM_PREFIX}{name}")))?;
        Ok(Self { program: folder.join(program), folder, archive_checksum })
    }

    /// `h1:` is of the list of its files with their checksums, and `zh:` of its archive. This blocks.
    pub fn checksums(&self) -> io::Result<Vec<String>> {
        let mut files = Vec::new();
        list_files(&self.folder, "", &mut files)?;
        files.sort();
        let line = |file: &String| Ok(format!("{}  {file}\n", hex::encode(sha256(&self.folder.join(file))?)));
        let listing: String = files.iter().map(line).collect::<io::Result<_>>()?;
        let of_files = format!("h1:{}", STANDARD.encode(digest(&SHA256, listing.as_bytes())));
        Ok([of_files].into_iter().chain(self.archive_checksum.iter().map(|sum| format!("zh:{sum}"))).collect())
    }
}

/// Whether a package's `file` is the program of the provider `name`.
pub fn is_program(file: &str, name: &str) -> bool {
    let rest = file.strip_prefix(PROGRAM_PREFIX).and_then(|rest| rest.strip_prefix(name));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']))
}

/// The SHA-256, in hexadecimal. This blocks.
pub fn archive_checksum(archive: &Path) -> io::Result<String> {
    sha256(archive).map(hex::encode)
}

/// Refuses an archive that is too large, or that holds a link, which could lead to the server's own files.
pub fn open_archive(archive: &Path) -> io::Result<zip::ZipArchive<BufReader<File>>> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(archive)?))?;
    if archive.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_GIBIBYTES << 30) {
        return Err(io::Error::other(format!("it unpacks to more than {MAX_UNPACKED_GIBIBYTES} GiB")));
    }
    for index in 0..archive.len() {
        if archive.by_index_raw(index)?.is_symlink() {
            return Err(io::Error::other("it holds a symbolic link"));
        }
    }
    Ok(archive)
}

/// The folder appears whole or not at all, and another worker may get there first.
fn unpack(archive: &Path, cache: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let draft = tempfile::tempdir_in(cache)?;
    open_archive(archive)?.extract(&draft)?;
    fs::rename(&draft, folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
}

fn list_files(folder: &Path, prefix: &str, files: &mut Vec<String>) -> io::Result<()> {
    for name in names(folder)? {
        match folder.join(&name) {
            inner if inner.is_dir() => list_files(&inner, &format!("{prefix}{name}/"), files)?,
            _ => files.push(format!("{prefix}{name}")),
        }
    }
    Ok(())
}

fn sha256(file: &Path) -> io::Result<Digest> {
    let (mut reader, mut context) = (BufReader::with_capacity(1 << 20, File::open(file)?), Context::new(&SHA256));
    while let chunk @ [_, ..] = reader.fill_buf()? {
        context.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(context.finish())
}
