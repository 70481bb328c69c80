//! Parses the body of a rule, of a comprehension or of `every`.

use super::ast::{Expression, Form, Iteration, KEYED_MEMBER, MEMBER, Term};
use super::scanner::{Parsed, Parser};

impl Parser<'_> {
    /// Reads up to and including `end`.
    pub fn body(&mut self, end: &str) -> Parsed<Vec<Expression>> {
        let mut body = Vec::new();
        loop {
            body.push(self.nested(Self::expression)?);
            let is_separated = self.skip(";") || self.gap().contains('\n');
            if self.skip(end) {
                return Ok(body);
            }
            if !is_separated {
                return Err(self.unexpected(&format!("a new line, `;` or `{end}`")));
            }
        }
    }

    pub fn block(&mut self) -> Parsed<Vec<Expression>> {
        self.expect("{")?;
        self.body("}")
    }

    pub fn expression(&mut self) -> Parsed<Expression> {
        let (line, is_negated) = (self.line(), self.skip_keyword("not"));
        let form = if self.skip_keyword("some") {
            self.attempt(Self::iteration).map(Form::SomeIn).or_else(|error| self.declaration().ok_or(error))?
        } else if self.skip_keyword("every") {
            Form::Every(self.iteration()?, self.block()?)
        } else {
            let left = self.term()?;
            if self.skip(":=") {
                Form::Assign(left, self.term()?)
            } else if self.skip("=") {
                Form::Unify(left, self.term()?)
            } else {
                Form::Term(left)
            }
        };
        if is_negated && !matches!(form, Form::Term(_) | Form::Unify(..)) {
            return Err(line.error("`not` cannot stand before `some`, `every` or an assignment"));
        }
        let mut with = Vec::new();
        while self.skip_keyword("with") {
            let target = self.operand()?;
            if !self.skip_keyword("as") {
                return Err(self.unexpected("`as`"));
            }
            with.push((target, self.term()?));
        }
        Ok(Expression { line, is_negated, form, with })
    }

    fn iteration(&mut self) -> Parsed<Iteration> {
        if let Term::Operator(MEMBER | KEYED_MEMBER, mut operands) = self.term()?
            && let (Some(collection), Some(value)) = (operands.pop(), operands.pop())
        {
            return Ok(Iteration { key: operands.pop(), value, collection });
        }
        Err(self.unexpected("`in`"))
    }

    fn declaration(&mut self) -> Option<Form> {
        let mut names = vec![self.name().ok()?];
        while self.skip(",") {
            names.push(self.name().ok()?);
        }
        (self.token() != "in").then_some(Form::Declare(names))
    }
}
