//! What other writers put on an object. It is kept out of the attributes, so it is neither drift
//! nor touched by an update.

use std::collections::{BTreeMap, BTreeSet};

use regex::RegexSet;
use serde::{Deserialize, Serialize};

use super::metadata;
use crate::backends::kubernetes::names::is_reserved;
use crate::model::{Data, Object, Str, Value};

/// The provider's `ignore_annotations` and `ignore_labels`.
pub struct IgnoredKeys {
    pub annotations: RegexSet,
    pub labels: RegexSet,
}

impl IgnoredKeys {
    /// Hides the labels and annotations that the system reserves or the provider's settings ignore, unless `known`
    /// has them.
    pub fn hide(&self, attributes: Value, known: &Value) -> Value {
        [("annotations", &self.annotations), ("labels", &self.labels)].into_iter().fold(
            attributes,
            |all, (name, ignored)| {
                // An import includes the recommended labels, because people set those and no controller does.
                let is_ours = |key: &str| {
                    !metadata::of(known).get(name).get(key).is_null()
                        || (known.is_null() && key.starts_with("app.kubernetes.io/"))
                };
                let map = metadata::of(&all).get(name);
                let kept = map
                    .entries()
                    .iter()
                    .filter(|(key, _)| is_ours(key) || !(is_reserved(key) || ignored.is_match(key)));
                metadata::with(&all, name, map.with_entries(kept.cloned()))
            },
        )
    }
}

/// An object's private data. It is a JSON object because Terraform's provider reads it too.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PrivateData {
    /// The keys and items that admission added to the last write, by the collection that they are in.
    admitted: BTreeMap<Str, BTreeSet<String>>,
    /// Whether a binding's users and groups carry `namespace: default`, as Terraform's provider writes them.
    pub has_padded_subjects: bool,
}

impl PrivateData {
    /// An object with no private data, or with the plugin's, gets the defaults.
    pub fn of(object: &Object) -> Self {
        serde_json::from_slice(&object.private).unwrap_or_default()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        if *self == Self::default() {
            Vec::new()
        } else {
            serde_json::to_vec(self).expect("private data is plain JSON")
        }
    }

    /// Records what `written` has beyond `planned`, in the attributes that `counts` accepts.
    pub fn record_admitted(&mut self, written: &Value, planned: &Value, counts: impl Fn(&str) -> bool) {
        for (name, collection, asked) in collections(written, planned) {
            let added: BTreeSet<String> = match collection.data() {
                _ if asked.is_unknown() || !counts(name) => continue,
                // A changed item must not be mistaken for an added one, so only what is appended to a list counts.
                Data::List(items) => items.iter().skip(asked.items().len()).map(identify).collect(),
                _ => &members(collection) - &members(asked),
            };
            if !added.is_empty() {
                self.admitted.insert(name.clone(), added);
            }
        }
    }

    /// Hides what admission added, unless `known` has it.
    pub fn hide(&self, attributes: Value, known: &Value) -> Value {
        collections(&attributes, known).fold(attributes.clone(), |all, (name, collection, asked)| {
            let Some(admitted) = self.admitted.get(name) else { return all };
            let hidden = admitted - &members(asked);
            let kept = match collection.as_items() {
                Some(items) => {
                    collection.with_items(items.iter().filter(|item| !hidden.contains(&identify(item))).cloned())
                }
                None => collection.with_entries(
                    collection.entries().iter().filter(|(key, _)| !hidden.contains(key.as_str())).cloned(),
                ),
            };
            if all.get(name).is_null() { metadata::with(&all, name, kept) } else { all.with(name, kept) }
        })
    }
}

/// The maps, lists and sets at the top and in the metadata, by name, each with its counterpart in `other`.
fn collections<'a>(attributes: &'a Value, other: &'a Value) -> impl Iterator<Item = (&'a Str, &'a Value, &'a Value)> {
    [(attributes, other), (metadata::of(attributes), metadata::of(other))]
        .into_iter()
        .flat_map(|(body, other)| body.entries().iter().map(|(name, value)| (name, value, other.get(name))))
        .filter(|(_, value, _)| matches!(value.data(), Data::Map(_) | Data::List(_) | Data::Set(_)))
}

fn members(collection: &Value) -> BTreeSet<String> {
    collection.entries().iter().map(|(key, _)| key.to_string()).chain(collection.items().iter().map(identify)).collect()
}

fn identify(item: &Value) -> String {
    item.revealed().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_systems_own_domains_are_reserved() {
        for key in ["kubernetes.io/a", "pod-security.kubernetes.io/enforce", "k8s.io/a", "rbac.authorization.k8s.io/a"]
        {
            assert!(is_reserved(key), "{key}");
        }
        for key in ["kubernetes.io", "notkubernetes.io/a", "cluster.x-k8s.io/a", "k8s.io.example/a", "team"] {
            assert!(!is_reserved(key), "{key}");
        }
    }
}
