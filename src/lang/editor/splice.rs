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

    /// Puts `text` on a line of its own, before the block's first item.
    pub fn add_argument(&self, block: &Block, text: &str) -> Result<Splice> {
        let first = block.body.items.first().map(|item| item.place()).filter(|place| place.file == *self.file);
        let start = first.map(|place| self.offset(&place)).transpose()?;
        match start.and_then(|start| Some((start, self.indent_at(start)?))) {
            Some((start, indent)) => Ok((start..start, format!("{text}{}{indent}", self.newline()))),
            None => Err(EditError::Block(block.place.clone())),
        }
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
