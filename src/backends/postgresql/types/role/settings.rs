//! The settings with which a role's sessions start.

use crate::backends::postgresql::types::definition::{self, Change, is_filled};
use crate::backends::postgresql::types::sql::{integer, literal};
use crate::engine::BackendError;
use crate::model::{Attribute, Type, Value};

const TIMEOUTS: [&str; 2] = ["statement_timeout", "idle_in_transaction_session_timeout"];
/// Each unit of time that Postgres takes, in milliseconds.
const UNITS: [(&str, f64); 7] =
    [("", 1.0), ("us", 0.001), ("ms", 1.0), ("s", 1e3), ("min", 6e4), ("h", 3.6e6), ("d", 8.64e7)];

pub fn attributes() -> impl Iterator<Item = Attribute> {
    let timeout = |name| {
        Attribute::defaulted(name, Type::Number, |_| 0.into()).described("In milliseconds. 0 leaves it to the server.")
    };
    TIMEOUTS.map(timeout).into_iter().chain([
        Attribute::defaulted("search_path", Type::list(Type::String), |_| Value::list(Type::String, [])),
        Attribute::defaulted("assume_role", Type::String, |_| "".into())
            .described("The role that its sessions switch to."),
    ])
}

pub fn check(planned: &Value) -> Result<(), BackendError> {
    let schemas = planned.get("search_path").items().iter().filter(|name| name.as_str() != Some(""));
    definition::check_names("search_path", schemas)?;
    definition::check_names("assume_role", Some(planned.get("assume_role")).filter(is_filled))
}

/// `attributes` with the values of the catalog's `NAME=VALUE` entries.
pub fn read_into(attributes: &Value, entries: &[String]) -> Value {
    let text = |name: &str| entries.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
    let schemas = text("search_path").map(schemas_in).unwrap_or_default();
    let attributes = attributes
        .with("search_path", Value::list(Type::String, schemas.into_iter().map(Value::from)))
        .with("assume_role", text("role").unwrap_or_default().into());
    // No document can have -1, so a time in a form that is not understood shows as drift.
    let time = |name| text(name).map_or(0, |time| milliseconds(time).unwrap_or(-1));
    TIMEOUTS.into_iter().fold(attributes, |attributes, name| attributes.with(name, time(name).into()))
}

pub fn statements(change: Change) -> Vec<String> {
    let timeouts = TIMEOUTS.map(|name| (name, name));
    let settings = [("search_path", "search_path"), ("assume_role", "role")].into_iter().chain(timeouts);
    let statement = |(attribute, setting): (&str, &str)| {
        let planned = change.of(attribute).filter(|planned| !planned.is_null())?;
        match spelling(planned) {
            Some(value) => Some(format!("ALTER ROLE {} SET {setting} TO {value}", change.name())),
            None if change.live.is_null() => None,
            None => Some(format!("ALTER ROLE {} RESET {setting}", change.name())),
        }
    };
    settings.filter_map(statement).collect()
}

/// `None` for zero, an empty text and an empty list, which all mean no setting.
fn spelling(value: &Value) -> Option<String> {
    let text = match (integer(value), value.as_str()) {
        (Some(0), _) | (_, Some("")) => return None,
        (Some(number), _) => number.to_string(),
        (_, Some(text)) => literal(text),
        _ => Vec::from_iter(value.items().iter().filter_map(Value::as_str).map(literal)).join(", "),
    };
    Some(text).filter(|text| !text.is_empty())
}

fn milliseconds(time: &str) -> Option<i64> {
    let (number, unit) = time.split_at(time.find(char::is_alphabetic).unwrap_or(time.len()));
    let (_, factor) = UNITS.into_iter().find(|(name, _)| *name == unit.trim())?;
    Some((number.trim().parse::<f64>().ok()? * factor).round() as i64)
}

/// Splits a list of identifiers. Inside quotes, two quotes stand for one.
fn schemas_in(list: &str) -> Vec<String> {
    let (mut names, mut name, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = list.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => name.push('"'),
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => name.push(character),
            ',' => names.push(std::mem::take(&mut name)),
            _ if character.is_ascii_whitespace() => {}
            _ => name.push(character.to_ascii_lowercase()),
        }
    }
    names.push(name);
    names
}
