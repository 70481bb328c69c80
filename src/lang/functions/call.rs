//! How a function is declared, and the checks that every call goes through.

use std::fmt::Display;
use std::ops::Deref;
use std::time::{Duration, Instant};

use super::FunctionError;
use crate::lang::working_files::WorkingFiles;
use crate::model::{Data, FilePath, Files, Mark, Number, NumberError, Quoted, Type, Value};

pub(super) type CallResult<T = Value> = Result<T, FunctionError>;
type Body = fn(&mut Call) -> CallResult;
type TypeRule = fn(&[Value]) -> Option<Type>;

/// The limit for one call. The evaluator checks its own time limit only between calls.
const MAX_TIME: Duration = Duration::from_secs(20);

/// What functions can see beyond their arguments.
pub trait CallContext {
    fn files(&self) -> &Files;

    /// The job's folder, once it may hold other files than the uploaded ones.
    fn changed_folder(&self) -> Option<&dyn WorkingFiles> {
        None
    }

    /// This machine's home folder, where the documents may use its files.
    fn home(&self) -> Option<&str> {
        None
    }

    /// The folder where relative paths start.
    fn root(&self) -> &FilePath;

    /// Whether this is the apply. In a plan, `timestamp`, `uuid` and `bcrypt` are unknown.
    fn is_applying(&self) -> bool;

    /// The result of `plantimestamp`, in RFC 3339.
    fn planned_at(&self) -> &str;

    /// `variables` is a known map or object, whose values may be unknown or sensitive.
    fn render_template(
        &mut self,
        source: &str,
        file: Option<&FilePath>,
        variables: &Value,
    ) -> Result<Value, FunctionError>;
}

pub struct Function {
    pub(super) name: &'static str,
    parameters: Vec<Parameter>,
    /// The parameter for any number of further arguments.
    rest: Option<Parameter>,
    /// The type of the result while an argument is unknown.
    returns: Type,
    returns_for: Option<TypeRule>,
    may_return_null: bool,
    body: Body,
}

#[derive(Clone)]
pub(super) struct Parameter {
    ty: Type,
    collection: Option<CollectionKind>,
    takes_null: bool,
    takes_unknown: bool,
    takes_unknown_parts: bool,
    keeps_marks: bool,
}

/// Kinds of collection that a parameter takes as they are, without converting them.
#[derive(Clone, Copy)]
enum CollectionKind {
    Ordered,
    Items,
    Entries,
}

impl CollectionKind {
    fn fits(self, value: &Value) -> bool {
        let ty = match value.data() {
            // The type of a tuple or an object takes a walk to work out, so it is not asked for.
            Data::Tuple(_) => return !matches!(self, Self::Entries),
            Data::Object(_) => return matches!(self, Self::Entries),
            _ => value.ty(),
        };
        matches!(
            (self, ty),
            (_, Type::Dynamic)
                | (Self::Ordered | Self::Items, Type::List(_) | Type::Tuple(_))
                | (Self::Items, Type::Set(_))
                | (Self::Entries, Type::Map(_) | Type::Object(_))
        )
    }

    fn name(self) -> &'static str {
        match self {
            Self::Ordered => "a list or tuple",
            Self::Items => "a list, set or tuple",
            Self::Entries => "a map or object",
        }
    }
}

pub(super) const ORDERED: Parameter = Parameter::new(Type::Dynamic, Some(CollectionKind::Ordered));
pub(super) const ITEMS: Parameter = Parameter::new(Type::Dynamic, Some(CollectionKind::Items));
pub(super) const ENTRIES: Parameter = Parameter::new(Type::Dynamic, Some(CollectionKind::Entries));
pub(super) const ANY: Parameter = Parameter::of(Type::Dynamic);
pub(super) const NUMBER: Parameter = Parameter::of(Type::Number);
pub(super) const TEXT: Parameter = Parameter::of(Type::String);

impl Parameter {
    pub const fn of(ty: Type) -> Self {
        Self::new(ty, None)
    }

    const fn new(ty: Type, collection: Option<CollectionKind>) -> Self {
        Self { ty, collection, takes_null: false, takes_unknown: false, takes_unknown_parts: false, keeps_marks: false }
    }

    pub fn list(element: Type) -> Self {
        Self::of(Type::list(element))
    }

    pub fn or_null(self) -> Self {
        Self { takes_null: true, ..self }
    }

    /// The body runs although parts of the argument are unknown.
    pub fn partly_unknown(self) -> Self {
        Self { takes_unknown_parts: true, ..self }
    }

    /// The body runs although the argument, or any part of it, is unknown.
    pub fn or_unknown(self) -> Self {
        Self { takes_unknown: true, ..self.partly_unknown() }
    }

    /// Sensitive parts reach the body marked, and do not make the whole result sensitive. A mark on
    /// the argument as a whole still does.
    pub fn marked_parts(self) -> Self {
        Self { keeps_marks: true, ..self }
    }

    fn accept(&self, position: usize, argument: &Value) -> CallResult {
        if argument.is_null() && !self.takes_null {
            return Err(FunctionError::at(position, "the argument must not be null"));
        }
        if let Some(collection) = self.collection.filter(|collection| !collection.fits(argument)) {
            return Err(wrong_type(position, collection.name(), argument));
        }
        argument.convert(&self.ty).map_err(|error| FunctionError::at(position, error))
    }

    fn rejects_unknowns_in(&self, argument: &Value) -> bool {
        (argument.is_unknown() && !self.takes_unknown) || (argument.has_unknown() && !self.takes_unknown_parts)
    }
}

impl Function {
    pub(super) fn new(name: &'static str, parameters: impl Into<Vec<Parameter>>, returns: Type, body: Body) -> Self {
        let parameters = parameters.into();
        Self { name, parameters, rest: None, returns, returns_for: None, may_return_null: false, body }
    }

    pub(super) fn rest(self, parameter: Parameter) -> Self {
        Self { rest: Some(parameter), ..self }
    }

    /// Sets a rule that gives a more exact result type while some arguments are unknown.
    pub(super) fn typed(self, returns_for: TypeRule) -> Self {
        Self { returns_for: Some(returns_for), ..self }
    }

    pub(super) fn nullable(self) -> Self {
        Self { may_return_null: true, ..self }
    }

    pub fn call(&self, arguments: Vec<Value>, context: &mut dyn CallContext) -> CallResult {
        self.call_until(Instant::now() + MAX_TIME, arguments, context)
    }

    pub(super) fn call_until(
        &self,
        deadline: Instant,
        arguments: Vec<Value>,
        context: &mut dyn CallContext,
    ) -> CallResult {
        self.check_arity(arguments.len())?;
        let mut call = Call { given: Vec::new(), arguments, mark: Mark::Clear, deadline, context };
        let (mut has_unknown, mut has_dynamic) = (false, false);
        let parameters = self.parameters.iter().chain(self.rest.iter().cycle());
        for (position, (argument, parameter)) in call.arguments.iter_mut().zip(parameters).enumerate() {
            let accepted = parameter.accept(position, argument)?;
            if parameter.rejects_unknowns_in(&accepted) {
                has_unknown = true;
                has_dynamic |= accepted.is_unknown() && accepted.ty() == Type::Dynamic;
            }
            call.mark = call.mark.max(if parameter.keeps_marks { accepted.mark() } else { accepted.strongest_mark() });
            *argument = if parameter.keeps_marks { accepted.clone().unmarked() } else { accepted.revealed() };
            call.given.push(accepted);
        }
        let result = match has_unknown {
            true if has_dynamic => Value::unknown(Type::Dynamic),
            true => Value::unknown(self.result_type(&call)),
            false => within_limits((self.body)(&mut call)?)?,
        };
        Ok(result.not_null_if(!self.may_return_null).marked(call.mark))
    }

    fn result_type(&self, arguments: &[Value]) -> Type {
        self.returns_for.and_then(|closer| closer(arguments)).unwrap_or_else(|| self.returns.clone())
    }

    fn check_arity(&self, given: usize) -> CallResult<()> {
        let wanted = self.parameters.len();
        if given == wanted || (given > wanted && self.rest.is_some()) {
            return Ok(());
        }
        let bound = if self.rest.is_some() { "at least " } else { "" };
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("{} takes {bound}{wanted} argument{plural}, not {given}", self.name);
        Err(FunctionError { argument: (given > wanted).then_some(wanted), ..FunctionError::new(message) })
    }
}

/// One call's arguments, converted to their parameters' types and without their marks.
pub(super) struct Call<'a> {
    arguments: Vec<Value>,
    /// The same arguments with their marks.
    given: Vec<Value>,
    /// What the result will be marked with.
    pub mark: Mark,
    deadline: Instant,
    pub context: &'a mut dyn CallContext,
}

impl Deref for Call<'_> {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.arguments
    }
}

impl Call<'_> {
    pub fn text(&self, position: usize) -> &str {
        self[position].as_str().unwrap_or_default()
    }

    pub fn number(&self, position: usize) -> CallResult<&Number> {
        self[position].as_number().ok_or_else(|| FunctionError::at(position, NumberError::Malformed))
    }

    pub fn integer(&self, position: usize) -> CallResult<i64> {
        let number = self.number(position)?.as_i64();
        number.ok_or_else(|| FunctionError::at(position, "a whole number within 64 bits is required"))
    }

    /// An integer that is not negative.
    pub fn count(&self, position: usize) -> CallResult<usize> {
        let count = usize::try_from(self.integer(position)?);
        count.map_err(|_| FunctionError::at(position, "the number must not be negative"))
    }

    /// Fails once the call has run too long. It is for loops whose time the size of their result does not bound.
    pub fn check_time(&self) -> CallResult<()> {
        if Instant::now() < self.deadline {
            return Ok(());
        }
        Err(FunctionError::limit(format!("the call passes the time limit of {} seconds", MAX_TIME.as_secs())))
    }

    /// The argument with its marks.
    pub fn given(&self, position: usize) -> &Value {
        &self.given[position]
    }

    /// The start of a string argument, for the detail of an error.
    pub fn quoted(&self, position: usize) -> Quoted<'_> {
        let text = self.text(position);
        Quoted(&text[..text.floor_char_boundary(200)])
    }

    /// An error whose `detail` may repeat some of the argument, and so is left out for a secret.
    pub fn error(&self, position: usize, problem: &str, detail: impl Display) -> FunctionError {
        match self.given[position].has_hidden() {
            true => FunctionError::at(position, format!("{problem} (the value is sensitive)")),
            false => FunctionError::at(position, format!("{problem}: {detail}")),
        }
    }

    /// A parser's error about the first argument. Its own limit on nesting lies beyond that for values.
    pub fn parse_error(&self, problem: &str, error: impl Display) -> FunctionError {
        let reason = error.to_string();
        if reason.starts_with("recursion limit") { too_deep() } else { self.error(0, problem, reason) }
    }
}

pub(super) fn wrong_type(position: usize, wanted: &str, given: &Value) -> FunctionError {
    FunctionError::at(position, format!("{wanted} is required, but this is of type {}", given.ty()))
}

/// Refuses a result of `size` before it is built.
pub(super) fn check_size(size: u64) -> CallResult<()> {
    if size <= Value::MAX_SIZE {
        return Ok(());
    }
    let limit = Value::MAX_SIZE >> 20;
    Err(FunctionError::limit(format!("the result would pass the size limit of {limit} MiB")))
}

/// Refuses a result that adds `count` times `each` to a size of `base`, before it is built.
pub(super) fn check_growth(base: usize, count: usize, each: usize) -> CallResult<()> {
    check_size(count.saturating_mul(each).saturating_add(base) as u64)
}

/// Refuses a result of `count` values, however small, before it is built.
pub(super) fn check_count(count: usize) -> CallResult<()> {
    check_size(Value::NULL.size().saturating_mul(count as u64))
}

pub(super) fn check_depth(depth: usize) -> CallResult<()> {
    if depth <= Value::MAX_DEPTH as usize { Ok(()) } else { Err(too_deep()) }
}

fn too_deep() -> FunctionError {
    FunctionError::limit(format!("the result would pass the nesting limit of {} levels", Value::MAX_DEPTH))
}

pub(super) fn within_limits(value: Value) -> CallResult {
    check_size(value.size())?;
    check_depth(value.depth() as usize)?;
    Ok(value)
}

/// A length or a position as a number of the language.
pub(super) fn count_value(count: usize) -> Value {
    (count as i64).into()
}

pub(super) fn strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Value::from))
}

/// The element type of a list, set or map.
pub(super) fn element_type(collection: &Value) -> Option<Type> {
    collection.ty().element().cloned()
}
