//! Which of a workspace's kept files a folder has had. It tells a file that the user has deleted from one that a new
//! clone lacks. The list lies in `.terraform`, which repositories ignore already.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

const FOLDER: &str = ".terraform";
const LIST: &str = "trueup-files.json";

/// `paths` start at `root`, the root module's folder.
pub fn record(root: &Path, paths: impl Iterator<Item = String>) -> io::Result<()> {
    let all = BTreeSet::from_iter(paths);
    fs::create_dir_all(root.join(FOLDER))?;
    fs::write(root.join(FOLDER).join(LIST), serde_json::to_vec(&all)?)
}

pub fn deleted_since(root: &Path) -> Vec<String> {
    listed(root).into_iter().filter(|path| root.join(path).symlink_metadata().is_err()).collect()
}

/// A folder without a sound list counts as a new clone.
fn listed(root: &Path) -> Vec<String> {
    let list = fs::read(root.join(FOLDER).join(LIST));
    list.ok().and_then(|list| serde_json::from_slice(&list).ok()).unwrap_or_default()
}
