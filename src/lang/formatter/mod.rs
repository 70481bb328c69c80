//! Terraform's canonical style for HCL files.
//!
//! It works on tokens, since the syntax tree keeps neither comments nor spelling. `legacy` first replaces the forms of
//! Terraform 0.11, and `layout` then sets the spaces. No line break is added or removed, outside of those forms.

mod layout;
mod legacy;
#[cfg(test)]
mod tests;
mod tokens;

use super::syntax::check_hcl;
use crate::model::{Diagnostic, FilePath};

/// Fails if the file has a syntax error.
pub fn format_file(path: &FilePath, content: &[u8]) -> Result<String, Diagnostic> {
    let text = check_hcl(path, content)?;
    Ok(layout::write(&legacy::modernise(&tokens::scan(text))))
}

/// Whether a file of this name holds HCL.
pub fn is_hcl_file(name: &str) -> bool {
    [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl"].iter().any(|end| name.ends_with(end))
}
