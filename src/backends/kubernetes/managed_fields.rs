//! Reads `managedFields`, which says who set each field and how the items of each list are told apart.

use serde_json::{Map, Value as Json};

use super::json::{items, text};

/// Each manager's record of one part of an object.
#[derive(Default)]
pub struct Owners<'a>(Vec<Owner<'a>>);

#[derive(Clone, Copy)]
struct Owner<'a> {
    fields: &'a Json,
    /// Whether the manager keeps setting the field, as an autoscaler or another applier does. A plain edit is made
    /// only once.
    is_recurring: bool,
    is_applier: bool,
}

/// What makes an item of a list the same item.
pub enum ItemKey {
    /// The list is one value, and is replaced whole.
    Position,
    Value,
    Fields(Vec<String>),
}

impl<'a> Owners<'a> {
    pub fn of(managed_fields: &'a Json) -> Self {
        let owners = items(managed_fields).iter().map(|entry| Owner {
            fields: &entry["fieldsV1"],
            is_recurring: entry["operation"] == "Apply" || entry["subresource"].is_string(),
            is_applier: entry["operation"] == "Apply",
        });
        Self(owners.collect())
    }

    fn descend(&self, find: impl Fn(&'a Json) -> Option<&'a Json>) -> Self {
        Self(self.0.iter().filter_map(|owner| Some(Owner { fields: find(owner.fields)?, ..*owner })).collect())
    }

    pub fn field(&self, name: &str) -> Self {
        let entry = format!("f:{name}");
        self.descend(|fields| fields.get(&entry))
    }

    pub fn item(&self, key: &ItemKey, item: &Json) -> Self {
        let entry = match key {
            ItemKey::Position => return Self::default(),
            ItemKey::Value => format!("v:{item}"),
            ItemKey::Fields(names) => {
                let fields = names.iter().filter_map(|name| Some((name.clone(), item.get(name)?.clone())));
                format!("k:{}", Json::Object(fields.collect()))
            }
        };
        self.descend(|fields| fields.get(&entry))
    }

    pub fn item_key(&self) -> ItemKey {
        let mut entries = self.0.iter().filter_map(|owner| owner.fields.as_object()).flat_map(Map::keys);
        let key = entries.find_map(|entry| match entry.split_once(':')? {
            ("v", _) => Some(ItemKey::Value),
            ("k", fields) => {
                Some(ItemKey::Fields(serde_json::from_str::<Map<_, _>>(fields).ok()?.keys().cloned().collect()))
            }
            _ => None,
        });
        key.unwrap_or(ItemKey::Position)
    }

    /// Whether anyone has set the field by other means than a server-side apply.
    pub fn include_an_edit(&self) -> bool {
        self.0.iter().any(|owner| !owner.is_applier)
    }

    /// Whether the field is still set, but only by plain edits that nobody will repeat.
    pub fn are_only_edits(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|owner| !owner.is_recurring)
    }
}

impl ItemKey {
    /// Whether `live` is the item that a manifest has as `written`. The manifest may omit a key field that has a
    /// default.
    pub fn matches(&self, written: &Json, live: &Json) -> bool {
        let same =
            |written: &Json, live: &Json| written == live || text(written).is_some_and(|it| Some(it) == text(live));
        match self {
            Self::Position => false,
            Self::Value => same(written, live),
            Self::Fields(names) => {
                names.iter().all(|name| is_omitted(&written[name]) || same(&written[name], &live[name]))
            }
        }
    }

    /// How many of the key's fields `written` leaves to their defaults.
    pub fn omitted_by(&self, written: &Json) -> usize {
        match self {
            Self::Fields(names) => names.iter().filter(|name| is_omitted(&written[name])).count(),
            Self::Position | Self::Value => 0,
        }
    }
}

fn is_omitted(key_field: &Json) -> bool {
    key_field.is_null() || key_field == ""
}

/// The second field manager, which holds the fields that were moved away from `manager`.
pub fn secondary_manager(manager: &str) -> String {
    format!("trueup:{manager}")
}

/// Whether a record is of a controller, and not of a person's tool. Nothing in it says so, and so this goes by the
/// manager's name, and by whether the manager also reports the object's status. `all` has every record of the object.
pub fn is_controller(entry: &Json, all: &Json) -> bool {
    const WORDS: [&str; 11] = [
        "controller",
        "operator",
        "manager",
        "injector",
        "scheduler",
        "autoscaler",
        "webhook",
        "kubelet",
        "apiserver",
        "k3s",
        "rke2",
    ];
    let manager = entry["manager"].as_str().unwrap_or_default().to_lowercase();
    let reports = |other: &Json| other["manager"] == entry["manager"] && other["subresource"] == "status";
    !manager.starts_with("kubectl")
        && (WORDS.iter().any(|word| manager.contains(word))
            || entry["subresource"].is_string()
            || items(all).iter().any(reports))
}
