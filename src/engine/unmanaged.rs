//! Objects that stand beside the managed ones, and that no document declares.

use std::collections::BTreeSet;
use std::sync::Arc;

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use super::backend::Listed;
use super::providers::ProviderClient;
use crate::model::{Diagnostic, ProviderAddress, ResourceSchema, Str, UniqueKey};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unmanaged {
    pub endpoint: Str,
    pub key: UniqueKey,
    pub provider: ProviderAddress,
    pub type_name: Str,
    /// The id as people write it in an `import` block.
    pub id: Str,
}

impl Unmanaged {
    /// `TYPE:ID`, as patterns and requests name it.
    pub fn label(&self) -> String {
        format!("{}:{}", self.type_name, self.id)
    }
}

/// The unmanaged objects that a report leaves out.
#[derive(Default)]
pub struct IgnorePatterns {
    labels: GlobSet,
    /// These are not even listed, which spares a large system the request.
    whole_types: GlobSet,
}

impl IgnorePatterns {
    /// Each is matched against [`Unmanaged::label`].
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let labels = patterns.iter().map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>()?;
        let whole_types = patterns.iter().filter_map(|pattern| Glob::new(pattern.strip_suffix(":*")?).ok());
        Ok(Self { labels: GlobSet::new(labels)?, whole_types: GlobSet::new(whole_types)? })
    }
}

/// The objects of a type inside `scopes` that are not ignored, the managed ones still among them.
pub(super) async fn list(
    client: &ProviderClient,
    type_name: &str,
    schema: &Arc<ResourceSchema>,
    scopes: &BTreeSet<UniqueKey>,
    ignored: &IgnorePatterns,
) -> Result<Vec<Unmanaged>, Diagnostic> {
    if ignored.whole_types.is_match(type_name) {
        return Ok(Vec::new());
    }
    let listed = client.list(schema, scopes).await.map_err(|error| {
        let summary = format!("Cannot look for unmanaged objects of type {type_name}");
        error.diagnose(summary).about(&client.key.provider).into_warning()
    })?;
    let unmanaged = listed.into_iter().map(|Listed { key, id }| Unmanaged {
        endpoint: client.endpoint.clone(),
        key,
        provider: client.key.provider.clone(),
        type_name: type_name.into(),
        id,
    });
    Ok(unmanaged.filter(|object| !ignored.labels.is_match(object.label())).collect())
}
