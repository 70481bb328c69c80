//! Writes the files of an apply into the user's folder.
//!
//! Whoever made the plan chose the paths. So this machine alone decides how far they may reach.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::api::types::{DownloadRequest, Downloaded, FileContent, WrittenFile, WrittenFiles};
use crate::cli::client::Client;
use crate::cli::session::real_folder;
use crate::cli::{Console, Failure, Result, git, received};
use crate::lang::is_never_uploaded;
use crate::model::FilePath;
use crate::render::{Colour, Page, Tone, counted};

/// One request fetches at most this many files, and starts no further one after this many bytes.
const FILES_AT_ONCE: usize = 500;
const BYTES_AT_ONCE: u64 = 32 << 20;
const MAX_NAMED: usize = 10;

pub struct Destination {
    /// The root module's folder.
    root: PathBuf,
    /// Nothing outside this folder is touched.
    boundary: PathBuf,
}

/// Which of the folder's files give way to the server's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    /// Those that this apply has changed, if the folder still has the version that it started from.
    Changed,
    /// Also those that an earlier apply has changed.
    Outdated,
    All,
}

/// The paths start at the root module's folder, where they lie in it.
#[derive(Default, Serialize)]
pub struct Report {
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    /// In these two, each path has its reason after it.
    pub skipped: Vec<String>,
    pub not_deleted: Vec<String>,
}

/// A file to fetch, with its path in the upload and on this machine.
struct Wanted<'a> {
    path: &'a str,
    place: PathBuf,
    content: &'a FileContent,
}

/// Writes an apply's files, and says so. Without a `destination` it uses the current folder, if the workspace was
/// applied from there. The apply has ended, so a failure here is only a warning.
pub async fn after_apply(console: &Console, client: &Client, id: &str, destination: Option<&Destination>) {
    let writing = async {
        let files: WrittenFiles = client.json(client.get(&["applies", id, "files"])).await?;
        let here;
        let destination = match destination {
            _ if files.files.is_empty() => return Ok(Report::default()),
            Some(destination) => destination,
            None => {
                here = Destination::around(Path::new(".")).await?;
                if files.origin != Some(git::origin_of(&here.root).await) {
                    if files.files.iter().any(|file| !file.carried) {
                        let advice = "The apply has written files. To get them, run `trueup files pull` in its folder.";
                        console.note(Tone::Caution, advice);
                    }
                    return Ok(Report::default());
                }
                &here
            }
        };
        destination.write(client, ["applies", id], &files, Overwrite::Changed).await
    };
    let written: Result<Report> = writing.await;
    let mut page = Page::default();
    match written {
        Ok(report) => report.describe(&mut page),
        Err(failure) => {
            page.say(Tone::Caution, "warning: The apply's files were not all written. Try `trueup files pull`.");
            failure.detail.lines().for_each(|line| _ = page.say(Tone::Plain, line));
        }
    }
    console.write_stderr(&page.to_text(Colour::On));
}

impl Destination {
    /// For files that this command has uploaded from `root`, whose path in the upload is `in_upload`.
    pub fn of_upload(root: &Path, in_upload: &str) -> Result<Self> {
        let root = real_folder(root)?;
        let depth = Path::new(in_upload).components().count();
        Ok(Self { boundary: root.ancestors().nth(depth).unwrap_or(&root).to_owned(), root })
    }

    /// For files of someone else's upload, which may reach as far as the folder's repository does.
    pub async fn around(root: &Path) -> Result<Self> {
        let root = real_folder(root)?;
        let repository = git::repository_of(&root).await.filter(|repository| root.starts_with(repository));
        Ok(Self { boundary: repository.unwrap_or_else(|| root.clone()), root })
    }

    /// `owner` is the path of the apply or the workspace whose files these are.
    pub async fn write(
        &self,
        client: &Client,
        owner: [&str; 2],
        files: &WrittenFiles,
        overwrite: Overwrite,
    ) -> Result<Report> {
        let (mut report, mut wanted) = (Report::default(), Vec::new());
        // Deletions come first, as a file may have given way to a folder.
        let (deleted, present): (Vec<_>, Vec<_>) = files.files.iter().partition(|file| file.content.is_none());
        for file in deleted.into_iter().chain(present) {
            match self.prepare(&files.root, file, overwrite, &mut report) {
                Ok(found) => wanted.extend(found),
                // The apply that wrote it has given this warning already.
                Err(_) if file.carried && overwrite == Overwrite::Changed => {}
                Err(cause) if file.content.is_none() => report.not_deleted.push(format!("{} ({cause})", file.path)),
                Err(cause) => report.skipped.push(format!("{} ({cause})", file.path)),
            }
        }
        let mut left = &wanted[..];
        while !left.is_empty() {
            let mut bytes = 0;
            let fits = |file: &&Wanted| {
                let before = bytes;
                bytes = file.content.size.saturating_add(before);
                before < BYTES_AT_ONCE
            };
            let batch;
            (batch, left) = left.split_at(left.iter().take(FILES_AT_ONCE).take_while(fits).count());
            let request = DownloadRequest { paths: batch.iter().map(|file| file.path.to_owned()).collect() };
            let Downloaded { files: contents } =
                client.submit(&[owner[0], owner[1], "files", "downloads"], &request).await?;
            for file in batch {
                let content = contents.get(file.path).and_then(|encoded| STANDARD.decode(encoded).ok());
                let content = content.ok_or_else(|| io::Error::other("the server did not send it"));
                match content.and_then(|content| replace(&file.place, &content, file.content.mode)) {
                    Ok(()) => report.written.push(self.shown(&file.place)),
                    Err(cause) => report.skipped.push(format!("{} ({cause})", file.path)),
                }
            }
        }
        self.record(files)?;
        Ok(report)
    }

    /// Does what needs no download, and gives the file if it needs one.
    fn prepare<'a>(
        &self,
        root: &str,
        file: &'a WrittenFile,
        overwrite: Overwrite,
        report: &mut Report,
    ) -> io::Result<Option<Wanted<'a>>> {
        // Fetched modules exist only in the upload.
        if file.path.split('/').any(|name| name == ".trueup") {
            return Ok(None);
        }
        let place = self.place_of(root, &file.path)?;
        let existing = match fs::symlink_metadata(&place) {
            Ok(_) if file.carried && overwrite == Overwrite::Changed => return Ok(None),
            Ok(metadata) if metadata.is_file() => Some(metadata),
            Ok(_) if file.content.is_none() => return Ok(None),
            Ok(_) => return Err(io::Error::other("a link or a folder is in its place")),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
            Err(error) => return Err(error),
        };
        let Some(existing) = existing else {
            return Ok(file.content.as_ref().map(|content| Wanted { path: &file.path, place, content }));
        };
        let local = hex::encode(Sha256::digest(fs::read(&place)?));
        let is_known =
            file.replaces.iter().chain(file.content.iter().map(|new| &new.sha256)).any(|hash| *hash == local);
        if !is_known && overwrite != Overwrite::All {
            let cause = "yours is not the one that the job started from; `trueup files pull --force` overrules that";
            return Err(io::Error::other(cause));
        }
        let Some(content) = &file.content else {
            fs::remove_file(&place)?;
            report.deleted.push(self.shown(&place));
            return Ok(None);
        };
        let is_same = local == content.sha256 && existing.permissions().mode() & 0o777 == local_mode(content.mode);
        Ok((!is_same).then_some(Wanted { path: &file.path, place, content }))
    }

    /// Notes which of the kept files the folder has now.
    fn record(&self, kept: &WrittenFiles) -> Result<()> {
        let places = kept.files.iter().filter_map(|file| self.place_of(&kept.root, &file.path).ok());
        let from_root = |place: PathBuf| pathdiff::diff_paths(place, &self.root)?.into_os_string().into_string().ok();
        received::record(&self.root, places.filter(|place| place.is_file()).filter_map(from_root))
            .map_err(|error| Failure::file("note the written files in", &self.root, error))
    }

    /// Where a path of the upload lies on this machine, if it may be written.
    fn place_of(&self, root: &str, path: &str) -> io::Result<PathBuf> {
        let outside = || io::Error::other("it lies outside this folder");
        let (root, path) = FilePath::new(root).ok().zip(FilePath::new(path).ok()).ok_or_else(outside)?;
        let place = match path.below(&root) {
            Some(rest) => self.root.join(rest),
            None if self.root.ends_with(root.as_str()) => {
                let top = self.root.ancestors().nth(root.as_str().split('/').count()).ok_or_else(outside)?;
                top.join(path.as_str())
            }
            None => return Err(outside()),
        };
        let inside = place.strip_prefix(&self.boundary).map_err(|_| outside())?;
        // Some file systems ignore case.
        if inside.iter().any(|name| is_never_uploaded(&name.to_string_lossy().to_lowercase())) {
            return Err(io::Error::other("git or Terraform owns that place"));
        }
        if place.ancestors().skip(1).take_while(|folder| *folder != self.boundary).any(Path::is_symlink) {
            return Err(io::Error::other("its path leads through a link"));
        }
        Ok(place)
    }

    fn shown(&self, place: &Path) -> String {
        place.strip_prefix(&self.root).unwrap_or(place).display().to_string()
    }
}

/// Writes beside the file and renames, so that no reader sees half of it and no hard link is written through.
fn replace(place: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let folder = place.parent().unwrap_or(place);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    draft.as_file().set_permissions(Permissions::from_mode(local_mode(mode)))?;
    draft.persist(place).map(drop).map_err(|failure| failure.error)
}

/// Nobody else gets to write the file, and it never runs as its owner.
fn local_mode(mode: u32) -> u32 {
    mode & 0o755
}

impl Report {
    pub fn describe(&self, page: &mut Page) {
        for (tone, verb, paths) in [
            (Tone::Plain, "Wrote", &self.written),
            (Tone::Plain, "Deleted", &self.deleted),
            (Tone::Caution, "warning: Did not write", &self.skipped),
            (Tone::Caution, "warning: Did not delete", &self.not_deleted),
        ] {
            if !paths.is_empty() {
                let named = paths[..paths.len().min(MAX_NAMED)].join(", ");
                let more = if paths.len() > MAX_NAMED { ", and more" } else { "" };
                page.say(tone, format_args!("{verb} {}: {named}{more}.", counted(paths.len(), "file")));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_inside_the_boundary_and_out_of_links_and_private_folders() {
        let around = tempfile::tempdir().unwrap();
        let top = around.path().canonicalize().unwrap().join("repository");
        fs::create_dir_all(top.join("prod")).unwrap();
        std::os::unix::fs::symlink(around.path(), top.join("prod/link")).unwrap();
        let destination = Destination::of_upload(&top.join("prod"), "prod").unwrap();
        assert_eq!(destination.place_of("prod", "prod/out/a").unwrap(), top.join("prod/out/a"));
        assert_eq!(destination.place_of("prod", "shared/a").unwrap(), top.join("shared/a"));
        for (root, path) in [
            ("repository/prod", "beside"),
            ("other", "shared/a"),
            ("prod", "../a"),
            ("prod", "prod/link/a"),
            ("prod", ".GIT/hooks/a"),
            ("prod", "prod/.terraform/a"),
            ("prod", "prod/terraform.tfstate"),
        ] {
            assert!(destination.place_of(root, path).is_err(), "{path}");
        }
    }
}
