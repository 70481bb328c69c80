//! Drift in the settings that a document omits.
//!
//! An apply stores such a setting as it finds it, but does not undo a change to it. So the record also keeps the
//! changes that were made by hand, and the baseline is the stored object without them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::differences::diff_at;
use super::drift::drift;
use super::paths::put;
use crate::model::{BlockSchema, Data, Diff, Difference, ManagedObject, Object, Path, PathStep, Value};

/// How `live` differs from the baseline of `record`, in every setting.
pub(in crate::engine) fn drift_of(schema: &BlockSchema, record: &ManagedObject, live: &Object) -> Diff {
    let (baseline, unwatched) = (baseline_of(record), record.unwatched());
    let mut differences = drift(schema, &baseline.attributes, &live.attributes, unwatched);
    for difference in &mut differences {
        difference.undeclared = record.ignored.iter().any(|path| difference.path.is_within(path));
    }
    let paths = Vec::from_iter(differences.iter().map(|it| it.path.clone()).chain(unwatched.iter().cloned()));
    differences.retain(|difference| {
        original_of(&difference.path).is_none_or(|original| !paths.iter().any(|path| original.is_within(path)))
    });
    if let (Some(before), Some(after)) = (&baseline.omitted, &live.omitted) {
        for path in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            if !unwatched.iter().any(|unwatched| path.is_within(unwatched)) {
                let found = diff_at(path, baseline.setting(path), live.setting(path));
                differences.extend(found.into_iter().map(|it| Difference { undeclared: true, ..it }));
            }
        }
    }
    differences
}

/// The changes by hand that `live` has in the `omitted` attributes and in the settings that its attributes leave out.
pub(in crate::engine) fn hand_edits(
    schema: &BlockSchema,
    record: &ManagedObject,
    live: &Object,
    omitted: &[Path],
) -> Diff {
    if record.ignore_changes.is_none() {
        // Its omitted settings were not read at the end of an apply, so a difference may be that apply's own.
        return record.hand_edits.clone();
    }
    let differences = drift_of(schema, record, live);
    if differences.is_empty() {
        return differences;
    }
    let baseline = baseline_of(record);
    let left_out = [&baseline.omitted, &live.omitted].into_iter().flatten().flat_map(|settings| settings.keys());
    let mut paths = BTreeSet::from_iter(omitted.iter().chain(left_out));
    paths.retain(|path| differences.iter().any(|difference| difference.path.is_within(path)));
    let edit = |path: &Path| {
        let [before, after] = [&*baseline, live].map(|object| match omitted.contains(path) {
            true => object.attributes.hidden_part(path),
            false => object.setting(path).clone(),
        });
        Difference { path: path.clone(), before, after, forces_replacement: false, undeclared: true }
    };
    paths.into_iter().map(edit).collect()
}

fn baseline_of(record: &ManagedObject) -> Cow<'_, Object> {
    let mut baseline = Cow::Borrowed(&record.object);
    for Difference { path, before, after, .. } in &record.hand_edits {
        let object = baseline.to_mut();
        if record.ignored.contains(path) {
            object.attributes = put(&object.attributes, path, undone(before, after, object.attributes.at(path)));
        } else if object.attributes.at(path).is_null() || !object.setting(path).is_null() {
            // Otherwise the documents have come to declare it.
            let value = undone(before, after, object.setting(path));
            object.omitted.iter_mut().for_each(|settings| drop(settings.insert(path.clone(), value.clone())));
        }
    }
    baseline
}

/// `now` without the edit from `before` to `after`. What an apply has changed since stays.
fn undone(before: &Value, after: &Value, now: &Value) -> Value {
    match now.data() {
        _ if now == after => before.clone(),
        Data::Set(items) => {
            let [before, after] = [before, after].map(|set| BTreeSet::from_iter(set.items()));
            let kept = items.iter().filter(|item| before.contains(item) || !after.contains(item));
            now.with_items(kept.chain(before.difference(&after).copied()).cloned())
        }
        Data::Map(entries) => {
            let keys = BTreeSet::from_iter(entries.iter().chain(before.entries()).map(|(key, _)| key));
            let values =
                keys.into_iter().map(|key| (key.clone(), undone(before.get(key), after.get(key), now.get(key))));
            now.with_entries(values.filter(|(_, value)| !value.is_null()))
        }
        _ => now.clone(),
    }
}

/// A provider with default tags repeats `tags` in `tags_all`. This gives the part of the one for a part of the other.
fn original_of(path: &Path) -> Option<Path> {
    let [PathStep::Attribute(name), rest @ ..] = path.steps() else { return None };
    Some([PathStep::Attribute(name.strip_suffix("_all")?.into())].into_iter().chain(rest.iter().cloned()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Attribute, Comparison, Presence, ProviderAddress, ServedBy, Type};

    fn schema() -> BlockSchema {
        let omitted = |name, ty| Attribute::new(name, ty, Presence::UnmanagedWhenOmitted);
        let block = BlockSchema::new([
            omitted("policies", Type::set(Type::String)),
            Attribute::optional("tags", Type::map(Type::String)),
            omitted("tags_all", Type::map(Type::String)),
        ]);
        BlockSchema { comparison: Comparison::Exact, ..block }
    }

    /// Each letter is a policy, a tag or a default tag.
    fn role(policies: &str, tags: &str, default_tags: &str) -> Object {
        let map = |keys: &str| Value::map(Type::String, keys.chars().map(|key| (key.to_string(), "1".into())));
        let policies = Value::set(Type::String, policies.chars().map(|name| name.to_string().into()));
        let all = map(&format!("{tags}{default_tags}"));
        Object::new("r".into(), Value::object([("policies", policies), ("tags", map(tags)), ("tags_all", all)]), 0)
    }

    fn record(object: Object, ignore_changes: &[&str]) -> ManagedObject {
        let paths = |names: &[&str]| Vec::from_iter(names.iter().map(|name| name.parse::<Path>().unwrap()));
        ManagedObject {
            ignored: [paths(&["policies", "tags_all"]), paths(ignore_changes)].concat(),
            ignore_changes: Some(paths(ignore_changes)),
            ..ManagedObject::new(object, ProviderAddress::default_for("aws"), ServedBy::Native)
        }
    }

    fn found(record: &ManagedObject, live: &Object) -> Vec<String> {
        let line = |it: &Difference| format!("{it}{}", if it.undeclared { " (undeclared)" } else { "" });
        drift_of(&schema(), record, live).iter().map(line).collect()
    }

    #[test]
    fn a_tag_is_reported_once_and_not_at_all_if_it_is_ignored() {
        let applied = role("", "a", "d");
        assert_eq!(found(&record(applied.clone(), &[]), &role("", "ab", "d")), [r#"tags["b"]: null -> "1""#]);
        assert_eq!(found(&record(applied.clone(), &["tags"]), &role("", "ab", "d")), [""; 0]);
        assert_eq!(found(&record(applied, &[]), &role("", "a", "")), [r#"tags_all["d"]: "1" -> null (undeclared)"#]);
    }

    #[test]
    fn an_edit_by_hand_outlasts_an_apply_that_adds_to_the_same_set() {
        let earlier = record(role("a", "", ""), &[]);
        let hand_edits = hand_edits(&schema(), &earlier, &role("ah", "", ""), &earlier.ignored);
        let later = ManagedObject { hand_edits, ..record(role("abh", "", ""), &[]) };
        assert_eq!(found(&later, &role("abh", "", "")), [r#"policies: null -> "h" (undeclared)"#]);
        assert_eq!(found(&later, &role("ab", "", "")), [""; 0]);
    }

    #[test]
    fn a_record_of_the_first_release_has_no_baseline_for_them() {
        let old = ManagedObject { ignore_changes: None, ..record(role("a", "", ""), &[]) };
        assert_eq!(found(&old, &role("ah", "", "")), [""; 0]);
        assert!(hand_edits(&schema(), &old, &role("ah", "", ""), &old.ignored).is_empty());
    }
}
