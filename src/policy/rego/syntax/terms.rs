//! Parses terms: literals, collections, references, calls and operators.

use super::super::value::{Number, Value, json};
use super::ast::{Collection, Expression, Form, KEYED_MEMBER, MEMBER, Term};
use super::scanner::{Parsed, Parser};

/// The binary operators from the lowest precedence to the highest, each with its built-in function.
const OPERATORS: [&[(&str, &str)]; 5] = [
    &[("==", "equal"), ("!=", "neq"), ("<", "lt"), (">", "gt"), ("<=", "lte"), (">=", "gte")],
    &[("|", "or")],
    &[("&", "and")],
    &[("+", "plus"), ("-", "minus")],
    &[("*", "mul"), ("/", "div"), ("%", "rem")],
];

impl Parser<'_> {
    /// A term with operators, where a comma can only be that of `key, value in collection`.
    pub fn term(&mut self) -> Parsed<Term> {
        self.nested(|parser| {
            let first = parser.operand()?;
            let first = parser.operators(first, 0)?;
            let keyed = parser.attempt(|parser| {
                parser.expect(",")?;
                let value = parser.relation()?;
                if !parser.skip_keyword("in") {
                    return Err(parser.unexpected("`in`"));
                }
                Ok((value, parser.relation()?))
            });
            parser.memberships(match keyed {
                Ok((value, collection)) => Term::Operator(KEYED_MEMBER, vec![first, value, collection]),
                Err(_) => first,
            })
        })
    }

    /// A term with operators, which ends at a comma.
    fn item(&mut self) -> Parsed<Term> {
        let first = self.operand()?;
        self.item_from(first)
    }

    fn item_from(&mut self, first: Term) -> Parsed<Term> {
        self.nested(|parser| {
            let relation = parser.operators(first, 0)?;
            parser.memberships(relation)
        })
    }

    fn memberships(&mut self, mut left: Term) -> Parsed<Term> {
        while self.skip_keyword("in") {
            self.descend()?;
            left = Term::Operator(MEMBER, vec![left, self.relation()?]);
        }
        Ok(left)
    }

    fn relation(&mut self) -> Parsed<Term> {
        let first = self.operand()?;
        self.operators(first, 0)
    }

    /// Applies the operators of `level` and tighter ones.
    fn operators(&mut self, first: Term, level: usize) -> Parsed<Term> {
        let Some(operators) = OPERATORS.get(level) else { return Ok(first) };
        let mut left = self.operators(first, level + 1)?;
        while let Some((_, function)) = operators.iter().find(|(symbol, _)| self.skip(symbol)) {
            self.descend()?;
            let right = self.operand()?;
            left = Term::Operator(function, vec![left, self.operators(right, level + 1)?]);
        }
        Ok(left)
    }

    /// A term without operators.
    pub fn operand(&mut self) -> Parsed<Term> {
        self.nested(|parser| {
            let head = parser.primary()?;
            if matches!(head, Term::Scalar(_) | Term::Template(_)) { Ok(head) } else { parser.suffixes(head) }
        })
    }

    fn primary(&mut self) -> Parsed<Term> {
        for (word, value) in [("null", Value::Null), ("true", true.into()), ("false", false.into())] {
            if self.skip_keyword(word) {
                return Ok(Term::Scalar(value));
            }
        }
        match self.token() {
            "\"" | "`" | "$\"" | "$`" => self.string(),
            "[" => self.array(),
            "{" => self.set_or_object(),
            "(" => {
                self.advance(1);
                let inner = self.term()?;
                self.expect(")").map(|()| inner)
            }
            // `contains` is both a keyword and the name of a function.
            "contains" => self.word().map(Term::Name),
            token if token.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '.') => self.number(),
            _ => self.name().map(Term::Name).map_err(|_| self.unexpected("a value")),
        }
    }

    /// Parses the keys and arguments that follow a term without a space.
    pub fn suffixes(&mut self, mut term: Term) -> Parsed<Term> {
        while self.gap().is_empty() {
            let line = self.line();
            let key = if self.skip(".") {
                if !self.gap().is_empty() {
                    return Err(line.error("a name is required right after `.`"));
                }
                Term::Scalar(self.word()?.as_str().into())
            } else if self.skip("[") {
                let key = self.term()?;
                self.expect("]").map(|()| key)?
            } else if self.skip("(") {
                let path = term.as_path().ok_or_else(|| line.error("only a name can be called"))?;
                let arguments = self.list(")", Self::item)?;
                term = if path == ["set"] && arguments.is_empty() {
                    Term::Set(arguments)
                } else {
                    Term::Call(path, arguments)
                };
                continue;
            } else {
                break;
            };
            self.descend()?;
            match &mut term {
                Term::Reference(_, keys) => keys.push(key),
                _ => term = Term::Reference(Box::new(term), vec![key]),
            }
        }
        Ok(term)
    }

    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if self.skip(end) {
            return Ok(Vec::new());
        }
        let first = item(self)?;
        self.list_from(first, end, item)
    }

    fn list_from<T>(&mut self, first: T, end: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![first];
        while self.skip(",") && self.token() != end {
            items.push(item(self)?);
        }
        self.expect(end).map(|()| items)
    }

    /// `[a | b]` is a comprehension, and `[a | b, c]` starts with a union.
    fn comprehension_or(
        &mut self,
        collection: Collection,
        head: Vec<Term>,
        literal: impl FnOnce(&mut Self, Vec<Term>) -> Parsed<Term>,
    ) -> Parsed<Term> {
        if self.token() != "|" {
            return literal(self, head);
        }
        let end = if collection == Collection::Array { "]" } else { "}" };
        match self.attempt(|parser| parser.expect("|").and_then(|()| parser.body(end))) {
            Ok(body) => Ok(Term::Comprehension(collection, head, body)),
            Err(error) => literal(self, head).map_err(|_| error),
        }
    }

    fn array(&mut self) -> Parsed<Term> {
        self.advance(1);
        if self.skip(",") || self.token() == "]" {
            return self.list("]", Self::item).map(Term::Array);
        }
        let head = vec![self.operand()?];
        self.comprehension_or(Collection::Array, head, |parser, mut head| {
            let first = parser.item_from(head.remove(0))?;
            parser.list_from(first, "]", Self::item).map(Term::Array)
        })
    }

    fn set_or_object(&mut self) -> Parsed<Term> {
        self.advance(1);
        if self.skip("}") {
            return Ok(Term::Object(Vec::new()));
        }
        self.skip(",");
        let head = vec![self.operand()?];
        self.comprehension_or(Collection::Set, head, |parser, mut head| {
            let first = parser.item_from(head.remove(0))?;
            if parser.skip(":") {
                parser.object(first)
            } else {
                parser.list_from(first, "}", Self::item).map(Term::Set)
            }
        })
    }

    fn object(&mut self, first_key: Term) -> Parsed<Term> {
        let head = vec![first_key, self.operand()?];
        self.comprehension_or(Collection::Object, head, |parser, mut head| {
            let first = (head.remove(0), parser.item_from(head.remove(0))?);
            let entry = |parser: &mut Self| {
                let key = parser.item()?;
                parser.expect(":")?;
                Ok((key, parser.item()?))
            };
            parser.list_from(first, "}", entry).map(Term::Object)
        })
    }

    fn number(&mut self) -> Parsed<Term> {
        let sign = if self.skip("-") { "-" } else { "" };
        let rest = self.rest();
        let continues = |&(at, byte): &(usize, u8)| {
            byte.is_ascii_alphanumeric()
                || b"._".contains(&byte)
                || (b"+-".contains(&byte) && rest[..at].ends_with(['e', 'E']))
        };
        let digits = &rest[..rest.bytes().enumerate().take_while(continues).count()];
        let has_leading_zero = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let number = if has_leading_zero { None } else { Number::parse(&[sign, digits].concat()) };
        let number = number.ok_or_else(|| self.unexpected("a number"))?;
        self.advance(digits.len());
        Ok(Term::Scalar(number.into()))
    }

    fn string(&mut self) -> Parsed<Term> {
        let (line, opening) = (self.line(), self.token());
        let (is_template, is_raw) = (opening.starts_with('$'), opening.ends_with('`'));
        let literal = |text: String| Expression {
            line,
            is_negated: false,
            form: Form::Term(Term::Scalar(text.into())),
            with: Vec::new(),
        };
        let (mut parts, mut text) = (Vec::new(), String::new());
        self.advance_in_string(opening.len());
        loop {
            let (character, length) = match self.rest().chars().next() {
                Some(mark) if opening.ends_with(mark) => break,
                Some('\\') if is_template && self.rest().starts_with("\\{") => ('{', 2),
                Some('\\') if !is_raw => {
                    json::unescape(self.rest()).ok_or_else(|| line.error("an escape is invalid"))?
                }
                Some('{') if is_template => {
                    parts.extend([literal(std::mem::take(&mut text)), self.placeholder()?]);
                    continue;
                }
                Some(character) if is_raw || character >= ' ' => (character, character.len_utf8()),
                _ => return Err(line.error("a string is not closed, or has a control character in it")),
            };
            text.push(character);
            self.advance_in_string(length);
        }
        self.advance(1);
        if !is_template {
            return Ok(Term::Scalar(text.into()));
        }
        parts.push(literal(text));
        Ok(Term::Template(parts))
    }

    fn placeholder(&mut self) -> Parsed<Expression> {
        self.advance(1);
        let expression = self.expression()?;
        if expression.is_negated || !matches!(expression.form, Form::Term(_)) {
            return Err(expression.line.error("a template string can only hold values"));
        }
        if self.token() != "}" {
            return Err(self.unexpected("`}`"));
        }
        self.advance_in_string(1);
        Ok(expression)
    }
}
