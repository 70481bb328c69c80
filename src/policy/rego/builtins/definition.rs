//! How a built-in function is declared: its name, its types and its implementation.

use super::super::value::Kinds;
use super::super::{EvalError, Outcome, Value};

pub struct Builtin {
    pub name: &'static str,
    pub parameters: &'static [TypeSpec],
    pub result: TypeSpec,
    pub(in super::super) body: Body,
    /// The function exists only before Rego 1.
    pub is_deprecated: bool,
}

#[derive(Clone, Copy)]
pub(in super::super) enum Body {
    /// An ordinary function. It gets the right number of arguments, but must check their kinds.
    Function(fn(&[Value]) -> Outcome),
    /// `time.now_ns`, which gives the time at which the evaluation started.
    Clock,
    /// `walk`, the only function with several results.
    Walk,
}

/// The type of a parameter or a result, for the compiler's check.
#[derive(Clone, Copy)]
pub struct TypeSpec {
    pub kinds: Kinds,
    /// The kinds that the items of a collection may have.
    pub members: Kinds,
}

pub(super) const ANY: TypeSpec = TypeSpec::of(Kinds::ANY);
pub(super) const BOOLEAN: TypeSpec = TypeSpec::of(Kinds::BOOLEAN);
pub(super) const NUMBER: TypeSpec = TypeSpec::of(Kinds::NUMBER);
pub(super) const STRING: TypeSpec = TypeSpec::of(Kinds::STRING);
pub(super) const ARRAY: TypeSpec = TypeSpec::of(Kinds::ARRAY);
pub(super) const OBJECT: TypeSpec = TypeSpec::of(Kinds::OBJECT);
pub(super) const SET: TypeSpec = TypeSpec::of(Kinds::SET);
pub(super) const ARRAY_OR_SET: TypeSpec = ARRAY.or(SET);
pub(super) const COLLECTION: TypeSpec = TypeSpec::of(Kinds::COLLECTION);

impl TypeSpec {
    pub(super) const fn of(kinds: Kinds) -> Self {
        Self { kinds, members: Kinds::ANY }
    }

    pub(super) const fn or(self, other: Self) -> Self {
        Self::of(self.kinds.or(other.kinds))
    }

    pub(super) const fn holding(self, members: Self) -> Self {
        Self { members: members.kinds, ..self }
    }
}

impl Builtin {
    pub(super) fn new(
        name: &'static str,
        parameters: &'static [TypeSpec],
        result: TypeSpec,
        body: fn(&[Value]) -> Outcome,
    ) -> Self {
        Self::special(name, parameters, result, Body::Function(body))
    }

    pub(super) fn special(name: &'static str, parameters: &'static [TypeSpec], result: TypeSpec, body: Body) -> Self {
        Self { name, parameters, result, body, is_deprecated: false }
    }

    pub(super) fn deprecated(self) -> Self {
        Self { is_deprecated: true, ..self }
    }

    pub fn reads_clock(&self) -> bool {
        matches!(self.body, Body::Clock)
    }

    /// Whether `with` may replace the function.
    pub fn can_be_replaced(&self) -> bool {
        !matches!(self.body, Body::Walk) && !self.name.starts_with("internal.")
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The result of a function such as `json.is_valid`. Input that trueup does not support is a failure, not `false`.
pub(super) fn succeeds<T>(outcome: Outcome<T>) -> Outcome {
    match outcome {
        Ok(_) => Ok(true.into()),
        Err(EvalError::Undefined) => Ok(false.into()),
        Err(failure) => Err(failure),
    }
}
