//! A job's folder: a copy of the upload under its real name, and a place for temporary files.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use rustix::fs::FileType;
use tokio::process::Child;

use super::settings::Profile;
use super::written::{Ledger, Origin, as_file_path, content_of};
use crate::backends::plugin::supervisor::{FOLDER_PREFIX, Role, UPLOAD_FOLDER};
use crate::backends::plugin::transcript::Transcript;
use crate::backends::plugin::tree::{Account, Tree, kind};
use crate::engine::{JobSetup, StrayCause, StrayFile, WrittenFile, WrittenFiles};
use crate::model::{FilePath, Files};

const SCRATCH: &str = "tmp";
/// `pathexpand` leaves this at the start of a path, so a plugin makes a folder of that name.
const HOME: &str = "~";
const USUAL_MODE: u32 = 0o644;
/// Uploaded files start out this old, so that even an immediate write changes their time.
const AGE: Duration = Duration::from_secs(2);

/// Dropping it removes the folder, once its processes have ended.
pub struct JobFolder {
    path: PathBuf,
    tree: Tree,
    /// The upload's top folder, from `path`.
    top: String,
    root: FilePath,
    owner: Option<Account>,
    ledger: Mutex<Ledger>,
    /// It waits for the end of its input, which comes even if trueup is killed.
    _janitor: Child,
}

impl JobFolder {
    pub fn new(profile: &Profile, owner: Option<Account>) -> io::Result<Self> {
        let parent = std::env::temp_dir().canonicalize()?;
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(FOLDER_PREFIX).permissions(private).tempdir_in(parent)?;
        let mut janitor = tokio::process::Command::from(Role::Janitor.command()?);
        let janitor = janitor.arg(folder.path()).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        let (path, top, root) =
            (folder.keep(), format!("{UPLOAD_FOLDER}/{}", profile.location.as_str()), profile.root.clone());
        let tree = Tree::open(&path)?;
        tree.make_folder(SCRATCH, owner)?;
        tree.make_folder(&format!("{top}/{}", root.as_str()), owner)?;
        if let Some(Account { user, group }) = owner {
            chown(&path, Some(user), Some(group))?;
        }
        Ok(Self { path, tree, top, root, owner, ledger: Mutex::default(), _janitor: janitor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn scratch_path(&self) -> PathBuf {
        self.path.join(SCRATCH)
    }

    /// The root module's folder.
    pub fn working_path(&self) -> PathBuf {
        self.path.join(&self.top).join(self.root.as_str()).components().collect()
    }

    /// Writes the files that the job starts with. This blocks.
    pub fn furnish(&self, JobSetup { files, modes, times, .. }: &JobSetup) -> io::Result<()> {
        let mut ledger = self.ledger();
        for (path, content) in files.iter().filter(|(path, _)| !self.is_bookkeeping(path)) {
            // The server must be able to read the file again, whatever its user.
            let mode = modes.get(path).map_or(USUAL_MODE, |mode| mode & 0o777 | 0o400);
            let file = WrittenFile { content: content.clone(), mode, modified: times.get(path).copied() };
            self.write(path, file, Origin::Upload, &mut ledger).map_err(|error| at(path, &error))?;
        }
        Ok(())
    }

    /// Writes those of `files` that the folder has never had. This blocks.
    pub fn fill_in(&self, files: &Files) -> io::Result<()> {
        use io::ErrorKind::{AlreadyExists, NotADirectory};
        let mut ledger = self.ledger();
        for (path, content) in files {
            if ledger.has_placed(path) || self.is_bookkeeping(path) {
                continue;
            }
            let file = WrittenFile { content: content.clone(), mode: USUAL_MODE, modified: None };
            match self.write(path, file, Origin::FilledIn, &mut ledger) {
                Err(error) if !matches!(error.kind(), AlreadyExists | NotADirectory) => return Err(at(path, &error)),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn read(&self, path: &FilePath) -> io::Result<Option<Arc<[u8]>>> {
        self.tree.file(&self.inside(path))?.map(content_of).transpose()
    }

    pub fn list(&self, folder: &FilePath) -> io::Result<Vec<FilePath>> {
        let Some(tree) = self.tree.folder(&self.inside(folder))? else { return Ok(Vec::new()) };
        let mut paths = Vec::new();
        tree.walk(&mut |name, stat| {
            let path = as_file_path(name).filter(|_| kind(stat) == FileType::RegularFile);
            paths.extend(path.and_then(|path| folder.join(path.as_str()).ok()));
            Ok(())
        })?;
        paths.sort();
        Ok(paths)
    }

    /// What cannot be kept, such as a link, is named in `log`. This blocks.
    pub fn written(&self, log: &Transcript) -> io::Result<WrittenFiles> {
        let top = self.tree.folder(&self.top)?.ok_or_else(|| io::Error::other("a process has removed its folder"))?;
        let mut written = self.ledger().differences(&top, log)?;
        let is_in_home = |path: &FilePath| path.below(&self.root).is_some_and(|rest| Path::new(rest).starts_with(HOME));
        written.retain(|path, _| !self.is_bookkeeping(path) && !is_in_home(path));
        Ok(written)
    }

    /// This blocks.
    pub fn strays(&self) -> io::Result<Vec<StrayFile>> {
        let (working, mut strays) = (Path::new(&self.top).join(self.root.as_str()), Vec::new());
        self.tree.walk_without(SCRATCH, &mut |name, stat| {
            let path = Path::new(OsStr::from_bytes(name));
            if kind(stat) == FileType::RegularFile
                && let Some(cause) = self.stray_cause(path, &working)
            {
                let from_root = pathdiff::diff_paths(path, &working);
                strays.push(StrayFile { cause, path: from_root.as_deref().unwrap_or(path).display().to_string() });
            }
            Ok(())
        })?;
        strays.sort();
        Ok(strays)
    }

    fn stray_cause(&self, path: &Path, working: &Path) -> Option<StrayCause> {
        let Ok(inside) = path.strip_prefix(&self.top) else { return Some(StrayCause::BesideUpload) };
        match as_file_path(inside.as_os_str().as_bytes()) {
            Some(path) if self.ledger().has_placed(&path) => None,
            _ if path.starts_with(working.join(HOME)) => Some(StrayCause::InHome),
            Some(_) => None,
            None => Some(StrayCause::Misnamed),
        }
    }

    fn write(&self, path: &FilePath, file: WrittenFile, origin: Origin, ledger: &mut Ledger) -> io::Result<()> {
        let mut opened = self.tree.make_file(&self.inside(path), file.mode, self.owner)?;
        opened.write_all(&file.content)?;
        opened.set_modified(file.modified.unwrap_or_else(|| SystemTime::now() - AGE))?;
        ledger.place(path.clone(), file, origin, &rustix::fs::fstat(&opened)?);
        Ok(())
    }

    fn inside(&self, path: &FilePath) -> String {
        format!("{}/{}", self.top, path.as_str())
    }

    /// Whether it is one of trueup's own notes on the upload. The folders beside them, as of modules, are not.
    fn is_bookkeeping(&self, path: &FilePath) -> bool {
        let own = path.below(&self.root).and_then(|path| path.strip_prefix(".trueup/"));
        own.is_some_and(|own| !own.contains('/'))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn at(path: &FilePath, error: &io::Error) -> io::Error {
    io::Error::other(format!("{path}: {error}"))
}
