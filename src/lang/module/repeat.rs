//! `count`, `for_each` and `enabled`, and the values that they take.

use crate::lang::errors::{ephemeral_misplaced, invalid};
use crate::lang::limits;
use crate::lang::syntax::Expr;
use crate::model::{Data, Diagnostic, Mark, Type, Value};

/// How a block makes its instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repetition {
    Single,
    Count,
    ForEach,
}

/// What decides which instances a block has.
pub enum RepetitionExpr {
    Count(Expr),
    ForEach(Expr),
    /// The one instance has no key, and the block reads as null without it.
    Enabled(Expr),
}

impl Repetition {
    pub(in crate::lang) fn of(repeat: Option<&RepetitionExpr>) -> Self {
        match repeat {
            None | Some(RepetitionExpr::Enabled(_)) => Self::Single,
            Some(RepetitionExpr::Count(_)) => Self::Count,
            Some(RepetitionExpr::ForEach(_)) => Self::ForEach,
        }
    }
}

impl RepetitionExpr {
    pub fn expression(&self) -> &Expr {
        let (Self::Count(expression) | Self::ForEach(expression) | Self::Enabled(expression)) = self;
        expression
    }

    /// Checks the expression's value, and gives a number for `count`, a map or an object for `for_each`, or an unknown.
    /// For `enabled` it gives false, or else null.
    pub fn accept(&self, value: &Value) -> Result<Value, Diagnostic> {
        let accepted = match self {
            Self::Enabled(_) => enabled(value),
            _ if value.mark() == Mark::Ephemeral => Err(ephemeral_misplaced("What count or for_each decides", "")),
            Self::Count(_) => count(value),
            Self::ForEach(_) => for_each(value),
        };
        accepted.map_err(|problem| problem.at(self.expression().place()))
    }
}

fn enabled(value: &Value) -> Result<Value, Diagnostic> {
    let refuse = |detail: &str| Err(invalid("Invalid enabled", detail));
    match value.convert(&Type::Bool) {
        _ if value.mark() >= Mark::Sensitive => refuse("It is sensitive or ephemeral, and a plan would show it."),
        Ok(value) if value.is_unknown() => Ok(Value::UNKNOWN),
        Ok(value) if let Some(is_on) = value.as_bool() => Ok(if is_on { Value::NULL } else { false.into() }),
        _ => refuse("It must be true or false."),
    }
}

fn count(value: &Value) -> Result<Value, Diagnostic> {
    let refuse = |detail: String| invalid("Invalid count", detail);
    let value = value.convert(&Type::Number).map_err(|error| refuse(format!("Unsuitable value: {error}.")))?;
    match value.as_number() {
        _ if value.is_unknown() => Ok(Value::UNKNOWN),
        Some(number) if *number > (limits::INSTANCES as i64).into() => Err(limits::too_many_instances()),
        Some(number) if let Some(count @ 0..) = number.as_i64() => Ok(count.into()),
        _ => Err(refuse(format!("It must be a whole number, 0 or more, and it is {value}."))),
    }
}

fn for_each(value: &Value) -> Result<Value, Diagnostic> {
    let refuse = |detail: &str| Err(invalid("Invalid for_each", detail));
    if value.mark() == Mark::Sensitive {
        return refuse("It is sensitive, and its keys would show in addresses. Use nonsensitive() if they may.");
    }
    match value.data() {
        Data::Null(_) => refuse("It is null, where a map or a set of strings is required."),
        Data::Map(_) | Data::Object(_) => Ok(value.clone()),
        Data::Set(_) if value.has_unknown() => Ok(Value::UNKNOWN),
        Data::Set(items) => {
            match items.iter().map(|item| Some((item.as_text()?, item.clone()))).collect::<Option<Vec<_>>>() {
                Some(entries) => Ok(Value::map(Type::String, entries).marked(value.mark())),
                None if items.iter().any(Value::is_null) => refuse("The set holds a null, which cannot be a key."),
                None => refuse(&format!("A set must hold strings, and this is a {}.", value.ty())),
            }
        }
        _ => match value.ty() {
            Type::Dynamic | Type::Map(_) | Type::Object(_) | Type::Set(_) => Ok(Value::UNKNOWN),
            ty @ (Type::List(_) | Type::Tuple(_)) => {
                refuse(&format!("It must be a map or a set of strings, and it is a {ty}. Convert it with toset()."))
            }
            ty => refuse(&format!("It must be a map or a set of strings, and it is a {ty}.")),
        },
    }
}
