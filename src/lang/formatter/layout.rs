//! The spaces of a file: indentation, those between tokens, and the columns of `=` signs and comments.

use unicode_segmentation::UnicodeSegmentation;

use super::tokens::{Kind, Token};

const INDENT: usize = 2;

/// A line in up to three columns. A heredoc counts as part of the line that it starts on.
struct Line<'a> {
    /// What has been laid out so far.
    text: String,
    /// From the `=` on, if the value ends on this line.
    assignment: Option<String>,
    /// The comment after the code.
    comment: Option<&'a str>,
    line_break: &'a str,
}

pub fn write(tokens: &[Token]) -> String {
    let mut indentation = Indentation::default();
    let mut lines: Vec<Line> =
        tokens.split_inclusive(Token::ends_line).map(|tokens| Line::new(tokens, &mut indentation)).collect();
    append_column(&mut lines, |line| line.assignment.as_deref());
    append_column(&mut lines, |line| line.comment);
    lines.iter().flat_map(|line| [&line.text, line.line_break]).collect()
}

impl<'a> Line<'a> {
    fn new(tokens: &[Token<'a>], indentation: &mut Indentation) -> Self {
        let (code, comment, line_break) = match tokens {
            [code @ .., last] if last.kind == Kind::LineBreak => (code, None, last.text),
            [code @ .., last] if last.is_comment() && !code.is_empty() => (code, Some(last.text), ""),
            _ => (tokens, None, ""),
        };
        let sign = code.iter().skip(1).position(|token| token.is("=")).map(|after_first| after_first + 1);
        let (start, assignment) = match sign.map(|sign| code.split_at(sign)) {
            Some((name, assignment)) if nesting(assignment) == 0 => (name, Some(spaced(assignment))),
            _ => (code, None),
        };
        let margin = if code.is_empty() { 0 } else { INDENT * indentation.level_of_next_line(nesting(code)) };
        Self { text: " ".repeat(margin) + &spaced(start), assignment, comment, line_break }
    }
}

fn nesting(tokens: &[Token]) -> isize {
    tokens.iter().map(Token::nesting).sum()
}

/// For each level of indentation, how many brackets its line has left open. So `f({` indents only once.
#[derive(Default)]
struct Indentation(Vec<isize>);

impl Indentation {
    fn level_of_next_line(&mut self, mut opened: isize) -> usize {
        while opened < 0
            && let Some(open) = self.0.pop()
        {
            opened += open;
            if opened > 0 {
                self.0.push(opened);
                return self.0.len();
            }
        }
        let level = self.0.len();
        if opened > 0 {
            self.0.push(opened);
        }
        level
    }
}

/// Appends a column to the lines that have it. Neighbours start theirs at the same place.
fn append_column<'a>(lines: &mut [Line<'a>], column: impl for<'l> Fn(&'l Line<'a>) -> Option<&'l str>) {
    let width = |line: &Line| line.text.graphemes(true).count();
    for neighbours in lines.split_mut(|line| column(line).is_none()) {
        let widest = neighbours.iter().map(width).max().unwrap_or(0);
        for line in neighbours {
            let cell = " ".repeat(1 + widest - width(line)) + column(line).unwrap_or_default();
            line.text += &cell;
        }
    }
}

fn spaced(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        let has_space = match &tokens[..at] {
            [] => false,
            [earlier @ .., left] => is_spaced(earlier.last(), left, token),
        };
        text.extend([if has_space { " " } else { "" }, token.text]);
    }
    text
}

/// Whether a space stands between `left` and `right`. The first rule that fits decides.
fn is_spaced(earlier: Option<&Token>, left: &Token, right: &Token) -> bool {
    use Kind::{Name, Number, SequenceEnd, SequenceStart, TemplateEnd, TemplateStart, Text};

    let is_in_template = matches!(left.kind, TemplateStart | Text)
        || matches!(right.kind, TemplateEnd | Text)
        || left.kind == SequenceEnd && right.kind == SequenceStart;
    let is_call = left.kind == Name && right.is("(") || left.is("::") || right.is("::");
    let is_index = right.is("[") && (matches!(left.kind, Name | Number) || left.nesting() < 0);
    if is_in_template || is_call || left.is(".") || [".", ",", "..."].iter().any(|sign| right.is(sign)) {
        false
    } else if left.is(",") || left.is("in") && earlier.is_some_and(|earlier| earlier.kind == Name) {
        true
    } else if is_index || left.is("!") {
        false
    } else if left.is("-") {
        // After an operand it subtracts, and anywhere else it negates.
        let precedes_operand = |token: &Token| {
            token.kind == Kind::Open || token.kind == Kind::Sign && ![".", "...", "=>"].contains(&token.text)
        };
        !earlier.is_none_or(precedes_operand)
    } else if left.is("{") || right.is("}") {
        !(left.is("{") && right.is("}"))
    } else if left.kind == SequenceStart && right.is("{") || left.is("}") && right.kind == SequenceEnd {
        true
    } else {
        left.nesting() <= 0 && right.nesting() >= 0
    }
}
