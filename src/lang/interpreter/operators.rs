//! Operators and the conditional.

use super::{EvalResult, Interpreter};
use crate::lang::errors::invalid;
use crate::lang::syntax::{BinaryOperator, Expr, UnaryOperator};
use crate::model::{Diagnostic, Number, NumberError, Type, Value};

/// A value and the errors from computing it, which an operator may yet drop.
type ValueAndErrors = (Value, Vec<Diagnostic>);

impl Interpreter<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOperator, operand: &Expr) -> EvalResult {
        let ty = if operator == UnaryOperator::Not { Type::Bool } else { Type::Number };
        let value = self.value_of_type(operand, &ty, "operand")?;
        let result = match (value.as_bool(), value.as_number()) {
            (Some(truth), _) => (!truth).into(),
            (_, Some(number)) => number.neg().into(),
            _ => Value::unknown(ty).not_null(),
        };
        Ok(result.marked(value.mark()))
    }

    pub(super) fn operation(&mut self, first: &Expr, rest: &[(BinaryOperator, Expr)]) -> EvalResult {
        let start = self.errors.len();
        let mut left = self.value(first)?;
        for (operator, second) in rest {
            let (left_errors, right) = (self.errors.split_off(start), self.value_and_errors(second)?);
            left = match operator {
                BinaryOperator::And | BinaryOperator::Or => {
                    self.logic(*operator == BinaryOperator::Or, [(left, left_errors), right], [first, second])
                }
                _ => {
                    self.errors.extend(left_errors.into_iter().chain(right.1));
                    self.binary(*operator, [&left, &right.0], [first, second])
                }
            };
        }
        Ok(left)
    }

    /// `||` where `decisive` is true, and `&&` where it is false. An operand that decides the result
    /// makes the other one's errors irrelevant, whichever side it is on.
    fn logic(&mut self, decisive: bool, operands: [ValueAndErrors; 2], written: [&Expr; 2]) -> Value {
        let mark = operands[0].0.mark().max(operands[1].0.mark());
        let [(left, left_errors), (right, right_errors)] = operands;
        let (result, errors) = match (left.convert(&Type::Bool), right.convert(&Type::Bool)) {
            (Ok(left), _) if left.as_bool() == Some(decisive) && right.convert(&Type::Bool).is_ok() => {
                (Some(decisive), left_errors)
            }
            (Ok(_), Ok(right)) if right.as_bool() == Some(decisive) => (Some(decisive), right_errors),
            (Ok(left), Ok(right)) if left.is_unknown() && right.is_unknown() && left_errors.is_empty() => {
                (None, left_errors)
            }
            _ => {
                let left = self.require(&left, &Type::Bool, "operand", written[0]);
                let right = self.require(&right, &Type::Bool, "operand", written[1]);
                (left.as_bool().and(right.as_bool()), [left_errors, right_errors].concat())
            }
        };
        self.errors.extend(errors);
        result.map_or_else(|| Value::unknown(Type::Bool).not_null(), Value::from).marked(mark)
    }

    fn binary(&mut self, operator: BinaryOperator, [left, right]: [&Value; 2], written: [&Expr; 2]) -> Value {
        if matches!(operator, BinaryOperator::Equal | BinaryOperator::NotEqual) {
            self.scope.budget().spend(left.size().min(right.size()));
            let equal = left.equals(right);
            return match equal.as_bool() {
                Some(same) => Value::from(same == (operator == BinaryOperator::Equal)).marked(equal.mark()),
                None => equal,
            };
        }
        let left = self.require(left, &Type::Number, "operand", written[0]);
        let right = self.require(right, &Type::Number, "operand", written[1]);
        let result = calculate(operator, &left, &right).unwrap_or_else(|error| {
            self.fail(invalid("Operation failed", format!("Error: {error}.")), written[0].place());
            Value::unknown(Type::Number)
        });
        result.marked(left.mark()).marked(right.mark())
    }

    pub(super) fn conditional(&mut self, condition: &Expr, when_true: &Expr, when_false: &Expr) -> EvalResult {
        let choice = self.value_of_type(condition, &Type::Bool, "condition")?;
        let ((yes, yes_errors), (no, no_errors)) =
            (self.value_and_errors(when_true)?, self.value_and_errors(when_false)?);
        let mark = choice.mark().max(yes.mark()).max(no.mark());
        let Some(ty) = self.common_type(&yes, &no) else {
            return Ok(self.fail(inconsistent(&yes, &no), when_true.place()));
        };
        let (chosen, errors) = match choice.as_bool() {
            Some(true) => (yes, yes_errors),
            Some(false) => (no, no_errors),
            None if yes.as_number().is_some() && yes == no => (yes, Vec::new()),
            None if yes.is_null() && no.is_null() => (Value::null(ty.clone()), Vec::new()),
            None => (Value::unknown(ty.clone()).not_null_if(yes.is_never_null() && no.is_never_null()), Vec::new()),
        };
        self.errors.extend(errors);
        let result = chosen.convert(&ty).unwrap_or_else(|error| {
            let detail = format!("The result does not convert to the type that both share: {error}.");
            self.fail(invalid("Inconsistent conditional result types", detail), when_true.place());
            Value::UNKNOWN
        });
        Ok(result.marked(mark))
    }

    fn common_type(&mut self, yes: &Value, no: &Value) -> Option<Type> {
        match [yes.ty(), no.ty()] {
            [Type::Dynamic, other] if yes.is_null() => Some(other),
            [other, Type::Dynamic] if no.is_null() => Some(other),
            [Type::Dynamic, _] | [_, Type::Dynamic] => Some(Type::Dynamic),
            types => {
                self.scope.budget().spend(yes.size().saturating_add(no.size()));
                Type::unify(&types)
            }
        }
    }
}

fn calculate(operator: BinaryOperator, left: &Value, right: &Value) -> Result<Value, NumberError> {
    let numbers = left.as_number().zip(right.as_number());
    let arithmetic = |apply: fn(&Number, &Number) -> Result<Number, NumberError>| {
        numbers.map_or(Ok(Value::unknown(Type::Number).not_null()), |(a, b)| apply(a, b).map(Value::from))
    };
    let comparison = |holds: fn(&Number, &Number) -> bool| {
        Ok(numbers.map_or(Value::unknown(Type::Bool).not_null(), |(a, b)| holds(a, b).into()))
    };
    match operator {
        BinaryOperator::Add => arithmetic(Number::add),
        BinaryOperator::Subtract => arithmetic(Number::sub),
        BinaryOperator::Multiply => arithmetic(Number::mul),
        BinaryOperator::Divide => arithmetic(Number::div),
        BinaryOperator::Remainder => arithmetic(Number::rem),
        BinaryOperator::Less => comparison(Number::lt),
        BinaryOperator::LessOrEqual => comparison(Number::le),
        BinaryOperator::Greater => comparison(Number::gt),
        _ => comparison(Number::ge),
    }
}

fn inconsistent(yes: &Value, no: &Value) -> Diagnostic {
    let detail = match (yes.ty().to_string(), no.ty().to_string()) {
        (first, second) if first == second => {
            format!("Each result is of the kind \"{first}\", but their parts have no types in common.")
        }
        (first, second) => format!("The true result is of type {first}, but the false result is of type {second}."),
    };
    invalid("Inconsistent conditional result types", detail)
}
