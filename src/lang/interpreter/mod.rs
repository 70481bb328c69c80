//! Evaluates expressions as Terraform does. A [`Scope`] says what their references stand for.
//!
//! There are two kinds of failure. An *error* is noted, and evaluation goes on with an unknown of the
//! type that the result would have had: `try` may catch it, and a conditional drops the errors of the
//! branch not taken but still uses its type. A *fatal* problem, such as a limit or a broken local
//! value, is the `Err` of an [`EvalResult`], and nothing catches it.

pub mod access;
mod budget;
mod calls;
mod constant;
mod environment;
mod loops;
mod operators;

use std::sync::Arc;

pub use budget::Budget;
pub use calls::{is_nondeterministic, provider_function, unsupported_function};
pub use constant::constant;
pub use environment::FunctionEnvironment;
pub use loops::{each, elements, not_iterable};

use super::errors::invalid;
use super::limits;
use super::reference::Reference;
use super::syntax::{Expr, ExprKind, Step, StepKind};
use super::walker::{Use, Walker};
use crate::model::{Diagnostic, Diagnostics, Mark, Place, Quoted, Str, Type, Value};

pub type EvalResult<T = Value> = Result<T, Diagnostics>;

/// A result that took this much work, in bytes handled, is worth caching for the next instance or element.
const MIN_WORK_TO_CACHE: u64 = 4096;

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

/// All that an expression can see outside itself.
pub trait Scope {
    fn budget(&mut self) -> &mut Budget;

    /// What functions can see. `None` where only a constant is allowed, so that no function can be called.
    fn environment(&self) -> Option<Arc<FunctionEnvironment>>;

    /// The provider that `local` stands for in the module at hand.
    fn provider(&self, _local: &str) -> Option<Str> {
        None
    }

    /// The value of the reference's target, indexed by `key` if there is one.
    fn read(&mut self, reference: &Reference, key: Option<&Value>) -> EvalResult<Lookup>;

    /// Notes a reference that was not evaluated, but may be once more is known.
    fn note_possible_read(&mut self, _reference: &Reference) -> EvalResult<()> {
        Ok(())
    }

    /// The cached result of an expression. If there is none, its evaluation begins, and `end_cacheable` must follow.
    fn begin_cacheable(&mut self, _expression: &Expr) -> Option<Value> {
        None
    }

    /// Ends the evaluation that was begun last, and caches its result if one is given.
    fn end_cacheable(&mut self, _kept: Option<(&Expr, &Value)>) -> EvalResult<()> {
        Ok(())
    }
}

pub struct Interpreter<'a> {
    scope: &'a mut dyn Scope,
    /// `each`, `count`, `self`, and the names of loops and dynamic blocks; the innermost last.
    bindings: Vec<(Str, Value)>,
    /// The position of the outermost binding that the current expression has read.
    outermost_read: usize,
    errors: Vec<Diagnostic>,
    steps: u64,
    /// How many template files or strings are being rendered. They see nothing but their variables.
    templates: usize,
    /// Whether a binding holds an element of a sensitive collection. Such elements are not marked.
    in_sensitive_collection: bool,
}

impl<'a> Interpreter<'a> {
    pub fn new(scope: &'a mut dyn Scope, bindings: Vec<(Str, Value)>) -> Self {
        Self {
            scope,
            bindings,
            outermost_read: 0,
            errors: Vec::new(),
            steps: 0,
            templates: 0,
            in_sensitive_collection: false,
        }
    }

    /// The value of an expression, or else all that is wrong with it.
    pub fn evaluate(&mut self, expression: &Expr) -> EvalResult {
        let (value, errors) = self.value_and_errors(expression)?;
        if errors.is_empty() { Ok(value) } else { Err(errors.into_iter().collect()) }
    }

    /// Runs `inside` with one more name bound.
    pub fn with_binding<T>(&mut self, name: Str, value: Value, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.bindings.push((name, value));
        let result = inside(self);
        self.bindings.pop();
        result
    }

    /// Tells the scope of the references that `walk` visits, which are dependencies although they are not evaluated.
    pub fn note_unevaluated(&mut self, walk: impl FnOnce(&mut Walker)) -> EvalResult<()> {
        if self.templates > 0 {
            return Ok(());
        }
        let (mut outcome, mut seen) = (Ok(()), 0);
        let mut found = |used: Use| {
            seen += 1;
            if let (Use::Name { root, steps, place }, Ok(())) = (used, &outcome)
                && let Ok(reference) = Reference::parse(root, steps, place)
            {
                outcome = self.scope.note_possible_read(&reference);
            }
        };
        let mut walker = Walker::new(&mut found);
        walker.bound.extend(self.bindings.iter().map(|(name, _)| name.clone()));
        walk(&mut walker);
        self.steps += seen;
        outcome
    }

    /// The value of an expression and its errors, which are left for the caller to record or drop.
    fn value_and_errors(&mut self, expression: &Expr) -> EvalResult<(Value, Vec<Diagnostic>)> {
        let before = self.errors.len();
        let value = self.value(expression);
        let errors = self.errors.split_off(before);
        Ok((value?, errors))
    }

    fn value(&mut self, expression: &Expr) -> EvalResult {
        let at = |problem: Diagnostic| Diagnostics::from(problem.at(expression.place()));
        self.steps += 1;
        self.scope.budget().enter(self.steps).map_err(at)?;
        let value = match expression.kind() {
            ExprKind::Literal(value) => Ok(value.clone()),
            _ if self.may_be_worth_caching(expression) => limits::with_stack(|| self.cached_or_compute(expression)),
            _ => limits::with_stack(|| self.compute(expression)),
        };
        self.scope.budget().leave();
        value
    }

    fn may_be_worth_caching(&self, expression: &Expr) -> bool {
        let may_be_costly = match expression.kind() {
            ExprKind::ScopeTraversal(_, steps) => steps.iter().any(|step| matches!(step.kind, StepKind::Splat(_))),
            ExprKind::Wrapped(_) | ExprKind::MaybeTemplate { .. } | ExprKind::Unary(..) => false,
            _ => true,
        };
        may_be_costly && !self.bindings.is_empty() && self.templates == 0
    }

    /// Computes a costly expression that reads no binding once, and not for each instance or element.
    /// That keeps `element(x[*].id, count.index)` linear.
    fn cached_or_compute(&mut self, expression: &Expr) -> EvalResult {
        if let Some(value) = self.scope.begin_cacheable(expression) {
            return Ok(value);
        }
        let read_before = std::mem::replace(&mut self.outermost_read, usize::MAX);
        let (errors, work) = (self.errors.len(), self.scope.budget().work());
        let value = self.compute(expression);
        let should_cache = self.outermost_read >= self.bindings.len()
            && self.errors.len() == errors
            && self.scope.budget().work() - work >= MIN_WORK_TO_CACHE;
        self.scope.end_cacheable(match &value {
            Ok(value) if should_cache => Some((expression, value)),
            _ => None,
        })?;
        self.outermost_read = self.outermost_read.min(read_before);
        value
    }

    fn compute(&mut self, expression: &Expr) -> EvalResult {
        let built = match expression.kind() {
            ExprKind::Literal(value) => return Ok(value.clone()),
            ExprKind::ScopeTraversal(root, steps) => return self.name(root, steps, expression),
            ExprKind::RelativeTraversal(start, steps) => {
                return self.value(start).and_then(|start| self.follow(start, steps));
            }
            ExprKind::Wrapped(inner) | ExprKind::MaybeTemplate { template: Ok(inner), .. } => return self.value(inner),
            ExprKind::MaybeTemplate { template: Err(problem), .. } => return Err(Diagnostic::clone(problem).into()),
            ExprKind::Unary(operator, operand) => return self.unary(*operator, operand),
            ExprKind::Operation(first, rest) => return self.operation(first, rest),
            ExprKind::Conditional { condition, when_true, when_false } => {
                return self.conditional(condition, when_true, when_false);
            }
            ExprKind::Tuple(items) => self.values(items).map(Value::tuple),
            ExprKind::Object { items, allows_repeats } => self.object(items, *allows_repeats),
            ExprKind::Call(call) => self.call(call, &expression.place()),
            ExprKind::For(for_expr) => self.for_expression(for_expr),
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::TemplateFor(for_expr) => self.template_for(for_expr),
        }?;
        limits::check_value(&built).map_err(|problem| problem.at(expression.place()))?;
        Ok(built)
    }

    fn values(&mut self, expressions: &[Expr]) -> EvalResult<Vec<Value>> {
        let mut size = RunningSize::default();
        expressions.iter().map(|item| self.value(item).and_then(|value| size.add(value, item))).collect()
    }

    fn name(&mut self, root: &Str, steps: &[Step], expression: &Expr) -> EvalResult {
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
        match self.scope.read(&reference, key.as_ref())? {
            Lookup::Found(value) => self.follow(value, &reference.rest[usize::from(key.is_some())..]),
            Lookup::Failed(problem) => Ok(self.fail(problem, reference.place)),
        }
    }

    fn object(&mut self, items: &[(Expr, Expr)], allows_repeats: bool) -> EvalResult {
        let (mut entries, mut size) = (Vec::with_capacity(items.len()), RunningSize::default());
        let (mut is_known, mut mark) = (true, Mark::Clear);
        for (written_key, item) in items {
            let key = if written_key.is_ambiguous_key() {
                let detail = "Put it in parentheses if it is a reference, or in quotes if it is text with dots.";
                self.fail(invalid("Ambiguous key", detail), written_key.place())
            } else {
                self.value_of_type(written_key, &Type::String, "key")?
            };
            let value = size.add(self.value(item)?, item)?;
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

    fn value_of_type(&mut self, expression: &Expr, ty: &Type, role: &str) -> EvalResult {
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

    /// Records an error, and returns the unknown that evaluation goes on with.
    fn fail(&mut self, problem: Diagnostic, place: Place) -> Value {
        self.errors.push(self.without_secret_detail(problem).at(place));
        Value::UNKNOWN
    }

    /// `problem`, without its detail where that could show an element of a sensitive collection.
    pub fn without_secret_detail(&self, mut problem: Diagnostic) -> Diagnostic {
        if self.in_sensitive_collection {
            problem.detail = "The details are left out, since they could show a sensitive value.".into();
        }
        problem
    }
}

/// The size of a collection that is still being built, so that it is refused before it fills memory.
#[derive(Default)]
struct RunningSize(u64);

impl RunningSize {
    fn add(&mut self, part: Value, written: &Expr) -> EvalResult {
        self.0 = self.0.saturating_add(part.size());
        limits::check_size(self.0).map_err(|problem| problem.at(written.place()))?;
        Ok(part)
    }
}
