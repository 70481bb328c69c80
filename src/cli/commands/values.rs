//! The API's JSON, turned back into values so that it reads as it does in a plan.

use std::collections::BTreeMap;

use crate::api::types::{Difference, Json, Output};
use crate::model::{Path, PathStep, Type, Value};
use crate::render::{Page, Row, Tone};

/// Arrays become lists, so that those of objects read as blocks.
pub fn value(json: &Json) -> Value {
    match json {
        Json::Array(items) => Value::list(Type::Dynamic, items.iter().map(value)),
        Json::Object(entries) => Value::object(entries.iter().map(|(key, entry)| (key.as_str(), value(entry)))),
        _ => Value::from_json(json).unwrap_or_else(|_| json.to_string().into()),
    }
}

/// Stands for what the server has withheld.
fn secret() -> Value {
    Value::from(true).sensitive()
}

pub fn with_secrets(json: &Json, paths: &[String]) -> Value {
    let paths = paths.iter().filter_map(|path| path.parse::<Path>().ok());
    paths.fold(value(json), |value, path| with_secret(&value, path.steps()))
}

fn with_secret(value: &Value, steps: &[PathStep]) -> Value {
    match steps {
        [] => secret(),
        [PathStep::Attribute(name) | PathStep::Key(name), rest @ ..] => {
            value.with(name, with_secret(value.get(name), rest))
        }
        [PathStep::Index(index), rest @ ..] => value.with_items(
            value
                .items()
                .iter()
                .enumerate()
                .map(|(at, item)| if at == *index { with_secret(item, rest) } else { item.clone() }),
        ),
    }
}

pub fn output(output: &Output, is_revealed: bool) -> Value {
    if output.sensitive && !is_revealed { secret() } else { value(&output.value) }
}

pub fn outputs(page: &mut Page, outputs: &BTreeMap<String, Output>, are_revealed: bool) {
    for (name, one) in outputs {
        page.assignment(&format!("{name} = "), &output(one, are_revealed));
    }
}

/// A resource and its differences, under a heading that says what became of it.
pub fn differences(page: &mut Page, address: &str, deposed: Option<&str>, outcome: &str, diff: &[Difference]) {
    let deposed = deposed.map(|key| format!(" (deposed {key})")).unwrap_or_default();
    page.gap().say(Tone::Strong, format_args!("  # {address}{deposed}")).then(Tone::Plain, format_args!(" {outcome}"));
    let rows = diff.iter().map(|difference| {
        let side = |json| if difference.sensitive { secret() } else { value(json) };
        let (before, after) = (side(&difference.before), side(&difference.after));
        Row {
            name: difference.path.clone(),
            before,
            after,
            forces_replacement: false,
            undeclared: difference.undeclared,
        }
    });
    page.rows(1, &rows.collect::<Vec<_>>());
}
