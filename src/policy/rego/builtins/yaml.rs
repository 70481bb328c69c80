//! The first document of a YAML text, with the meanings that Go's library gives to plain scalars.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput};

use super::super::budget::{self, VALUE_DEPTH};
use super::super::value::{Decimal, Number};
use super::super::{EvalError, Outcome, Value};
use crate::lang::limits::with_stack;

#[derive(Clone, Copy, PartialEq)]
pub enum Booleans {
    TrueAndFalse,
    /// `yes`, `no`, `on` and `off` are booleans too, as in YAML 1.1.
    AlsoYesAndOn,
}

pub(in super::super) fn read(text: &str, booleans: Booleans) -> Outcome {
    if text.contains(['\u{85}', '\u{2028}', '\u{2029}']) {
        return Err(EvalError::unsupported("YAML with Unicode line breaks"));
    }
    if text.contains(|c: char| c.is_control() && !"\t\r\n".contains(c)) {
        return Err(EvalError::Undefined);
    }
    let has_leading_tab = |line: &str| {
        line.starts_with('\t') || ["- \t", "?\t"].iter().any(|it| line.trim_start_matches(' ').starts_with(it))
    };
    if text.lines().any(has_leading_tab) && !text.trim_start_matches([' ', '\r', '\n']).starts_with(['{', '[']) {
        return Err(EvalError::unsupported("YAML that is indented with tabs"));
    }
    let source = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader {
        source,
        parser: Parser::new_from_str(source),
        span: Span::default(),
        anchors: HashMap::new(),
        booleans,
    };
    match reader.next()? {
        Event::StreamEnd { .. } => Ok(Value::Null),
        // Go's library treats tabs and block scalars differently in a document that is only a string.
        Event::Scalar { style, .. }
            if text.contains('\t') || matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }) =>
        {
            Err(EvalError::unsupported("YAML that is only a string, with tabs or as a block"))
        }
        // The next event shows whether this is a scalar or the start of a key that spans lines.
        first @ Event::Scalar { .. } => {
            let value = reader.node(first, 0)?;
            match reader.parser.next() {
                Some(Err(error)) if matches!(error.kind(), ErrorKind::MappingValueNotAllowed) => {
                    Err(EvalError::Undefined)
                }
                Some(Err(error)) => Err(unsupported(&error)),
                _ => Ok(value),
            }
        }
        first => reader.node(first, 0),
    }
}

struct Reader<'a> {
    source: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The span of the last event.
    span: Span,
    anchors: HashMap<usize, Value>,
    booleans: Booleans,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Outcome<Event<'a>> {
        for step in self.parser.by_ref() {
            let event;
            (event, self.span) =
                step.map_err(|error| if self.source.contains("!!") { unsupported(&error) } else { refusal(&error) })?;
            if !matches!(event, Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::Comment { .. }) {
                return Ok(event);
            }
        }
        Err(EvalError::Undefined)
    }

    fn node(&mut self, event: Event<'a>, depth: u32) -> Outcome {
        budget::check()?;
        if depth > VALUE_DEPTH {
            return Err(EvalError::unsupported(&format!("YAML with more than {VALUE_DEPTH} levels")));
        }
        let value = match &event {
            Event::Alias { anchor_id, .. } => self.anchors.get(anchor_id).cloned().ok_or(EvalError::Undefined)?,
            Event::Scalar { value, style, tag, .. } => {
                match tag.as_ref().map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
                    None if matches!(style, ScalarStyle::Plain { .. }) => plain(value, self.booleans)?,
                    Some(Some(name)) if name != "str" => {
                        return Err(EvalError::unsupported(&format!("the YAML tag !!{name}")));
                    }
                    _ => self.as_written(value, *style).into(),
                }
            }
            Event::SequenceStart { .. } => with_stack(|| self.sequence(depth + 1))?,
            Event::MappingStart { .. } => with_stack(|| self.mapping(depth + 1))?,
            _ => return Err(EvalError::unsupported("this YAML")),
        };
        self.anchors.extend(event.anchor_id().map(|anchor| (anchor, value.clone())));
        Ok(value)
    }

    fn as_written<'t>(&self, text: &'t str, style: ScalarStyle) -> &'t str {
        crate::lang::functions::scalar_as_written(text, style, self.span, self.source)
    }

    fn sequence(&mut self, depth: u32) -> Outcome {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(Value::array(items)),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: u32) -> Outcome {
        let mut entries = Vec::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => return Ok(Value::object(entries)),
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } if value == "<<" => None,
                event => Some(self.node(event, depth)?),
            };
            let value = self.next().and_then(|event| self.node(event, depth))?;
            match key {
                Some(key @ Value::String(_)) => entries.push((key, value)),
                Some(key) if matches!(key, Value::Bool(_)) || key.integer().is_ok() => {
                    entries.push((key.display()?.into(), value))
                }
                Some(Value::Number(_)) => return Err(EvalError::unsupported("YAML keys that are fractions")),
                Some(_) => return Err(EvalError::Undefined),
                // Among mappings that are merged with `<<`, the first one wins.
                None => {
                    for merged in value.array_items().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                        entries.extend_from_slice(merged.entries()?);
                        budget::room_for(size_of_val(&entries[..]))?;
                    }
                }
            }
        }
    }
}

/// Go's library is more lenient in many places. Only for these mistakes is it known to fail too.
fn refusal(error: &ScanError) -> EvalError {
    match error.kind() {
        ErrorKind::UnexpectedEofFlowSequence
        | ErrorKind::UnexpectedEofFlowMapping
        | ErrorKind::UnexpectedEofImplicitFlowMapping
        | ErrorKind::UnclosedFlowCollection { .. }
        | ErrorKind::MismatchedFlowCollectionEnd { .. }
        | ErrorKind::UnclosedQuotedScalar
        | ErrorKind::UnknownAnchor
        | ErrorKind::UnknownQuotedScalarEscape
        | ErrorKind::ExpectedBlockMappingKey
        | ErrorKind::ExpectedBlockSequenceEntry
        | ErrorKind::BlockSequenceEntryNotAllowed
        | ErrorKind::SimpleKeyExpected
        | ErrorKind::MappingValueNotAllowed => EvalError::Undefined,
        _ => unsupported(error),
    }
}

fn unsupported(error: &ScanError) -> EvalError {
    EvalError::unsupported(&format!("this YAML: {}", error.info()))
}

/// Reads a scalar that has no quotes and no tag.
pub(super) fn plain(text: &str, booleans: Booleans) -> Outcome {
    let is_lenient = booleans == Booleans::AlsoYesAndOn;
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if is_lenient => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if is_lenient => false.into(),
        // JSON has no such numbers.
        ".nan" | ".NaN" | ".NAN" => return Err(EvalError::Undefined),
        _ if [".inf", ".Inf", ".INF"].contains(&text.strip_prefix(['+', '-']).unwrap_or(text)) => {
            return Err(EvalError::Undefined);
        }
        _ => number(text).map_or_else(|| text.into(), Value::from),
    })
}

fn number(text: &str) -> Option<Number> {
    let text = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)).then(|| text.replace('_', ""))?;
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match unsigned.get(..2).map(str::to_ascii_lowercase).as_deref() {
        Some("0x") => (16, &unsigned[2..]),
        Some("0o") => (8, &unsigned[2..]),
        Some("0b") => (2, &unsigned[2..]),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    let has_second_sign = digits.starts_with(['+', '-']);
    let integer = if has_second_sign { None } else { i128::from_str_radix(&[sign, digits].concat(), radix).ok() };
    match integer.filter(|integer| (i64::MIN.into()..=u64::MAX.into()).contains(integer)) {
        Some(integer) => Number::parse(&integer.to_string()),
        None => Decimal::parse(&text).and_then(|_| Number::from_f64(text.parse().ok()?)),
    }
}
