//! What a revert needs at its apply, in place of the documents.
//!
//! An object that is made again gets a new id, and what was applied to its dependents holds the old one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Data, InstanceAddress, Path, PathStep, State, Str, Type, Value};

/// A shorter text may equal another by chance, so it only counts as an id where an id is expected.
const SHORTEST_UNMISTAKABLE: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Revert {
    /// For each object that is made again, the texts that the system will assign anew.
    pub(in crate::engine) renewed: BTreeMap<InstanceAddress, Vec<Reassigned>>,
    /// The objects whose arguments hold such a text.
    pub(in crate::engine) users: BTreeMap<InstanceAddress, Dependent>,
}

/// A text that the system assigned, such as an id, and will assign anew.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::engine) struct Reassigned {
    path: Path,
    old: Str,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engine) struct Dependent {
    /// They still hold the old texts.
    pub arguments: Value,
    pub uses: Vec<InstanceAddress>,
}

impl Reassigned {
    /// The texts of `old` that are unknown in `planned`, less those that could not be recognised elsewhere.
    pub fn between(old: &Value, planned: &Value) -> Vec<Self> {
        let (mut found, mut pending) = (Vec::new(), vec![(Path::ROOT, old)]);
        while let Some((path, value)) = pending.pop() {
            match value.data() {
                _ if !planned.at(&path).has_unknown() => {}
                // A document, such as a bucket's policy, is only the echo of what a user has written.
                Data::String(text) if text.contains(['{', '\n']) => {}
                Data::String(text) if text.len() >= SHORTEST_UNMISTAKABLE || (is_id(&path) && !text.is_empty()) => {
                    found.push(Self { path, old: text.clone() });
                }
                Data::List(items) | Data::Tuple(items) => {
                    pending.extend(items.iter().enumerate().map(|(at, item)| (path.index(at), item)));
                }
                _ => pending.extend(value.entries().iter().map(|(name, part)| (path.attribute(name.clone()), part))),
            }
        }
        // An ARN is replaced before the id inside it.
        found.sort_by_key(|renewed| std::cmp::Reverse(renewed.old.len()));
        found
    }
}

impl Revert {
    /// `value` with the texts that `sources` now have in `state` in place of their old ones. Without a state,
    /// they are unknown.
    pub(in crate::engine) fn substitute<'a>(
        &self,
        value: &Value,
        sources: impl IntoIterator<Item = &'a InstanceAddress>,
        state: Option<&State>,
    ) -> Value {
        let mut pairs = Vec::new();
        for (address, texts) in sources.into_iter().filter_map(|source| self.renewed.get_key_value(source)) {
            let attributes = state.and_then(|state| state.current(address)).map(|record| &record.object.attributes);
            pairs.extend(texts.iter().map(|it| (&it.old, attributes.map(|attributes| attributes.at(&it.path)))));
        }
        if pairs.is_empty() { value.clone() } else { replace(value, "", &pairs) }
    }

    /// The arguments of a dependent, once the objects that were made again are in `state`.
    pub(in crate::engine) fn arguments(&self, address: &InstanceAddress, state: &State) -> Option<Value> {
        self.users.get(address).map(|user| self.substitute(&user.arguments, &user.uses, Some(state)))
    }

    pub(in crate::engine) fn outputs(
        &self,
        prior: &BTreeMap<Str, Value>,
        state: Option<&State>,
    ) -> BTreeMap<Str, Value> {
        let named = |(name, value): (&Str, &Value)| {
            let one = self.substitute(&Value::object([(name.clone(), value.clone())]), self.renewed.keys(), state);
            (name.clone(), one.get(name).clone())
        };
        prior.iter().map(named).collect()
    }
}

/// `name` is that of the attribute that `value` is in.
fn replace(value: &Value, name: &str, pairs: &[(&Str, Option<&Value>)]) -> Value {
    let Some(text) = value.as_str() else {
        return match value.as_entries() {
            Some(_) => {
                value.with_entries(value.entries().iter().map(|(key, it)| (key.clone(), replace(it, key, pairs))))
            }
            None => value.map_parts(|item| replace(item, name, pairs)),
        };
    };
    let expects_id = ["id", "ids"].contains(&name.rsplit('_').next().unwrap_or_default());
    let is_held =
        |old: &str| if old.len() < SHORTEST_UNMISTAKABLE { expects_id && text == old } else { text.contains(old) };
    let (mut replaced, mut mark) = (text.to_owned(), value.mark());
    for (old, new) in pairs.iter().filter(|(old, _)| is_held(old)) {
        let Some(new) = new else { return Value::unknown(Type::String).marked(mark) };
        // What the new object lacks was not the system's to assign, so the user's own text stands.
        let Some(new_text) = new.as_str().filter(|text| !text.is_empty()) else { continue };
        replaced = replaced.replace(old.as_str(), new_text);
        mark = mark.max(new.mark());
    }
    if replaced == text { value.clone() } else { Value::from(replaced).marked(mark) }
}

fn is_id(path: &Path) -> bool {
    matches!(path.steps(), [PathStep::Attribute(name)] if name == "id")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_gets_a_new_arn_and_keeps_what_its_parent_only_repeated() {
        let policy = r#"{"Resource": "arn:old:bucket"}"#;
        let old = Value::object([("arn", "arn:old:bucket"), ("policy", policy), ("owner", "team-storage")].map(text));
        let renewed = Reassigned::between(&old, &old.map_parts(|_| Value::unknown(Type::String)));
        let new = Value::object([("arn", "arn:new:bucket"), ("policy", ""), ("owner", "")].map(text));
        let pairs = Vec::from_iter(renewed.iter().map(|it| (&it.old, Some(new.at(&it.path)))));
        let user = |policy| Value::object([("policy", policy), ("owner", "team-storage")].map(text));
        assert_eq!(replace(&user(policy), "", &pairs), user(r#"{"Resource": "arn:new:bucket"}"#));
    }

    fn text((name, text): (&'static str, &str)) -> (&'static str, Value) {
        (name, text.into())
    }
}
