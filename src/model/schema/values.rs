//! Brings values into the shape of a schema.

use super::{Attribute, BlockSchema, NestedBlock, Nesting, Presence};
use crate::model::{ConvertError, Type, Value};

impl BlockSchema {
    /// `body` with empty values for its absent blocks, and marks on all that the schema calls sensitive.
    pub fn conform(&self, body: &Value) -> Value {
        if body.as_entries().is_none() {
            return body.clone();
        }
        let inside = |block: &NestedBlock, bodies| block.map_bodies(bodies, None, |one, _| block.schema.conform(one));
        let conformed = self.build(
            |attribute| {
                let value = body.get(&attribute.name);
                let nested = attribute.nested.as_ref().filter(|nested| !nested.is_inferred);
                nested.map_or_else(|| value.clone(), |nested| inside(nested, value)).sensitive_if(attribute.sensitive)
            },
            |block| match body.get(&block.name) {
                bodies if bodies.is_null() => block.empty_value(),
                bodies => inside(block, bodies),
            },
        );
        conformed.marked(body.mark())
    }
}

impl Attribute {
    /// `written` in this attribute's type. Its nested objects may omit what they do not require.
    pub fn convert(&self, written: &Value) -> Result<Value, ConvertError> {
        self.completed(written).convert(&self.ty)
    }

    fn completed(&self, written: &Value) -> Value {
        let Some(nested) = &self.nested else { return written.clone() };
        let body = |body: &Value| nested.schema.completed(body);
        let completed = match (nested.nesting, written.as_items(), written.as_entries()) {
            (Nesting::Single, ..) => body(written),
            (_, Some(items), _) => Value::tuple(items.iter().map(body)),
            (_, _, Some(entries)) => Value::object(entries.iter().map(|(key, one)| (key.clone(), body(one)))),
            _ => untyped(written),
        };
        completed.marked(written.mark())
    }
}

impl BlockSchema {
    fn completed(&self, body: &Value) -> Value {
        let Some(entries) = body.as_entries() else { return untyped(body) };
        let attributes = self.attributes.iter().filter_map(|attribute| {
            let omitted = || (!matches!(attribute.presence, Presence::Required)).then_some(Value::NULL);
            let value = entries.get(&attribute.name).map(|value| attribute.completed(value)).or_else(omitted)?;
            Some((attribute.name.clone(), value))
        });
        Value::object(attributes).marked(body.mark())
    }
}

/// The type of a null or an unknown may lack optional attributes too, and would then not convert.
fn untyped(value: &Value) -> Value {
    let bare = match value {
        _ if value.is_null() => Value::NULL,
        _ if value.is_unknown() => Value::unknown(Type::Dynamic),
        _ => value.clone(),
    };
    bare.marked(value.mark())
}

impl NestedBlock {
    pub fn bodies<'a>(&self, bodies: &'a Value) -> impl Iterator<Item = &'a Value> {
        let is_single = self.nesting == Nesting::Single;
        bodies.parts().filter(move |_| !is_single).chain(is_single.then_some(bodies))
    }

    /// Passes each body through `change`, with its counterpart in `other`. The bodies of a set have no counterparts.
    pub fn map_bodies(
        &self,
        bodies: &Value,
        other: Option<&Value>,
        mut change: impl FnMut(&Value, Option<&Value>) -> Value,
    ) -> Value {
        match self.nesting {
            Nesting::Single => change(bodies, other),
            Nesting::Set => bodies.map_parts(|body| change(body, None)),
            Nesting::List => bodies.with_items(
                (bodies.items().iter().enumerate())
                    .map(|(at, body)| change(body, other.and_then(|all| all.items().get(at)))),
            ),
            Nesting::Map => bodies.with_entries(
                (bodies.entries().iter())
                    .map(|(key, body)| (key.clone(), change(body, other.and_then(|all| all.as_entries()?.get(key))))),
            ),
        }
    }
}
