//! Values as Rego source, which is how `sprintf` and template strings show them.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::super::budget;
use super::Value;
use crate::lang::limits::with_stack;

impl Value {
    /// A string is itself, and anything else is written as source.
    pub fn display(&self) -> Result<String, String> {
        let mut text = String::new();
        match self {
            Self::String(own) => text.push_str(own),
            _ => self.write(&mut text)?,
        }
        Ok(text)
    }

    fn write(&self, text: &mut String) -> Result<(), String> {
        match self {
            Self::Null => text.push_str("null"),
            Self::Bool(value) => _ = write!(text, "{value}"),
            Self::Number(number) => _ = write!(text, "{number}"),
            Self::String(own) => text.push_str(&quote(own, '"', false)),
            Self::Set(items) if items.is_empty() => text.push_str("set()"),
            Self::Array(_) | Self::Object(_) | Self::Set(_) => {
                let [open, close] = if matches!(self, Self::Array(_)) { ['[', ']'] } else { ['{', '}'] };
                text.push(open);
                for (position, (key, value)) in self.members().enumerate() {
                    text.push_str(if position > 0 { ", " } else { "" });
                    if let Self::Object(_) = self {
                        with_stack(|| key.write(text))?;
                        text.push_str(": ");
                    }
                    with_stack(|| value.write(text))?;
                }
                text.push(close);
            }
        }
        budget::room_for(text.len())
    }
}

pub fn is_printable(character: char) -> bool {
    static PRINTABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\pL\pM\pN\pP\pS]").expect("a pattern"));
    match character.is_ascii() {
        true => !character.is_ascii_control(),
        false => PRINTABLE.is_match(character.encode_utf8(&mut [0; 4])),
    }
}

/// Writes `text` as a Go literal, with `mark` as the quote.
pub fn quote(text: &str, mark: char, ascii_only: bool) -> String {
    let mut quoted = String::from(mark);
    for character in text.chars() {
        let code = u32::from(character);
        match character {
            _ if character == mark || character == '\\' => quoted.extend(['\\', character]),
            _ if is_printable(character) && (character.is_ascii() || !ascii_only) => quoted.push(character),
            '\u{7}'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[code as usize - 7])]),
            ..='\u{7f}' => _ = write!(quoted, "\\x{code:02x}"),
            '\u{80}'..='\u{ffff}' => _ = write!(quoted, "\\u{code:04x}"),
            _ => _ = write!(quoted, "\\U{code:08x}"),
        }
    }
    quoted.push(mark);
    quoted
}
