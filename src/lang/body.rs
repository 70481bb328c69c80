//! The value of a body: its arguments converted to the schema's types, and its dynamic blocks expanded.

use super::errors::invalid;
use crate::lang::content::{BodyContent, DynamicBlock, NestedContent, check_block_count};
use crate::lang::interpreter::{EvalResult, Interpreter, elements, not_iterable};
use crate::lang::limits;
use crate::lang::syntax::Expr;
use crate::model::{Attribute, BlockSchema, Code, Diagnostics, Mark, NestedBlock, Nesting, Presence, Str, Type, Value};

/// An object with every attribute and block of `schema`. What is not written is null or empty.
pub fn evaluate(interpreter: &mut Interpreter, content: &BodyContent, schema: &BlockSchema) -> EvalResult {
    let mut problems = Diagnostics::default();
    let mut parts = Vec::with_capacity(schema.attributes.len() + schema.blocks.len());
    for attribute in &schema.attributes {
        let value = match content.arguments.get(&attribute.name) {
            Some(written) => problems.absorb(argument(interpreter, written, attribute)),
            None if let Some((written, nested)) =
                content.blocks.get(&attribute.name).zip(attribute.nested.as_ref()) =>
            {
                let bodies = problems.absorb(limits::with_stack(|| blocks(interpreter, written, nested)));
                bodies.map(|bodies| if bodies.length() == Some(0) { Value::null(attribute.ty.clone()) } else { bodies })
            }
            None => Some(Value::null(attribute.ty.clone())),
        };
        parts.extend(value.map(|value| (attribute.name.clone(), value)));
    }
    for nested in &schema.blocks {
        let value = match content.blocks.get(&nested.name) {
            Some(written) => problems.absorb(limits::with_stack(|| blocks(interpreter, written, nested))),
            None => Some(nested.empty_value()),
        };
        parts.extend(value.map(|value| (nested.name.clone(), value)));
    }
    let value = problems.or_ok(Value::object(parts))?;
    limits::check_size(value.size()).map_err(|problem| problem.at(content.place.clone()))?;
    Ok(value)
}

fn argument(interpreter: &mut Interpreter, written: &Expr, attribute: &Attribute) -> EvalResult {
    let name = &attribute.name;
    let problem = match attribute.convert(&interpreter.evaluate(written)?) {
        Ok(value) if value.is_null() && matches!(attribute.presence, Presence::Required) => {
            invalid("Missing required argument", format!("\"{name}\" is required, and it is null."))
        }
        // An unknown may turn out to be null, and is looked at again once it is known.
        Ok(value) if attribute.is_server_owned() && (value.is_null() || value.is_unknown()) => {
            return Ok(Value::null(attribute.ty.clone()));
        }
        _ if attribute.is_server_owned() => {
            invalid("Read-only attribute", format!("The system decides \"{name}\", so a document cannot set it."))
        }
        Ok(value) => return Ok(value),
        Err(error) => {
            interpreter.without_secret_detail(invalid("Unsuitable value", format!("For \"{name}\": {error}.")))
        }
    };
    Err(problem.at(written.place()).into())
}

/// The values of the nested blocks of one type, as far as they have been evaluated.
#[derive(Default)]
struct BlockValues {
    labels: Vec<Str>,
    bodies: Vec<Value>,
    size: u64,
    /// Whether their number or their labels depend on something unknown.
    is_unknown: bool,
    mark: Mark,
}

fn blocks(interpreter: &mut Interpreter, written: &[NestedContent], nested: &NestedBlock) -> EvalResult {
    let mut values = BlockValues::default();
    for block in written {
        match &block.dynamic {
            Some(dynamic) => values.expand(interpreter, dynamic, block, &nested.schema)?,
            None => values.add(interpreter, block, &nested.schema)?,
        }
    }
    let place = written.last().map(|block| block.content.place.clone());
    let (count, mark) = (values.bodies.len(), values.mark);
    if values.is_unknown {
        return Ok(Value::unknown(nested.ty()).marked(mark));
    }
    check_block_count(nested, count).map_err(|problem| problem.at(place.clone()))?;
    let value = values.into_value(nested);
    if nested.nesting == Nesting::Map && value.entries().len() < count {
        let detail = format!("Two \"{}\" blocks have the same label.", nested.name);
        return Err(invalid("Repeated block", detail).at(place).into());
    }
    Ok(value.marked(mark))
}

impl BlockValues {
    fn expand(
        &mut self,
        interpreter: &mut Interpreter,
        dynamic: &DynamicBlock,
        block: &NestedContent,
        schema: &BlockSchema,
    ) -> EvalResult<()> {
        let collection = interpreter.evaluate(&dynamic.collection)?;
        if let Some(found) = not_iterable(&collection) {
            let detail = format!("Its for_each must be a collection, and it is {found}.");
            return Err(invalid("Invalid dynamic block", detail).at(dynamic.collection.place()).into());
        }
        self.mark = self.mark.max(collection.mark());
        if collection.is_unknown() || collection.length().is_none() {
            // The content is evaluated once, to find its dependencies. A mistake in it counts only if there turns
            // out to be an element.
            self.is_unknown = true;
            let element = Value::object([("key", Value::UNKNOWN), ("value", Value::UNKNOWN)]);
            let added = interpreter.with_binding(dynamic.iterator.clone(), element, |it| self.add(it, block, schema));
            let limits = added.err().into_iter().flatten().filter(|problem| problem.code == Code::LimitExceeded);
            return limits.collect::<Diagnostics>().or_ok(());
        }
        interpreter.with_elements_of(&collection, |interpreter| {
            elements(&collection).try_for_each(|(key, value)| {
                let element = Value::object([("key", key), ("value", value.clone())]);
                interpreter.with_binding(dynamic.iterator.clone(), element, |it| self.add(it, block, schema))
            })
        })
    }

    fn add(&mut self, interpreter: &mut Interpreter, block: &NestedContent, schema: &BlockSchema) -> EvalResult<()> {
        if let Some(written) = &block.label {
            let label = interpreter.evaluate(written)?.convert(&Type::String).ok().filter(|label| !label.is_null());
            let label = label.ok_or_else(|| invalid("Invalid label", "It must be a string.").at(written.place()))?;
            self.is_unknown |= label.is_unknown();
            self.mark = self.mark.max(label.mark());
            self.labels.extend(label.as_text());
        }
        let body = evaluate(interpreter, &block.content, schema)?;
        self.size += body.size();
        limits::check_size(self.size).map_err(|problem| problem.at(block.content.place.clone()))?;
        self.bodies.push(body);
        Ok(())
    }

    /// Blocks with an argument of any type may differ in type, and so make a tuple or an object.
    fn into_value(mut self, nested: &NestedBlock) -> Value {
        let ty = nested.body_type();
        match nested.nesting {
            _ if self.bodies.is_empty() => nested.empty_value(),
            Nesting::Single => self.bodies.swap_remove(0),
            Nesting::List if ty.has_dynamic() => Value::tuple(self.bodies),
            Nesting::List => Value::list(ty, self.bodies),
            Nesting::Set => Value::set(ty, self.bodies),
            Nesting::Map if ty.has_dynamic() => Value::object(self.labels.into_iter().zip(self.bodies)),
            Nesting::Map => Value::map(ty, self.labels.into_iter().zip(self.bodies)),
        }
    }
}
