//! The cursor that the parts of HCL's grammar share.
//!
//! There is no separate scanner: what a character means depends on whether it stands in a template,
//! and whether a line break counts depends on the brackets around it.

use unicode_ident::{is_xid_continue, is_xid_start};

use super::source::{Locator, stray_character, syntax_error};
use super::{Expr, ExprKind, NodeBudget};
use crate::lang::limits;
use crate::model::{Diagnostic, FilePath, Place, Str};

pub type ParseResult<T> = Result<T, Diagnostic>;

pub struct Parser<'a> {
    /// What is still to be read.
    pub rest: &'a str,
    pub first_heredoc_with_crlf: Option<Place>,
    origin: Origin<'a>,
    newlines: Newlines,
    depth: usize,
    node_budget: &'a mut NodeBudget,
}

enum Origin<'a> {
    File(Locator<'a>),
    /// Inside a string, escapes shift the columns, so everything gets the place of the whole string.
    String(Place),
}

/// Whether a line break ends an item, as in a body, or is only space, as inside brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Newlines {
    Significant,
    Ignored,
}

impl<'a> Parser<'a> {
    pub fn of_file(text: &'a str, file: &FilePath, node_budget: &'a mut NodeBudget) -> Self {
        Self::new(text, Origin::File(Locator::new(text, file)), Newlines::Significant, node_budget)
    }

    pub fn of_string(text: &'a str, place: &Place, node_budget: &'a mut NodeBudget) -> Self {
        Self::new(text, Origin::String(place.clone()), Newlines::Ignored, node_budget)
    }

    fn new(text: &'a str, origin: Origin<'a>, newlines: Newlines, node_budget: &'a mut NodeBudget) -> Self {
        Self { rest: text, first_heredoc_with_crlf: None, origin, newlines, depth: 0, node_budget }
    }

    pub fn place(&mut self) -> Place {
        match &mut self.origin {
            Origin::File(locator) => locator.place(locator.text.len() - self.rest.len()),
            Origin::String(place) => place.clone(),
        }
    }

    /// The place of whatever comes after the spaces.
    pub fn next_place(&mut self) -> Place {
        self.skip_space();
        self.place()
    }

    pub fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    /// Takes `text` if it comes next, with no space before it.
    pub fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_line_break(&mut self) -> bool {
        self.take("\n") || self.take("\r\n")
    }

    /// Skips spaces and comments, and line breaks where they mean nothing.
    pub fn skip_space(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b' ' | b'\t', ..] => 1,
                [b'\n', ..] | [b'\r', b'\n', ..] if self.newlines == Newlines::Ignored => 1,
                [b'#', ..] | [b'/', b'/', ..] => self.rest.find(['\r', '\n']).unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => match self.rest[2..].find("*/") {
                    Some(length) => length + 4,
                    None => return,
                },
                _ => return,
            };
            self.advance(length);
        }
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat_line_break() {}
    }

    pub fn sees(&mut self, token: &str) -> bool {
        self.skip_space();
        self.rest.starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.skip_space();
        self.take(token)
    }

    pub fn eat_line_break(&mut self) -> bool {
        self.skip_space();
        self.take_line_break()
    }

    pub fn expect(&mut self, token: &str, purpose: &str) -> ParseResult<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("\"{token}\" {purpose}"))) }
    }

    /// Takes the bracket that closes the one at `opened`.
    pub fn close(&mut self, bracket: &str, opened: &Place, wanted: &str) -> ParseResult<()> {
        match self.eat(bracket) {
            true => Ok(()),
            false if self.rest.is_empty() => Err(unclosed(bracket, opened)),
            false => Err(self.expected(wanted)),
        }
    }

    pub fn identifier(&mut self) -> Option<Str> {
        self.skip_space();
        let length = identifier_length(self.rest);
        (length > 0).then(|| self.advance(length).into())
    }

    pub fn name(&mut self, wanted: &str) -> ParseResult<Str> {
        self.identifier().ok_or_else(|| self.expected(wanted))
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.sees(keyword) && identifier_length(self.rest) == keyword.len() && self.take(keyword)
    }

    /// Parses one level of nesting, within the limit on depth.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth >= limits::NESTING {
            return Err(limits::too_deeply_nested().at(self.place()));
        }
        self.depth += 1;
        let parsed = limits::with_stack(|| parse(self));
        self.depth -= 1;
        parsed
    }

    /// Parses what stands between brackets, the closing one included.
    pub fn bracketed<T>(
        &mut self,
        newlines: Newlines,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        let outer = std::mem::replace(&mut self.newlines, newlines);
        let parsed = self.nested(parse);
        self.newlines = outer;
        parsed
    }

    pub fn set_newlines(&mut self, newlines: Newlines) {
        self.newlines = newlines;
    }

    pub fn count_node(&mut self, place: &Place) -> ParseResult<()> {
        self.node_budget.spend(1, place)
    }

    pub fn node(&mut self, kind: ExprKind, place: Place) -> ParseResult<Expr> {
        self.count_node(&place)?;
        Ok(Expr::new(kind, place))
    }

    /// The error for finding something else than `wanted` here.
    pub fn expected(&mut self, wanted: &str) -> Diagnostic {
        let place = self.next_place();
        let found = match self.rest.chars().next() {
            None => "the end of the text".into(),
            Some(_) if self.rest.starts_with('\n') || self.rest.starts_with("\r\n") => "the end of the line".into(),
            Some(_) if self.rest.starts_with("/*") => return unclosed("*/", &place),
            Some(_) if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| self.rest.starts_with(mark)) => {
                return syntax_error("Unresolved merge conflict", "This line is a conflict marker.", place);
            }
            Some(character) => match stray_character(character) {
                Some(detail) => return syntax_error("Invalid character", detail, place),
                None if character == '"' => "a string".into(),
                None if character.is_ascii_digit() => "a number".into(),
                None if character.is_ascii_punctuation() => format!("\"{character}\""),
                None if is_xid_start(character) => "a name".into(),
                None => format!("the character U+{:04X}", u32::from(character)),
            },
        };
        syntax_error("Syntax error", format!("Expected {wanted}, but found {found}."), place)
    }
}

pub fn unclosed(closer: &str, opened: &Place) -> Diagnostic {
    syntax_error("Never closed", format!("What starts here has no closing {closer}"), opened.clone())
}

pub fn identifier_length(text: &str) -> usize {
    if !text.starts_with(|first| first == '_' || is_xid_start(first)) {
        return 0;
    }
    text.find(|character| character != '-' && !is_xid_continue(character)).unwrap_or(text.len())
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && identifier_length(text) == text.len()
}
