//! The files in which Terraform and OpenTofu keep the tokens for registries.

use super::interpreter::{Budget, constant};
use super::syntax::{self, NodeBudget};
use crate::model::{Diagnostics, FilePath, Str};

/// The token for `host` in a file like `.terraformrc`, or `credentials.tfrc.json` as `terraform login` writes it.
pub fn registry_token(path: &FilePath, content: &[u8], host: &str) -> Result<Option<Str>, Diagnostics> {
    let mut problems = Diagnostics::default();
    let body = syntax::parse_file(path, content, &mut NodeBudget::default(), &mut problems);
    for item in problems.or_ok(body)?.unwrap_or_default().take("credentials") {
        for block in item.into_blocks(&["HOST"])?.iter().filter(|block| block.labels[0].eq_ignore_ascii_case(host)) {
            if let Some(token) = block.body.attribute("token") {
                return Ok(constant(&token.value, token.file_format, &mut Budget::default())?.as_text());
            }
        }
    }
    Ok(None)
}
