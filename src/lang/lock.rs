//! `.terraform.lock.hcl`, which pins the version and the checksums of each provider.

use super::documents::find_file;
use super::errors::invalid;
use super::interpreter::{Budget, constant};
use super::syntax::{self, Block, NodeBudget};
use crate::model::{Diagnostics, FilePath, Files, Place, ProviderSource, Str, Value};

pub const FILE_NAME: &str = ".terraform.lock.hcl";

pub struct ProviderLock {
    pub source: ProviderSource,
    pub version: Str,
    pub checksums: Vec<Str>,
    pub place: Place,
}

/// The entries of the root module's lock file. Without a lock file there are none.
pub fn read_locks(files: &Files, root: &FilePath) -> Result<Vec<ProviderLock>, Diagnostics> {
    let Some((path, content)) = find_file(files, root, FILE_NAME) else {
        return Ok(Vec::new());
    };
    let (mut locks, mut problems) = (Vec::new(), Diagnostics::default());
    let body = syntax::parse_file(path, content, &mut NodeBudget::default(), &mut problems);
    for item in problems.or_ok(body)?.unwrap_or_default().take("provider") {
        let place = item.place();
        for block in item.into_blocks(&["SOURCE"]).map_err(|problem| problem.at(place))? {
            locks.push(lock(&block)?);
        }
    }
    Ok(locks)
}

fn lock(block: &Block) -> Result<ProviderLock, Diagnostics> {
    let value = |name| match block.body.attribute(name) {
        Some(attribute) => constant(&attribute.value, attribute.file_format, &mut Budget::default()),
        None => Ok(Value::NULL),
    };
    let (version, hashes) = (value("version")?, value("hashes")?);
    let checksums: Option<Vec<Str>> = match hashes.as_items() {
        Some(items) => items.iter().map(Value::as_text).collect(),
        None => hashes.is_null().then(Vec::new),
    };
    match (block.labels.first().and_then(|source| ProviderSource::parse(source)), version.as_text(), checksums) {
        (Some(source), Some(version), Some(checksums)) => {
            Ok(ProviderLock { source, version, checksums, place: block.place.clone() })
        }
        _ => {
            let detail =
                "An entry has a provider's source, a version and a list of hashes. `terraform init` writes it.";
            Err(invalid("Invalid lock file", detail).at(block.place.clone()).into())
        }
    }
}
