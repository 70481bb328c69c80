//! `for` expressions and templates.

use std::collections::BTreeMap;

use super::{EvalResult, Interpreter, RunningSize};
use crate::lang::errors::invalid;
use crate::lang::limits;
use crate::lang::syntax::{Expr, ForExpr};
use crate::model::{Data, Mark, Str, Type, Value};

/// The keys and values of a collection. A set's elements are their own keys.
pub fn elements(collection: &Value) -> impl Iterator<Item = (Value, &Value)> {
    let is_set = matches!(collection.data(), Data::Set(_));
    let items = (0..).zip(collection.items());
    let items = items.map(move |(index, item)| (if is_set { item.clone() } else { Value::from(index) }, item));
    items.chain(collection.entries().iter().map(|(key, value)| (Value::string(key.clone()), value)))
}

pub fn each(key: Value, value: Value) -> (Str, Value) {
    ("each".into(), Value::object([("key", key), ("value", value)]))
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
    size: RunningSize,
    /// Whether the number of items or the keys depend on something unknown.
    is_unknown: bool,
    mark: Mark,
}

impl Interpreter<'_> {
    /// Runs `inside`, which iterates over `collection`. If that is sensitive, errors meanwhile lose their detail.
    pub fn with_elements_of<T>(&mut self, collection: &Value, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.in_sensitive_collection;
        self.in_sensitive_collection |= collection.is_hidden();
        let result = inside(self);
        self.in_sensitive_collection = outer;
        result
    }

    pub(super) fn for_expression(&mut self, for_expr: &ForExpr) -> EvalResult {
        let collection = self.value(&for_expr.collection)?;
        let mut results = Results { mark: collection.mark(), ..Results::default() };
        if let Some(found) = not_iterable(&collection) {
            let detail = format!("\"for\" needs a collection, and this value is {found}.");
            return Ok(self.fail(invalid("Cannot iterate", detail), for_expr.collection.place()));
        }
        self.with_elements_of(&collection, |this| this.iterate(for_expr, &collection, &mut results))?;
        let result = if results.is_unknown || collection.is_unknown() {
            self.note_unevaluated(|walker| walker.loop_body(for_expr))?;
            Value::UNKNOWN
        } else if for_expr.key.is_none() {
            Value::tuple(results.items)
        } else {
            let value =
                |mut group: Vec<Value>| if for_expr.groups { Value::tuple(group) } else { group.swap_remove(0) };
            Value::object(results.groups.into_iter().map(|(key, group)| (key, value(group))))
        };
        Ok(result.marked(results.mark))
    }

    /// Stops at the first element that fails.
    fn iterate(&mut self, for_expr: &ForExpr, collection: &Value, results: &mut Results) -> EvalResult<()> {
        let (outer, errors) = (self.bindings.len(), self.errors.len());
        for (key, value) in elements(collection) {
            self.bindings.extend(for_expr.key_name.clone().map(|name| (name, key)));
            self.bindings.push((for_expr.value_name.clone(), value.clone()));
            let outcome = self.add_element(for_expr, results);
            self.bindings.truncate(outer);
            outcome?;
            if self.errors.len() > errors {
                results.is_unknown = true;
                break;
            }
        }
        Ok(())
    }

    fn add_element(&mut self, for_expr: &ForExpr, results: &mut Results) -> EvalResult<()> {
        if let Some(condition) = &for_expr.condition {
            let included = self.value_of_type(condition, &Type::Bool, "condition")?;
            results.mark = results.mark.max(included.mark());
            results.is_unknown |= included.is_unknown();
            if included.as_bool() != Some(true) {
                return Ok(());
            }
        }
        let Some(written_key) = &for_expr.key else {
            results.items.push(results.size.add(self.value(&for_expr.value)?, &for_expr.value)?);
            return Ok(());
        };
        let key = results.size.add(self.value_of_type(written_key, &Type::String, "key")?, written_key)?;
        results.mark = results.mark.max(key.mark());
        let Some(text) = key.as_text() else {
            results.is_unknown = true;
            return Ok(());
        };
        let group = results.groups.entry(text).or_insert_with(|| Vec::with_capacity(1));
        group.push(results.size.add(self.value(&for_expr.value)?, &for_expr.value)?);
        if group.len() > 1 && !for_expr.groups {
            let key = key.marked(results.mark);
            let detail = format!("Two elements have the key {key}. To group them, put ... after the value.");
            self.fail(invalid("Duplicate object key", detail), written_key.place());
        }
        Ok(())
    }

    pub(super) fn template(&mut self, parts: &[Expr]) -> EvalResult {
        let mut size = RunningSize::default();
        let texts = parts.iter().map(|part| size.add(self.value_of_type(part, &Type::String, "template value")?, part));
        let texts = texts.collect::<EvalResult<Vec<Value>>>()?;
        Ok(self.join(&texts))
    }

    pub(super) fn template_for(&mut self, for_expr: &ForExpr) -> EvalResult {
        let texts = self.for_expression(for_expr)?;
        limits::check_value(&texts).map_err(|problem| problem.at(for_expr.collection.place()))?;
        let text = if texts.has_unknown() { Value::unknown(Type::String) } else { self.join(texts.items()) };
        Ok(text.marked(texts.strongest_mark()))
    }

    fn join(&mut self, texts: &[Value]) -> Value {
        let known: String = texts.iter().map_while(Value::as_str).collect();
        self.scope.budget().spend(known.len() as u64);
        let joined =
            if texts.iter().any(Value::is_unknown) { Value::unknown_starting_with(&known) } else { known.into() };
        texts.iter().map(Value::mark).fold(joined, Value::marked)
    }
}
