//! Where the user keeps the tokens of Terraform's registries.

use std::path::PathBuf;

use super::logins::configuration_folder;
use super::{Failure, Result};
use crate::backends::plugin::token_variable;
use crate::lang::registry_token;
use crate::model::FilePath;

/// The token for a registry: from the environment, or else from the files of Terraform or OpenTofu.
pub fn token_for(host: &str) -> Result<Option<String>> {
    if let Ok(token) = std::env::var(token_variable(host)) {
        return Ok(Some(token));
    }
    for path in configuration_files() {
        let content = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            content => content.map_err(|error| Failure::file("read", &path, error))?,
        };
        let name = FilePath::new(&path.file_name().unwrap_or_default().to_string_lossy()).unwrap_or(FilePath::ROOT);
        // Terraform reads these in an older and laxer syntax, so one that fails here must not stop a public module.
        if let Ok(Some(token)) = registry_token(&name, &content, host) {
            return Ok(Some(token.into()));
        }
    }
    Ok(None)
}

/// A file that the environment names takes the place of all others.
fn configuration_files() -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(named) = variable("TF_CLI_CONFIG_FILE") {
        return vec![named];
    }
    let Some((home, shared)) = std::env::home_dir().zip(configuration_folder()) else { return Vec::new() };
    let in_home = [".tofurc", ".terraformrc", ".terraform.d/credentials.tfrc.json"].map(|name| home.join(name));
    in_home
        .into_iter()
        .chain(["opentofu/tofurc", "opentofu/credentials.tfrc.json"].map(|name| shared.join(name)))
        .collect()
}
