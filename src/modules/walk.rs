//! Decides which of a folder's files are uploaded, and reads them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder};

use super::error::{ModuleError, ModuleErrorKind, Result, unreadable_file};
use crate::lang::limits::{UPLOAD_FILES, UPLOAD_MEBIBYTES};
use crate::lang::{self, IGNORE_FILE, is_configuration_file};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Files};

/// Links to folders can multiply a few entries without end, and empty folders count towards no other limit.
const MAX_ENTRIES: usize = 5 * UPLOAD_FILES;
const STRAY_LINK: &str = "It links out of its repository, or to what is never uploaded.";

#[derive(Default)]
pub struct Collector {
    pub files: Files,
    pub modes: BTreeMap<FilePath, u32>,
    pub problems: Diagnostics,
    bytes: u64,
}

impl Collector {
    /// These files count towards the limits.
    pub fn starting_with(files: Files) -> Self {
        Self { bytes: files.values().map(|content| content.len() as u64).sum(), files, ..Self::default() }
    }

    /// Adds one of the user's folders. Its links may lead anywhere in its repository, if it has one.
    pub fn add_own(&mut self, folder: &Path, key: &FilePath, repository: Option<&Path>) -> Result<()> {
        let boundary = repository.filter(|repository| folder.starts_with(repository));
        folder.ancestors().skip(1).try_for_each(check_ignore_file)?;
        self.add(walker(folder).parents(true), folder, key, boundary.unwrap_or(Path::new("/")))
    }

    /// Adds a fetched module, whose links may not lead out of it.
    pub fn add_fetched(&mut self, folder: &Path, key: &FilePath) -> Result<()> {
        // The walker reads an ignore file before it knows where that leads.
        let boundary = folder.canonicalize().map_err(|error| unreadable_file(folder, error))?;
        let mut entries = WalkBuilder::new(folder).standard_filters(false).build().flatten();
        if entries.any(|entry| entry.file_name() == IGNORE_FILE && strays(&entry, &boundary)) {
            return Err(ModuleErrorKind::File.saying(format!("Its {IGNORE_FILE} links out of the module.")));
        }
        self.add(&mut walker(folder), folder, key, folder)
    }

    fn add(&mut self, walker: &mut WalkBuilder, folder: &Path, key: &FilePath, boundary: &Path) -> Result<()> {
        let boundary = boundary.canonicalize().map_err(|error| unreadable_file(boundary, error))?;
        let (limit, (skip, skipped)) = (boundary.clone(), mpsc::channel());
        // A stray link to a file is let through, to be reported below.
        walker.filter_entry(move |entry| {
            let is_stray_folder =
                !is_never_uploaded(entry.file_name()) && entry.path().is_dir() && strays(entry, &limit);
            if is_stray_folder {
                let _ = skip.send(entry.path().to_owned());
            }
            !is_never_uploaded(entry.file_name()) && !is_stray_folder
        });
        for (count, entry) in walker.build().enumerate() {
            if count == MAX_ENTRIES {
                let detail = format!("With its links followed, it has over {MAX_ENTRIES} files and folders.");
                return Err(ModuleErrorKind::TooLarge.saying(format!("Cannot read {}. {detail}", folder.display())));
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => match broken_link(&error) {
                    Some(link) if !is_configuration(link) => continue,
                    _ => return Err(unreadable(&error)),
                },
            };
            entry.error().map_or(Ok(()), |error| Err(unreadable(error)))?;
            if entry.path().is_dir() {
                check_ignore_file(entry.path())?;
            } else if entry.path().is_file() {
                let inside = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
                match inside.and_then(|inside| key.join(inside).ok()) {
                    None => self.leave_out(entry.path(), "Its name is not UTF-8, or holds a control character."),
                    Some(_) if strays(&entry, &boundary) => self.leave_out(entry.path(), STRAY_LINK),
                    Some(key) => self.read(entry.path(), key)?,
                }
            }
        }
        skipped.try_iter().for_each(|folder| self.leave_out(&folder, STRAY_LINK));
        Ok(())
    }

    pub fn read(&mut self, path: &Path, key: FilePath) -> Result<()> {
        if self.files.contains_key(&key) {
            return Ok(());
        }
        let metadata = fs::metadata(path).map_err(|error| unreadable_file(path, error))?;
        self.bytes += metadata.len();
        if self.files.len() >= UPLOAD_FILES || self.bytes > (UPLOAD_MEBIBYTES as u64) << 20 {
            let limits = format!("{} files or {} MiB", UPLOAD_FILES, UPLOAD_MEBIBYTES);
            let detail = format!("With {}, the upload passes the limit of {limits}.", path.display());
            let advice = format!("List what the configuration does not need in {IGNORE_FILE}.");
            return Err(ModuleErrorKind::TooLarge.saying(format!("{detail}\n{advice}")));
        }
        self.modes.insert(key.clone(), metadata.permissions().mode() & 0o777);
        self.files.insert(key, fs::read(path).map_err(|error| unreadable_file(path, error))?.into());
        Ok(())
    }

    /// Without one of its configuration files, a module would plan to destroy what that declares.
    fn leave_out(&mut self, path: &Path, reason: &str) {
        let summary = format!("{} is not uploaded", path.display());
        self.problems.push(match is_configuration(path) {
            true => Diagnostic::error(Code::Invalid, summary, reason),
            false => Diagnostic::warning(Code::NoEffect, summary, reason),
        });
    }

    /// A local run of Terraform would have read these, as it does not use the ignore file.
    pub fn note_ignored_configuration(&mut self, folder: &Path, key: &FilePath) {
        for path in configuration_files(folder) {
            let key = path.file_name().and_then(|name| key.join(name.to_str()?).ok());
            if key.is_some_and(|key| !self.files.contains_key(&key)) && !self.problems.has_errors() {
                let (summary, detail) =
                    (format!("{} is not uploaded", path.display()), format!("{IGNORE_FILE} lists it."));
                self.problems.push(Diagnostic::warning(Code::NoEffect, summary, detail));
            }
        }
    }
}

pub fn configuration_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| is_configuration(path) && !path.is_dir())
}

fn is_configuration(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, "");
    FilePath::new(&name).is_ok_and(|name| is_configuration_file(&name))
}

fn walker(folder: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(folder);
    walker.standard_filters(false).add_custom_ignore_filename(IGNORE_FILE).follow_links(true);
    walker
}

/// The walker skips an ignore file that it cannot read, and would then upload the files that it lists. So this checks
/// first.
fn check_ignore_file(folder: &Path) -> Result<()> {
    let path = folder.join(IGNORE_FILE);
    match fs::read_to_string(&path) {
        Ok(text) if text.lines().any(|line| line.contains(['\0', '\r'])) => {
            Err(unreadable_file(&path, "it is not UTF-8 with lines that end in LF or CRLF"))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(unreadable_file(&path, error)),
        _ => Ok(()),
    }
}

fn is_never_uploaded(name: &OsStr) -> bool {
    lang::is_never_uploaded(&name.to_string_lossy())
}

/// Whether it is a link out of `boundary`, or to something private.
fn strays(entry: &DirEntry, boundary: &Path) -> bool {
    let stays =
        |target: PathBuf| target.strip_prefix(boundary).is_ok_and(|inside| !inside.iter().any(is_never_uploaded));
    entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(stays)
}

/// A link to nothing, such as an editor's lock, or to a folder around itself.
fn broken_link(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithDepth { err, .. } => broken_link(err),
        ignore::Error::Loop { child, .. } => Some(child),
        ignore::Error::WithPath { path, .. } if path.is_symlink() && !path.exists() => Some(path),
        _ => None,
    }
}

fn unreadable(error: &ignore::Error) -> ModuleError {
    ModuleErrorKind::File.saying(format!("Cannot read the files to upload: {error}."))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    fn collect(folder: &Path, repository: &Path) -> Result<(Vec<String>, Diagnostics)> {
        let mut collector = Collector::default();
        collector.add_own(folder, &FilePath::ROOT, Some(repository))?;
        Ok((collector.files.keys().map(FilePath::to_string).collect(), collector.problems))
    }

    #[test]
    fn only_terraformignore_decides_and_private_files_never_go() {
        let names =
            ["main.tf", "a.key", "public.key", "built.zip", "cache/x", ".git/config", "m/.terraform/x", ".trueup/key"];
        let state = ["terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.d/dev/x", "m/old.tfstate"];
        let mut files: Vec<(&str, &[u8])> = names.iter().chain(&state).map(|name| (*name, &b""[..])).collect();
        files.push((".gitignore", b"*.zip\n"));
        files.push((IGNORE_FILE, "\u{feff}*.key\r\n!public.key\r\ncache/ \r\n!.git/\r\n!*.tfstate".as_bytes()));
        let folder = folder(&files);
        let (names, _) = collect(folder.path(), folder.path()).unwrap();
        assert_eq!(names, [".gitignore", IGNORE_FILE, "built.zip", "main.tf", "public.key"]);
    }

    #[test]
    fn an_ignore_file_that_cannot_be_read_stops_the_upload() {
        for place in [IGNORE_FILE, "app/.terraformignore", "app/keys/.terraformignore"] {
            let folder = folder(&[(place, b"\xff\xfe*\0.\0k\0e\0y\0"), ("app/keys/a.key", b"")]);
            let failure = collect(&folder.path().join("app"), folder.path()).unwrap_err();
            assert!(failure.detail.contains(place) && failure.detail.contains("UTF-8"), "{}", failure.detail);
        }
    }

    #[test]
    fn links_are_followed_only_inside_the_repository() {
        let folder =
            folder(&[("repo/app/main.tf", b""), ("repo/common.tf", b""), ("repo/.git/config", b""), ("away/x", b"")]);
        let app = folder.path().join("repo/app");
        let links = [("../common.tf", "common.tf"), ("../.git/config", "config"), ("../../away/x", "x")];
        for (target, name) in links.into_iter().chain([("../../away", "away"), ("gone", ".#main.tf"), (".", "loop")]) {
            symlink(target, app.join(name)).unwrap();
        }
        let (names, problems) = collect(&app, &folder.path().join("repo")).unwrap();
        assert_eq!(names, ["common.tf", "main.tf"]);
        assert_eq!((problems.len(), problems.has_errors()), (3, false), "{problems}");

        symlink("../../away/x", app.join("away.tf")).unwrap();
        assert!(collect(&app, &folder.path().join("repo")).unwrap().1.has_errors());
    }

    #[test]
    fn a_fetched_modules_links_neither_open_an_outside_file_nor_multiply_without_end() {
        let refusal = |folder: &Path| Collector::default().add_fetched(folder, &FilePath::ROOT).unwrap_err().detail;
        let outer = folder(&[("module/main.tf", b""), ("private", b"[")]);
        symlink("../private", outer.path().join("module").join(IGNORE_FILE)).unwrap();
        assert_eq!(refusal(&outer.path().join("module")), "Its .terraformignore links out of the module.");

        let nested = folder(&[]);
        for level in 0..2 {
            fs::create_dir(nested.path().join(level.to_string())).unwrap();
        }
        for (level, name) in (0..2).flat_map(|level| (0..400).map(move |name| (level, name))) {
            let target = if level == 0 { "../1" } else { "gone" };
            symlink(target, nested.path().join(format!("{level}/{name}"))).unwrap();
        }
        assert!(refusal(nested.path()).contains("over 100000 files and folders"));
    }

    #[test]
    fn a_file_past_the_limit_is_refused_unread() {
        let folder = folder(&[]);
        fs::File::create(folder.path().join("disk.img")).unwrap().set_len(1 << 36).unwrap();
        let failure = collect(folder.path(), folder.path()).unwrap_err();
        assert!(failure.kind == ModuleErrorKind::TooLarge && failure.detail.contains("disk.img"), "{failure:?}");
    }
}
