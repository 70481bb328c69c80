//! Where a plugin runs: a folder of its own, an account that is not root's, and a process group
//! that ends with trueup.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use nix::unistd::{Uid, User};
use tokio::process::{Child, Command};

use crate::engine::Upload;
use crate::lang::Documents;

const UPLOAD: &str = "upload";
const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Waits for the end of its input, which comes even if trueup is killed. It then ends its process
/// group, which the plugin and all that the plugin started are in, and removes the folder.
const WATCHDOG: &str = r#"trap '' TERM; read -r _; kill -s TERM 0; rm -rf -- "$1"; kill -s KILL 0"#;

/// Dropping it ends whatever runs there.
pub struct Sandbox {
    folder: PathBuf,
    /// The root module's folder in the copy of the upload.
    working_folder: PathBuf,
    user: Option<User>,
    guard: Child,
}

impl Sandbox {
    /// This blocks while it writes the upload.
    pub fn prepare(upload: &Upload) -> io::Result<Self> {
        let no_account = || io::Error::other("plugins do not run as root, and there is no user `nobody`");
        let user = Uid::effective().is_root().then(|| User::from_name("nobody")?.ok_or_else(no_account)).transpose()?;
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("trueup-plugin.").permissions(private).tempdir()?;
        let mut guard = command(Path::new("/bin/sh"), user.as_ref());
        guard.args(["-c", WATCHDOG, "guard"]).arg(folder.path()).current_dir("/").process_group(0);
        let guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;

        let copy = folder.path().join(UPLOAD).join(Documents::location(&upload.files, &upload.root).as_str());
        let working_folder = copy.join(upload.root.as_str());
        fs::create_dir_all(&working_folder)?;
        let own_files = upload.files.iter().filter(|(path, _)| path.below(&upload.root) != Some(Documents::LOCATION));
        for (path, content) in own_files {
            fs::create_dir_all(copy.join(path.folder().as_str()))?;
            fs::write(copy.join(path.as_str()), content)?;
        }
        Ok(Self { folder: folder.keep(), working_folder, user, guard })
    }

    /// Starts `program` with `variables` and little else in its environment. Its output is piped.
    pub fn start(&self, program: &Path, variables: &[(&str, &str)]) -> io::Result<Child> {
        let program = match &self.user {
            Some(user) => self.give_folder(program, user)?,
            None => program.canonicalize()?,
        };
        let group = self.guard.id().ok_or_else(|| io::Error::other("its guard has ended"))?;
        let mut command = command(&program, self.user.as_ref());
        command.envs(variables.iter().copied()).current_dir(&self.working_folder).process_group(group.cast_signed());
        command.envs(["HOME", "TMPDIR", "PLUGIN_UNIX_SOCKET_DIR"].map(|name| (name, &self.folder)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }

    /// Gives the folder to `user`, and says where that finds `program`. Root's plugins may lie where
    /// others cannot go, such as under its home.
    fn give_folder(&self, program: &Path, user: &User) -> io::Result<PathBuf> {
        let mut program = program.canonicalize()?;
        let is_open = |path: &Path| path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 1 == 1);
        if !program.ancestors().all(is_open) {
            let near = self.folder.join(program.file_name().unwrap_or_default());
            fs::hard_link(&program, &near).or_else(|_| fs::copy(&program, &near).map(drop))?;
            program = near;
        }
        // The folder itself goes last, so that nothing in it can be swapped for a link meanwhile.
        give_all(&self.folder.join(UPLOAD), user)?;
        give(&self.folder, user).map(|()| program)
    }
}

fn command(program: &Path, user: Option<&User>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", PATH);
    if let Some(user) = user {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command
}

fn give_all(path: &Path, user: &User) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| give_all(&entry?.path(), user))?;
    }
    give(path, user)
}

fn give(path: &Path, user: &User) -> io::Result<()> {
    chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))
}
