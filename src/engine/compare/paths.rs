//! The parts of an object that trueup leaves to others.

use crate::model::{BlockSchema, Nesting, Path, PathStep, PlannedBy, Presence, Type, Value};

/// `body` with what `source` has at each of `paths`, less what the server owns there.
pub(in crate::engine) fn take_paths(schema: &BlockSchema, body: &Value, source: &Value, paths: &[Path]) -> Value {
    if paths.is_empty() { body.clone() } else { keep_server_owned(schema, &take_whole(body, source, paths), body) }
}

/// `body` with all that `source` has at each of `paths`.
pub(in crate::engine) fn take_whole(body: &Value, source: &Value, paths: &[Path]) -> Value {
    paths.iter().fold(body.clone(), |body, path| take(&body, source, path.steps()))
}

/// `body` with `part` in place of what it has at `path`. It stays as it is if it has nothing around that place.
pub(in crate::engine) fn put(body: &Value, path: &Path, part: Value) -> Value {
    fn at(value: &Value, steps: &[PathStep], part: &Value) -> Value {
        match steps.split_first() {
            None => part.clone(),
            Some(_) if value.is_null() => value.clone(),
            Some((PathStep::Attribute(key) | PathStep::Key(key), rest)) => {
                value.with(key, at(value.get(key), rest, part))
            }
            Some((PathStep::Index(index), rest)) => value.with_items(
                (value.items().iter().enumerate())
                    .map(|(position, item)| if position == *index { at(item, rest, part) } else { item.clone() }),
            ),
        }
    }
    at(body, path.steps(), &part)
}

fn take(value: &Value, source: &Value, steps: &[PathStep]) -> Value {
    let Some((step, rest)) = steps.split_first() else {
        return source.clone();
    };
    match step {
        PathStep::Index(index) if *index < source.items().len() => {
            let items = value.items().iter().enumerate();
            value.with_items(
                items.map(|(at, item)| if at == *index { take(item, source.item(at), rest) } else { item.clone() }),
            )
        }
        PathStep::Index(_) => value.clone(),
        PathStep::Attribute(key) | PathStep::Key(key) => {
            let part = take(value.get(key), source.get(key), rest).marked(source.mark());
            let in_source = source.as_entries().is_some_and(|entries| entries.get(key).is_some());
            let is_map = matches!(value.ty(), Type::Map(_));
            if value.is_null() {
                if part.is_null() { value.clone() } else { source.with_entries([(key.clone(), part)]) }
            } else if part.is_null() && (is_map || !in_source) {
                value.with_entries(value.entries().iter().filter(|(name, _)| name != key).cloned())
            } else {
                value.with(key, part)
            }
        }
    }
}

/// A path may cover a whole block, but what the server owns in it is nobody's to carry over.
fn keep_server_owned(schema: &BlockSchema, taken: &Value, own: &Value) -> Value {
    if taken.as_entries().is_none() {
        return taken.clone();
    }
    schema.build(
        |attribute| {
            let value = if attribute.is_server_owned() { own } else { taken }.get(&attribute.name);
            if value.is_null() { Value::null(attribute.ty.clone()).marked(value.mark()) } else { value.clone() }
        },
        |block| match (taken.get(&block.name), own.get(&block.name)) {
            (taken, own) if taken == own => taken.clone(),
            (taken, own) => block.map_bodies(taken, Some(own), |body, own| {
                keep_server_owned(&block.schema, body, own.unwrap_or(&Value::NULL))
            }),
        },
    )
}

/// The attributes that `arguments` omit and that are then the system's to choose.
pub(in crate::engine) fn unmanaged_paths(schema: &BlockSchema, arguments: &Value) -> Vec<Path> {
    fn collect(schema: &BlockSchema, body: &Value, at: &Path, paths: &mut Vec<Path>) {
        if body.as_entries().is_none() {
            return;
        }
        for attribute in &schema.attributes {
            if matches!(attribute.presence, Presence::UnmanagedWhenOmitted) && body.get(&attribute.name).is_null() {
                paths.push(at.attribute(attribute.name.clone()));
            }
        }
        for block in &schema.blocks {
            let (bodies, at) = (body.get(&block.name), at.attribute(block.name.clone()));
            match block.nesting {
                _ if block.is_left_alone(bodies) => paths.push(at),
                Nesting::Single => collect(&block.schema, bodies, &at, paths),
                Nesting::List => (bodies.items().iter().enumerate())
                    .for_each(|(index, body)| collect(&block.schema, body, &at.index(index), paths)),
                Nesting::Map => (bodies.entries().iter())
                    .for_each(|(key, body)| collect(&block.schema, body, &at.key(key.clone()), paths)),
                Nesting::Set => {}
            }
        }
    }
    let mut paths = Vec::new();
    collect(schema, arguments, &Path::ROOT, &mut paths);
    paths
}

/// The blocks that `arguments` omit and that a backend has planned all the same, so they are the system's.
pub(in crate::engine) fn computed_blocks(schema: &BlockSchema, arguments: &Value, planned: &Value) -> Vec<Path> {
    if schema.planned_by == PlannedBy::Schema {
        return Vec::new();
    }
    let is_empty = |bodies: &Value| bodies.is_null() || bodies.length() == Some(0);
    (schema.blocks.iter())
        .filter(|block| is_empty(arguments.get(&block.name)) && !is_empty(planned.get(&block.name)))
        .map(|block| Path::ROOT.attribute(block.name.clone()))
        .collect()
}

/// The arguments and blocks of which `arguments` say nothing.
pub(in crate::engine) fn omitted_paths(schema: &BlockSchema, arguments: &Value) -> Vec<Path> {
    let settable = schema.attributes.iter().filter(|attribute| !attribute.is_server_owned());
    let attributes = settable.map(|attribute| &attribute.name).filter(|name| arguments.get(name).is_null());
    let blocks = schema.blocks.iter().map(|block| &block.name).filter(|name| arguments.get(name).length() == Some(0));
    attributes.chain(blocks).map(|name| Path::ROOT.attribute(name.clone())).collect()
}
