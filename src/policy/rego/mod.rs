//! The Rego language, with the results of OPA 1.15.
//!
//! `syntax` parses a module, `compile` turns modules into steps in an order that can run, and `eval` runs them.
//!
//! In Rego a failure usually means "undefined", and a rule that is undefined denies nothing. So a failure is
//! [`EvalError::Undefined`] only where OPA is known to fail too. Whatever else goes wrong is [`EvalError::Failed`].

mod budget;
mod builtins;
mod compile;
mod error;
mod eval;
mod syntax;
mod value;

pub(super) use budget::{Budget, Limits};
pub(super) use compile::{NamedRule, Program, RuleId, Shape};
use error::EvalError;
pub(super) use eval::Evaluation;
use value::Outcome;
pub(super) use value::Value;
