//! The archive that `scripts/release` builds.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::process::Process;
use crate::support::provided;

fn output(command: &mut Command) -> String {
    let output = command.output().expect("the program starts");
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("text").trim_end().to_owned()
}

/// Builds an archive, checks its checksum, and gives the folder that it unpacks to.
fn unpacked_release(scratch: &Path) -> PathBuf {
    // A launcher stands in for the debug binary, which is large and slow to compress.
    let launcher = scratch.join("launcher");
    std::fs::write(&launcher, format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_trueup"))).expect("a file");
    std::fs::set_permissions(&launcher, Permissions::from_mode(0o755)).expect("a mode");

    let mut release = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/release"));
    let archive = output(release.args(["--binary", "launcher", "--out", "."]).current_dir(scratch));
    output(Command::new("sha256sum").arg("--check").arg(format!("{archive}.sha256")).current_dir(scratch));
    output(Command::new("tar").args(["-xzf", &archive]).current_dir(scratch));
    archive.strip_suffix(".tar.gz").expect("the archive's extension").into()
}

#[test]
fn it_holds_the_manual_and_completions_for_three_shells() {
    let scratch = TempDir::new().unwrap();
    let folder = unpacked_release(scratch.path());
    let name = folder.file_name().unwrap().to_string_lossy();
    assert!(name.starts_with(concat!("trueup-", env!("CARGO_PKG_VERSION"), "-")), "{name}");
    for file in ["README.md", "CHANGELOG.md", "docs/cli.md", "docs/images/plan.png", "examples/postgresql/main.tf"] {
        assert!(folder.join(file).is_file(), "the archive lacks {file}");
    }
    for (file, mark) in [("trueup.bash", "complete -F"), ("_trueup", "#compdef"), ("trueup.fish", "complete -c")] {
        let script = std::fs::read_to_string(folder.join("completions").join(file)).unwrap();
        assert!(script.contains(mark) && script.contains("drift"), "{file} is not that shell's completion script");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn its_demo_runs_with_no_rust_on_the_path() {
    // Where there is a test database, Postgres is installed.
    provided("TRUEUP_TEST_DATABASE_URL");
    let scratch = TempDir::new().unwrap();
    let folder = unpacked_release(scratch.path());
    let path = std::env::var_os("PATH").unwrap();
    let postgres = std::env::split_paths(&path).filter(|folder| folder.join("initdb").is_file());

    let mut command = Command::new(folder.join("trueup"));
    command.env_clear().env("PATH", std::env::join_paths(postgres).unwrap()).current_dir(&folder);
    let mut demo = Process::spawn(command.args(["demo", "--json", "--listen", "127.0.0.1:0"]));
    demo.logged("\"sign_in\"").await;
    demo.stop().await;
}
