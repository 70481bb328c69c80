//! Validations, preconditions, postconditions and assertions.

use super::reader::Reader;
use crate::lang::errors::invalid;
use crate::lang::interpreter::{Interpreter, Outcome};
use crate::lang::syntax::Expr;
use crate::model::{Code, Diagnostic, Diagnostics, Type};

pub struct Condition {
    pub test: Expr,
    pub message: Expr,
}

pub enum Verdict {
    Holds,
    Undecided,
    Fails(String),
}

impl Condition {
    pub fn expressions(&self) -> [&Expr; 2] {
        [&self.test, &self.message]
    }

    /// Fails with each condition that does not hold. Otherwise it tells whether all are decided.
    pub fn require_all(conditions: &[Self], summary: &str, interpreter: &mut Interpreter) -> Outcome<bool> {
        let (mut problems, mut is_decided) = (Diagnostics::default(), true);
        for condition in conditions {
            match problems.absorb(condition.judge(interpreter)) {
                Some(Verdict::Fails(message)) => problems.push(condition.failure(summary, message)),
                Some(Verdict::Undecided) => is_decided = false,
                Some(Verdict::Holds) | None => {}
            }
        }
        problems.or_ok(is_decided)
    }

    /// Of a `check` block: it only warns when it does not hold.
    pub fn assert(&self, check: &str, interpreter: &mut Interpreter) -> Diagnostics {
        match self.judge(interpreter) {
            Ok(Verdict::Fails(message)) => {
                self.failure(&format!("Check \"{check}\" failed"), message).into_warning().into()
            }
            verdict => verdict.err().unwrap_or_default(),
        }
    }

    /// The message is evaluated in any case, so that a mistake in it shows before it is needed.
    pub fn judge(&self, interpreter: &mut Interpreter) -> Outcome<Verdict> {
        let holds = typed(interpreter, &self.test, &Type::Bool, "Invalid condition")?;
        let message = typed(interpreter, &self.message, &Type::String, "Invalid error message")?;
        Ok(match (holds.as_bool(), message.as_str()) {
            (Some(true), _) => Verdict::Holds,
            (None, _) if holds.is_unknown() => Verdict::Undecided,
            (None, _) => return Err(invalid("Invalid condition", "It is null.").at(self.test.place()).into()),
            _ if message.is_hidden() => {
                Verdict::Fails("Its message holds a sensitive value, so it is not shown.".into())
            }
            (_, Some(text)) => Verdict::Fails(text.trim().into()),
            (_, None) => Verdict::Fails("Its message is null, or not known yet.".into()),
        })
    }

    fn failure(&self, summary: &str, message: String) -> Diagnostic {
        Diagnostic::error(Code::ConditionFailed, summary, message).at(self.test.place())
    }
}

fn typed(interpreter: &mut Interpreter, expression: &Expr, ty: &Type, summary: &str) -> Outcome {
    let converted = interpreter.evaluate(expression)?.convert(ty);
    Ok(converted.map_err(|error| invalid(summary, format!("Unsuitable value: {error}.")).at(expression.place()))?)
}

impl Reader<'_, '_> {
    pub fn conditions(&mut self, kind: &'static str) -> Vec<Condition> {
        let blocks = self.blocks(kind, &[]);
        let decode = |block| {
            let mut reader = Reader::new(block, self.decoder);
            let (test, message) = (reader.required("condition"), reader.required("error_message"));
            reader.finish();
            Some(Condition { test: test?.value, message: message?.value })
        };
        blocks.into_iter().filter_map(decode).collect()
    }
}
