//! `for` expressions and templates.

use std::collections::BTreeMap;

use super::{Interpreter, Outcome, Tally};
use crate::lang::errors::invalid;
use crate::lang::limits;
use crate::lang::syntax::{Expr, Loop};
use crate::model::{Data, Mark, Str, Type, Value};

/// The keys and values of a collection. A set's elements are their own keys.
pub fn elements(collection: &Value) -> impl Iterator<Item = (Value, &Value)> {
    let is_set = matches!(collection.data(), Data::Set(_));
    let items = (0..).zip(collection.items());
    let items = items.map(move |(index, item)| (if is_set { item.clone() } else { Value::from(index) }, item));
    items.chain(collection.entries().iter().map(|(key, value)| (Value::string(key.clone()), value)))
}

/// What to call `value` in an error, if it is not a collection and cannot turn out to be one.
pub fn not_iterable(value: &Value) -> Option<String> {
    if value.is_null() {
        return Some("null".into());
    }
    let is_collection = value.as_items().is_some() || value.as_entries().is_some();
    (!is_collection && value.ty().is_primitive()).then(|| format!("a {}", value.ty()))
}

/// What a loop has made so far.
#[derive(Default)]
struct Results {
    items: Vec<Value>,
    groups: BTreeMap<Str, Vec<Value>>,
    tally: Tally,
    /// Whether the number of items or the keys depend on something unknown.
    is_undecided: bool,
    mark: Mark,
}

impl Interpreter<'_> {
    /// Runs `inside`, which takes `collection` apart, and keeps any secret of it out of errors.
    pub fn with_elements_of<T>(&mut self, collection: &Value, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.near_secrets;
        self.near_secrets |= collection.is_hidden();
        let result = inside(self);
        self.near_secrets = outer;
        result
    }

    pub(super) fn for_expression(&mut self, each: &Loop) -> Outcome {
        let collection = self.value(&each.collection)?;
        let mut results = Results { mark: collection.mark(), ..Results::default() };
        if let Some(found) = not_iterable(&collection) {
            let detail = format!("\"for\" needs a collection, and this value is {found}.");
            return Ok(self.fail(invalid("Cannot iterate", detail), each.collection.place()));
        }
        self.with_elements_of(&collection, |this| this.iterate(each, &collection, &mut results))?;
        let result = if results.is_undecided || collection.is_unknown() {
            self.pass_over(|walker| walker.loop_body(each))?;
            Value::UNKNOWN
        } else if each.key.is_none() {
            Value::tuple(results.items)
        } else {
            let value = |mut group: Vec<Value>| if each.groups { Value::tuple(group) } else { group.swap_remove(0) };
            Value::object(results.groups.into_iter().map(|(key, group)| (key, value(group))))
        };
        Ok(result.marked(results.mark))
    }

    /// Stops at the first element that fails.
    fn iterate(&mut self, each: &Loop, collection: &Value, results: &mut Results) -> Outcome<()> {
        let (outer, errors) = (self.bindings.len(), self.errors.len());
        for (key, value) in elements(collection) {
            self.bindings.extend(each.key_name.clone().map(|name| (name, key)));
            self.bindings.push((each.value_name.clone(), value.clone()));
            let outcome = self.add_element(each, results);
            self.bindings.truncate(outer);
            outcome?;
            if self.errors.len() > errors {
                results.is_undecided = true;
                break;
            }
        }
        Ok(())
    }

    fn add_element(&mut self, each: &Loop, results: &mut Results) -> Outcome<()> {
        if let Some(condition) = &each.condition {
            let included = self.value_of_type(condition, &Type::Bool, "condition")?;
            results.mark = results.mark.max(included.mark());
            results.is_undecided |= included.is_unknown();
            if included.as_bool() != Some(true) {
                return Ok(());
            }
        }
        let Some(written_key) = &each.key else {
            results.items.push(results.tally.add(self.value(&each.value)?, &each.value)?);
            return Ok(());
        };
        let key = results.tally.add(self.value_of_type(written_key, &Type::String, "key")?, written_key)?;
        results.mark = results.mark.max(key.mark());
        let Some(text) = key.as_text() else {
            results.is_undecided = true;
            return Ok(());
        };
        let group = results.groups.entry(text).or_insert_with(|| Vec::with_capacity(1));
        group.push(results.tally.add(self.value(&each.value)?, &each.value)?);
        if group.len() > 1 && !each.groups {
            let key = key.marked(results.mark);
            let detail = format!("Two elements have the key {key}. To group them, put ... after the value.");
            self.fail(invalid("Duplicate object key", detail), written_key.place());
        }
        Ok(())
    }

    pub(super) fn template(&mut self, parts: &[Expr]) -> Outcome {
        let mut tally = Tally::default();
        let texts =
            parts.iter().map(|part| tally.add(self.value_of_type(part, &Type::String, "template value")?, part));
        let texts = texts.collect::<Outcome<Vec<Value>>>()?;
        Ok(self.join(&texts))
    }

    pub(super) fn repeat(&mut self, each: &Loop) -> Outcome {
        let texts = self.for_expression(each)?;
        limits::check_value(&texts).map_err(|problem| problem.at(each.collection.place()))?;
        let text = if texts.has_unknown() { Value::unknown(Type::String) } else { self.join(texts.items()) };
        Ok(text.marked(texts.strongest_mark()))
    }

    fn join(&mut self, texts: &[Value]) -> Value {
        let known: String = texts.iter().map_while(Value::as_str).collect();
        self.host.budget().spend(known.len() as u64);
        let joined =
            if texts.iter().any(Value::is_unknown) { Value::unknown_starting_with(&known) } else { known.into() };
        texts.iter().map(Value::mark).fold(joined, Value::marked)
    }
}
