//! HCL's grammar of expressions.

use super::parser::{Newlines, ParseResult, Parser};
use super::source::syntax_error;
use super::{BinaryOperator, Call, Expr, ExprKind, ForExpr, Step, StepKind, UnaryOperator};
use crate::model::{Number, Place, Str, Value};

/// The binary operators and their precedence. A symbol comes before any shorter one that it starts with.
const OPERATORS: [(&str, BinaryOperator, u8); 13] = [
    ("||", BinaryOperator::Or, 1),
    ("&&", BinaryOperator::And, 2),
    ("==", BinaryOperator::Equal, 3),
    ("!=", BinaryOperator::NotEqual, 3),
    ("<=", BinaryOperator::LessOrEqual, 4),
    (">=", BinaryOperator::GreaterOrEqual, 4),
    ("<", BinaryOperator::Less, 4),
    (">", BinaryOperator::Greater, 4),
    ("+", BinaryOperator::Add, 5),
    ("-", BinaryOperator::Subtract, 5),
    ("*", BinaryOperator::Multiply, 6),
    ("/", BinaryOperator::Divide, 6),
    ("%", BinaryOperator::Remainder, 6),
];

/// `KEY, VALUE in COLLECTION`
pub struct LoopHead {
    key_name: Option<Str>,
    value_name: Str,
    collection: Expr,
}

impl LoopHead {
    pub fn with_body(self, value: Expr) -> ForExpr {
        let Self { key_name, value_name, collection } = self;
        ForExpr { key_name, value_name, collection, key: None, value, groups: false, condition: None }
    }
}

impl Parser<'_> {
    pub fn whole_expression(&mut self) -> ParseResult<Expr> {
        let expression = self.expression()?;
        self.skip_space();
        if self.rest.is_empty() { Ok(expression) } else { Err(self.expected("the end of the expression")) }
    }

    pub fn expression(&mut self) -> ParseResult<Expr> {
        let condition = self.operation(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.nested(|parser| {
            let when_true = parser.expression()?;
            parser.expect(":", "and the result for a false condition")?;
            let (when_false, place) = (parser.expression()?, condition.place());
            parser.node(ExprKind::Conditional { condition, when_true, when_false }, place)
        })
    }

    /// Operands joined by operators whose precedence is above `floor`.
    fn operation(&mut self, floor: u8) -> ParseResult<Expr> {
        let first = self.operand()?;
        let mut rest = Vec::new();
        while let Some((operator, precedence)) = self.operator(floor) {
            rest.push((operator, self.operation(precedence)?));
        }
        let place = first.place();
        if rest.is_empty() { Ok(first) } else { self.node(ExprKind::Operation(first, rest), place) }
    }

    fn operator(&mut self, floor: u8) -> Option<(BinaryOperator, u8)> {
        if self.sees("/*") || !self.rest.starts_with(|first| "|&=!<>+-*/%".contains(first)) {
            return None;
        }
        let (symbol, operator, precedence) =
            OPERATORS.into_iter().find(|(symbol, ..)| self.rest.starts_with(symbol))?;
        (precedence > floor && self.take(symbol)).then_some((operator, precedence))
    }

    fn operand(&mut self) -> ParseResult<Expr> {
        let place = self.next_place();
        let term = match self.rest.as_bytes() {
            [b'-', ..] => return self.unary(UnaryOperator::Negate, place),
            [b'!', ..] => return self.unary(UnaryOperator::Not, place),
            [b'0'..=b'9', ..] => self.number()?,
            [b'"', ..] => self.quoted_template()?,
            [b'<', b'<', next, ..] if *next != b'<' => self.heredoc()?,
            [b'(', ..] => self.after_bracket(&place, Self::parenthesised)?,
            [b'[', ..] => self.after_bracket(&place, Self::tuple)?,
            [b'{', ..] => self.after_bracket(&place, Self::object)?,
            [b'$', b'{', ..] => {
                let detail = "\"${ }\" only works inside a string. Here, write the expression alone.";
                return Err(syntax_error("Syntax error", detail, place));
            }
            _ => match self.name("an expression")? {
                name if self.sees("(") || self.sees("::") => self.call(name, &place)?,
                name if name == "null" => self.node(ExprKind::Literal(Value::NULL), place.clone())?,
                name if name == "true" || name == "false" => {
                    self.node(ExprKind::Literal((name == "true").into()), place.clone())?
                }
                name => return self.steps().and_then(|steps| self.node(ExprKind::ScopeTraversal(name, steps), place)),
            },
        };
        let steps = self.steps()?;
        if steps.is_empty() { Ok(term) } else { self.node(ExprKind::RelativeTraversal(term, steps), place) }
    }

    /// Skips a constant or a bare key, but not the space after it.
    pub fn skip_constant(&mut self) -> ParseResult<()> {
        let place = self.next_place();
        match self.rest.as_bytes() {
            [b'-', ..] => {
                self.advance(1);
                self.skip_constant()
            }
            [b'0'..=b'9', ..] => self.number().map(drop),
            [b'"', ..] => self.quoted_template().map(drop),
            [b'<', b'<', ..] => self.heredoc().map(drop),
            [b'[', ..] => self.after_bracket(&place, Self::tuple).map(drop),
            [b'{', ..] => self.after_bracket(&place, Self::object).map(drop),
            _ => self.name("a constant").map(drop),
        }
    }

    fn after_bracket(
        &mut self,
        place: &Place,
        parse: fn(&mut Self, &Place) -> ParseResult<ExprKind>,
    ) -> ParseResult<Expr> {
        self.advance(1);
        let kind = self.bracketed(Newlines::Ignored, |parser| parse(parser, place))?;
        self.node(kind, place.clone())
    }

    fn unary(&mut self, operator: UnaryOperator, place: Place) -> ParseResult<Expr> {
        self.advance(1);
        let operand = self.nested(Self::operand)?;
        self.node(ExprKind::Unary(operator, operand), place)
    }

    fn number(&mut self) -> ParseResult<Expr> {
        self.number_of_length(number_length(self.rest))
    }

    fn number_of_length(&mut self, length: usize) -> ParseResult<Expr> {
        let place = self.place();
        match self.advance(length).parse::<Number>() {
            Ok(number) => self.node(ExprKind::Literal(number.into()), place),
            Err(_) => {
                let detail = "This is not a number, or is out of range. A version or an address goes in quotes.";
                Err(syntax_error("Invalid number", detail, place))
            }
        }
    }

    fn parenthesised(&mut self, opened: &Place) -> ParseResult<ExprKind> {
        let inner = self.expression()?;
        self.close(")", opened, "\")\"")?;
        Ok(ExprKind::Wrapped(inner))
    }

    fn tuple(&mut self, opened: &Place) -> ParseResult<ExprKind> {
        if self.eat_keyword("for") {
            return self.for_expression("]", opened);
        }
        let items = self.list("]")?;
        self.close("]", opened, "\",\" or \"]\"")?;
        Ok(ExprKind::Tuple(items))
    }

    /// Expressions between commas, up to but without `closer`.
    fn list(&mut self, closer: &str) -> ParseResult<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.sees(closer) && !self.rest.is_empty() {
            items.push(self.expression()?);
            if !self.eat(",") {
                break;
            }
        }
        Ok(items)
    }

    fn object(&mut self, opened: &Place) -> ParseResult<ExprKind> {
        if self.eat_keyword("for") {
            return self.for_expression("}", opened);
        }
        self.set_newlines(Newlines::Significant);
        let mut items = Vec::new();
        while !self.sees("}") && !self.rest.is_empty() {
            let key = self.object_key()?;
            if !self.eat(":") {
                self.expect("=", "after the key")?;
            }
            items.push((key, self.expression()?));
            if !self.eat(",") && !self.eat_line_break() {
                break;
            }
            self.skip_blank_lines();
        }
        self.close("}", opened, "a line break, \",\" or \"}\"")?;
        Ok(ExprKind::Object { items, allows_repeats: true })
    }

    /// A bare word is the key's text, even a word like `null`.
    fn object_key(&mut self) -> ParseResult<Expr> {
        let key = self.expression()?;
        Ok(match key.kind() {
            ExprKind::ScopeTraversal(word, steps) if steps.is_empty() => Expr::literal(word.as_str(), key.place()),
            ExprKind::Literal(value) if value.is_null() => Expr::literal("null", key.place()),
            _ => key,
        })
    }

    pub fn loop_head(&mut self) -> ParseResult<LoopHead> {
        let first = self.name("a name after \"for\"")?;
        let (key_name, value_name) =
            if self.eat(",") { (Some(first), self.name("a name for the value")?) } else { (None, first) };
        if !self.eat_keyword("in") {
            return Err(self.expected("\"in\""));
        }
        Ok(LoopHead { key_name, value_name, collection: self.expression()? })
    }

    fn for_expression(&mut self, closer: &str, opened: &Place) -> ParseResult<ExprKind> {
        let head = self.loop_head()?;
        self.expect(":", "after the collection")?;
        let mut for_expr = head.with_body(self.expression()?);
        if closer == "}" {
            self.expect("=>", "between the key and the value")?;
            for_expr.key = Some(std::mem::replace(&mut for_expr.value, self.expression()?));
            for_expr.groups = self.eat("...");
        }
        if self.eat_keyword("if") {
            for_expr.condition = Some(self.expression()?);
        }
        self.close(closer, opened, &format!("\"{closer}\" to end the \"for\" expression"))?;
        Ok(ExprKind::For(Box::new(for_expr)))
    }

    fn call(&mut self, first: Str, place: &Place) -> ParseResult<Expr> {
        let mut name = String::from(first);
        while self.eat("::") {
            name.extend(["::", &self.name("a function's name")?]);
        }
        self.expect("(", "after the function's name")?;
        let call = self.bracketed(Newlines::Ignored, |parser| {
            let arguments = parser.list(")")?;
            let expands_last = parser.eat("...");
            parser.close(")", place, "\",\" or \")\"")?;
            Ok(Call { name: name.into(), arguments, expands_last })
        })?;
        self.node(ExprKind::Call(call), place.clone())
    }

    fn steps(&mut self) -> ParseResult<Vec<Step>> {
        let mut steps = Vec::new();
        while self.sees("[") || self.sees_dot() {
            let place = self.place();
            self.count_node(&place)?;
            let kind = match self.advance(1) {
                "[" => self.index_or_splat(&place)?,
                _ if self.eat("*") => StepKind::Splat(self.dotted_steps()?),
                _ => self.dotted_step()?,
            };
            steps.push(Step { kind, place });
        }
        Ok(steps)
    }

    fn sees_dot(&mut self) -> bool {
        self.sees(".") && !self.sees("...")
    }

    fn index_or_splat(&mut self, opened: &Place) -> ParseResult<StepKind> {
        let key = self.bracketed(Newlines::Ignored, |parser| {
            let key = if parser.eat("*") { None } else { Some(parser.expression()?) };
            parser.close("]", opened, "\"]\"")?;
            Ok(key)
        })?;
        match key {
            Some(key) => Ok(StepKind::Index(key)),
            None => self.nested(Self::steps).map(StepKind::Splat),
        }
    }

    /// The steps that the legacy splat `.*` applies to each element, which are only those with a dot.
    fn dotted_steps(&mut self) -> ParseResult<Vec<Step>> {
        let mut steps = Vec::new();
        while self.sees_dot() {
            let place = self.place();
            self.count_node(&place)?;
            self.advance(1);
            steps.push(Step { kind: self.dotted_step()?, place });
        }
        Ok(steps)
    }

    fn dotted_step(&mut self) -> ParseResult<StepKind> {
        self.skip_space();
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        match &self.rest.as_bytes()[digits..] {
            _ if digits == 0 => self.name("an attribute's name").map(StepKind::Attribute),
            [b'.', b'0'..=b'9', ..] => {
                Err(syntax_error("Invalid index", "Two indexes in a row need brackets, as in [0][1].", self.place()))
            }
            _ => self.number_of_length(digits).map(StepKind::Index),
        }
    }
}

pub fn number_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        length += match &text.as_bytes()[length..] {
            [b'0'..=b'9', ..] => 1,
            [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] | [b'.', b'e' | b'E', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
    }
}
