//! The Rego language, with the results of OPA 1.15.
//!
//! `syntax` parses a module, `compile` turns modules into steps in an order that can run, and `eval` runs them.
//!
//! In Rego a failure usually means "undefined", and a rule that is undefined denies nothing. So a failure is
//! [`Stop::Undefined`] only where OPA is known to fail too. Whatever else goes wrong is [`Stop::Failed`].

mod budget;
mod builtins;
mod compile;
mod eval;
mod syntax;
mod value;

pub(super) use budget::{Budget, Limits};
pub(super) use compile::{NamedRule, Program, RuleId, Shape};
pub(super) use eval::Evaluation;
pub(super) use value::Value;

/// Why a computation has no value.
#[derive(Debug)]
enum Stop {
    /// The expression does not hold, and evaluation goes on.
    Undefined,
    /// Nothing can be decided.
    Failed(String),
}

type Outcome<T = Value> = Result<T, Stop>;

impl Stop {
    /// `what` is something that OPA does and trueup does not.
    fn unsupported(what: &str) -> Self {
        Self::Failed(format!("trueup does not support {what}"))
    }
}

impl From<String> for Stop {
    fn from(cause: String) -> Self {
        Self::Failed(cause)
    }
}
