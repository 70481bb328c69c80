//! Functions on timestamps, which are strings in RFC 3339.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, FixedOffset, TimeDelta, Timelike, Utc};
use regex::Regex;

use super::FunctionError;
use super::call::{Call, CallResult, Function, TEXT};
use crate::model::{Type, Value};

const MAX_DURATION_LENGTH: usize = 1024;

type Timestamp = DateTime<FixedOffset>;

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("timestamp", [], Type::String, now),
        Function::new("plantimestamp", [], Type::String, |call| Ok(call.context.planned_at().into())),
        Function::new("formatdate", [TEXT, TEXT], Type::String, format_date),
        Function::new("timeadd", [TEXT, TEXT], Type::String, add),
        Function::new("timecmp", [TEXT, TEXT], Type::Number, |call| {
            Ok((timestamp(call, 0)?.cmp(&timestamp(call, 1)?) as i64).into())
        }),
    ]
}

fn now(call: &mut Call) -> CallResult {
    let known = call.context.is_applying();
    Ok(if known { rfc3339(Utc::now().fixed_offset()).into() } else { Value::unknown(Type::String) })
}

/// A timestamp in RFC 3339, in whole seconds.
pub(super) fn rfc3339(time: Timestamp) -> String {
    let sign = if time.year() < 0 { "-" } else { "" };
    format!("{sign}{:04}{}{}", time.year().abs(), time.format("-%m-%dT%H:%M:%S"), time.format(zone(time, "Z", "%:z")))
}

fn zone(time: Timestamp, utc: &'static str, other: &'static str) -> &'static str {
    if time.offset().local_minus_utc() == 0 { utc } else { other }
}

fn timestamp(call: &Call, position: usize) -> CallResult<Timestamp> {
    let text = call.text(position);
    // chrono also takes lowercase letters, a space for the T and leap seconds; Terraform does not.
    let is_strict = |time: &Timestamp| !text.contains(['t', 'z', ' ', '−']) && time.nanosecond() < 1_000_000_000;
    let problem = "a timestamp such as 2030-01-31T12:00:00Z is required";
    let time = Timestamp::parse_from_rfc3339(text).ok().filter(is_strict);
    time.ok_or_else(|| call.error(position, problem, call.quoted(position)))
}

fn add(call: &mut Call) -> CallResult {
    let time = timestamp(call, 0)?;
    if call.text(1).len() > MAX_DURATION_LENGTH {
        return Err(FunctionError::limit(format!("the duration passes the limit of {MAX_DURATION_LENGTH} bytes")));
    }
    let sum = duration(call.text(1)).and_then(|duration| time.checked_add_signed(duration));
    let problem = "a duration such as 1h30m is required, in h, m, s, ms, us or ns and under 292 years";
    Ok(rfc3339(sum.ok_or_else(|| call.error(1, problem, call.quoted(1)))?).into())
}

fn duration(text: &str) -> Option<TimeDelta> {
    static PART: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([0-9]+\.?|[0-9]*\.[0-9]+)(ns|[uµμ]s|ms|s|m|h)").expect("the pattern is valid"));
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut nanoseconds = 0i64;
    if rest == "0" {
        return Some(TimeDelta::zero());
    }
    loop {
        let (part, [amount, unit]) = PART.captures(rest)?.extract();
        let unit: i64 = match unit {
            "h" => 3_600_000_000_000,
            "m" => 60_000_000_000,
            "s" => 1_000_000_000,
            "ms" => 1_000_000,
            "ns" => 1,
            _ => 1_000,
        };
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let fraction = fraction.bytes().rev().fold(0, |sum, digit| (sum + i64::from(digit - b'0') * unit) / 10);
        let whole = if whole.is_empty() { 0 } else { whole.parse::<i64>().ok()? };
        nanoseconds = nanoseconds.checked_add(whole.checked_mul(unit)?)?.checked_add(fraction)?;
        rest = &rest[part.len()..];
        if rest.is_empty() {
            return Some(TimeDelta::nanoseconds(if text.starts_with('-') { -nanoseconds } else { nanoseconds }));
        }
    }
}

/// A run of one letter is a field, and text in single quotes is copied.
fn format_date(call: &mut Call) -> CallResult {
    let (mut rest, time, mut text) = (call.text(0), timestamp(call, 1)?, String::new());
    while let Some(first) = rest.chars().next() {
        call.check_time()?;
        if first == '\'' {
            rest = copy_quoted(rest, &mut text).ok_or_else(|| FunctionError::at(0, "a ' is never closed"))?;
            continue;
        }
        let run;
        (run, rest) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
        if first.is_ascii_alphabetic() {
            let problem = "a field is unknown (plain letters go in single quotes)";
            let field = field(run, time).ok_or_else(|| call.error(0, problem, &run[..run.len().min(20)]))?;
            text.push_str(&time.format(field).to_string());
        } else {
            text.push_str(run);
        }
    }
    Ok(text.into())
}

/// Copies quoted text, and returns what follows it. Two quotes stand for one, both inside it and on their own.
fn copy_quoted<'a>(format: &'a str, text: &mut String) -> Option<&'a str> {
    if let Some(rest) = format.strip_prefix("''") {
        text.push('\'');
        return Some(rest);
    }
    let mut rest = format;
    loop {
        let literal;
        (literal, rest) = rest[1..].split_once('\'')?;
        text.push_str(literal);
        if !rest.starts_with('\'') {
            return Some(rest);
        }
        text.push('\'');
    }
}

/// The chrono specifier for a field of `formatdate`.
fn field(run: &str, time: Timestamp) -> Option<&'static str> {
    Some(match run {
        "YYYY" => "%Y",
        "YY" => "%y",
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "DD" => "%d",
        "D" => "%-d",
        "EEEE" => "%A",
        "EEE" => "%a",
        "hh" => "%H",
        "h" => "%-H",
        "HH" => "%I",
        "H" => "%-I",
        "AA" => "%p",
        "aa" => "%P",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        "ZZZZZ" => "%:z",
        "ZZZZ" => "%z",
        "ZZZ" => zone(time, "UTC", "%z"),
        "Z" => zone(time, "Z", "%:z"),
        _ => return None,
    })
}
