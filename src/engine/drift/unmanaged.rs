//! Objects that stand beside the managed ones, and that no document declares.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use crate::engine::backend::{BackendError, Listed};
use crate::engine::providers::ProviderClient;
use crate::model::{Diagnostic, ImportTarget, ProviderAddress, ResourceSchema, Str, Type, UniqueKey, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unmanaged {
    pub endpoint: Str,
    pub key: UniqueKey,
    pub provider: ProviderAddress,
    pub type_name: Str,
    /// The id as people write it in an `import` block.
    pub id: Str,
    /// Its resource identity, if it was listed by that. `id` is then only a summary of it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub identity: BTreeMap<Str, Str>,
}

impl Unmanaged {
    /// `TYPE:ID`, as patterns and requests name it.
    pub fn label(&self) -> String {
        format!("{}:{}", self.type_name, self.id)
    }

    pub fn import_target(&self) -> ImportTarget {
        if self.identity.is_empty() {
            return ImportTarget::Id(self.id.clone());
        }
        ImportTarget::Identity(Value::object(
            self.identity.iter().map(|(name, text)| (name.clone(), Value::string(text.clone()))),
        ))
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
    let unlisted = |error: BackendError| {
        let summary = format!("Cannot look for unmanaged objects of type {type_name}");
        error.diagnose(summary).about(&client.key.provider).into_warning()
    };
    let listed: Vec<_> = if schema.lists_identities {
        client.list_identities(schema).await.map_err(unlisted)?.iter().map(|it| by_identity(schema, it)).collect()
    } else {
        client.list(schema, scopes).await.map_err(unlisted)?.into_iter().map(|it| (it, BTreeMap::new())).collect()
    };
    let unmanaged = listed.into_iter().map(|(Listed { key, id }, identity)| Unmanaged {
        endpoint: client.endpoint.clone(),
        key,
        provider: client.key.provider.clone(),
        type_name: type_name.into(),
        id,
        identity,
    });
    Ok(unmanaged.filter(|object| !ignored.labels.is_match(object.label())).collect())
}

/// People know such an object by the required parts of its identity, which is mostly one name.
fn by_identity(schema: &ResourceSchema, identity: &Value) -> (Listed, BTreeMap<Str, Str>) {
    let text = |(name, part): &(Str, Value)| Some((name.clone(), part.convert(&Type::String).ok()?.as_text()?));
    let parts: BTreeMap<Str, Str> = identity.entries().iter().filter_map(text).collect();
    let id = match &schema.identity[..] {
        [only] if let Some(id) = parts.get(only) => id.clone(),
        [] => ImportTarget::Identity(identity.clone()).text(),
        required => {
            ImportTarget::Identity(Value::object(required.iter().map(|it| (it.clone(), identity.get(it).clone()))))
                .text()
        }
    };
    (Listed { key: UniqueKey::of_identity(&schema.name, identity), id }, parts)
}
