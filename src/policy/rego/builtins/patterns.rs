//! Go's regular expressions.

use std::rc::Rc;

use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{ARRAY, BOOLEAN, Builtin, NUMBER, STRING, succeeds};
use super::strings::array_of;
use crate::lang::functions::regexp::{Pattern, PatternError, replacement_pieces};

pub(super) fn functions() -> Vec<Builtin> {
    let search = |name, result, body| Builtin::new(name, &[STRING, STRING, NUMBER], ARRAY.holding(result), body);
    vec![
        Builtin::new("regex.match", &[STRING, STRING], BOOLEAN, |args| is_match(args[0].text()?, args[1].text()?)),
        Builtin::new("re_match", &[STRING, STRING], BOOLEAN, |args| is_match(args[0].text()?, args[1].text()?))
            .deprecated(),
        Builtin::new("regex.is_valid", &[STRING], BOOLEAN, |args| {
            succeeds(args[0].text().and_then(|it| pattern(it, "")))
        }),
        search("regex.find_n", STRING, |args| find(args, |found| found[0].into())),
        search("regex.find_all_string_submatch_n", ARRAY, |args| {
            find(args, |found| Value::array(found.iter().map(|group| group.map_or("", |group| group.as_str()))))
        }),
        Builtin::new("regex.split", &[STRING, STRING], ARRAY.holding(STRING), split),
        Builtin::new("regex.replace", &[STRING, STRING, STRING], STRING, replace),
        Builtin::new("regex.template_match", &[STRING, STRING, STRING, STRING], BOOLEAN, template_match),
    ]
}

/// Compiles `source`, and checks that searching `text` with it stays within the size limit.
fn pattern(source: &str, text: &str) -> Outcome<Rc<Pattern>> {
    match Pattern::cached(source) {
        Ok(pattern) if pattern.can_search(text) => Ok(pattern),
        Err(PatternError::Malformed(_)) => Err(EvalError::Undefined),
        Err(PatternError::Untranslatable(reason)) => Err(EvalError::unsupported(&format!("this pattern: {reason}"))),
        Ok(_) | Err(PatternError::TooBig) => Err(EvalError::Failed("the pattern passes the size limit".to_owned())),
    }
}

pub(super) fn is_match(source: &str, text: &str) -> Outcome {
    Ok(pattern(source, text)?.regex.is_match(text).into())
}

fn find(args: &[Value], result: fn(regex::Captures) -> Value) -> Outcome {
    let (text, most) = (args[1].text()?, usize::try_from(args[2].integer()?).unwrap_or(usize::MAX));
    array_of(pattern(args[0].text()?, text)?.regex.captures_iter(text).take(most).map(result))
}

/// An empty match at either end splits nothing off.
fn split(args: &[Value]) -> Outcome {
    let (source, text) = (args[0].text()?, args[1].text()?);
    let pattern = pattern(source, text)?;
    if text.is_empty() && !source.is_empty() {
        return Ok(Value::array([""]));
    }
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for found in pattern.regex.find_iter(text) {
        budget::room_for(parts.len() * size_of::<Value>())?;
        end = found.start();
        parts.extend((found.end() > 0).then(|| &text[start..end]));
        start = found.end();
    }
    array_of(parts.into_iter().chain((end < text.len()).then(|| &text[start..])))
}

fn replace(args: &[Value]) -> Outcome {
    let (text, replacement) = (args[0].text()?, args[2].text()?);
    budget::room_for(replacement.matches('$').count() * 2 * size_of::<&str>())?;
    let (pattern, pieces) = (pattern(args[1].text()?, text)?, replacement_pieces(replacement));
    let (mut result, mut copied) = (String::new(), 0);
    for found in pattern.regex.captures_iter(text) {
        result.push_str(&text[copied..found.get_match().start()]);
        copied = found.get_match().end();
        for (literal, name) in &pieces {
            result.extend([*literal, name.map_or("", |name| pattern.group(&found, name))]);
            budget::room_for(result.len())?;
        }
    }
    Ok((result + &text[copied..]).into())
}

/// What stands between the delimiters is a pattern, and the rest is plain text.
fn template_match(args: &[Value]) -> Outcome {
    let (&[open], &[close]) = (args[2].text()?.as_bytes(), args[3].text()?.as_bytes()) else {
        return Err(EvalError::Undefined);
    };
    let (template, mut source, mut depth, mut start) = (args[0].text()?, String::from("^"), 0usize, 0);
    for (at, byte) in template.bytes().enumerate().filter(|(_, byte)| [open, close].contains(byte)) {
        depth = if byte == open { depth + 1 } else { depth.checked_sub(1).ok_or(EvalError::Undefined)? };
        let part = &template[start..at];
        match (byte == open, depth) {
            (true, 1) => source.push_str(&regex::escape(part)),
            (false, 0) => pattern(&format!("^{part}$"), "").map(|_| source.extend(["(", part, ")"]))?,
            _ => continue,
        }
        start = at + 1;
    }
    if depth > 0 {
        return Err(EvalError::Undefined);
    }
    is_match(&format!("{source}{}$", regex::escape(&template[start..])), args[1].text()?)
}
