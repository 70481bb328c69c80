//! The parts in which two collections differ, and the collections that texts encode.

use std::collections::BTreeSet;

use super::align::{ChangedRange, align};
use crate::model::{Path, Value};

/// The keys that identify an object in a list, so that it is recognised after it has changed.
const NAMING_KEYS: [&str; 4] = ["name", "Sid", "id", "key"];

/// One part that differs. A side that lacks the part is `None`, which in JSON is not the same as null.
#[derive(Debug, PartialEq)]
pub struct ChangedPart {
    pub path: Path,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// The changed parts of two JSON documents. `None` unless both are objects, or both arrays.
pub fn changed_in_json(before: &str, after: &str) -> Option<Vec<ChangedPart>> {
    changed_parts(&decoded(before)?, &decoded(after)?)
}

/// The changed parts of two values. `None` unless both are collections of one kind, with nothing in them to hide.
pub fn changed_parts(before: &Value, after: &Value) -> Option<Vec<ChangedPart>> {
    (are_same_kind(before, after) && !before.has_hidden() && !after.has_hidden()).then(|| {
        let mut found = Vec::new();
        compare(Path::ROOT, Some(before), Some(after), &mut found);
        found
    })
}

fn decoded(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let value = Value::from_json(&serde_json::from_str(text).ok()?).ok()?;
    // The parser keeps only the last of a repeated key, which would hide a change to the first.
    (count_keys(&value) == count_written_keys(text)).then_some(value)
}

fn count_keys(value: &Value) -> usize {
    value.entries().len() + value.parts().map(count_keys).sum::<usize>()
}

/// Counts the colons outside the strings of valid JSON.
fn count_written_keys(json: &str) -> usize {
    let (mut bytes, mut is_quoted, mut count) = (json.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b':' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}

fn are_same_kind(one: &Value, other: &Value) -> bool {
    one.as_entries().and(other.as_entries()).is_some() || one.as_items().and(other.as_items()).is_some()
}

fn compare(path: Path, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<ChangedPart>) {
    let Some((old, new)) = before.zip(after).filter(|(old, new)| are_same_kind(old, new)) else {
        if before != after {
            found.push(ChangedPart { path, before: before.cloned(), after: after.cloned() });
        }
        return;
    };
    if let Some((old_entries, new_entries)) = old.as_entries().zip(new.as_entries()) {
        for key in BTreeSet::from_iter(old.entries().iter().chain(new.entries()).map(|(key, _)| key)) {
            let (old, new) = (old_entries.get(key), new_entries.get(key));
            if old != new {
                compare(path.attribute(key.clone()), old, new, found);
            }
        }
    } else {
        let (old, new) = (old.items(), new.items());
        for (from, to) in align(old, new).iter().flat_map(|stretch| pair_items(stretch, old, new)) {
            let path = path.index(to.or(from).unwrap_or_default());
            compare(path, from.map(|at| &old[at]), to.map(|at| &new[at]), found);
        }
    }
}

/// Pairs the items of a stretch by their names and, between those, by position.
fn pair_items(stretch: &ChangedRange, old: &[Value], new: &[Value]) -> Vec<(Option<usize>, Option<usize>)> {
    let name = |item: &Value| NAMING_KEYS.iter().map(|key| item.get(key)).find(|name| !name.is_null()).cloned();
    let names = |items: &[Value]| Vec::from_iter(items.iter().map(name));
    let (mut from, mut to, mut pairs) = (stretch.old.clone(), stretch.new.clone(), Vec::new());
    for renamed in align(&names(&old[from.clone()]), &names(&new[to.clone()])) {
        let same_names = stretch.old.start + renamed.old.start - from.start;
        pairs.extend((0..same_names).map(|_| (from.next(), to.next())));
        let (mut removed, mut added) = (from.by_ref().take(renamed.old.len()), to.by_ref().take(renamed.new.len()));
        pairs.extend((0..renamed.old.len().max(renamed.new.len())).map(|_| (removed.next(), added.next())));
    }
    pairs.extend(from.map(Some).zip(to.map(Some)));
    pairs
}
