//! Runs the team's own OpenTofu or Terraform.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use super::comparison::Intentions;
use crate::cli::failure::FailureCode;
use crate::cli::selection::{DEFAULT, Selection, data_folder};
use crate::cli::session::real_folder;
use crate::cli::upload::VariableArgs;
use crate::cli::{Failure, Result};

pub struct Program {
    path: PathBuf,
    folder: PathBuf,
    workspace: String,
    /// The flags that set variables.
    variables: Vec<OsString>,
    /// It holds plans and states, and so secrets. Only its owner can open it.
    scratch: TempDir,
}

impl Program {
    pub fn new(
        path: Option<PathBuf>,
        folder: &Path,
        variables: &VariableArgs,
        selection: Option<&Selection>,
    ) -> Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        let scratch = tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o700)).tempdir();
        let scratch = scratch.map_err(|error| Failure::system("make a temporary folder", error))?;
        let folder = real_folder(folder)?;
        let path = match path {
            // The program runs in another folder.
            Some(path) if path.components().count() > 1 => std::path::absolute(&path).unwrap_or(path),
            Some(name) => name,
            None => usual_program(&folder).into(),
        };
        let workspace = selection.map_or(DEFAULT, |selection| &selection.name).to_owned();
        let mut program = Self { path, folder, workspace, variables: Vec::new(), scratch };
        // A `--var-file` may be a pipe, which has been read already.
        let given = variables.alone()?;
        if !given.variables.is_empty() {
            let file = program.write("given.tfvars.json", &serde_json::json!(given.variables).to_string())?;
            program.variables.push(flag("-var-file", &file));
        }
        program.variables.extend(given.text_variables.iter().map(|(name, text)| format!("-var={name}={text}").into()));
        Ok(program)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub async fn pull_state(&self) -> Result<String> {
        self.run(self.command(None).args(["state", "pull"])).await
    }

    pub async fn push_state(&self, state: &str) -> Result<()> {
        let file = self.write("pushed.tfstate", state)?;
        self.run(self.command(None).args(["state", "push"]).arg(file)).await.map(drop)
    }

    /// Plans on the team's own state.
    pub async fn plan(&self) -> Result<Intentions> {
        self.plan_with(None).await
    }

    /// Plans on `state` instead. The team's backend is not used, and their data folder is only read.
    pub async fn plan_on(&self, state: &str) -> Result<Intentions> {
        let (states, data) = (self.scratch.path().join("states"), self.scratch.path().join("data"));
        let file = self.write(&format!("states/{}/terraform.tfstate", self.workspace), state)?;
        let settings = serde_json::json!({ "path": file, "workspace_dir": states });
        // An `init` of the new backend would migrate a local state of the team's into it, so its record is written here.
        let record = serde_json::json!({ "version": 3, "backend": { "type": "local", "config": settings, "hash": 0 } });
        self.write("data/terraform.tfstate", &record.to_string())?;
        // A backend can be replaced only by an override file, which must lie beside the others.
        let backend = serde_json::json!({ "terraform": { "backend": { "local": settings } } });
        let unwritable = |error| Failure::file("write a file in", &self.folder, error);
        let replacement =
            tempfile::Builder::new().prefix("zz_trueup_").suffix("_override.tf.json").tempfile_in(&self.folder);
        let replacement = replacement.map_err(unwritable)?;
        std::fs::write(replacement.path(), backend.to_string()).map_err(unwritable)?;

        for installed in ["providers", "modules"] {
            let link = std::os::unix::fs::symlink(data_folder(&self.folder).join(installed), data.join(installed));
            link.map_err(|error| Failure::file("write in", &data, error))?;
        }
        self.plan_with(Some(&data)).await
    }

    async fn plan_with(&self, data: Option<&Path>) -> Result<Intentions> {
        let file = self.scratch.path().join("plan");
        let mut plan = self.command(data);
        self.run(plan.args(["plan", "-input=false", "-no-color"]).arg(flag("-out", &file)).args(&self.variables))
            .await?;
        let shown = self.run(self.command(data).args(["show", "-json"]).arg(file)).await?;
        serde_json::from_str(&shown).map_err(|error| Failure::system(&format!("read {self}'s plan"), error))
    }

    /// `data` is a data folder in place of the team's.
    fn command(&self, data: Option<&Path>) -> Command {
        let mut command = Command::new(&self.path);
        command.current_dir(&self.folder).stdin(Stdio::null()).env("TF_WORKSPACE", &self.workspace);
        command.envs(data.map(|folder| ("TF_DATA_DIR", folder)));
        command
    }

    async fn run(&self, command: &mut Command) -> Result<String> {
        let output = command.output().await.map_err(|error| {
            Failure::file("run", &self.path, error).with_advice("Name the team's tofu or terraform with --program.")
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let words = command.as_std().get_args().map(|word| word.to_string_lossy());
        let words = Vec::from_iter(words.take_while(|word| word.chars().all(|it| it.is_ascii_lowercase())));
        let said = anstream::adapter::strip_str(String::from_utf8_lossy(&output.stderr).trim()).to_string();
        Err(Failure::new(FailureCode::Terraform, format!("`{self} {}` has failed:", words.join(" "))).with_advice(said))
    }

    fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        let written =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, content));
        written.map(|()| path.clone()).map_err(|error| Failure::file("write", &path, error))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.file_name().unwrap_or_default().display().fmt(formatter)
    }
}

fn flag(name: &str, path: &Path) -> OsString {
    [name.as_ref(), "=".as_ref(), path.as_os_str()].into_iter().collect()
}

/// Each program names itself in the first line of its lock file. A folder without providers has no such file.
fn usual_program(folder: &Path) -> &'static str {
    let is_installed =
        |name| std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|it| it.join(name).is_file());
    match std::fs::read_to_string(folder.join(".terraform.lock.hcl")) {
        Ok(lock) if lock.contains("tofu init") => "tofu",
        Err(_) if is_installed("tofu") => "tofu",
        _ => "terraform",
    }
}
