//! Go's regular expressions.

use std::rc::Rc;

use super::super::{Outcome, Stop, Value, budget};
use super::strings::array_of;
use super::{ARRAY, BOOLEAN, Builtin, NUMBER, STRING};
use crate::lang::functions::regexp::{Pattern, PatternError, replacement_pieces};

pub(super) fn functions() -> Vec<Builtin> {
    let search = |name, result, body| Builtin::new(name, &[STRING, STRING, NUMBER], ARRAY.holding(result), body);
    vec![
        Builtin::new("regex.match", &[STRING, STRING], BOOLEAN, |a| is_match(a[0].text()?, a[1].text()?)),
        Builtin::new("re_match", &[STRING, STRING], BOOLEAN, |a| is_match(a[0].text()?, a[1].text()?)).deprecated(),
        Builtin::new("regex.is_valid", &[STRING], BOOLEAN, |a| {
            super::succeeds(a[0].text().and_then(|it| pattern(it, "")))
        }),
        search("regex.find_n", STRING, |a| find(a, |found| found[0].into())),
        search("regex.find_all_string_submatch_n", ARRAY, |a| {
            find(a, |found| Value::array(found.iter().map(|group| group.map_or("", |group| group.as_str()))))
        }),
        Builtin::new("regex.split", &[STRING, STRING], ARRAY.holding(STRING), split),
        Builtin::new("regex.replace", &[STRING, STRING, STRING], STRING, replace),
        Builtin::new("regex.template_match", &[STRING, STRING, STRING, STRING], BOOLEAN, template_match),
    ]
}

/// `text` is what it will search.
fn pattern(source: &str, text: &str) -> Outcome<Rc<Pattern>> {
    match Pattern::cached(source) {
        Ok(pattern) if pattern.can_search(text) => Ok(pattern),
        Err(PatternError::Malformed(_)) => Err(Stop::Undefined),
        Err(PatternError::Untranslatable(reason)) => Err(Stop::unsupported(&format!("this pattern: {reason}"))),
        Ok(_) | Err(PatternError::TooBig) => Err(Stop::Failed("the pattern passes the size limit".to_owned())),
    }
}

pub(super) fn is_match(source: &str, text: &str) -> Outcome {
    Ok(pattern(source, text)?.regex.is_match(text).into())
}

fn find(a: &[Value], result: fn(regex::Captures) -> Value) -> Outcome {
    let (text, most) = (a[1].text()?, usize::try_from(a[2].integer()?).unwrap_or(usize::MAX));
    array_of(pattern(a[0].text()?, text)?.regex.captures_iter(text).take(most).map(result))
}

/// An empty match at either end splits nothing off.
fn split(a: &[Value]) -> Outcome {
    let (source, text) = (a[0].text()?, a[1].text()?);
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

fn replace(a: &[Value]) -> Outcome {
    let (text, replacement) = (a[0].text()?, a[2].text()?);
    budget::room_for(replacement.matches('$').count() * 2 * size_of::<&str>())?;
    let (pattern, pieces) = (pattern(a[1].text()?, text)?, replacement_pieces(replacement));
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
fn template_match(a: &[Value]) -> Outcome {
    let (&[open], &[close]) = (a[2].text()?.as_bytes(), a[3].text()?.as_bytes()) else { return Err(Stop::Undefined) };
    let (template, mut source, mut depth, mut start) = (a[0].text()?, String::from("^"), 0usize, 0);
    for (at, byte) in template.bytes().enumerate().filter(|(_, byte)| [open, close].contains(byte)) {
        depth = if byte == open { depth + 1 } else { depth.checked_sub(1).ok_or(Stop::Undefined)? };
        let part = &template[start..at];
        match (byte == open, depth) {
            (true, 1) => source.push_str(&regex::escape(part)),
            (false, 0) => pattern(&format!("^{part}$"), "").map(|_| source.extend(["(", part, ")"]))?,
            _ => continue,
        }
        start = at + 1;
    }
    if depth > 0 {
        return Err(Stop::Undefined);
    }
    is_match(&format!("{source}{}$", regex::escape(&template[start..])), a[1].text()?)
}
