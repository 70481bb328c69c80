//! Cuts a file that is known to be valid into tokens.

use crate::lang::syntax::{identifier_length, number_length};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// An operator or a separator.
    Sign,
    /// `(`, `[` or `{`
    Open,
    Close,
    /// The opening quote of a string, or the first line of a heredoc.
    TemplateStart,
    TemplateEnd,
    /// A template's own text, line breaks included.
    Text,
    /// `${` or `%{`, with its `~`.
    SequenceStart,
    SequenceEnd,
    LineBreak,
    /// It includes its line break.
    LineComment,
    InlineComment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

impl Token<'_> {
    /// Whether it is this sign, bracket or word, and not part of a template's text.
    pub fn is(&self, text: &str) -> bool {
        self.text == text && matches!(self.kind, Kind::Name | Kind::Sign | Kind::Open | Kind::Close)
    }

    pub fn ends_line(&self) -> bool {
        self.kind == Kind::LineBreak || self.kind == Kind::LineComment && self.text.ends_with('\n')
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.kind, Kind::LineComment | Kind::InlineComment)
    }

    /// How many brackets it opens, or closes if negative.
    pub fn nesting(&self) -> isize {
        match self.kind {
            Kind::Open | Kind::SequenceStart => 1,
            Kind::Close | Kind::SequenceEnd => -1,
            _ => 0,
        }
    }
}

/// What is open at some point of the file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within<'a> {
    Brackets,
    Sequence,
    Quotes,
    Heredoc { marker: &'a str },
}

pub fn scan(mut rest: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut open) = (Vec::<Token>::new(), Vec::new());
    loop {
        let within = open.last().copied();
        let is_code = !matches!(within, Some(Within::Quotes | Within::Heredoc { .. }));
        if is_code {
            rest = rest.trim_start_matches([' ', '\t']);
        }
        if rest.is_empty() {
            return tokens;
        }
        let (kind, length) = match within {
            Some(Within::Quotes) if rest.starts_with('"') => (Kind::TemplateEnd, 1),
            Some(Within::Quotes) => in_template(rest, true),
            Some(Within::Heredoc { marker }) => match rest.lines().next() {
                Some(line) if line.trim() == marker && tokens.last().is_some_and(|last| last.text.ends_with('\n')) => {
                    (Kind::TemplateEnd, line.len())
                }
                _ => in_template(rest, false),
            },
            _ => in_code(rest, within == Some(Within::Sequence)),
        };
        let text;
        (text, rest) = rest.split_at(length);
        match kind {
            Kind::Open => open.push(Within::Brackets),
            Kind::SequenceStart => open.push(Within::Sequence),
            Kind::TemplateStart if text == "\"" => open.push(Within::Quotes),
            Kind::TemplateStart => open.push(Within::Heredoc { marker: text.trim_start_matches(['<', '-']).trim() }),
            Kind::Close | Kind::SequenceEnd | Kind::TemplateEnd => _ = open.pop(),
            _ => {}
        }
        tokens.push(Token { kind, text });
    }
}

fn in_code(rest: &str, is_in_sequence: bool) -> (Kind, usize) {
    let line = || rest.find('\n').map_or(rest.len(), |end| end + 1);
    match rest.as_bytes() {
        [b'\n', ..] | [b'\r', b'\n', ..] => (Kind::LineBreak, line()),
        [b'#', ..] | [b'/', b'/', ..] => (Kind::LineComment, line()),
        [b'/', b'*', ..] => (Kind::InlineComment, rest[2..].find("*/").map_or(rest.len(), |inside| inside + 4)),
        [b'"', ..] => (Kind::TemplateStart, 1),
        [b'<', b'<', ..] => (Kind::TemplateStart, line()),
        [b'~', b'}', ..] => (Kind::SequenceEnd, 2),
        [b'}', ..] if is_in_sequence => (Kind::SequenceEnd, 1),
        [b'(' | b'[' | b'{', ..] => (Kind::Open, 1),
        [b')' | b']' | b'}', ..] => (Kind::Close, 1),
        [b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
        [b'.', b'.', b'.', ..] => (Kind::Sign, 3),
        [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => (Kind::Sign, 2),
        [first @ (b'&' | b'|' | b':'), second, ..] if first == second => (Kind::Sign, 2),
        _ => match identifier_length(rest) {
            0 => (Kind::Sign, rest.ceil_char_boundary(1)),
            length => (Kind::Name, length),
        },
    }
}

/// The start of a sequence, or else text up to the next one or through the end of the line.
fn in_template(rest: &str, is_quoted: bool) -> (Kind, usize) {
    let mut length = 0;
    loop {
        length += match &rest.as_bytes()[length..] {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [b'$' | b'%', b'{', b'~', ..] if length == 0 => return (Kind::SequenceStart, 3),
            [b'$' | b'%', b'{', ..] if length == 0 => return (Kind::SequenceStart, 2),
            [b'$' | b'%', b'{', ..] | [] => return (Kind::Text, length),
            [b'"', ..] if is_quoted => return (Kind::Text, length),
            [b'\\', _, ..] if is_quoted => 2,
            [b'\n', ..] => return (Kind::Text, length + 1),
            _ => 1,
        };
    }
}
