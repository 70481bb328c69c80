//! Where in a file's text an item starts and ends, and how its neighbours are laid out.

use std::ops::Range;

use super::error::{EditError, Result};
use crate::lang::syntax::{Block, Expr, ExprKind, UnaryOperator, constant_length, offset_of};
use crate::model::{FilePath, Place};

const BLANK: [char; 2] = [' ', '\t'];

/// Text that takes the place of a range of a file.
pub(super) type Splice = (Range<usize>, String);

pub(super) struct Source<'a> {
    pub file: &'a FilePath,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn replace(&self, old: &Expr, new: String) -> Result<Splice> {
        Ok((self.extent(old)?, new))
    }

    pub fn remove_item(&self, item: &Expr) -> Result<Splice> {
        self.remove(&item.place(), item)
    }

    /// Removes everything from `start` to the end of `value`, with its comma. Lines that hold nothing else go too.
    pub fn remove(&self, start: &Place, value: &Expr) -> Result<Splice> {
        let (start, end) = (self.offset(start)?, self.extent(value)?.end);
        let after = self.text[end..].trim_start_matches(BLANK);
        let rest = after.strip_prefix(',').unwrap_or(after).trim_start_matches(BLANK);
        let ends_line = rest.starts_with(['\r', '\n', '#']) || rest.starts_with("//") || rest.is_empty();
        let range = match self.indent_at(start) {
            Some(indent) if ends_line => start - indent.len()..self.line_end(end),
            _ if after.starts_with(',') => start..self.text.len() - rest.len(),
            _ => {
                let before = self.text[..start].trim_end_matches(BLANK);
                before.strip_suffix(',').unwrap_or(before).len()..end
            }
        };
        Ok((range, String::new()))
    }

    /// Puts `text` into a tuple, so that it has `position` items before it.
    pub fn add_item(&self, tuple: &Expr, items: &[Expr], position: usize, text: &str) -> Result<Splice> {
        let Some(neighbour) = items.get(position).or(items.last()) else {
            return self.replace(tuple, format!("[{text}]"));
        };
        let start = self.offset(&neighbour.place())?;
        let gap = self.indent_at(start).map_or(" ".to_owned(), |indent| format!("{}{indent}", self.newline()));
        if position < items.len() {
            return Ok((start..start, format!("{text},{gap}")));
        }
        let end = self.extent(literal(neighbour)?)?.end;
        match self.text[start..].starts_with("<<") {
            // No comma may follow a heredoc's closing word.
            true => Err(EditError::Computed(neighbour.place())),
            false => Ok((end..end, format!(",{gap}{text}"))),
        }
    }

    /// Puts `text` after an object's last entry, or before that entry where its end is hard to find.
    pub fn add_entry(&self, object: &Expr, entries: &[(Expr, Expr)], text: &str) -> Result<Splice> {
        let Some((key, value)) = entries.last() else { return self.replace(object, format!("{{ {text} }}")) };
        let start = self.offset(&key.place())?;
        let end = literal(value).and_then(|value| self.extent(value)).map(|extent| extent.end);
        let closes_on = |end: usize| {
            self.text[end..self.line_end(end)].trim_start_matches([' ', '\t', ',']).starts_with(['}', '/'])
        };
        Ok(match (self.indent_at(start), end) {
            (Some(indent), Ok(end)) if !closes_on(end) => {
                (self.line_end(end)..self.line_end(end), format!("{indent}{text}{}", self.newline()))
            }
            (Some(indent), _) => (start..start, format!("{text}{}{indent}", self.newline())),
            (None, Ok(end)) if !self.text[start..end].contains('\n') => (end..end, format!(", {text}")),
            (None, _) => (start..start, format!("{text}, ")),
        })
    }

    /// Adds whole `lines` to a block: an argument before its first item, and blocks before its closing brace.
    pub fn add_to_block(&self, block: &Block, lines: &str) -> Result<Splice> {
        let unplaced = || EditError::Block(block.place.clone());
        let header = self.offset(&block.place)?;
        let outer = self.indent_at(header).ok_or_else(unplaced)?;
        let first = block.body.items.first().map(|item| item.place()).filter(|place| place.file == *self.file);
        let first = first.map(|place| self.offset(&place)).transpose()?;
        let Some((start, indent)) = first.and_then(|start| Some((start, self.indent_at(start)?))) else {
            // The block is empty, or all on one line.
            let line = self.text[header..self.line_end(header)].trim_end();
            let open = header + line.find('{').ok_or_else(unplaced)? + 1;
            let inside = self.text[open..header + line.len()].trim();
            let (inside, closing) = match inside.strip_suffix('}') {
                Some(inside) => (inside.trim(), format!("{}{outer}}}", self.newline())),
                None if first.is_none() && !inside.starts_with('}') => (inside, String::new()),
                None => return Err(unplaced()),
            };
            let body = self.indented(format!("{inside}\n{lines}").trim_start(), &format!("{outer}  "));
            return Ok((open..header + line.len(), format!("{}{}{closing}", self.newline(), body.trim_end())));
        };
        let (text, is_block) = (self.indented(lines, indent), !lines.lines().next().is_some_and(|it| it.contains('=')));
        // In a heredoc, a line that looks like the closing brace may be none.
        let end = self.text[start..].find(&format!("\n{outer}}}")).map(|at| start + at + 1);
        Ok(match end.filter(|end| is_block && indent != outer && !self.text[start..*end].contains("<<")) {
            Some(end) => (end..end, format!("{}{text}", self.newline())),
            None => (start - indent.len()..start - indent.len(), text),
        })
    }

    pub fn append(&self, lines: &str) -> Splice {
        let gap = self.newline().repeat(if self.text.ends_with('\n') { 1 } else { 2 });
        (self.text.len()..self.text.len(), gap + &self.indented(lines, ""))
    }

    /// Whether the file has these lines in a row, however they are indented.
    pub fn has_lines(&self, lines: &str) -> bool {
        let [all, wanted] = [self.text, lines].map(|text| Vec::from_iter(text.lines().map(str::trim)));
        all.windows(wanted.len().max(1)).any(|window| window == wanted)
    }

    /// `text` as a heredoc with the same word and indents, if `old` is one and a heredoc can hold exactly that text.
    pub fn heredoc_like(&self, old: &Expr, text: &str) -> Option<String> {
        let written = &self.text[self.extent(old).ok()?];
        let (opening, rest) = written.strip_prefix("<<")?.split_once('\n')?;
        let word = opening.trim_start_matches('-').trim_end();
        let is_plain = |line: &str| line.trim() != word && !line.contains(|it: char| it.is_control() && it != '\t');
        if !text.ends_with('\n') || !text.lines().all(is_plain) {
            return None;
        }
        let indent_of = |line: &str| line.len() - line.trim_start_matches(BLANK).len();
        let is_filled = |line: &&str| !line.trim().is_empty();
        let (body, closing) = rest.trim_end().rsplit_once('\n').unwrap_or(("", rest.trim_end()));
        // `<<-` takes away the smallest indent of all lines, and with it any that the text itself has.
        let is_indented = opening.starts_with('-') && text.lines().filter(is_filled).any(|line| indent_of(line) == 0);
        let indent = body.lines().filter(is_filled).min_by_key(|line| indent_of(line)).filter(|_| is_indented);
        let indent = indent.map_or("", |line| &line[..indent_of(line)]);
        let escaped = text.replace("${", "$${").replace("%{", "%%{");
        let lines = escaped.split_inclusive('\n').flat_map(|line| [if is_filled(&line) { indent } else { "" }, line]);
        let (dash, after) = (if is_indented { "-" } else { "" }, &written[written.trim_end().len()..]);
        Some(format!("<<{dash}{word}{}{}{closing}{after}", self.newline(), String::from_iter(lines)))
    }

    fn indented(&self, lines: &str, indent: &str) -> String {
        let line = |line: &str| format!("{}{line}{}", if line.is_empty() { "" } else { indent }, self.newline());
        lines.lines().map(line).collect()
    }

    pub fn lines_around(&self, range: &Range<usize>) -> &str {
        &self.text[self.line_start(range.start)..self.line_end(range.end.saturating_sub(1).max(range.start))]
    }

    fn offset(&self, place: &Place) -> Result<usize> {
        offset_of(self.text, place).ok_or_else(|| EditError::Unexpected(place.clone()))
    }

    fn extent(&self, literal: &Expr) -> Result<Range<usize>> {
        let start = self.offset(&literal.place())?;
        let length =
            constant_length(&self.text[start..], self.file).ok_or_else(|| EditError::Computed(literal.place()))?;
        Ok(start..start + length)
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text.as_bytes()[..offset].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)
    }

    /// The offset just past the line break that ends the line of `offset`.
    fn line_end(&self, offset: usize) -> usize {
        self.text.as_bytes()[offset..]
            .iter()
            .position(|byte| *byte == b'\n')
            .map_or(self.text.len(), |at| offset + at + 1)
    }

    /// What stands before `offset` on its line, if that is all blank.
    fn indent_at(&self, offset: usize) -> Option<&str> {
        Some(&self.text[self.line_start(offset)..offset]).filter(|before| before.trim_matches(BLANK).is_empty())
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }
}

/// `expression`, if it is written out in full.
pub(super) fn literal(expression: &Expr) -> Result<&Expr> {
    let is_literal = match expression.kind() {
        ExprKind::Literal(_) => true,
        ExprKind::Unary(UnaryOperator::Negate, operand) => operand.as_literal().is_some(),
        ExprKind::Template(parts) => parts.iter().all(|part| part.as_literal().is_some()),
        ExprKind::Tuple(items) => items.iter().all(|item| literal(item).is_ok()),
        ExprKind::Object { items, .. } => items.iter().all(|(key, value)| literal(key).and(literal(value)).is_ok()),
        _ => false,
    };
    if is_literal { Ok(expression) } else { Err(EditError::Computed(expression.place())) }
}
