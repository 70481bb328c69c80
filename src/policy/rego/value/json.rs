//! JSON as Go reads and writes it. `serde_json` refuses half a surrogate pair and deep nesting, which Go reads,
//! and a document that is taken for invalid would hide what is in it from a rule.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::super::EvalError;
use super::super::budget::{self, Reserved, VALUE_DEPTH};
use super::{Number, Outcome, Value};
use crate::lang::limits::with_stack;

impl Value {
    /// Reads `input` or `data`. Each number becomes the nearest `f64`, as in every file that conftest reads.
    pub fn from_document(text: &str) -> Result<Self, String> {
        Reader { rest: text, rounds: true }.document().map_err(|error| match error {
            EvalError::Undefined => "the document is not JSON, or has a number that is too large".to_owned(),
            EvalError::Failed(cause) => cause,
        })
    }
}

pub(in super::super) fn read(text: &str) -> Outcome {
    Reader { rest: text, rounds: false }.document()
}

struct Reader<'a> {
    rest: &'a str,
    rounds: bool,
}

impl Reader<'_> {
    fn document(mut self) -> Outcome {
        let value = self.value(0)?;
        if self.skip("null") {
            return Err(EvalError::unsupported("JSON that is followed by null, which OPA passes over"));
        }
        if self.rest.is_empty() { Ok(value) } else { Err(EvalError::Undefined) }
    }

    fn skip(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Outcome<()> {
        if self.skip(token) { Ok(()) } else { Err(EvalError::Undefined) }
    }

    fn value(&mut self, depth: u32) -> Outcome {
        if depth > VALUE_DEPTH {
            return Err(EvalError::unsupported(&format!("JSON with more than {VALUE_DEPTH} levels")));
        }
        if self.skip("[") {
            return self.list("]", |reader| reader.value(depth + 1)).map(Value::array);
        }
        if self.skip("{") {
            let entry = |reader: &mut Self| {
                let key = reader.string()?;
                reader.expect(":")?;
                Ok((key, reader.value(depth + 1)?))
            };
            return self.list("}", entry).map(Value::object);
        }
        if self.rest.starts_with('"') {
            return self.string();
        }
        let words = [("null", Value::Null), ("true", true.into()), ("false", false.into())];
        words.into_iter().find(|(word, _)| self.skip(word)).map_or_else(|| self.number(), |(_, value)| Ok(value))
    }

    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        let (mut items, mut reserved) = (Vec::new(), Reserved::default());
        while !self.skip(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            reserved.grow(size_of::<T>());
            budget::check()?;
            items.push(with_stack(|| item(self))?);
        }
        Ok(items)
    }

    fn string(&mut self) -> Outcome {
        self.expect("\"")?;
        let mut text = String::new();
        loop {
            let end = self.rest.find(|c| matches!(c, '"' | '\\' | ..' ')).ok_or(EvalError::Undefined)?;
            text.push_str(&self.rest[..end]);
            self.rest = &self.rest[end..];
            if let Some(rest) = self.rest.strip_prefix('"') {
                self.rest = rest;
                return Ok(text.into());
            }
            let (character, length) = unescape(self.rest).ok_or(EvalError::Undefined)?;
            text.push(character);
            self.rest = &self.rest[length..];
        }
    }

    fn number(&mut self) -> Outcome {
        let written;
        let length = self.rest.bytes().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
        (written, self.rest) = self.rest.split_at(length);
        if !is_strict(written) {
            return Err(EvalError::Undefined);
        }
        let number = Number::parse(written)
            .and_then(|exact| if self.rounds { Number::from_f64(exact.to_f64()) } else { Some(exact) });
        number.map(Value::from).ok_or(EvalError::Undefined)
    }
}

/// Whether a number is written as JSON allows, unlike `+1`, `01`, `1.` and `.5`.
fn is_strict(number: &str) -> bool {
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let unsigned = number.strip_prefix('-').unwrap_or(number);
    starts_with_digit(unsigned)
        && !unsigned.strip_prefix('0').is_some_and(starts_with_digit)
        && unsigned.split_once('.').is_none_or(|(_, fraction)| starts_with_digit(fraction))
}

/// The character of the escape that `text` starts with, and the escape's length.
pub fn unescape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let character = match text.strip_prefix('\\')?.chars().next()? {
        'u' => {
            let decoded = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?;
            let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        plain @ ('"' | '\\' | '/') => plain,
        _ => return None,
    };
    Some((character, 2))
}

/// What starts each line of a document that is spread over lines.
#[derive(Clone, Copy)]
pub struct Indentation<'a> {
    pub prefix: &'a str,
    pub level: &'a str,
}

pub(in super::super) fn write(value: &Value, indentation: Option<Indentation>) -> Outcome<String> {
    let mut writer = Writer { text: indentation.map_or("", |it| it.prefix).to_owned(), indentation };
    writer.value(value, 0)?;
    Ok(writer.text)
}

/// An object's entries by their JSON names. A key that is not a string is written as JSON.
pub(in super::super) fn by_name(entries: &[(Value, Value)]) -> Outcome<BTreeMap<String, &Value>> {
    let name = |key: &Value| key.as_str().map_or_else(|| write(key, None), |name| Ok(name.to_owned()));
    entries.iter().map(|(key, value)| Ok((name(key)?, value))).collect()
}

struct Writer<'a> {
    text: String,
    indentation: Option<Indentation<'a>>,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Outcome<()> {
        match value {
            Value::Null => self.text.push_str("null"),
            Value::Bool(value) => _ = write!(self.text, "{value}"),
            Value::Number(number) => {
                let text = number.to_string();
                if !is_strict(&text) {
                    return Err(EvalError::Undefined);
                }
                self.text += &text;
            }
            Value::String(text) => self.string(text),
            Value::Array(items) | Value::Set(items) => {
                self.list(['[', ']'], items.iter().map(|item| (None, item)), depth)?;
            }
            Value::Object(entries) => {
                self.list(['{', '}'], by_name(entries)?.into_iter().map(|(name, value)| (Some(name), value)), depth)?;
            }
        }
        Ok(budget::room_for(self.text.len())?)
    }

    fn list<'v>(
        &mut self,
        [open, close]: [char; 2],
        members: impl ExactSizeIterator<Item = (Option<String>, &'v Value)>,
        depth: usize,
    ) -> Outcome<()> {
        self.text.push(open);
        let count = members.len();
        for (written, (name, value)) in (1..).zip(members) {
            self.start_line(depth + 1)?;
            if let Some(name) = name {
                self.string(&name);
                self.text.push_str(if self.indentation.is_some() { ": " } else { ":" });
            }
            with_stack(|| self.value(value, depth + 1))?;
            if written < count { self.text.push(',') } else { self.start_line(depth)? }
        }
        self.text.push(close);
        Ok(())
    }

    fn start_line(&mut self, depth: usize) -> Outcome<()> {
        if let Some(Indentation { prefix, level }) = self.indentation {
            budget::room_for(self.text.len() + depth * level.len())?;
            self.text.extend(["\n", prefix, &level.repeat(depth)]);
        }
        Ok(())
    }

    fn string(&mut self, text: &str) {
        self.text.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => self.text.extend(['\\', character]),
                '\u{8}' => self.text.push_str("\\b"),
                '\u{c}' => self.text.push_str("\\f"),
                '\n' => self.text.push_str("\\n"),
                '\r' => self.text.push_str("\\r"),
                '\t' => self.text.push_str("\\t"),
                ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                    _ = write!(self.text, "\\u{:04x}", u32::from(character));
                }
                _ => self.text.push(character),
            }
        }
        self.text.push('"');
    }
}
