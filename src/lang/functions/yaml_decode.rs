//! `yamldecode`. It reads events, as Terraform gives plain scalars meanings of its own: `no` is
//! false, `010` is ten, and a date becomes a timestamp.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use dashu_int::IBig;
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};

use super::FunctionError;
use super::call::{Call, CallResult, check_depth, check_size, within_limits};
use super::time::rfc3339;
use crate::model::{Number, Str, Type, Value};

pub(super) fn decode(call: &mut Call) -> CallResult {
    let parser = Parser::new_from_str(call.text(0).trim_start_matches('\u{feff}'));
    let mut reader = Reader { call, parser, span: Span::default(), anchors: HashMap::new(), size: 0 };
    let Event::DocumentStart { .. } = reader.next()? else {
        return Err(FunctionError::at(0, "it holds no YAML document"));
    };
    let first = reader.next()?;
    let value = reader.node(first, 1)?;
    match (reader.next()?, reader.next()?) {
        (Event::DocumentEnd { .. }, Event::StreamEnd { .. }) => Ok(value),
        _ => Err(reader.error("only a single document is allowed")),
    }
}

struct Reader<'a, 'call> {
    call: &'a Call<'call>,
    parser: Parser<'a, StrInput<'a>>,
    /// The span of the last event.
    span: Span,
    anchors: HashMap<usize, Value>,
    /// The size of all that has been read, with aliases written out.
    size: u64,
}

impl<'a> Reader<'a, '_> {
    fn error(&self, problem: &str) -> FunctionError {
        FunctionError::at(0, format!("on line {}: {problem}", self.span.start.line()))
    }

    fn next(&mut self) -> CallResult<Event<'a>> {
        for step in self.parser.by_ref() {
            let event;
            (event, self.span) = step.map_err(|error| self.call.parse_error("it is not YAML", error))?;
            if !matches!(event, Event::StreamStart { .. } | Event::Comment { .. }) {
                return Ok(event);
            }
        }
        Err(self.error("the text ends too early"))
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> CallResult {
        let tag = event.tag().map(tag_name);
        let value = match (&event, tag.as_deref()) {
            (Event::Alias { anchor_id, .. }, _) => {
                let value = self.anchors.get(anchor_id).cloned();
                value.ok_or_else(|| self.error("an alias stands inside its own anchor"))?
            }
            (Event::Scalar { value, style, .. }, tag) => {
                let source = self.call.text(0).trim_start_matches('\u{feff}');
                scalar(scalar_as_written(value, *style, self.span, source), *style, tag)
                    .map_err(|problem| self.error(problem))?
            }
            (Event::SequenceStart { .. }, None | Some("seq")) => self.sequence(depth)?,
            (Event::MappingStart { .. }, None | Some("map")) => self.mapping(depth)?,
            _ => return Err(self.error(UNSUPPORTED_TAG)),
        };
        let is_new_collection = value.depth() > 0 && !event.is_alias();
        self.size += if is_new_collection { Value::NULL.size() } else { value.size() };
        check_size(self.size)?;
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, value.clone());
        }
        within_limits(value)
    }

    fn sequence(&mut self, depth: usize) -> CallResult {
        check_depth(depth)?;
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(Value::tuple(items)),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> CallResult {
        check_depth(depth)?;
        let mut entries = Vec::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => return Ok(Value::object(entries)),
                Event::Scalar { value, tag: None, .. } if value == "<<" => None,
                event if event.tag().is_some_and(|tag| tag_name(tag) == "merge") => None,
                event => Some(self.key(event, depth)?),
            };
            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            match key {
                Some(key) => entries.push((key, value)),
                // Whatever comes later wins, merged or not.
                None => entries.extend_from_slice(
                    value.as_entries().ok_or_else(|| self.error("only one mapping at a time can be merged"))?,
                ),
            }
        }
    }

    fn key(&mut self, event: Event<'a>, depth: usize) -> CallResult<Str> {
        let key = self.node(event, depth + 1)?.convert(&Type::String).ok();
        key.as_ref().and_then(Value::as_str).map(Str::from).ok_or_else(|| self.error("a key must be a string"))
    }
}

const UNSUPPORTED_TAG: &str = "the tag is not supported; only YAML's own, such as !!str, are";

/// `str` for `!!str`; empty for a tag that is not YAML's own.
fn tag_name(tag: &Tag) -> String {
    tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default().into_owned()
}

/// The parser ends a block with a line break even where `source` ends without one.
pub(crate) fn scalar_as_written<'t>(text: &'t str, style: ScalarStyle, span: Span, source: &str) -> &'t str {
    let is_cut_off = is_block(style)
        && span.end.byte_offset() == Some(source.len())
        && !source.trim_end_matches(' ').ends_with(['\r', '\n']);
    if is_cut_off { text.strip_suffix('\n').unwrap_or(text) } else { text }
}

fn is_block(style: ScalarStyle) -> bool {
    matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. })
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Value, &'static str> {
    let is_quoted = matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. });
    let value = match tag {
        None if !is_quoted && matches!(text, ".nan" | ".NaN" | ".NAN") => return Err("NaN is not a number"),
        Some("str") => Some(text.into()),
        Some("binary") => STANDARD.decode(text.replace(['\r', '\n'], "")).ok().map(|_| text.into()),
        None | Some("bool" | "int" | "float" | "null" | "timestamp") if is_quoted => Some(text.into()),
        None => keyword(text).or_else(|| timestamp(text)).or_else(|| number(text)).or_else(|| Some(text.into())),
        Some("bool") => keyword(text).or_else(|| number(text)),
        Some("int" | "float") => keyword(text).or_else(|| number(&text.replace('_', ""))),
        Some("null") => keyword(text).or_else(|| number(text)).or(Some(Value::NULL)),
        Some("timestamp") => timestamp(text),
        Some(_) => return Err(UNSUPPORTED_TAG),
    };
    let ty = if is_block(style) && tag.is_none() { Type::String } else { Type::Dynamic };
    value.and_then(|value| value.convert(&ty).ok()).ok_or("the value does not fit its tag")
}

fn keyword(text: &str) -> Option<Value> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::NULL,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Number::from_f64(f64::INFINITY)?.into(),
        "-.inf" | "-.Inf" | "-.INF" => Number::from_f64(f64::NEG_INFINITY)?.into(),
        _ => return None,
    })
}

fn number(text: &str) -> Option<Value> {
    let in_radix = |prefix, radix| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?;
        Number::from_integer(IBig::from(u64::from_str_radix(digits, radix).ok()?)).ok()
    };
    let decimal = || if text.contains(['p', 'P', 'f']) { None } else { text.parse().ok() };
    in_radix("0x", 16).or_else(|| in_radix("0o", 8)).or_else(decimal).map(Value::from)
}

fn timestamp(text: &str) -> Option<Value> {
    let (year, _) = text.split_once('-')?;
    if year.len() != 4 || !year.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let zoned = text.replacen('t', "T", 1).replace('Z', "+00:00");
    let has_zone = !text.contains(' ') && zoned.bytes().nth_back(2) == Some(b':');
    let zoned = if has_zone { DateTime::parse_from_str(&zoned, "%Y-%m-%dT%H:%M:%S%.f%:z").ok() } else { None };
    let local = || {
        let midnight = NaiveDate::parse_from_str(text, "%Y-%m-%d").map(|date| date.and_time(NaiveTime::MIN));
        let time = midnight.or_else(|_| NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S%.f"));
        Some(time.ok()?.and_utc().fixed_offset())
    };
    zoned.or_else(local).map(|time| rfc3339(time).into())
}
