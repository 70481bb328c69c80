//! Terragrunt runs each unit in a copy under `.terragrunt-cache`, whose path says nothing about the unit.

use std::path::Path;

/// The unit's own folder, if `folder` is such a copy.
pub fn unit_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().filter(|ancestor| ancestor.ends_with(".terragrunt-cache")).last()?.parent()
}

/// Units are called `prod/vpc` and `dev/vpc`, so their workspaces are named after the whole path in the repository.
pub fn workspace_of(unit: &Path) -> String {
    let repository = unit.ancestors().find(|ancestor| ancestor.join(".git").exists());
    let top = repository.filter(|repository| *repository != unit).or(unit.parent());
    let path = top.and_then(|top| unit.strip_prefix(top).ok()).unwrap_or(unit);
    path.to_string_lossy().replace('/', "-")
}
