//! The parser's place in the source, and the tokens there.

use std::collections::BTreeSet;

use super::ast::{Error, Line, Metadata};
use crate::lang::limits::{NESTING, with_stack};
use crate::model::Str;

const KEYWORDS: [&str; 11] =
    ["not", "package", "import", "as", "default", "else", "with", "null", "true", "false", "some"];
/// Before Rego 1, these are keywords only where they are imported.
pub(super) const NEWER_KEYWORDS: [&str; 4] = ["if", "in", "contains", "every"];
/// The symbols of more than one character.
const LONG_SYMBOLS: [&str; 7] = [":=", "==", "!=", "<=", ">=", "$\"", "$`"];
/// Limits backtracking. Some brackets are parsed twice, so nesting them could take exponential time.
const READS_PER_BYTE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Zero,
    One,
}

pub(super) type Parsed<T> = Result<T, Error>;

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    /// Where the last token ended.
    end: usize,
    /// Where the next one starts.
    start: usize,
}

pub(super) struct Parser<'a> {
    source: &'a str,
    line_starts: Vec<usize>,
    pub position: Position,
    pub version: Version,
    pub imported_keywords: BTreeSet<&'static str>,
    pub needs_version_one: bool,
    pub depth: usize,
    reads_left: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, version: Version) -> Parsed<Self> {
        let mut parser = Self {
            source,
            line_starts: [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at + 1)).collect(),
            position: Position::default(),
            version,
            imported_keywords: BTreeSet::new(),
            needs_version_one: false,
            depth: 0,
            reads_left: READS_PER_BYTE * (source.len() + 1),
        };
        for (character, name) in [('\0', "a NUL character"), ('\u{feff}', "a byte-order mark after the start")] {
            if let Some(at) = source.find(character) {
                return Err(parser.line_at(at).error(format!("{name} is not allowed")));
            }
        }
        parser.advance(0);
        Ok(parser)
    }

    fn line_at(&self, offset: usize) -> Line {
        Line(self.line_starts.partition_point(|start| *start <= offset))
    }

    pub fn line(&self) -> Line {
        self.line_at(self.position.start)
    }

    pub fn rest(&self) -> &'a str {
        &self.source[self.position.start..]
    }

    /// Skips `length` bytes, and the spaces and comments after them.
    pub fn advance(&mut self, length: usize) {
        let end = self.position.start + length;
        let mut rest = &self.source[end..];
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
            match rest.starts_with('#') {
                true => rest = rest.split_once('\n').map_or("", |(_, after)| after),
                false => break,
            }
        }
        self.position = Position { end, start: self.source.len() - rest.len() };
    }

    /// Skips `length` bytes inside a string, where spaces are significant.
    pub fn advance_in_string(&mut self, length: usize) {
        let end = self.position.start + length;
        self.position = Position { end, start: end };
    }

    /// The spaces and comments before the next token.
    pub fn gap(&self) -> &'a str {
        &self.source[self.position.end..self.position.start]
    }

    /// The `# METADATA` comments before the next token.
    pub fn metadata(&self) -> Vec<Metadata> {
        let (mut blocks, mut lines) = (Vec::new(), self.gap().lines().skip(usize::from(self.position.end > 0)));
        while lines.any(|line| line.strip_prefix('#').is_some_and(|text| text.trim_start().starts_with("METADATA"))) {
            let text = lines.by_ref().map_while(|line| line.strip_prefix('#'));
            blocks.push(Metadata(Vec::from_iter(text).join("\n")));
        }
        blocks
    }

    /// The next word or symbol. It is empty at the end.
    pub fn token(&self) -> &'a str {
        let rest = self.rest();
        let word = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let length = match LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(symbol) => symbol.len(),
            None => word.max(rest.chars().next().map_or(0, char::len_utf8)),
        };
        &rest[..length]
    }

    pub fn skip(&mut self, symbol: &str) -> bool {
        let is_next = self.token() == symbol;
        if is_next {
            self.advance(symbol.len());
        }
        is_next
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.skip(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        match self.token() {
            "" => self.line_at(self.position.end).error(format!("{wanted} is required, but the file ends")),
            token => self.line().error(format!("{wanted} is required, not `{token:.40}`")),
        }
    }

    /// A keyword that starts a reference, as in `default.size`, is a name.
    pub fn at_keyword(&self) -> bool {
        let word = self.token();
        let is_newer = self.version == Version::One || self.imported_keywords.contains(word);
        (KEYWORDS.contains(&word) || (is_newer && NEWER_KEYWORDS.contains(&word)))
            && !self.rest()[word.len()..].starts_with(['.', '['])
    }

    pub fn skip_keyword(&mut self, word: &str) -> bool {
        let is_next = self.token() == word && self.at_keyword();
        if is_next {
            self.needs_version_one |= NEWER_KEYWORDS.contains(&word) && !self.imported_keywords.contains(word);
            self.advance(word.len());
        }
        is_next
    }

    /// A name or a keyword.
    pub fn word(&mut self) -> Parsed<Str> {
        let word = self.token();
        if !word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.unexpected("a name"));
        }
        self.advance(word.len());
        Ok(word.into())
    }

    pub fn name(&mut self) -> Parsed<Str> {
        if self.at_keyword() { Err(self.unexpected("a name")) } else { self.word() }
    }

    /// Goes one level deeper, until the enclosing call of [`Self::nested`] ends.
    pub fn descend(&mut self) -> Parsed<()> {
        (self.depth, self.reads_left) = (self.depth + 1, self.reads_left.saturating_sub(1));
        if self.depth > NESTING || self.reads_left == 0 {
            return Err(self.line().error("the expression is nested too deeply"));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.descend().and_then(|()| with_stack(|| parse(self)));
        self.depth = depth;
        parsed
    }

    /// Runs `parse`, and restores the position if it fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let position = self.position;
        parse(self).inspect_err(|_| self.position = position)
    }
}
