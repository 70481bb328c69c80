//! `yamlencode`. Its layout ends up in live objects, so it is Terraform's to the byte: sorted keys,
//! every string quoted or in a literal block, and long lines folded.

use super::call::{Call, CallResult, check_size};
use crate::model::{Data, Type, Value};

const INDENT: usize = 2;
const FOLD_AFTER_COLUMN: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

pub(super) fn encode(call: &mut Call) -> CallResult {
    let value = &call[0];
    if value.has_unknown() {
        return Ok(Value::unknown(Type::String));
    }
    let mut writer = Writer { text: String::new(), column: 0, only_indented: true };
    writer.node(value, None, false)?;
    writer.start_line(0)?;
    if matches!(value.data(), Data::Null(_) | Data::Bool(_) | Data::Number(_)) {
        writer.text.push_str("...\n");
    }
    Ok(writer.text.into())
}

struct Writer {
    text: String,
    column: usize,
    /// Whether the line holds only spaces and the `-`, `?` or `:` of enclosing collections.
    only_indented: bool,
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && character != '\u{feff}'
}

fn fits_literal_block(text: &str) -> bool {
    let space_ends_line = text.split(is_break).any(|line| line.ends_with(' '));
    text.contains('\n') && text.chars().all(is_printable) && !space_ends_line
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
        self.only_indented = false;
    }

    /// Writes with a space before it, unless it starts the line.
    fn word(&mut self, text: &str) {
        if self.column > 0 && !self.text.ends_with(' ') {
            self.write(" ");
        }
        self.write(text);
    }

    fn line_break(&mut self, character: char) {
        self.text.push(character);
        (self.column, self.only_indented) = (0, true);
    }

    fn start_line(&mut self, indent: usize) -> CallResult<()> {
        if !self.only_indented || self.column > indent {
            self.line_break('\n');
        }
        self.text.push_str(&" ".repeat(indent - self.column));
        self.column = indent;
        check_size(self.text.len() as u64)
    }

    fn marker(&mut self, indent: usize, marker: &str) -> CallResult<()> {
        self.start_line(indent)?;
        self.write(marker);
        self.only_indented = true;
        Ok(())
    }

    /// `outer` is the indent of the enclosing collection. A list under a key shares it.
    fn node(&mut self, value: &Value, outer: Option<usize>, after_key: bool) -> CallResult<()> {
        let inner = outer.map_or(0, |outer| outer + INDENT);
        match value.data() {
            Data::String(text) => self.string(text, inner.max(INDENT))?,
            Data::Map(entries) | Data::Object(entries) if !entries.is_empty() => {
                entries.iter().try_for_each(|(key, value)| self.entry(key, value, inner))?;
            }
            Data::List(items) | Data::Set(items) | Data::Tuple(items) if !items.is_empty() => {
                let indent = if after_key { outer.unwrap_or(inner) } else { inner };
                for item in items.iter() {
                    self.marker(indent, "-")?;
                    self.node(item, Some(indent), false)?;
                }
            }
            _ => self.word(&value.to_string()),
        }
        Ok(())
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> CallResult<()> {
        let is_simple = key.len() <= LONGEST_SIMPLE_KEY && !key.contains(is_break);
        if is_simple {
            self.start_line(indent)?;
            self.quoted(key, None)?;
            self.write(":");
        } else {
            self.marker(indent, "?")?;
            self.string(key, indent + INDENT)?;
            self.marker(indent, ":")?;
        }
        self.node(value, Some(indent), is_simple)
    }

    fn string(&mut self, text: &str, indent: usize) -> CallResult<()> {
        if fits_literal_block(text) { self.literal_block(text, indent) } else { self.quoted(text, Some(indent)) }
    }

    fn literal_block(&mut self, text: &str, indent: usize) -> CallResult<()> {
        let indent_hint = if text.starts_with(|c| c == ' ' || is_break(c)) { "2" } else { "" };
        let chomping = match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        };
        self.word(&format!("|{indent_hint}{chomping}"));
        self.line_break('\n');
        for line in text.split_inclusive(is_break) {
            let content = line.trim_end_matches(is_break);
            if !content.is_empty() {
                self.start_line(indent)?;
                self.write(content);
            }
            line[content.len()..].chars().for_each(|character| self.line_break(character));
        }
        Ok(())
    }

    /// With an indent to fold to, a long line breaks at the first space past the margin.
    fn quoted(&mut self, text: &str, fold_to: Option<usize>) -> CallResult<()> {
        self.word("\"");
        for (at, character) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
            let folds = character == ' '
                && self.column > FOLD_AFTER_COLUMN
                && !(before.is_empty() || before.ends_with(' ') || after.is_empty());
            match fold_to {
                Some(indent) if folds => {
                    self.start_line(indent)?;
                    self.write(if after.starts_with(' ') { "\\" } else { "" });
                }
                _ => self.character(character),
            }
        }
        self.write("\"");
        check_size(self.text.len() as u64)
    }

    fn character(&mut self, character: char) {
        let code = u32::from(character);
        let escape = match character {
            '"' | '\\' => character.to_string(),
            _ if is_printable(character) && !is_break(character) => {
                return self.write(character.encode_utf8(&mut [0; 4]));
            }
            '\0' => "0".to_owned(),
            '\x07'..='\r' => char::from(b"abtnvfr"[code as usize - 7]).to_string(),
            '\x1b' => "e".to_owned(),
            '\u{85}' => "N".to_owned(),
            '\u{2028}' => "L".to_owned(),
            '\u{2029}' => "P".to_owned(),
            ..='\u{ff}' => format!("x{code:02X}"),
            ..='\u{ffff}' => format!("u{code:04X}"),
            _ => format!("U{code:08X}"),
        };
        self.write("\\");
        self.write(&escape);
    }
}
