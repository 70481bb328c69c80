//! `yaml.marshal`, with the layout of Go's library. A string whose layout is not known here is refused.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

use super::super::value::json;
use super::super::value::text::is_printable;
use super::super::{EvalError, Outcome, Value, budget};
use super::sprintf::float_text;
use super::yaml::{self, Booleans};
use crate::lang::limits::with_stack;
use crate::model::Notation;

const INDENT: usize = 2;
const FOLD_AFTER_COLUMN: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

/// Times and sexagesimal numbers, which older readers take for something other than strings.
static LOOKS_TYPED: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"[0-9]{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12][0-9]|3[01])";
    let clock = r"[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(\.[0-9]+)?";
    let sexagesimal = r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?";
    Regex::new(&format!("^({date}([Tt]{clock}(Z|[-+][0-9]{{2}}:[0-9]{{2}})| {clock})?|{sexagesimal})$"))
        .expect("a pattern")
});

/// Matches strings that would not read back the same without quotes.
static HAS_SYNTAX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(---|\.\.\.|[ #,\[\]{}&*!|>'"%@`]|[-?]( |$))|:( |$)| #| $"#).expect("a pattern"));

pub(super) fn write(value: &Value) -> Outcome<String> {
    let mut writer = Writer(String::new());
    writer.node(value, 0, Place::Line)?;
    if !writer.0.ends_with('\n') {
        writer.0.push('\n');
    }
    Ok(writer.0)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// At the start of the document, or after a `- `.
    Line,
    AfterKey,
}

struct Writer(String);

impl Writer {
    fn start_line(&mut self, indent: usize) {
        self.0.extend([if self.0.ends_with('\n') { "" } else { "\n" }, &" ".repeat(indent)]);
    }

    /// Writes one value. `indent` applies to its lines after the first.
    fn node(&mut self, value: &Value, indent: usize, place: Place) -> Outcome<()> {
        budget::room_for(self.0.len())?;
        let is_block = value.members().next().is_some();
        self.0.push_str(if place == Place::AfterKey && !is_block { " " } else { "" });
        match value {
            Value::Array(items) | Value::Set(items) if is_block => {
                let indent = if place == Place::AfterKey { indent - INDENT } else { indent };
                for (position, item) in items.iter().enumerate() {
                    if position > 0 || place == Place::AfterKey {
                        self.start_line(indent);
                    }
                    self.0.push_str("- ");
                    with_stack(|| self.node(item, indent + INDENT, Place::Line))?;
                }
            }
            Value::Object(entries) if is_block => {
                let mut entries = Vec::from_iter(json::by_name(entries)?);
                entries.sort_by(|a, b| natural_order(&a.0, &b.0));
                for (position, (key, value)) in entries.into_iter().enumerate() {
                    if position > 0 || place == Place::AfterKey {
                        self.start_line(indent);
                    }
                    if key.len() > LONGEST_SIMPLE_KEY || key.contains('\n') {
                        return Err(EvalError::unsupported("writing YAML with long keys"));
                    }
                    self.0.extend([&one_line(&key)?, ":"]);
                    with_stack(|| self.node(value, indent + INDENT, Place::AfterKey))?;
                }
            }
            Value::String(text) if text.contains('\n') => self.block(text, indent.max(INDENT))?,
            Value::String(text) => self.folded(&one_line(text)?, indent.max(INDENT)),
            Value::Number(number) if number.to_string().parse::<u64>().is_err() && number.as_i64().is_none() => {
                let float = float_text(number.to_f64(), Notation::General, None);
                self.0 += &float.ok_or_else(|| EvalError::unsupported("writing this number"))?;
            }
            _ => self.0 += &json::write(value, None)?,
        }
        Ok(())
    }

    fn folded(&mut self, text: &str, indent: usize) {
        let mut column = self.0.chars().rev().take_while(|character| *character != '\n').count();
        let (characters, margin) = (Vec::from_iter(text.chars()), usize::from(text.starts_with(['\'', '"'])));
        for (at, character) in characters.iter().enumerate() {
            let is_inside = at > margin && at + margin + 1 < characters.len();
            if column > FOLD_AFTER_COLUMN
                && is_inside
                && matches!(characters[at - 1..=at + 1], [a, ' ', b] if a != ' ' && b != ' ')
            {
                self.start_line(indent);
                column = indent;
            } else {
                self.0.push(*character);
                column += 1;
            }
        }
    }

    fn block(&mut self, text: &str, indent: usize) -> Outcome<()> {
        let is_simple = !text.starts_with([' ', '\n']) && !text.ends_with("\n\n");
        if !is_simple || text.lines().any(|line| line.ends_with(' ')) || !text.chars().all(|c| c == '\n' || is_plain(c))
        {
            return Err(EvalError::unsupported("writing YAML with a string like this"));
        }
        self.0.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
        for line in text.lines() {
            self.0.extend([&" ".repeat(if line.is_empty() { 0 } else { indent }), line, "\n"]);
            budget::room_for(self.0.len())?;
        }
        Ok(())
    }
}

fn is_plain(character: char) -> bool {
    is_printable(character) && character.len_utf8() < 4
}

fn one_line(text: &str) -> Outcome<String> {
    if !text.chars().all(is_plain) {
        return Err(EvalError::unsupported("writing YAML with characters that need an escape"));
    }
    let is_string = yaml::plain(text, Booleans::AlsoYesAndOn).is_ok_and(|read| read.as_str().is_some());
    Ok(match (is_string && !LOOKS_TYPED.is_match(text), HAS_SYNTAX.is_match(text)) {
        (false, _) => format!("\"{text}\""),
        (true, true) => format!("'{}'", text.replace('\'', "''")),
        (true, false) => text.to_owned(),
    })
}

/// Runs of digits compare as numbers, and letters come after all else.
fn natural_order(a: &str, b: &str) -> Ordering {
    let pieces = |text: &str| {
        let characters = Vec::from_iter(text.chars());
        let piece = |run: &[char]| {
            let value =
                Vec::from_iter(run.iter().copied().filter(char::is_ascii_digit).skip_while(|digit| *digit == '0'));
            (run[0].is_alphabetic(), value.len(), value, run.iter().filter(|it| it.is_ascii_digit()).count(), run[0])
        };
        Vec::from_iter(characters.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(piece))
    };
    pieces(a).cmp(&pieces(b))
}
