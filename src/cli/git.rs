//! Runs `git`: to learn where a folder comes from, and to fetch modules.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use reqwest::Url;
use tokio::process::Command;

/// A git hook inherits these variables, which would point every command at the hook's repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/// Runs git, and gives its output or, if it failed, its error message.
pub async fn run(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut git = Command::new("git");
    REPOSITORY_VARIABLES.iter().for_each(|name| _ = git.env_remove(name));
    let output = git.current_dir(folder).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.map_err(|error| format!("git cannot be run: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

pub async fn repository_of(folder: &Path) -> Option<PathBuf> {
    run(folder, &["rev-parse", "--show-toplevel"]).await.ok().map(PathBuf::from)
}

/// The files in `folder`, at any depth, that git ignores. Outside a repository there are none.
pub async fn ignored_files(folder: &Path) -> Vec<PathBuf> {
    let listed = run(folder, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).await;
    listed.unwrap_or_default().split_terminator('\0').map(|name| folder.join(name)).collect()
}

/// The commit that is checked out, with `-dirty` where any of `folders` differs from it.
pub async fn commit_of(folder: &Path, folders: &[PathBuf]) -> Option<String> {
    let commit = run(folder, &["rev-parse", "--verify", "HEAD"]).await.ok()?;
    let mut status = vec!["--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "--"];
    status.extend(folders.iter().filter_map(|folder| folder.to_str()));
    let is_clean = run(folder, &status).await.is_ok_and(|changes| changes.is_empty());
    Some(if is_clean { commit } else { commit + "-dirty" })
}

/// Names a folder: by its repository where that has a remote, so that every clone gives the same name.
pub async fn origin_of(folder: &Path) -> String {
    let folder = super::terragrunt::unit_of(folder).unwrap_or(folder);
    let (remote, inside) =
        tokio::join!(run(folder, &["remote", "get-url", "origin"]), run(folder, &["rev-parse", "--show-prefix"]));
    match (remote, inside) {
        (Ok(remote), Ok(inside)) if inside.is_empty() => repository_name(&remote),
        (Ok(remote), Ok(inside)) => format!("{}//{}", repository_name(&remote), inside.trim_end_matches('/')),
        _ => folder.display().to_string(),
    }
}

/// A name for a remote that is the same over HTTPS and SSH, and has no credentials.
fn repository_name(remote: &str) -> String {
    let url = if remote.contains("://") { Url::parse(remote).ok() } else { None };
    let name = match (url, remote.split_once(':')) {
        (Some(url), _) => format!("{}{}", url.host_str().unwrap_or_default(), url.path()),
        (None, Some((login, path))) => {
            format!("{}/{}", login.rsplit('@').next().unwrap_or(login), path.trim_start_matches('/'))
        }
        (None, None) => remote.to_owned(),
    };
    name.trim_end_matches('/').trim_end_matches(".git").to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_a_remote_gives_one_name() {
        for remote in [
            "https://git.example.com/ops/infra",
            "https://ci:hunter2@git.example.com/ops/infra.git/",
            "ssh://git@git.example.com:2222/ops/infra.git",
            "git@git.example.com:ops/infra.git",
            "git.example.com:ops/infra",
        ] {
            assert_eq!(super::repository_name(remote), "git.example.com/ops/infra", "{remote}");
        }
    }
}
