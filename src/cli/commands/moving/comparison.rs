//! Compares two plans in the format of `terraform show -json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// What a plan would do.
#[derive(Deserialize)]
pub struct Intentions {
    #[serde(default)]
    resource_changes: Vec<ResourceChange>,
    #[serde(default)]
    output_changes: BTreeMap<String, Change>,
}

#[derive(Deserialize)]
struct ResourceChange {
    address: String,
    mode: String,
    deposed: Option<String>,
    change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Json,
    after: Json,
    after_unknown: Json,
    after_sensitive: Json,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Disagreement {
    pub subject: String,
    pub trueup: String,
    pub terraform: String,
}

impl Intentions {
    pub fn changes(&self) -> usize {
        self.objects().values().filter(|change| change.actions != ["no-op"]).count()
    }

    /// `self` is trueup's plan. A secret or an unknown value cannot be compared, but the action on its object is.
    pub fn compare(&self, terraform: &Self) -> Vec<Disagreement> {
        let (ours, theirs) = (self.objects(), terraform.objects());
        let mut found = Vec::new();
        for address in BTreeSet::from_iter(ours.keys().chain(theirs.keys())) {
            match (ours.get(address), theirs.get(address)) {
                (Some(ours), Some(theirs)) if ours.actions == theirs.actions => {
                    let names = [ours, theirs].into_iter().flat_map(|change| change.changed_attributes());
                    for name in BTreeSet::from_iter(names) {
                        let values = (ours.planned(Some(name)), theirs.planned(Some(name)));
                        found.extend(Disagreement::of_values(format!("{address}.{name}"), values));
                    }
                }
                (ours, theirs) => {
                    found.push(Disagreement {
                        subject: address.clone(),
                        trueup: action(ours),
                        terraform: action(theirs),
                    });
                }
            }
        }
        for (name, ours) in &self.output_changes {
            let values = (ours.planned(None), terraform.output_changes.get(name).and_then(|it| it.planned(None)));
            found.extend(Disagreement::of_values(format!("output.{name}"), values));
        }
        found
    }

    fn objects(&self) -> BTreeMap<String, &Change> {
        let managed = self.resource_changes.iter().filter(|resource| resource.mode == "managed");
        let name = |ResourceChange { address, deposed, .. }: &ResourceChange| {
            deposed.as_ref().map_or_else(|| address.clone(), |key| format!("{address} (deposed {key})"))
        };
        // Terraform lists nothing for an object that is gone from both the documents and the system.
        let exists =
            |resource: &&ResourceChange| !(resource.change.before.is_null() && resource.change.after.is_null());
        managed.filter(exists).map(|resource| (name(resource), &resource.change)).collect()
    }
}

impl Change {
    fn changed_attributes(&self) -> impl Iterator<Item = &str> {
        let attributes = self.after.as_object().into_iter().flatten();
        attributes.filter(|(name, value)| self.before[name] != **value).map(|(name, _)| name.as_str())
    }

    /// The planned value or one of its attributes, unless a part of it is secret or unknown.
    fn planned(&self, attribute: Option<&str>) -> Option<Json> {
        let [value, unknown, sensitive] = [&self.after, &self.after_unknown, &self.after_sensitive]
            .map(|whole| attribute.filter(|_| whole.is_object()).map_or(whole, |name| &whole[name]));
        (!has_flag(unknown) && !has_flag(sensitive)).then(|| without_blanks(value))
    }
}

impl Disagreement {
    fn of_values(subject: String, values: (Option<Json>, Option<Json>)) -> Option<Self> {
        let (Some(ours), Some(theirs)) = values else { return None };
        (ours != theirs).then(|| Self {
            subject,
            trueup: format!("plans {ours}"),
            terraform: format!("plans {theirs}"),
        })
    }
}

fn action(change: Option<&&Change>) -> String {
    match change {
        None => "does not know it".to_owned(),
        Some(change) if change.actions == ["no-op"] => "leaves it".to_owned(),
        Some(change) => format!("would {} it", change.actions.join(" and ")),
    }
}

fn has_flag(flags: &Json) -> bool {
    match flags {
        Json::Array(items) => items.iter().any(has_flag),
        Json::Object(entries) => entries.values().any(has_flag),
        flag => *flag == true,
    }
}

/// Providers spell "not set" as null, as an empty text and as an empty collection.
fn without_blanks(value: &Json) -> Json {
    match value {
        Json::Array(items) if !items.is_empty() => items.iter().map(without_blanks).collect(),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(name, value)| (name.clone(), without_blanks(value)));
            let entries = serde_json::Map::from_iter(entries.filter(|(_, value)| !value.is_null()));
            if entries.is_empty() { Json::Null } else { entries.into() }
        }
        Json::Array(_) => Json::Null,
        Json::String(text) if text.is_empty() => Json::Null,
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plan(change: Json) -> Intentions {
        let resource = json!({ "address": "a.b", "mode": "managed", "change": change });
        serde_json::from_value(json!({ "resource_changes": [resource] })).unwrap()
    }

    fn update(after: Json) -> Intentions {
        plan(json!({ "actions": ["update"], "before": { "size": 1, "note": "x" }, "after": after }))
    }

    #[test]
    fn the_same_action_with_another_value_is_a_disagreement() {
        let found = update(json!({ "size": 2, "note": "" })).compare(&update(json!({ "size": 3, "note": null })));
        let expected =
            Disagreement { subject: "a.b.size".into(), trueup: "plans 2".into(), terraform: "plans 3".into() };
        assert_eq!(found, [expected]);
    }

    #[test]
    fn a_secret_of_terraforms_plan_is_never_shown() {
        let theirs = json!({ "actions": ["update"], "after": { "size": "hunter2", "note": "x" }, "after_sensitive": { "size": true } });
        assert_eq!(update(json!({ "size": 2, "note": "x" })).compare(&plan(theirs)), []);
        let theirs = json!({ "actions": ["update"], "after": { "size": "hunter2" }, "after_sensitive": true });
        assert_eq!(update(json!({ "size": 2 })).compare(&plan(theirs)), []);
    }

    #[test]
    fn another_action_is_a_disagreement() {
        let theirs = plan(json!({ "actions": ["delete", "create"], "before": {}, "after": {} }));
        let found = update(json!({})).compare(&theirs);
        assert_eq!((&*found[0].trueup, &*found[0].terraform), ("would update it", "would delete and create it"));
    }
}
