//! A secret's `data_wo` and `binary_data_wo`. Each is sent when its revision changes, and is never read back.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

use super::schema::string_map;
use crate::backends::kubernetes::json::unwrapped;
use crate::backends::toolkit::invalid;
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Attribute, Code, Diagnostic, Path, Type, Value};

/// A write-only map, with the arguments that belong to it.
struct Twin {
    name: &'static str,
    revision: &'static str,
    /// The argument that it stands in for.
    stored: &'static str,
    is_base64: bool,
}

const TWINS: [Twin; 2] = [
    Twin { name: "data_wo", revision: "data_wo_revision", stored: "data", is_base64: false },
    Twin { name: "binary_data_wo", revision: "binary_data_wo_revision", stored: "binary_data", is_base64: true },
];

pub fn attributes() -> impl Iterator<Item = Attribute> {
    TWINS.iter().flat_map(|twin| {
        let sent_again = format!("Change it to have {} sent again.", twin.name);
        [
            string_map(twin.name).sensitive().write_only().described("Kept out of the state."),
            Attribute::optional(twin.revision, Type::Number).described(sent_again),
        ]
    })
}

pub fn is_argument(name: &str) -> bool {
    TWINS.iter().any(|twin| twin.name == name || twin.revision == name)
}

pub fn is_used(attributes: &Value) -> bool {
    TWINS.iter().any(|twin| !attributes.get(twin.revision).is_null())
}

pub fn changed_revisions(live: &Value, planned: &Value) -> Vec<&'static str> {
    TWINS.iter().map(|twin| twin.revision).filter(|name| live.get(name) != planned.get(name)).collect()
}

pub fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
    let arguments = request.arguments;
    for Twin { name, revision, stored, is_base64 } in TWINS {
        let (values, number) = (arguments.get(name), arguments.get(revision));
        let is_set = |value: &Value| !value.is_null() && !value.is_unknown();
        let mut texts = values.parts().filter_map(Value::as_str);
        if is_set(values) && is_set(request.written.get(stored)) && !request.was_applied {
            return Err(invalid(name, format!("cannot be set together with {stored}")));
        }
        if is_base64 && texts.any(|text| STANDARD.decode(unwrapped(text)).is_err()) {
            return Err(invalid(name, "holds a value that is not Base64: use base64encode() or filebase64()"));
        }
        if number.as_number().is_some_and(|number| number.as_i64().is_none_or(|number| number < 1)) {
            return Err(invalid(revision, "must be a whole number of at least 1"));
        }
        let is_due = request.live.is_none_or(|live| live.attributes.get(revision) != number);
        if is_set(number) && is_due && values.is_null() {
            return Err(invalid(revision, format!("needs {name}")));
        }
        if is_set(values) && number.is_null() {
            let detail = format!("As with Terraform's provider, {name} is only sent if {revision} is set.");
            let warning = Diagnostic::warning(Code::Rejected, "An argument has no effect", detail);
            proposal.diagnostics.push(warning.at((request.place_of)(&Path::ROOT.attribute(name))));
        }
        proposal.attributes = proposal.attributes.with(name, Value::null(Type::map(Type::String)));
    }
    proposal.attributes = without_unmanaged_data(&proposal.attributes, arguments);
    Ok(())
}

/// `data` holds the keys that the document leaves to others. Write-only values must not be read into it.
pub fn without_unmanaged_data(planned: &Value, arguments: &Value) -> Value {
    if is_used(planned) && arguments.get("data").is_null() {
        planned.with("data", planned.get("data").with_entries([]))
    } else {
        planned.clone()
    }
}

/// Gives an imported secret a revision that no document can have, so its values are not read and are then sent.
pub fn hide_in_import(imported: Value, arguments: &Value) -> Value {
    let used = TWINS.iter().filter(|twin| !arguments.get(twin.revision).is_null());
    used.fold(imported, |imported, twin| {
        let named = |imported: Value, twin: &Twin| imported.with(twin.stored, arguments.get(twin.stored).clone());
        TWINS.iter().fold(imported.with(twin.revision, 0.into()), named)
    })
}

/// Terraform's provider may store a zero for a revision that is not set.
pub fn from_provider_state(stored: Value) -> Value {
    let unset = Vec::from_iter(TWINS.iter().filter(|twin| *stored.get(twin.revision) == 0.into()));
    unset.into_iter().fold(stored, |stored, twin| stored.with(twin.revision, Value::null(Type::Number)))
}

/// Adds to `body` the maps whose revision is not that of `live`. Of the keys that the `current` secret has, those that
/// no argument names any more are removed.
pub fn add_revised(body: &mut Json, live: &Value, current: &Json, planned: &Value, arguments: &Value) {
    let used = Vec::from_iter(TWINS.iter().filter(|twin| !planned.get(twin.revision).is_null()));
    let maps = TWINS.each_ref().map(|twin| [planned.get(twin.stored), arguments.get(twin.name)]).concat();
    // A map that is in use but has no value in this apply may own any of the keys.
    let knows_all_keys = used.iter().all(|twin| !arguments.get(twin.name).is_null());
    for key in current["data"].as_object().into_iter().flat_map(|data| data.keys()) {
        if knows_all_keys && maps.iter().all(|map| map.get(key).is_null()) {
            body["data"][key] = Json::Null;
        }
    }
    for twin in used.iter().filter(|twin| live.get(twin.revision) != planned.get(twin.revision)) {
        for (key, value) in arguments.get(twin.name).entries() {
            if let Some(text) = value.as_str() {
                body["data"][key.as_str()] =
                    if twin.is_base64 { unwrapped(text) } else { STANDARD.encode(text) }.into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_is_removed_only_where_no_argument_can_own_it() {
        let live = json!({"data_wo_revision": 1, "binary_data_wo_revision": 1});
        for (arguments, expected) in [
            (json!({"data_wo": {"a": "x"}}), json!({"b": null})),
            (
                json!({"data_wo_revision": 1, "binary_data_wo": {"b": "AA=="}, "binary_data_wo_revision": 2}),
                json!({"b": "AA=="}),
            ),
            (json!({"data_wo": {"a": "y"}, "data_wo_revision": 2}), json!({"a": "eQ==", "b": null})),
        ] {
            let [live, arguments] = [&live, &arguments].map(|json| Value::from_json(json).unwrap());
            let mut body = json!({});
            add_revised(&mut body, &live, &json!({"data": {"a": "eA==", "b": "/w=="}}), &arguments, &arguments);
            assert_eq!(body["data"], expected);
        }
    }
}
