//! The values of rules and functions.

use std::collections::{BTreeMap, BTreeSet};

use super::super::budget::Reserved;
use super::super::compile::steps::{Branch, Clause};
use super::super::{RuleId, Shape, Value};
use super::Evaluation;
use super::frame::{Flow, Frame, Interruption, Next};
use super::search::is_found;
use crate::lang::limits::with_stack;

/// How many results of function calls are cached at a time.
const KEPT_RESULTS: usize = 10_000;

/// A document that several rules add to.
enum Draft {
    Value(Value),
    Set(BTreeSet<Value>),
    Object(BTreeMap<Value, Draft>),
}

impl Draft {
    /// Puts `new` at `path`, and joins two sets. False if something else is in the way.
    fn add(&mut self, path: &[Value], new: Self) -> bool {
        match (self, path, new) {
            (Self::Object(entries), [key], new) if !entries.contains_key(key) => {
                entries.insert(key.clone(), new).is_none()
            }
            (Self::Object(entries), [key, rest @ ..], new) => {
                with_stack(|| entries.entry(key.clone()).or_insert(Self::Object(BTreeMap::new())).add(rest, new))
            }
            (Self::Set(items), [], Self::Set(more)) => {
                items.extend(more);
                true
            }
            (Self::Object(_), [], Self::Object(_)) => true,
            (Self::Value(old), [], Self::Value(new)) => *old == new,
            _ => false,
        }
    }

    fn finish(self) -> Value {
        match self {
            Self::Value(value) => value,
            Self::Set(items) => Value::set(items),
            Self::Object(entries) => {
                Value::object(entries.into_iter().map(|(key, it)| (key, with_stack(|| it.finish()))))
            }
        }
    }
}

impl<'a> Evaluation<'a> {
    /// The value of the rule at `top`. If its head has variables, rules with longer names may add to it. Of those,
    /// only the ones on the way to `part` and under it are evaluated, as the others may depend on this very part.
    pub(super) fn document(&self, top: RuleId, part: RuleId) -> Flow<Option<Value>> {
        if let Some(known) = self.documents.borrow().get(&(top, part)) {
            return Ok(known.clone());
        }
        let value = match self.program.tree[top].shape {
            Some(Shape::Single) => self.single_value(top, &[])?,
            Some(Shape::Function { .. }) => None,
            _ => Some(self.assemble(top, part)?),
        };
        self.documents.borrow_mut().insert((top, part), value.clone());
        Ok(value)
    }

    fn assemble(&self, top: RuleId, part: RuleId) -> Flow<Value> {
        let tree = &self.program.tree;
        let (start, path) = (tree[top].path.len(), &tree[part].path);
        let above = (start..path.len()).filter_map(|length| tree.find(&path[..length]));
        let is_set = tree[top].shape == Some(Shape::Set);
        let mut draft = if is_set { Draft::Set(BTreeSet::new()) } else { Draft::Object(BTreeMap::new()) };
        let mut reserved = Reserved::default();
        for id in above.chain(tree.rules_under(part)) {
            let node = &tree[id];
            let mut add = |keys: &[Value], new| match draft.add(&[&node.path[start..], keys].concat(), new) {
                true => Ok(()),
                false => Err(self.conflict(&node.clauses[0], &node.clauses[0].branches[0], &tree[top].name())),
            };
            match node.shape {
                None | Some(Shape::Function { .. }) => continue,
                Some(Shape::Single) => {
                    self.document(id, id)?.map_or(Ok(()), |value| add(&[], Draft::Value(value)))?;
                    continue;
                }
                Some(Shape::Set) => add(&[], Draft::Set(BTreeSet::new()))?,
                Some(Shape::Keyed { .. }) => add(&[], Draft::Object(BTreeMap::new()))?,
            }
            let of_sets = node.shape != Some(Shape::Keyed { of_sets: false });
            for (clause, branch) in node.clauses.iter().map(|clause| (clause, &clause.branches[0])) {
                self.solutions(clause, branch, &[], &mut |frame| {
                    let value = frame.value(&branch.value)?;
                    reserved.grow(size_of::<Value>());
                    add(
                        &frame.values(&branch.keys)?,
                        if of_sets { Draft::Set([value].into()) } else { Draft::Value(value) },
                    )
                })?;
            }
        }
        Ok(draft.finish())
    }

    /// Calls a function, and caches the result if all arguments are scalars. A function that searches the input is
    /// often called with the same name for each resource.
    pub(super) fn function(&self, id: RuleId, arguments: Vec<Value>) -> Flow<Option<Value>> {
        if arguments.iter().any(Value::is_collection) {
            return self.single_value(id, &arguments);
        }
        let call = (id, arguments);
        if let Some(known) = self.results.borrow().get(&call) {
            return Ok(known.clone());
        }
        let result = self.single_value(id, &call.1)?;
        let mut results = self.results.borrow_mut();
        if results.len() >= KEPT_RESULTS {
            results.clear();
        }
        results.insert(call, result.clone());
        Ok(result)
    }

    /// The value of a single-valued rule or a function. All definitions that hold must agree on it.
    fn single_value(&self, id: RuleId, arguments: &[Value]) -> Flow<Option<Value>> {
        let (node, mut result) = (&self.program.tree[id], None);
        for is_default in [false, true] {
            for clause in node.clauses.iter().filter(|clause| clause.is_default == is_default) {
                let repeats_result = |branch: &Branch| result.is_some() && branch.value.as_value() == result.as_ref();
                if clause.branches.iter().all(repeats_result) {
                    continue;
                }
                for branch in &clause.branches {
                    let mut holds = false;
                    is_found(self.solutions(clause, branch, arguments, &mut |frame| {
                        let value = frame.value(&branch.value)?;
                        if *result.get_or_insert_with(|| value.clone()) != value {
                            return Err(self.conflict(clause, branch, &node.name()));
                        }
                        holds = true;
                        if branch.value.as_value().is_some() { Err(Interruption::Found) } else { Ok(()) }
                    }))?;
                    if holds {
                        break;
                    }
                }
            }
            if result.is_some() {
                break;
            }
        }
        Ok(result)
    }

    fn solutions(&self, clause: &Clause, branch: &'a Branch, arguments: &[Value], next: Next) -> Flow {
        let mut frame = Frame::new(clause.module, branch.slots);
        match branch.parameters.iter().zip(arguments).all(|(parameter, argument)| frame.bind(parameter, argument)) {
            true => self.run(&branch.body, &mut frame, next),
            false => Ok(()),
        }
    }

    fn conflict(&self, clause: &Clause, branch: &Branch, name: &str) -> Interruption {
        self.program
            .error_at(clause.module, branch.line, format!("{name} gets two different values in one place"))
            .into()
    }
}
