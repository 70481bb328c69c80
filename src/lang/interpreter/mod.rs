//! Evaluates expressions as Terraform does. What references stand for is up to a [`Host`].
//!
//! There are two kinds of failure. An *error* is noted, and evaluation goes on with an unknown of the
//! type that the result would have had: `try` may catch it, and a conditional drops the errors of the
//! branch not taken but still uses its type. A *fatal* problem, such as a limit or a broken local
//! value, is the `Err` of an [`Outcome`], and nothing catches it.

pub mod access;
mod budget;
mod calls;
mod constant;
mod environment;
mod loops;
mod operators;

use std::sync::Arc;

pub use budget::Budget;
pub use calls::{gives_fresh_results, provider_function, unsupported_function};
pub use constant::constant;
pub use environment::Library;
pub use loops::{elements, not_iterable};

use super::errors::invalid;
use super::limits;
use super::reference::Reference;
use super::syntax::{Expr, ExprKind, Step, StepKind};
use super::walker::{Use, Walker};
use crate::model::{Diagnostic, Diagnostics, Mark, Place, Quoted, Str, Type, Value};

pub type Outcome<T = Value> = Result<T, Diagnostics>;

/// The work, in bytes handled, from which a result is worth keeping for the next instance or element.
const WORTH_KEEPING: u64 = 4096;

/// What a reference gives, unless reading it is a fatal problem.
pub enum Lookup {
    Found(Value),
    /// An error that `try` can catch, such as an instance key that does not exist.
    Failed(Diagnostic),
}

impl From<Result<Value, Diagnostic>> for Lookup {
    fn from(result: Result<Value, Diagnostic>) -> Self {
        result.map_or_else(Self::Failed, Self::Found)
    }
}

/// The world outside an expression.
pub trait Host {
    fn budget(&mut self) -> &mut Budget;

    /// What functions need. `None` where only a constant can stand.
    fn library(&self) -> Option<Arc<Library>>;

    /// The provider that `local` stands for in the module at hand.
    fn provider(&self, _local: &str) -> Option<Str> {
        None
    }

    /// The value of the reference's target, indexed by `key` if there is one.
    fn read(&mut self, reference: &Reference, key: Option<&Value>) -> Outcome<Lookup>;

    /// Notes a reference that was not evaluated, but may be once more is known.
    fn may_read(&mut self, _reference: &Reference) -> Outcome<()> {
        Ok(())
    }

    /// The kept result of an expression. Where there is none, a call of `finish` follows.
    fn recall_or_begin(&mut self, _expression: &Expr) -> Option<Value> {
        None
    }

    /// Ends the evaluation last begun, with its result if that is to be kept.
    fn finish(&mut self, _kept: Option<(&Expr, &Value)>) -> Outcome<()> {
        Ok(())
    }
}

pub struct Interpreter<'a> {
    host: &'a mut dyn Host,
    /// `each`, `count`, `self`, and the names of loops and dynamic blocks; the innermost last.
    bindings: Vec<(Str, Value)>,
    /// The position of the outermost binding that the current expression has read.
    outermost_read: usize,
    errors: Vec<Diagnostic>,
    steps: u64,
    /// How many template files or strings are being rendered. They see nothing but their variables.
    templates: usize,
    /// Whether a binding holds an element of a sensitive collection. Such elements are not marked.
    near_secrets: bool,
}

impl<'a> Interpreter<'a> {
    pub fn new(host: &'a mut dyn Host, bindings: Vec<(Str, Value)>) -> Self {
        Self { host, bindings, outermost_read: 0, errors: Vec::new(), steps: 0, templates: 0, near_secrets: false }
    }

    /// The value of an expression, or else all that is wrong with it.
    pub fn evaluate(&mut self, expression: &Expr) -> Outcome {
        let (value, errors) = self.attempt(expression)?;
        if errors.is_empty() { Ok(value) } else { Err(errors.into_iter().collect()) }
    }

    /// Runs `inside` with one more name bound.
    pub fn with_binding<T>(&mut self, name: Str, value: Value, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.bindings.push((name, value));
        let result = inside(self);
        self.bindings.pop();
        result
    }

    /// Tells the host of the references in what `walk` visits, which is not evaluated for now.
    pub fn pass_over(&mut self, walk: impl FnOnce(&mut Walker)) -> Outcome<()> {
        if self.templates > 0 {
            return Ok(());
        }
        let (mut outcome, mut seen) = (Ok(()), 0);
        let mut found = |used: Use| {
            seen += 1;
            if let (Use::Name { root, steps, place }, Ok(())) = (used, &outcome)
                && let Ok(reference) = Reference::parse(root, steps, place)
            {
                outcome = self.host.may_read(&reference);
            }
        };
        let mut walker = Walker::new(&mut found);
        walker.bound.extend(self.bindings.iter().map(|(name, _)| name.clone()));
        walk(&mut walker);
        self.steps += seen;
        outcome
    }

    /// The value and the errors of an expression, without noting those.
    fn attempt(&mut self, expression: &Expr) -> Outcome<(Value, Vec<Diagnostic>)> {
        let before = self.errors.len();
        let value = self.value(expression);
        let errors = self.errors.split_off(before);
        Ok((value?, errors))
    }

    fn value(&mut self, expression: &Expr) -> Outcome {
        let at = |problem: Diagnostic| Diagnostics::from(problem.at(expression.place()));
        self.steps += 1;
        self.host.budget().enter(self.steps).map_err(at)?;
        let value = match expression.kind() {
            ExprKind::Literal(value) => Ok(value.clone()),
            _ if self.is_worth_recalling(expression) => limits::with_stack(|| self.recall_or_compute(expression)),
            _ => limits::with_stack(|| self.compute(expression)),
        };
        self.host.budget().leave();
        value
    }

    fn is_worth_recalling(&self, expression: &Expr) -> bool {
        let may_be_costly = match expression.kind() {
            ExprKind::Name(_, steps) => steps.iter().any(|step| matches!(step.kind, StepKind::Splat(_))),
            ExprKind::Enclosed(_) | ExprKind::Marked { .. } | ExprKind::Unary(..) => false,
            _ => true,
        };
        may_be_costly && !self.bindings.is_empty() && self.templates == 0
    }

    /// Computes a costly expression that reads no binding once, and not for each instance or element.
    /// That keeps `element(x[*].id, count.index)` linear.
    fn recall_or_compute(&mut self, expression: &Expr) -> Outcome {
        if let Some(value) = self.host.recall_or_begin(expression) {
            return Ok(value);
        }
        let read_before = std::mem::replace(&mut self.outermost_read, usize::MAX);
        let (errors, work) = (self.errors.len(), self.host.budget().work());
        let value = self.compute(expression);
        let is_kept = self.outermost_read >= self.bindings.len()
            && self.errors.len() == errors
            && self.host.budget().work() - work >= WORTH_KEEPING;
        self.host.finish(match &value {
            Ok(value) if is_kept => Some((expression, value)),
            _ => None,
        })?;
        self.outermost_read = self.outermost_read.min(read_before);
        value
    }

    fn compute(&mut self, expression: &Expr) -> Outcome {
        let built = match expression.kind() {
            ExprKind::Literal(value) => return Ok(value.clone()),
            ExprKind::Name(root, steps) => return self.name(root, steps, expression),
            ExprKind::Traversal(start, steps) => return self.value(start).and_then(|start| self.follow(start, steps)),
            ExprKind::Enclosed(inner) | ExprKind::Marked { template: Ok(inner), .. } => return self.value(inner),
            ExprKind::Marked { template: Err(problem), .. } => return Err(Diagnostic::clone(problem).into()),
            ExprKind::Unary(operator, operand) => return self.unary(*operator, operand),
            ExprKind::Operation(first, rest) => return self.operation(first, rest),
            ExprKind::Conditional { condition, when_true, when_false } => {
                return self.conditional(condition, when_true, when_false);
            }
            ExprKind::Tuple(items) => self.values(items).map(Value::tuple),
            ExprKind::Object { items, allows_repeats } => self.object(items, *allows_repeats),
            ExprKind::Call(call) => self.call(call, &expression.place()),
            ExprKind::For(each) => self.for_expression(each),
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Repeat(each) => self.repeat(each),
        }?;
        limits::check_value(&built).map_err(|problem| problem.at(expression.place()))?;
        Ok(built)
    }

    fn values(&mut self, expressions: &[Expr]) -> Outcome<Vec<Value>> {
        let mut tally = Tally::default();
        expressions.iter().map(|item| self.value(item).and_then(|value| tally.add(value, item))).collect()
    }

    fn name(&mut self, root: &Str, steps: &[Step], expression: &Expr) -> Outcome {
        if let Some(position) = self.bindings.iter().rposition(|(name, _)| name == root) {
            self.outermost_read = self.outermost_read.min(position);
            return self.follow(self.bindings[position].1.clone(), steps);
        }
        let place = expression.place();
        if self.templates > 0 {
            let problem = invalid("Missing template variable", format!("The template is given no {}.", Quoted(root)));
            return Ok(self.fail(problem.suggesting(root, self.bindings.iter().map(|(name, _)| name)), place));
        }
        let reference = Reference::parse(root, steps, place)?;
        let key = reference.key().map(|key| self.value(key)).transpose()?;
        match self.host.read(&reference, key.as_ref())? {
            Lookup::Found(value) => self.follow(value, &reference.rest[usize::from(key.is_some())..]),
            Lookup::Failed(problem) => Ok(self.fail(problem, reference.place)),
        }
    }

    fn object(&mut self, items: &[(Expr, Expr)], allows_repeats: bool) -> Outcome {
        let (mut entries, mut tally) = (Vec::with_capacity(items.len()), Tally::default());
        let (mut is_known, mut mark) = (true, Mark::Clear);
        for (written_key, item) in items {
            let key = if written_key.is_ambiguous_key() {
                let detail = "Put it in parentheses if it is a reference, or in quotes if it is text with dots.";
                self.fail(invalid("Ambiguous key", detail), written_key.place())
            } else {
                self.value_of_type(written_key, &Type::String, "key")?
            };
            let value = tally.add(self.value(item)?, item)?;
            mark = mark.max(key.mark());
            match key.as_text() {
                Some(key) => entries.push((key, value)),
                None => is_known = false,
            }
        }
        let object = if is_known { Value::object(entries) } else { Value::UNKNOWN };
        if is_known && !allows_repeats && object.entries().len() < items.len() {
            return Ok(self.fail(invalid("Repeated key", "This object has a key twice."), items[0].0.place()));
        }
        Ok(object.marked(mark))
    }

    fn value_of_type(&mut self, expression: &Expr, ty: &Type, role: &str) -> Outcome {
        let value = self.value(expression)?;
        Ok(self.require(&value, ty, role, expression))
    }

    /// `value` as a `ty` that is not null, or else an unknown and an error about its `role`.
    fn require(&mut self, value: &Value, ty: &Type, role: &str, written: &Expr) -> Value {
        let detail = match value.convert(ty) {
            Ok(converted) if !converted.is_null() => return converted,
            Ok(_) => format!("The {role} is null, where a {ty} is required."),
            Err(error) => format!("Unsuitable {role}: {error}."),
        };
        self.fail(invalid(format!("Invalid {role}"), detail), written.place());
        Value::unknown(ty.clone())
    }

    /// Notes an error, and gives the value to go on with.
    fn fail(&mut self, problem: Diagnostic, place: Place) -> Value {
        self.errors.push(self.discreet(problem).at(place));
        Value::UNKNOWN
    }

    /// `problem`, without its detail where that could show an element of a sensitive collection.
    pub fn discreet(&self, mut problem: Diagnostic) -> Diagnostic {
        if self.near_secrets {
            problem.detail = "The details are left out, since they could show a sensitive value.".into();
        }
        problem
    }
}

/// The size of a collection that is still being built, so that it is refused before it fills memory.
#[derive(Default)]
struct Tally(u64);

impl Tally {
    fn add(&mut self, part: Value, written: &Expr) -> Outcome {
        self.0 = self.0.saturating_add(part.size());
        limits::check_size(self.0).map_err(|problem| problem.at(written.place()))?;
        Ok(part)
    }
}
