//! What the fields of a type contribute to its plan.

use super::codec::{Codec, Field};
use super::duration::parse_duration;
use crate::backends::keycloak::client::Outcome;
use crate::backends::toolkit::invalid;
use crate::engine::PlanRequest;
use crate::model::{Attribute, Code, Diagnostic, Number, Path, Presence, Type, Value};

/// Gives each attribute that `arguments` omit its live value, or makes it unknown if the object does not exist yet.
pub fn keep_omitted(fields: &[Field], planned: &Value, arguments: &Value, live: Option<&Value>) -> Value {
    let omitted = fields.iter().filter(|field| !field.codec.is_local() && !field.is_set_in(arguments));
    omitted.fold(planned.clone(), |planned, Field { attribute, .. }| {
        let kept = live.map_or_else(|| Value::unknown(attribute.ty.clone()), |live| live.get(&attribute.name).clone());
        planned.with(&attribute.name, kept.sensitive_if(attribute.sensitive))
    })
}

/// As with the provider, an empty duration counts as omitted. Modules use it as a variable's default.
pub fn omit_empty_durations(fields: &[Field], arguments: &Value) -> Value {
    let durations = fields.iter().filter(|field| matches!(field.codec, Codec::Duration));
    let empty = durations.filter(|field| arguments.get(&field.attribute.name).as_str() == Some(""));
    empty.fold(arguments.clone(), |arguments, field| arguments.with(&field.attribute.name, Value::null(Type::String)))
}

/// Adds to `imported` the keys that `arguments` set in a shared map, so that the next read includes those entries.
pub fn select_entries(fields: &[Field], imported: &Value, arguments: &Value) -> Option<Value> {
    let name = &fields.iter().find(|field| matches!(field.codec, Codec::Entries))?.attribute.name;
    let named = arguments.get(name).as_entries()?.iter().map(|(key, _)| (key.clone(), "managed".into()));
    Some(imported.with(name, Value::map(Type::String, named)))
}

/// `current` without the attributes that take their entry over from the shared map, so that they are written again.
pub fn release_entries(fields: &[Field], current: &Value, arguments: &Value) -> Value {
    let taken = fields.iter().filter(|field| field.is_set_in(arguments) && !field.shared_in(fields, current).is_null());
    taken.fold(current.clone(), |current, field| current.with(&field.attribute.name, field.unset()))
}

/// A warning for each argument that the server would take no notice of.
pub fn without_effect(fields: &[Field], request: PlanRequest<'_>) -> Vec<Diagnostic> {
    let warnings = fields.iter().filter_map(|Field { attribute: Attribute { name, .. }, codec, .. }| {
        let Codec::Ineffective(advice) = codec else { return None };
        request.arguments.get(name).parts().next()?;
        let detail = format!("Keycloak takes no notice of {name}, with Terraform's provider too. {advice}");
        let place = (request.place_of)(&Path::ROOT.attribute(name.clone()));
        Some(Diagnostic::warning(Code::Rejected, "An argument has no effect", detail).at(place))
    });
    warnings.collect()
}

/// Refuses what the server would refuse less clearly, or quietly change.
pub fn check(fields: &[Field], arguments: &Value) -> Outcome<()> {
    fields.iter().try_for_each(|field| {
        let (name, value) = (&field.attribute.name, arguments.get(&field.attribute.name));
        match field.codec.inner() {
            Some(inner) => (value.items().iter())
                .try_for_each(|body| check(inner, body))
                .map_err(|error| error.at(Path::ROOT.attribute(name.clone()))),
            None => field.problem(arguments, fields).map_or(Ok(()), |problem| Err(invalid(name, problem))),
        }
    })
}

impl Field {
    /// What is wrong with a known value.
    fn problem(&self, arguments: &Value, siblings: &[Field]) -> Option<String> {
        let value = arguments.get(&self.attribute.name);
        let text = value.as_str();
        let is_small = |number: &Number| number.as_i64().is_some_and(|it| i32::try_from(it).is_ok());
        let is_given = |value: &Value| !value.is_null() && !value.is_unknown();
        let rival = self.excluded.iter().find(|other| is_given(value) && is_given(arguments.get(other)));
        match &self.codec {
            _ if let Some(rival) = rival => Some(format!("cannot be set together with {rival}")),
            _ if value.parts().any(Value::is_null) => Some("must not hold null".into()),
            _ if text == Some("") && matches!(self.attribute.presence, Presence::Required) => {
                Some("must not be empty".into())
            }
            _ if !self.choices.is_empty() && text.is_some_and(|text| !self.choices.contains(&text)) => {
                Some(format!("must be one of {:?}", self.choices))
            }
            Codec::Duration if text.is_some_and(|text| !text.is_empty() && parse_duration(text).is_none()) => {
                Some("must be a duration in whole seconds, such as \"1h30m\"".into())
            }
            Codec::Number if !value.as_number().is_none_or(is_small) => Some("must be a 32-bit whole number".into()),
            Codec::Entries => siblings.iter().find_map(|other| {
                let key = other.entry().filter(|key| value.as_entries().is_some_and(|it| it.get(key).is_some()))?;
                let is_taken = !other.is_shareable || other.is_set_in(arguments);
                is_taken.then(|| format!("must not hold {key:?}, which {} sets", other.attribute.name))
            }),
            _ => None,
        }
    }
}
