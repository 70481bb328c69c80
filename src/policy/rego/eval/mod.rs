//! Runs steps. Each one calls what comes next once for every way in which it holds.

mod documents;
mod frame;
mod rules;
mod search;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};

use super::budget::{self, Reserved};
use super::builtins::{Body, Builtin};
use super::compile::steps::{Action, Callee, Replacement, Root, Step, Term};
use super::syntax::{Collection, Line};
use super::{EvalError, Program, RuleId, Value};
use crate::lang::limits::with_stack;
use frame::{Flow, Frame, Interruption, Next};
use search::{Found, descend, is_found, walk};

/// How many steps may be in progress at once, across rules and functions. Each one takes some stack.
const DEPTH: usize = 20_000;

/// A function with its arguments.
type FunctionCall = (RuleId, Vec<Value>);

/// A program with its input. Each `with` makes another evaluation for its expression.
pub struct Evaluation<'a> {
    program: &'a Program,
    input: Option<Value>,
    /// What `data` holds apart from rules.
    data: Value,
    /// The start of the evaluation, in nanoseconds since 1970.
    now: i64,
    /// The paths in `data` that `with` has replaced.
    replaced_paths: Vec<&'a [Value]>,
    /// The functions that `with` has replaced. A later entry overrides an earlier one.
    replaced_functions: Vec<(Callee, Substitute)>,
    depth: Cell<usize>,
    /// The cached values of rules, by the arguments of [`Self::document`].
    documents: RefCell<HashMap<(RuleId, RuleId), Option<Value>>>,
    /// The cached results of function calls.
    results: RefCell<BTreeMap<FunctionCall, Option<Value>>>,
}

#[derive(Clone)]
enum Substitute {
    Result(Value),
    Function(Callee),
}

impl<'a> Evaluation<'a> {
    pub fn new(program: &'a Program, input: Option<Value>, data: Value, now: i64) -> Self {
        Self {
            program,
            input,
            data,
            now,
            replaced_paths: Vec::new(),
            replaced_functions: Vec::new(),
            depth: Cell::new(0),
            documents: RefCell::default(),
            results: RefCell::default(),
        }
    }

    /// `None` where it is undefined.
    pub fn value_of(&self, rule: RuleId) -> Result<Option<Value>, String> {
        match self.document(rule, rule) {
            Ok(value) => budget::check().map(|()| value),
            Err(Interruption::Failed(cause)) => Err(cause),
            Err(Interruption::Found) => Err("a search ended in the wrong place, which is a bug in trueup".to_owned()),
        }
    }

    /// A copy with empty caches.
    fn fresh(&self) -> Self {
        Self {
            replaced_paths: self.replaced_paths.clone(),
            replaced_functions: self.replaced_functions.clone(),
            depth: self.depth.clone(),
            ..Self::new(self.program, self.input.clone(), self.data.clone(), self.now)
        }
    }

    fn failure(&self, frame: &Frame, line: Line, cause: impl Into<String>) -> Interruption {
        Interruption::Failed(self.program.error_at(frame.module, line, cause))
    }

    fn run(&self, steps: &'a [Step], frame: &mut Frame, next: Next) -> Flow {
        let Some((step, rest)) = steps.split_first() else { return next(frame) };
        budget::check().map_err(|cause| self.failure(frame, step.line, cause))?;
        let depth = self.depth.get();
        if depth > DEPTH {
            return Err(self.failure(frame, step.line, format!("more than {DEPTH} steps wait for one another")));
        }
        self.depth.set(depth + 1);
        let flow = with_stack(|| self.step(step, frame, &mut |frame| self.run(rest, frame, next)));
        self.depth.set(depth);
        flow
    }

    fn holds(&self, steps: &'a [Step], frame: &mut Frame) -> Flow<bool> {
        is_found(self.run(steps, frame, &mut |_| Err(Interruption::Found)))
    }

    fn step(&self, step: &'a Step, frame: &mut Frame, next: Next) -> Flow {
        let holds = match &step.action {
            Action::Test(term) => frame.value(term)? != Value::Bool(false),
            Action::Not(steps) => !self.holds(steps, frame)?,
            Action::Every { key, value, collection, body } => {
                self.every([Term::Variable(*key), Term::Variable(*value)], &frame.value(collection)?, body, frame)?
            }
            Action::Match { value, pattern } | Action::Unify(value, pattern) => {
                return frame.matching(pattern, &frame.value(value)?, next);
            }
            Action::Lookup { root, keys, result } => {
                let mut found = |frame: &mut Frame, value: &Value| frame.matching(result, value, next);
                return match root {
                    Root::Input => self.input.iter().try_for_each(|input| descend(input, keys, frame, &mut found)),
                    Root::Variable(slot) => descend(&frame.value(&Term::Variable(*slot))?, keys, frame, &mut found),
                    Root::Data => self.look_up(keys, frame, &mut found),
                };
            }
            Action::Call { callee, arguments, result } => {
                let arguments = frame.values(arguments)?;
                let mut found = |frame: &mut Frame, value: &Value| match result {
                    Some(pattern) => frame.matching(pattern, value, next),
                    None if *value == Value::Bool(false) => Ok(()),
                    None => next(frame),
                };
                return self.call(*callee, arguments, step.line, frame, &mut found);
            }
            Action::Collect { collection, head, body, result } => {
                let collected = self.collect(*collection, head, body, step.line, frame)?;
                return frame.matching(result, &collected, next);
            }
            Action::With(replacements, steps) => return self.with(replacements, frame)?.run(steps, frame, next),
            Action::Group(steps) => return self.run(steps, frame, next),
        };
        if holds { next(frame) } else { Ok(()) }
    }

    fn every(&self, variables: [Term; 2], collection: &Value, body: &'a [Step], frame: &mut Frame) -> Flow<bool> {
        for (key, value) in collection.members() {
            let mut holds = false;
            frame.matching(&variables[0], &key, &mut |frame| {
                frame.matching(&variables[1], value, &mut |frame| self.holds(body, frame).map(|it| holds = it))
            })?;
            if !holds {
                return Ok(false);
            }
        }
        Ok(collection.is_collection())
    }

    fn collect(
        &self,
        collection: Collection,
        head: &[Term],
        body: &'a [Step],
        line: Line,
        frame: &mut Frame,
    ) -> Flow<Value> {
        let (mut items, mut entries, mut reserved) = (Vec::new(), BTreeMap::new(), Reserved::default());
        self.run(body, frame, &mut |frame| {
            let key = frame.value(&head[0])?;
            let value = head.get(1).map_or(Ok(Value::Null), |value| frame.value(value))?;
            match entries.get(&key) {
                Some(earlier) if *earlier == value => return Ok(()),
                Some(_) => return Err(self.failure(frame, line, "an object gets two values for one key")),
                None if collection == Collection::Array => items.push(key),
                None => _ = entries.insert(key, value),
            }
            reserved.grow(3 * size_of::<Value>());
            Ok(())
        })?;
        Ok(match collection {
            Collection::Array => Value::array(items),
            Collection::Set => Value::set(entries.into_keys()),
            Collection::Object => Value::object(entries),
        })
    }

    fn with(&self, replacements: &'a [Replacement], frame: &Frame) -> Flow<Self> {
        let mut changed = self.fresh();
        for replacement in replacements {
            match replacement {
                Replacement::Input(path, value) => {
                    changed.input = Some(put(changed.input.as_ref(), path, frame.value(value)?));
                }
                Replacement::Data(path, value) => {
                    changed.data = put(Some(&changed.data), path, frame.value(value)?);
                    changed.replaced_paths.push(path);
                }
                Replacement::Result(callee, value) => {
                    changed.replaced_functions.push((*callee, Substitute::Result(frame.value(value)?)));
                }
                Replacement::Function(callee, other) => {
                    changed.replaced_functions.push((*callee, Substitute::Function(*other)));
                }
            }
        }
        Ok(changed)
    }

    fn call(&self, callee: Callee, arguments: Vec<Value>, line: Line, frame: &mut Frame, found: Found) -> Flow {
        let substitute = self.replaced_functions.iter().rev().find(|(replaced, _)| *replaced == callee);
        match (substitute.map(|(_, substitute)| substitute), callee) {
            (Some(Substitute::Result(value)), _) => found(frame, value),
            // A substitute calls the real functions, or one that wraps the original would never end.
            (Some(Substitute::Function(other)), _) => {
                Self { replaced_functions: Vec::new(), ..self.fresh() }.call(*other, arguments, line, frame, found)
            }
            (None, Callee::Function(id)) => self.function(id, arguments)?.map_or(Ok(()), |value| found(frame, &value)),
            (None, Callee::Builtin(builtin)) => self.builtin(builtin, &arguments, line, frame, found),
        }
    }

    fn builtin(&self, builtin: &Builtin, arguments: &[Value], line: Line, frame: &mut Frame, found: Found) -> Flow {
        let outcome = match builtin.body {
            Body::Function(function) => function(arguments),
            Body::Clock => Ok(self.now.into()),
            Body::Walk => return walk(&arguments[0], &mut Vec::new(), frame, found),
        };
        match outcome {
            Ok(value) => found(frame, &value),
            Err(EvalError::Undefined) => Ok(()),
            Err(EvalError::Failed(cause)) => Err(self.failure(frame, line, format!("{}: {cause}", builtin.name))),
        }
    }
}

/// A copy of `document` with `value` at `path`. Anything on the way that is not an object is replaced by one.
fn put(document: Option<&Value>, path: &[Value], value: Value) -> Value {
    let Some((key, rest)) = path.split_first() else { return value };
    let document = document.filter(|document| matches!(document, Value::Object(_)));
    let inner = put(document.and_then(|document| document.get(key)), rest, value);
    let kept = document.into_iter().flat_map(Value::members).map(|(key, value)| (key, value.clone()));
    Value::object(kept.chain([(key.clone(), inner)]))
}
