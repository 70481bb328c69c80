//! Cuts a live object down to the fields that a manifest sets, and finds those that it no longer sets.

use serde_json::{Map, Value as Json};

use super::quantity;
use crate::backends::kubernetes::json::{is_zero, items, text, unwrapped};
use crate::backends::kubernetes::managed_fields::{ItemKey, Owners};

/// Gives the fields of `wanted` the values of `live`, in `wanted`'s spelling wherever they mean the same.
/// `last_written` is the object as its last write left it, which shows what the cluster drops or adds by itself.
pub fn project(wanted: &Json, live: &Json, last_written: &Json, owners: &Owners<'_>) -> Json {
    FieldName { parent: "", field: "" }.project(wanted, live, last_written, owners)
}

#[derive(Clone, Copy)]
struct FieldName<'a> {
    parent: &'a str,
    field: &'a str,
}

impl FieldName<'_> {
    fn project(self, wanted: &Json, live: &Json, last_written: &Json, owners: &Owners<'_>) -> Json {
        match (wanted, live) {
            (Json::Null, _) => Json::Null,
            (Json::Object(fields), Json::Object(_) | Json::Null) => {
                let seen = fields.iter().filter_map(|(name, wanted)| {
                    let inside = FieldName { parent: self.field, field: name };
                    let seen = inside.project(wanted, &live[name], &last_written[name], &owners.field(name));
                    (wanted.is_null() || !seen.is_null()).then(|| (name.clone(), seen))
                });
                let seen: Map<_, _> = seen.collect();
                // `emptyDir = {}` says something by being there.
                let is_gone = live.is_null() && seen.is_empty() && !(fields.is_empty() && last_written.is_null());
                if is_gone { Json::Null } else { seen.into() }
            }
            (Json::Array(wanted), Json::Array(live)) => {
                self.project_list(wanted, live, items(last_written), owners).into()
            }
            _ if self.is_same(wanted, live) => wanted.clone(),
            // The API leaves out zero values, and fills in some empty strings.
            _ if live == last_written && ((live.is_null() && is_zero(wanted)) || wanted == "") => wanted.clone(),
            // It fills in some zeros too, such as a `nodePort`, but a zero that someone has overwritten stays drift.
            _ if live == last_written && wanted.as_f64() == Some(0.0) && !owners.include_an_edit() => wanted.clone(),
            _ if live == last_written && is_respelling(wanted, live) => wanted.clone(),
            _ => live.clone(),
        }
    }

    fn project_list(self, wanted: &[Json], live: &[Json], last_written: &[Json], owners: &Owners<'_>) -> Vec<Json> {
        let key = owners.item_key();
        if matches!(key, ItemKey::Position) {
            let paired = wanted.iter().zip(live).enumerate();
            let seen = paired.map(|(at, (wanted, live))| {
                self.project(wanted, live, last_written.get(at).unwrap_or(&Json::Null), &Owners::default())
            });
            let appended_by_admission = last_written.get(wanted.len()..).unwrap_or_default();
            let extra = live.iter().skip(wanted.len()).filter(|item| !appended_by_admission.contains(item));
            return seen.chain(extra.cloned()).collect();
        }
        let mut unmatched: Vec<&Json> = wanted.iter().collect();
        let seen = live.iter().filter_map(|live| {
            // An item that leaves a part of its key to the default matches more than one that spells it out.
            let matching = unmatched.iter().enumerate().filter(|(_, wanted)| key.matches(wanted, live));
            let (at, _) = matching.min_by_key(|(_, wanted)| key.omitted_by(wanted))?;
            let wanted = unmatched.remove(at);
            let last_written =
                last_written.iter().find(|last_written| key.matches(live, last_written)).unwrap_or(&Json::Null);
            Some(self.project(wanted, live, last_written, &owners.item(&key, live)))
        });
        seen.collect()
    }

    fn is_same(self, wanted: &Json, live: &Json) -> bool {
        if wanted == live {
            return true;
        }
        let (Some(written), Some(found)) = (text(wanted), text(live)) else { return false };
        // Elsewhere "1.10" and "1.1" are different versions, and "1m" is a minute.
        let is_quantity = quantity::is_expected_at(self.parent, self.field);
        written == found
            || ((is_quantity || live.is_number()) && quantity::are_equal(&written, &found))
            || (is_quantity && quantity::rounds_up_to(&written, &found))
    }
}

/// Whether the cluster may have stored `wanted` as `stored`. Unless it did so in a write, they differ.
fn is_respelling(wanted: &Json, stored: &Json) -> bool {
    let (Some(wanted), Some(stored)) = (wanted.as_str(), stored.as_str()) else { return false };
    let duration = |text: &str| humantime::parse_duration(text).ok();
    unwrapped(wanted) == stored || duration(wanted).is_some_and(|it| Some(it) == duration(stored))
}

/// Removes from `live` what `before` set and `after` does not. A server-side apply removes only the fields that no
/// other manager has set too. This removes the rest, unless their other manager keeps setting them.
pub fn prune(live: &Json, before: &Json, after: &Json, owners: &Owners<'_>) -> Json {
    let prune_part = |live: &Json, before: &Json, after: &Json, owners: Owners<'_>, is_shared: bool| {
        let is_shared = is_shared || (live.is_array() && !matches!(owners.item_key(), ItemKey::Position));
        match (before.is_null(), after.is_null() && !is_shared) {
            (true, _) => Some(live.clone()),
            (false, true) => (!owners.are_only_edits()).then(|| live.clone()),
            (false, false) => Some(prune(live, before, after, &owners)),
        }
    };
    match live {
        Json::Object(fields) => {
            let kept = fields.iter().filter_map(|(name, live)| {
                let is_shared =
                    matches!(name.as_str(), "labels" | "annotations" | "data" | "binaryData") && live.is_object();
                Some((name.clone(), prune_part(live, &before[name], &after[name], owners.field(name), is_shared)?))
            });
            Json::Object(kept.collect())
        }
        Json::Array(all) => {
            let key = owners.item_key();
            let kept = all.iter().filter_map(|live| {
                let [before, after] = [before, after]
                    .map(|list| items(list).iter().find(|written| key.matches(written, live)).unwrap_or(&Json::Null));
                prune_part(live, before, after, owners.item(&key, live), false)
            });
            kept.collect()
        }
        _ => live.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn managed(operation: &str, fields: Json) -> Json {
        json!([{"operation": operation, "fieldsV1": fields}])
    }

    /// Projects `live`, of an object that was `last_written`, whose `env` is keyed by name.
    fn seen(wanted: &Json, last_written: &Json, live: &Json) -> Json {
        let fields = managed("Apply", json!({"f:env": {r#"k:{"name":"a"}"#: {}}}));
        project(wanted, live, last_written, &Owners::of(&fields))
    }

    #[test]
    fn what_the_cluster_adds_drops_or_respells_is_no_difference() {
        for (wanted, live) in [
            (json!({"a": 1, "b": null}), json!({"a": 1, "b": 2, "default": 3})),
            (json!({"a": false, "b": [], "c": {}, "d": "", "e": {"f": 0}}), json!({"d": "10.0.0.1"})),
            (json!({"limits": {"cpu": 0.5, "memory": "1024Mi"}}), json!({"limits": {"cpu": "500m", "memory": "1Gi"}})),
            (json!({"requests": {"cpu": "0.0005"}}), json!({"requests": {"cpu": "1m"}})),
            (json!({"nodePort": 0, "renewBefore": "24h"}), json!({"nodePort": 30080, "renewBefore": "24h0m0s"})),
            (json!({"caBundle": "YWJj\r\nZGVm\n"}), json!({"caBundle": "YWJjZGVm"})),
            (json!({"replicas": "3", "label": 2}), json!({"replicas": 3, "label": "2"})),
            (json!({"env": [{"name": "a"}]}), json!({"env": [{"name": "injected"}, {"name": "a", "value": ""}]})),
            (json!({"tolerations": [{"key": "a"}]}), json!({"tolerations": [{"key": "a"}, {"key": "appended"}]})),
        ] {
            assert_eq!(seen(&wanted, &live, &live), wanted);
        }
    }

    #[test]
    fn an_edit_of_anything_that_is_set_shows() {
        for (wanted, live) in [
            (json!({"version": "1.10"}), json!({"version": "1.1"})),
            (json!({"limits": {"cpu": "1"}}), json!({"limits": {"cpu": "2"}})),
            (json!({"a": "", "b": false, "emptyDir": {}, "kept": 1}), json!({"kept": 1})),
            (json!({"a": ""}), json!({"a": "filled"})),
            (json!({"replicas": 0}), json!({"replicas": 3})),
            (json!({"text": "two\nlines", "period": "1h"}), json!({"text": "twolines", "period": "60m"})),
            (json!({"args": ["a"]}), json!({"args": ["a", "b"]})),
            (json!({"env": [{"name": "a"}, {"name": "b"}]}), json!({"env": [{"name": "b"}, {"name": "a"}]})),
            (json!({"env": [{"name": "a"}, {"name": "b"}]}), json!({"env": [{"name": "b"}]})),
        ] {
            assert_eq!(seen(&wanted, &wanted, &live), live);
        }
    }

    #[test]
    fn a_field_that_is_no_longer_set_goes_unless_its_other_owner_stands_by_it() {
        let before = json!({"replicas": 1, "labels": {"ours": "1"}, "env": [{"name": "a"}]});
        let live =
            json!({"replicas": 5, "labels": {"ours": "2", "theirs": "1"}, "env": [{"name": "a"}, {"name": "b"}]});
        let fields = json!({"f:replicas": {}, "f:labels": {"f:ours": {}}, "f:env": {r#"k:{"name":"a"}"#: {}}});
        let pruned = |operation| prune(&live, &before, &json!({}), &Owners::of(&managed(operation, fields.clone())));
        assert_eq!(pruned("Update"), json!({"labels": {"theirs": "1"}, "env": [{"name": "b"}]}));
        assert_eq!(pruned("Apply"), live);
    }
}
