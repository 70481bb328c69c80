//! `count` and `for_each`, and the values that they take.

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

/// The `count` or `for_each` of a block.
pub enum RepetitionExpr {
    Count(Expr),
    ForEach(Expr),
}

impl Repetition {
    pub(in crate::lang) fn of(repeat: Option<&RepetitionExpr>) -> Self {
        match repeat {
            None => Self::Single,
            Some(RepetitionExpr::Count(_)) => Self::Count,
            Some(RepetitionExpr::ForEach(_)) => Self::ForEach,
        }
    }
}

impl RepetitionExpr {
    pub fn expression(&self) -> &Expr {
        let (Self::Count(expression) | Self::ForEach(expression)) = self;
        expression
    }

    /// Checks the expression's value, and gives a number for `count`, a map or an object for `for_each`, or an unknown.
    pub fn accept(&self, value: &Value) -> Result<Value, Diagnostic> {
        let accepted = match self {
            _ if value.mark() == Mark::Ephemeral => Err(ephemeral_misplaced("What count or for_each decides", "")),
            Self::Count(_) => count(value),
            Self::ForEach(_) => for_each(value),
        };
        accepted.map_err(|problem| problem.at(self.expression().place()))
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
