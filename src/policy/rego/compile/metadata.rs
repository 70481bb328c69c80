//! What `rego.metadata.rule()` and `rego.metadata.chain()` give. Comments are read only for a rule that asks.

use super::super::builtins::yaml::{self, Booleans};
use super::super::syntax::{Error, Metadata, Rule};
use super::super::{EvalError, Outcome, Value};
use super::unit::{Unit, keys_of, place_of};

pub(super) fn of_rule(rule: &Rule) -> Result<Value, Error> {
    let nearest = in_scope(&rule.metadata, "rule", "rule").map_err(|error| explain(rule, error))?.pop();
    Ok(nearest.unwrap_or_else(Value::empty_object))
}

/// The annotations of a rule, and then those of what encloses it.
pub(super) fn chain(unit: &Unit, rule: &Rule) -> Result<Value, Error> {
    links(unit, rule).map(Value::array).map_err(|error| explain(rule, error))
}

fn explain(rule: &Rule, error: EvalError) -> Error {
    match error {
        EvalError::Undefined => rule.line.error("a METADATA comment is malformed"),
        EvalError::Failed(cause) => rule.line.error(cause),
    }
}

fn links(unit: &Unit, rule: &Rule) -> Outcome<Vec<Value>> {
    let path = place_of(unit.module, rule).0;
    let link =
        |path: &[Value], annotations| Value::object([("path", Value::array(path)), ("annotations", annotations)]);
    let mut links =
        Vec::from_iter(in_scope(&rule.metadata, "rule", "rule")?.into_iter().rev().map(|it| link(&path, it)));
    if links.is_empty() {
        links.push(Value::object([("path", Value::array(&path))]));
    }
    let package = &unit.module.package;
    for module in unit.all {
        for other in module.rules.iter().filter(|other| !other.metadata.is_empty() && place_of(module, other).0 == path)
        {
            links.extend(in_scope(&other.metadata, "rule", "document")?.into_iter().map(|it| link(&path, it)));
        }
    }
    let enclosing = (1..=package.len()).rev().map(|length| (&package[..length], "subpackages"));
    for (package, scope) in [(&package[..], "package")].into_iter().chain(enclosing) {
        for module in unit.all.iter().filter(|module| module.package == package) {
            links.extend(
                in_scope(&module.metadata, "package", scope)?.into_iter().map(|it| link(&keys_of(package), it)),
            );
        }
    }
    Ok(links)
}

fn in_scope(blocks: &[Metadata], default_scope: &str, scope: &str) -> Outcome<Vec<Value>> {
    let mut all = blocks.iter().map(|block| annotations(block, default_scope)).collect::<Outcome<Vec<_>>>()?;
    all.retain(|it| it.field("scope").and_then(Value::as_str) == Some(scope));
    Ok(all)
}

fn annotations(block: &Metadata, default_scope: &str) -> Outcome {
    let written = yaml::read(&block.0, Booleans::TrueAndFalse)?;
    let is_entrypoint = written.field("entrypoint") == Some(&true.into());
    let scope = if is_entrypoint && default_scope == "rule" { "document" } else { default_scope };
    let mut fields = vec![(Value::from("scope"), scope.into())];
    for (key, value) in written.entries()? {
        let each = |read: fn(&Value) -> Outcome| value.array_items()?.iter().map(read).collect::<Outcome<Vec<_>>>();
        let is_empty = *value == Value::Null
            || value.as_str() == Some("")
            || (value.is_collection() && value.members().count() == 0);
        let value = match key.text()? {
            _ if is_empty => continue,
            "scope" | "title" | "description" => value.display()?.into(),
            "entrypoint" if is_entrypoint => value.clone(),
            "custom" | "organizations" => value.clone(),
            "related_resources" => {
                Value::array(each(|it| Ok(it.as_str().map_or(it.clone(), |_| Value::object([("ref", it.clone())]))))?)
            }
            "authors" => Value::array(each(author)?),
            "schemas" => return Err(EvalError::unsupported("reading METADATA that has schemas")),
            _ => continue,
        };
        fields.push((key.clone(), value));
    }
    Ok(Value::object(fields))
}

/// An author is an object, or a name that may be followed by `<address>`.
fn author(written: &Value) -> Outcome {
    let Some(text) = written.as_str() else { return Ok(written.clone()) };
    let mut words = Vec::from_iter(text.split_whitespace());
    let email = words.pop_if(|last| last.starts_with('<') && last.ends_with('>')).map(|last| &last[1..last.len() - 1]);
    let fields = [("name", words.join(" ")), ("email", email.unwrap_or_default().to_owned())];
    Ok(Value::object(fields.into_iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (key, text.into()))))
}
