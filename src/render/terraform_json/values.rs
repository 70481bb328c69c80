//! Values, with the flags that say which of their parts are unknown or sensitive.

use serde_json::{Value as Json, json};

use crate::model::{Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    /// A sensitive value is null.
    Masked,
    Revealed,
}

impl Secrets {
    pub fn json(self, value: &Value) -> Json {
        match self {
            Self::Masked => known(value),
            Self::Revealed => known(&value.revealed()),
        }
    }

    /// The `change` object of a resource or an output.
    pub fn change(self, actions: &[&str], before: &Value, after: &Value) -> Json {
        // A value that is sensitive on one side is hidden on both.
        let mark = |value: &Value, other| if value.is_null() { value.clone() } else { value.hidden_like(other) };
        let (before, after) = (mark(before, after), mark(after, before));
        let unknown = match self {
            Self::Masked => flags(&after, Value::is_unknown),
            Self::Revealed => flags(&after.revealed(), Value::is_unknown),
        };
        let mut json = json!({ "actions": actions });
        json["before"] = self.json(&before);
        if !after.is_unknown() {
            json["after"] = self.json(&after);
        }
        json["after_unknown"] = unknown;
        json["before_sensitive"] = sensitive_flags(&before);
        json["after_sensitive"] = sensitive_flags(&after);
        json
    }

    /// An output in `planned_values` or `prior_state`.
    pub fn output(self, value: &Value) -> Json {
        let mut output = json!({ "sensitive": value.has_hidden() });
        if !value.has_unknown() && (self == Self::Revealed || !value.has_hidden()) {
            (output["value"], output["type"]) = (self.json(value), value.ty().to_json());
        }
        output
    }
}

pub fn sensitive_flags(value: &Value) -> Json {
    flags(value, Value::is_hidden)
}

/// Unknown attributes are left out, and unknown items are null so that the others keep their places.
fn known(value: &Value) -> Json {
    match (value.as_items(), value.as_entries()) {
        _ if value.is_hidden() || !value.has_unknown() => value.to_json(),
        (Some(items), _) => items.iter().map(known).collect(),
        (_, Some(entries)) => entries
            .iter()
            .filter(|(_, part)| !part.is_unknown())
            .map(|(key, part)| (key.as_str(), known(part)))
            .collect(),
        _ => Json::Null,
    }
}

/// The shape of `value`, with true where `holds`. An object leaves out its false entries.
fn flags(value: &Value, holds: fn(&Value) -> bool) -> Json {
    match (value.as_items(), value.as_entries()) {
        // The keys of a sensitive map are secret too.
        _ if holds(value) || value.is_hidden() => holds(value).into(),
        (Some(items), _) => items.iter().map(|item| flags(item, holds)).collect(),
        (_, Some(entries)) => entries
            .iter()
            .map(|(key, part)| (key.as_str(), flags(part, holds)))
            .filter(|(_, flag)| *flag != false)
            .collect(),
        _ if value.is_unknown() => match value.ty() {
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => json!([]),
            Type::Map(_) | Type::Object(_) => json!({}),
            _ => false.into(),
        },
        _ => false.into(),
    }
}
