//! HCL's grammar of templates: quoted strings, heredocs and template files.
//!
//! A template is first cut into pieces, with text cut again at each line break. That matters: a `~`
//! strips only the piece beside it, and a heredoc's indentation is measured after that.

use super::expression::LoopHead;
use super::parser::{Newlines, ParseResult, Parser, is_identifier, unclosed};
use super::source::syntax_error;
use super::{Expr, ExprKind, NodeBudget};
use crate::model::Place;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form<'a> {
    Quoted,
    Heredoc { marker: &'a str },
    Bare,
}

enum Piece {
    Text(String),
    Interpolation(Expr),
    If(Expr),
    For(LoopHead),
    /// `else`, `endif` or `endfor`
    End(&'static str),
}

type Pieces = Vec<(Piece, Place)>;
type Remaining = std::iter::Peekable<std::vec::IntoIter<(Piece, Place)>>;

impl Parser<'_> {
    pub fn quoted_template(&mut self) -> ParseResult<Expr> {
        let place = self.place();
        self.advance(1);
        let pieces = self.pieces(Form::Quoted, &place)?;
        self.assemble(pieces, place)
    }

    pub fn bare_template(&mut self) -> ParseResult<Expr> {
        let place = self.place();
        let pieces = self.pieces(Form::Bare, &place)?;
        self.assemble(pieces, place)
    }

    pub fn heredoc(&mut self) -> ParseResult<Expr> {
        let place = self.place();
        self.advance(2);
        let indented = self.take("-");
        let marker = self.rest.lines().next().unwrap_or_default();
        self.advance(marker.len());
        if self.rest.starts_with('\r') {
            self.first_heredoc_with_crlf.get_or_insert(place.clone());
        }
        if !is_identifier(marker) || !self.take_line_break() {
            let detail = "A heredoc starts with << or <<-, a word, and then at once the end of the line.";
            return Err(syntax_error("Invalid heredoc", detail, place));
        }
        let mut pieces = self.pieces(Form::Heredoc { marker }, &place)?;
        if indented {
            remove_indentation(&mut pieces);
        }
        self.assemble(pieces, place)
    }

    fn pieces(&mut self, form: Form, opened: &Place) -> ParseResult<Pieces> {
        let mut pieces = Pieces::new();
        let (mut strips_next, mut starts_line) = (false, true);
        while !self.take_end(form, starts_line, opened)? {
            let place = self.place();
            let piece = if self.rest.starts_with("${") || self.rest.starts_with("%{") {
                let is_directive = self.advance(2) == "%{";
                if self.take("~")
                    && let Some((Piece::Text(text), _)) = pieces.last_mut()
                {
                    text.truncate(text.trim_end().len());
                }
                let piece;
                (piece, strips_next) = self.sequence(is_directive, &place)?;
                starts_line = false;
                piece
            } else {
                let text = self.text(form)?;
                starts_line = text.ends_with('\n');
                Piece::Text(if std::mem::take(&mut strips_next) { text.trim_start().into() } else { text })
            };
            self.count_node(&place)?;
            pieces.push((piece, place));
        }
        Ok(pieces)
    }

    fn take_end(&mut self, form: Form, starts_line: bool, opened: &Place) -> ParseResult<bool> {
        match form {
            Form::Bare => Ok(self.rest.is_empty()),
            Form::Quoted if self.rest.is_empty() || self.rest.starts_with(['\n', '\r']) => {
                let detail = "This string has no closing straight quote (\") on its line. \
                              For text of several lines, use \\n or a heredoc.";
                Err(syntax_error("Unterminated string", detail, opened.clone()))
            }
            Form::Quoted => Ok(self.take("\"")),
            Form::Heredoc { .. } if self.rest.is_empty() => Err(unclosed("marker on a line of its own.", opened)),
            Form::Heredoc { marker } => match starts_line.then(|| self.rest.lines().next()).flatten() {
                Some(line) if line.trim() == marker => Ok(self.take(line)),
                _ => Ok(false),
            },
        }
    }

    /// Text, up to the next sequence or through the end of the line.
    fn text(&mut self, form: Form) -> ParseResult<String> {
        let quoted = form == Form::Quoted;
        let mut text = String::new();
        loop {
            let is_special =
                |byte| matches!(byte, b'$' | b'%' | b'\n') || quoted && matches!(byte, b'"' | b'\\' | b'\r');
            text.push_str(self.advance(self.rest.bytes().position(is_special).unwrap_or(self.rest.len())));
            match self.rest.as_bytes() {
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => text.push_str(&self.advance(3)[1..]),
                [b'$' | b'%', b'{', ..] => return Ok(text),
                [b'$' | b'%', ..] => text.push_str(self.advance(1)),
                [b'\\', ..] => text.push(self.escape()?),
                [b'\n', ..] if !quoted => return Ok(text + self.advance(1)),
                _ => return Ok(text),
            }
        }
    }

    fn escape(&mut self) -> ParseResult<char> {
        let code_point = |digits: usize| {
            let hex = self.rest.get(2..2 + digits).filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
            Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, 2 + digits))
        };
        let escaped = match self.rest.as_bytes().get(1) {
            Some(b'n') => Some(('\n', 2)),
            Some(b'r') => Some(('\r', 2)),
            Some(b't') => Some(('\t', 2)),
            Some(b'"') => Some(('"', 2)),
            Some(b'\\') => Some(('\\', 2)),
            Some(b'u') => code_point(4),
            Some(b'U') => code_point(8),
            _ => None,
        };
        let detail = r#"The escapes are \n, \r, \t, \", \uNNNN and \UNNNNNNNN. Write a backslash as \\."#;
        let (character, length) = escaped.ok_or_else(|| syntax_error("Invalid escape", detail, self.place()))?;
        self.advance(length);
        Ok(character)
    }

    /// The inside of `${ }` or `%{ }`, and whether it ends with a `~`.
    fn sequence(&mut self, is_directive: bool, opened: &Place) -> ParseResult<(Piece, bool)> {
        self.bracketed(Newlines::Ignored, |parser| {
            let piece = if is_directive { parser.directive()? } else { Piece::Interpolation(parser.expression()?) };
            let strips = parser.eat("~}");
            if !strips {
                parser.close("}", opened, "\"}\" (to keep ${ or %{ as text, write $${ or %%{)")?;
            }
            Ok((piece, strips))
        })
    }

    fn directive(&mut self) -> ParseResult<Piece> {
        if self.eat_keyword("if") {
            return self.expression().map(Piece::If);
        }
        if self.eat_keyword("for") {
            return self.loop_head().map(Piece::For);
        }
        let end = ["else", "endif", "endfor"].into_iter().find(|word| self.eat_keyword(word));
        end.map(Piece::End)
            .ok_or_else(|| self.expected("if, else, endif, for or endfor (to keep %{ as text, write %%{)"))
    }

    fn assemble(&mut self, pieces: Pieces, place: Place) -> ParseResult<Expr> {
        if let [(Piece::Interpolation(only), _)] = &pieces[..] {
            return self.node(ExprKind::Wrapped(only.clone()), place);
        }
        let mut remaining = pieces.into_iter().peekable();
        let template = self.parts(&mut remaining, place)?;
        match remaining.next() {
            Some((_, place)) => Err(syntax_error("Unexpected directive", "No \"if\" or \"for\" is open here.", place)),
            None => Ok(template),
        }
    }

    /// The template of the pieces before the next end directive.
    fn parts(&mut self, remaining: &mut Remaining, place: Place) -> ParseResult<Expr> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        while let Some((piece, at)) = remaining.next_if(|(piece, _)| !matches!(piece, Piece::End(_))) {
            let part = match piece {
                Piece::Interpolation(value) => value,
                Piece::If(condition) => self.nested(|parser| parser.if_directive(condition, remaining, at))?,
                Piece::For(head) => self.nested(|parser| parser.for_directive(head, remaining, at))?,
                Piece::Text(more) => {
                    text.push_str(&more);
                    continue;
                }
                Piece::End(_) => break,
            };
            if !text.is_empty() {
                parts.push(Expr::literal(std::mem::take(&mut text), place.clone()));
            }
            parts.push(part);
        }
        if parts.is_empty() {
            return Ok(Expr::literal(text, place));
        }
        parts.extend((!text.is_empty()).then(|| Expr::literal(text, place.clone())));
        self.node(ExprKind::Template(parts), place)
    }

    fn if_directive(&mut self, condition: Expr, remaining: &mut Remaining, place: Place) -> ParseResult<Expr> {
        let when_true = self.parts(remaining, place.clone())?;
        let has_else = take_directive(remaining, "else");
        let when_false =
            if has_else { self.parts(remaining, place.clone())? } else { Expr::literal("", place.clone()) };
        if !take_directive(remaining, "endif") {
            return Err(unclosed("%{ endif }.", &place));
        }
        self.node(ExprKind::Conditional { condition, when_true, when_false }, place)
    }

    fn for_directive(&mut self, head: LoopHead, remaining: &mut Remaining, place: Place) -> ParseResult<Expr> {
        let body = self.parts(remaining, place.clone())?;
        if !take_directive(remaining, "endfor") {
            return Err(unclosed("%{ endfor }.", &place));
        }
        self.node(ExprKind::TemplateFor(Box::new(head.with_body(body))), place)
    }
}

fn take_directive(remaining: &mut Remaining, word: &str) -> bool {
    remaining.next_if(|(piece, _)| matches!(piece, Piece::End(found) if *found == word)).is_some()
}

/// Removes from each line as much indentation as the least indented has. Blank lines stay as they are.
fn remove_indentation(pieces: &mut Pieces) {
    let mut line_starts = Vec::new();
    let mut starts_line = true;
    for (piece, _) in pieces {
        let Piece::Text(text) = piece else {
            if starts_line {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if std::mem::replace(&mut starts_line, ends_line) && !(ends_line && text.trim().is_empty()) {
            line_starts.push(text);
        }
    }
    let indentation = |text: &str| text.chars().take_while(|character| character.is_whitespace()).count();
    let least = line_starts.iter().map(|text| indentation(text)).min().unwrap_or(0);
    for text in line_starts {
        text.drain(..text.chars().take(least).map(char::len_utf8).sum::<usize>());
    }
}

/// The expression for a string of JSON or YAML.
pub fn json_or_yaml_string(text: &str, place: Place, node_budget: &mut NodeBudget) -> Expr {
    if !text.contains("${") && !text.contains("%{") {
        return Expr::literal(text, place);
    }
    let template = Parser::of_string(text, &place, node_budget).bare_template().map_err(Box::new);
    Expr::new(ExprKind::MaybeTemplate { text: text.into(), template }, place)
}
