//! Checks a connection's settings against its provider's schema.

use crate::model::{BlockSchema, Code, Diagnostic, Diagnostics, NestedBlock, Nesting, Path, Value};

/// Converts `given` to the schema's shape. No setting is required, as the document may supply the rest.
pub fn conform(schema: &BlockSchema, given: &Value, path: &Path, problems: &mut Diagnostics) -> Value {
    if given.as_entries().is_none() {
        problems.push(wrong(path, "an object is required"));
    }
    problems.extend(given.entries().iter().filter_map(|(name, _)| misnamed(schema, name, path)));
    let attributes = schema.attributes.iter().map(|attribute| {
        let converted = attribute.convert(given.get(&attribute.name));
        let converted = converted.map_err(|error| wrong(&path.attribute(attribute.name.clone()), error));
        let value = problems.absorb(converted).unwrap_or_else(|| Value::null(attribute.ty.clone()));
        let secret = attribute.sensitive && !value.is_null();
        (attribute.name.clone(), value.sensitive_if(secret))
    });
    let mut entries: Vec<_> = attributes.collect();
    for block in &schema.blocks {
        let value = conform_block(block, given.get(&block.name), &path.attribute(block.name.clone()), problems);
        entries.push((block.name.clone(), value));
    }
    Value::object(entries)
}

/// As in `.tf.json`, a repeatable block is one object or a list of them.
fn conform_block(block: &NestedBlock, given: &Value, path: &Path, problems: &mut Diagnostics) -> Value {
    let bodies = given.as_items().map_or(std::slice::from_ref(given), |items| items);
    if let Some(most) = block.max_items.filter(|most| bodies.len() > *most) {
        problems.push(wrong(path, format!("at most {most} may be given")));
    }
    let mut body = |given: &Value| conform(&block.schema, given, path, problems);
    match block.nesting {
        _ if given.is_null() => block.empty_value(),
        Nesting::Single => body(given),
        Nesting::List | Nesting::Set => block.empty_value().with_items(bodies.iter().map(body)),
        Nesting::Map if given.as_entries().is_none() => body(given),
        Nesting::Map => {
            block.empty_value().with_entries(given.entries().iter().map(|(key, given)| (key.clone(), body(given))))
        }
    }
}

fn misnamed(schema: &BlockSchema, name: &str, path: &Path) -> Option<Diagnostic> {
    let path = path.attribute(name);
    if let Some((_, reason)) = schema.unsupported.iter().find(|(unsupported, _)| unsupported == name) {
        return Some(Diagnostic::error(
            Code::Unsupported,
            format!("The setting {path} is not supported"),
            reason.clone(),
        ));
    }
    let known = schema.attributes.iter().map(|attribute| &attribute.name);
    let known = known.chain(schema.blocks.iter().map(|block| &block.name));
    let unknown = || Diagnostic::error(Code::UnknownAttribute, format!("The provider has no setting {path}"), "");
    known.clone().all(|known| known != name).then(|| unknown().suggesting(name, known))
}

fn wrong(path: &Path, cause: impl ToString) -> Diagnostic {
    Diagnostic::error(Code::Invalid, format!("The setting {path} has the wrong type"), cause.to_string())
}
