//! Functions on strings. Positions count characters.

use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{ARRAY, ARRAY_OR_SET, BOOLEAN, Builtin, NUMBER, OBJECT, STRING, TypeSpec};
use super::sprintf::sprintf;

/// The function that a template string is compiled to.
pub const TEMPLATE: &str = "internal.template_string";

const STRINGS: TypeSpec = ARRAY_OR_SET.holding(STRING);
const ONE_OR_MORE: TypeSpec = STRING.or(ARRAY_OR_SET).holding(STRING);

pub(super) fn functions() -> Vec<Builtin> {
    let unary = |name, body| Builtin::new(name, &[STRING], STRING, body);
    let binary = |name, result, body| Builtin::new(name, &[STRING, STRING], result, body);
    let any_match = |name, body| Builtin::new(name, &[ONE_OR_MORE, ONE_OR_MORE], BOOLEAN, body);
    vec![
        Builtin::new("concat", &[STRING, STRINGS], STRING, |args| join(args[0].text()?, &args[1].texts()?)),
        binary("contains", BOOLEAN, |args| on_two(args, |text, part| text.contains(part))),
        binary("startswith", BOOLEAN, |args| on_two(args, |text, part| text.starts_with(part))),
        binary("endswith", BOOLEAN, |args| on_two(args, |text, part| text.ends_with(part))),
        any_match("strings.any_prefix_match", |args| any_pair(args, |text, part| text.starts_with(part))),
        any_match("strings.any_suffix_match", |args| any_pair(args, |text, part| text.ends_with(part))),
        binary("strings.count", NUMBER, |args| on_two(args, |text, part| text.matches(part).count())),
        binary("indexof", NUMBER, |args| Ok(positions(args)?.next().map_or((-1i64).into(), Value::from))),
        binary("indexof_n", ARRAY.holding(NUMBER), |args| positions(args).and_then(array_of)),
        Builtin::new("substring", &[STRING, NUMBER, NUMBER], STRING, substring),
        unary("lower", |args| Ok(String::from_iter(args[0].text()?.chars().map(lower)).into())),
        unary("upper", |args| Ok(String::from_iter(args[0].text()?.chars().map(upper)).into())),
        unary("strings.reverse", |args| Ok(String::from_iter(args[0].text()?.chars().rev()).into())),
        binary("split", ARRAY.holding(STRING), split),
        Builtin::new("replace", &[STRING, STRING, STRING], STRING, |args| {
            let (text, old, new) = (args[0].text()?, args[1].text()?, args[2].text()?);
            check_boundaries(old, text)?;
            budget::room_for(text.matches(old).count().saturating_mul(new.len()))?;
            Ok(text.replace(old, new).into())
        }),
        Builtin::new("strings.replace_n", &[OBJECT, STRING], STRING, replace_each),
        binary("trim", STRING, |args| on_two(args, |text, cut| text.trim_matches(|c| cut.contains(c)))),
        binary("trim_left", STRING, |args| on_two(args, |text, cut| text.trim_start_matches(|c| cut.contains(c)))),
        binary("trim_right", STRING, |args| on_two(args, |text, cut| text.trim_end_matches(|c| cut.contains(c)))),
        binary("trim_prefix", STRING, |args| on_two(args, |text, part| text.strip_prefix(part).unwrap_or(text))),
        binary("trim_suffix", STRING, |args| on_two(args, |text, part| text.strip_suffix(part).unwrap_or(text))),
        unary("trim_space", |args| Ok(args[0].text()?.trim().into())),
        Builtin::new("sprintf", &[STRING, ARRAY], STRING, |args| {
            sprintf(args[0].text()?, args[1].array_items()?).map(Value::from)
        }),
        Builtin::new(TEMPLATE, &[ARRAY], STRING, template),
    ]
}

fn on_two<'a, T: Into<Value>>(args: &'a [Value], function: fn(&'a str, &'a str) -> T) -> Outcome {
    Ok(function(args[0].text()?, args[1].text()?).into())
}

/// Builds an array, and checks the budget at each item, as the items may take far more memory than their source.
pub(super) fn array_of(items: impl Iterator<Item = impl Into<Value>>) -> Outcome {
    let items =
        items.enumerate().map(|(count, item)| budget::room_for(count * size_of::<Value>()).map(|()| item.into()));
    Ok(Value::array(items.collect::<Result<Vec<Value>, _>>()?))
}

fn join(separator: &str, parts: &[&str]) -> Outcome {
    budget::room_for(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

fn any_pair(args: &[Value], fits: fn(&str, &str) -> bool) -> Outcome {
    let [texts, parts] =
        [&args[0], &args[1]].map(|value| value.as_str().map_or_else(|| value.texts(), |text| Ok(vec![text])));
    let parts = parts?;
    for text in texts? {
        budget::check()?;
        if parts.iter().any(|part| fits(text, part)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

/// The positions at which the second argument occurs in the first. Matches may overlap.
fn positions(args: &[Value]) -> Outcome<impl Iterator<Item = usize>> {
    let (mut rest, part, mut passed) = (args[0].text()?, args[1].text()?, 0);
    let step = part.chars().next().ok_or(EvalError::Undefined)?.len_utf8();
    Ok(std::iter::from_fn(move || {
        let start = rest.find(part)?;
        passed += rest[..start].chars().count() + 1;
        rest = &rest[start + step..];
        Some(passed - 1)
    }))
}

fn substring(args: &[Value]) -> Outcome {
    let start = usize::try_from(args[1].integer()?).map_err(|_| EvalError::Undefined)?;
    let length = usize::try_from(args[2].integer()?).unwrap_or(usize::MAX);
    Ok(String::from_iter(args[0].text()?.chars().skip(start).take(length)).into())
}

/// Go maps one character to one, whatever stands around it.
fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn upper(character: char) -> char {
    let after = |distance| char::from_u32(u32::from(character) + distance);
    match character {
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => after(8),
        'ᾳ' | 'ῃ' | 'ῳ' => after(9),
        _ => Some(character.to_uppercase()).filter(|it| it.len() == 1).and_then(|mut it| it.next()),
    }
    .unwrap_or(character)
}

fn split(args: &[Value]) -> Outcome {
    let separator = args[1].text()?;
    array_of(args[0].text()?.split(separator).filter(|part| !separator.is_empty() || !part.is_empty()))
}

/// Go finds an empty string between the bytes of one character, too.
fn check_boundaries(old: &str, text: &str) -> Outcome<()> {
    match old.is_empty() && !text.is_ascii() {
        true => Err(EvalError::unsupported("replacing an empty string in text that is not ASCII")),
        false => Ok(()),
    }
}

/// At each place, the first key in sorted order that fits is replaced.
fn replace_each(args: &[Value]) -> Outcome {
    let pairs =
        args[0].entries()?.iter().map(|(old, new)| Ok((old.text()?, new.text()?))).collect::<Outcome<Vec<_>>>()?;
    let (mut rest, mut result) = (args[1].text()?, String::new());
    pairs.iter().try_for_each(|(old, _)| check_boundaries(old, rest))?;
    let mut follows_empty_match = false;
    loop {
        budget::room_for(result.len())?;
        let found = pairs.iter().find(|(old, _)| rest.starts_with(old) && !(follows_empty_match && old.is_empty()));
        follows_empty_match = found.is_some_and(|(old, _)| old.is_empty());
        let (old, new) = match (found, rest.chars().next()) {
            (Some(pair), _) => *pair,
            (None, Some(kept)) => (&rest[..kept.len_utf8()], &rest[..kept.len_utf8()]),
            (None, None) => return Ok(result.into()),
        };
        result.push_str(new);
        rest = &rest[old.len()..];
    }
}

/// Joins the parts of a template string. Each part arrives as the set of its values.
fn template(args: &[Value]) -> Outcome {
    let mut text = String::new();
    for part in args[0].array_items()? {
        match part.set_items()? {
            [] => text.push_str("<undefined>"),
            [value] => text.push_str(&value.display()?),
            _ => return Err(EvalError::Failed("a part of a template string has several values".to_owned())),
        }
        budget::room_for(text.len())?;
    }
    Ok(text.into())
}
