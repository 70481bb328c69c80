//! Validations, preconditions, postconditions and assertions.

use super::reader::BlockReader;
use crate::lang::errors::invalid;
use crate::lang::interpreter::{EvalResult, Interpreter};
use crate::lang::syntax::Expr;
use crate::model::{Code, Diagnostic, Diagnostics, Type};

pub struct Condition {
    pub test: Expr,
    pub message: Expr,
}

pub enum Status {
    Pass,
    Unknown,
    Fail(String),
}

impl Condition {
    pub fn expressions(&self) -> [&Expr; 2] {
        [&self.test, &self.message]
    }

    /// Reports each condition that is false as an error. Otherwise returns whether all of them are known.
    pub fn require_all(conditions: &[Self], summary: &str, interpreter: &mut Interpreter) -> EvalResult<bool> {
        let (mut problems, mut is_decided) = (Diagnostics::default(), true);
        for condition in conditions {
            match problems.absorb(condition.status(interpreter)) {
                Some(Status::Fail(message)) => problems.push(condition.failure(summary, message)),
                Some(Status::Unknown) => is_decided = false,
                Some(Status::Pass) | None => {}
            }
        }
        problems.or_ok(is_decided)
    }

    /// Evaluates an assertion of a `check` block, which only warns when it is false.
    pub fn assert(&self, check: &str, interpreter: &mut Interpreter) -> Diagnostics {
        match self.status(interpreter) {
            Ok(Status::Fail(message)) => {
                self.failure(&format!("Check \"{check}\" failed"), message).into_warning().into()
            }
            status => status.err().unwrap_or_default(),
        }
    }

    /// The error message is always evaluated, so that a mistake in it shows before it is needed.
    pub fn status(&self, interpreter: &mut Interpreter) -> EvalResult<Status> {
        let holds = evaluate_as(interpreter, &self.test, &Type::Bool, "Invalid condition")?;
        let message = evaluate_as(interpreter, &self.message, &Type::String, "Invalid error message")?;
        Ok(match (holds.as_bool(), message.as_str()) {
            (Some(true), _) => Status::Pass,
            (None, _) if holds.is_unknown() => Status::Unknown,
            (None, _) => return Err(invalid("Invalid condition", "It is null.").at(self.test.place()).into()),
            _ if message.is_hidden() => Status::Fail("Its message holds a sensitive value, so it is not shown.".into()),
            (_, Some(text)) => Status::Fail(text.trim().into()),
            (_, None) => Status::Fail("Its message is null, or not known yet.".into()),
        })
    }

    fn failure(&self, summary: &str, message: String) -> Diagnostic {
        Diagnostic::error(Code::ConditionFailed, summary, message).at(self.test.place())
    }
}

fn evaluate_as(interpreter: &mut Interpreter, expression: &Expr, ty: &Type, summary: &str) -> EvalResult {
    let converted = interpreter.evaluate(expression)?.convert(ty);
    Ok(converted.map_err(|error| invalid(summary, format!("Unsuitable value: {error}.")).at(expression.place()))?)
}

impl BlockReader<'_, '_> {
    pub fn conditions(&mut self, kind: &'static str) -> Vec<Condition> {
        let blocks = self.blocks(kind, &[]);
        let decode = |block| {
            let mut reader = BlockReader::new(block, self.decoder);
            let (test, message) = (reader.required("condition"), reader.required("error_message"));
            reader.finish();
            Some(Condition { test: test?.value, message: message?.value })
        };
        blocks.into_iter().filter_map(decode).collect()
    }
}
