//! A folder of documents, and the CLI run in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::process::trueup;
use super::service::{Service, TOKEN};

pub struct Project {
    /// The folder is named `shop`, and is alone in its parent.
    pub folder: PathBuf,
    pub environment: Vec<(String, String)>,
    _around: TempDir,
}

/// A program that has ended.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn without_server() -> Self {
        let around = TempDir::new().expect("a folder");
        let folder = around.path().canonicalize().expect("a real path").join("shop");
        std::fs::create_dir(&folder).expect("a folder");
        let environment = vec![("HOME".to_owned(), around.path().display().to_string())];
        Self { folder, environment, _around: around }
    }

    pub fn on(service: &Service) -> Self {
        Self::without_server().with_variable("TRUEUP_URL", &service.url).with_variable("TRUEUP_TOKEN", TOKEN)
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.folder.join(name);
        std::fs::create_dir_all(path.parent().expect("a folder")).expect("a folder");
        std::fs::write(path, content).expect("a file");
        self
    }

    /// A command for the CLI. `line` is split at its spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = trueup();
        command.current_dir(&self.folder).envs(self.environment.clone()).args(line.split(' '));
        command
    }

    pub async fn run(&self, line: &str) -> Run {
        self.run_with_input(line, "").await
    }

    pub async fn run_with_input(&self, line: &str, input: &str) -> Run {
        Run::of(self.command(line), input).await
    }

    /// The output of a command that must succeed.
    pub async fn ok(&self, line: &str) -> String {
        self.run(line).await.exited(0).stdout
    }

    pub async fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).await.exited(0).json()
    }

    /// Commits all that is in `folder`, which becomes a repository if it is not one. Gives the commit.
    pub async fn commit(&self, folder: impl AsRef<Path>) -> String {
        for line in ["init -q -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -q -m test"] {
            self.git(&folder, line).await;
        }
        self.git(folder, "rev-parse HEAD").await
    }

    pub async fn git(&self, folder: impl AsRef<Path>, line: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.current_dir(self.folder.join(folder)).args(line.split(' '));
        Run::of(git, "").await.exited(0).stdout.trim().to_owned()
    }
}

impl Run {
    pub async fn of(command: Command, input: &str) -> Self {
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().expect("the program starts");
        child.stdin.take().expect("a pipe").write_all(input.as_bytes()).await.expect("it reads its input");
        let output = child.wait_with_output().await.expect("the program ends");
        let text = |bytes| String::from_utf8(bytes).expect("text");
        Self {
            code: output.status.code().expect("no signal"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Each of `phrases` must be in one of its outputs.
    #[track_caller]
    pub fn saying(self, phrases: &[&str]) -> Self {
        let said = self.said();
        phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "no {phrase:?} in:\n{said}"));
        self
    }

    pub fn said(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.said()))
    }
}
