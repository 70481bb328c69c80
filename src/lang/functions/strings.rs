//! Functions on strings. They count what a reader sees as one character: a grapheme cluster.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::FunctionError;
use super::call::{Call, CallResult, Function, NUMBER, Parameter, TEXT, check_count, check_growth, strings};
use crate::model::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [TEXT], Type::String, body);
    let binary = |name, returns, body| Function::new(name, [TEXT, TEXT], returns, body);
    let texts = || Parameter::list(Type::String);
    vec![
        unary("chomp", |call| Ok(call.text(0).trim_end_matches(['\r', '\n']).into())),
        unary("trimspace", |call| Ok(call.text(0).trim().into())),
        unary("lower", |call| Ok(Value::string(call.text(0).chars().map(lower).collect::<String>()))),
        unary("upper", |call| Ok(Value::string(call.text(0).chars().map(upper).collect::<String>()))),
        unary("title", |call| Ok(title(call.text(0)).into())),
        unary("strrev", |call| Ok(call.text(0).graphemes(true).rev().collect::<String>().into())),
        binary("trim", Type::String, trim),
        binary("trimprefix", Type::String, |call| {
            Ok(call.text(0).strip_prefix(call.text(1)).unwrap_or(call.text(0)).into())
        }),
        binary("trimsuffix", Type::String, |call| {
            Ok(call.text(0).strip_suffix(call.text(1)).unwrap_or(call.text(0)).into())
        }),
        binary("endswith", Type::Bool, |call| Ok(call.text(0).ends_with(call.text(1)).into())),
        binary("strcontains", Type::Bool, |call| Ok(call.text(0).contains(call.text(1)).into())),
        binary("split", Type::list(Type::String), split),
        Function::new("startswith", [TEXT.or_unknown(), TEXT], Type::Bool, starts_with),
        Function::new("indent", [NUMBER, TEXT], Type::String, indent),
        Function::new("substr", [TEXT, NUMBER, NUMBER], Type::String, substring),
        Function::new("join", [TEXT, texts()], Type::String, join).rest(texts()),
    ]
}

/// As in Go, each character maps to exactly one, so `ß` stays as it is.
fn upper(character: char) -> char {
    let shifted = |by| char::from_u32(u32::from(character) + by).unwrap_or(character);
    let mut capitals = character.to_uppercase();
    match (character, capitals.next(), capitals.next()) {
        (_, Some(capital), None) => capital,
        // Greek letters with an iota below have single capitals too.
        ('ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ', ..) => shifted(8),
        ('ᾳ' | 'ῃ' | 'ῳ', ..) => shifted(9),
        _ => character,
    }
}

fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn title(text: &str) -> String {
    let initial = |character| match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but words do not start with them.
        'ა'..='ჿ' => character,
        _ => upper(character),
    };
    let separates = |c: char| c.is_whitespace() || (c.is_ascii() && !c.is_alphanumeric() && c != '_');
    let pairs = [' '].into_iter().chain(text.chars()).zip(text.chars());
    pairs.map(|(before, next)| if separates(before) { initial(next) } else { next }).collect()
}

fn trim(call: &mut Call) -> CallResult {
    let unwanted: HashSet<char> = call.text(1).chars().collect();
    Ok(call.text(0).trim_matches(|character| unwanted.contains(&character)).into())
}

fn starts_with(call: &mut Call) -> CallResult {
    let (known, prefix) = (call[0].known_prefix(), call.text(1));
    if call[0].is_unknown() && known.len() < prefix.len() {
        return Ok(Value::unknown(Type::Bool));
    }
    Ok(known.starts_with(prefix).into())
}

fn split(call: &mut Call) -> CallResult {
    let (separator, text) = (call.text(0), call.text(1));
    check_count(text.matches(separator).count())?;
    // An empty separator gives the characters, with nothing before the first or after the last.
    Ok(strings(text.split(separator).filter(|part| !(separator.is_empty() && part.is_empty()))))
}

fn indent(call: &mut Call) -> CallResult {
    let (width, text) = (call.count(0)?, call.text(1));
    check_growth(text.len(), text.matches('\n').count().max(1), width)?;
    Ok(text.replace('\n', &format!("\n{}", " ".repeat(width))).into())
}

fn substring(call: &mut Call) -> CallResult {
    let (characters, offset, length) = (call.text(0).graphemes(true), call.integer(1)?, call.integer(2)?);
    let skipped = usize::try_from(offset)
        .unwrap_or_else(|_| characters.clone().count().saturating_sub(offset.unsigned_abs() as usize));
    // Counted from the end, a length of zero takes the rest, as a negative one always does.
    let taken = usize::try_from(length).ok().filter(|length| *length > 0 || offset >= 0);
    Ok(characters.skip(skipped).take(taken.unwrap_or(usize::MAX)).collect::<String>().into())
}

fn join(call: &mut Call) -> CallResult {
    let mut parts = Vec::new();
    for (position, list) in call.iter().enumerate().skip(1) {
        check_count(parts.len() + list.items().len())?;
        for (at, item) in list.items().iter().enumerate() {
            let null = || FunctionError::at(position, format!("element {at} is null"));
            parts.push(item.as_str().ok_or_else(null)?);
        }
    }
    let separator = call.text(0);
    check_growth(parts.iter().map(|part| part.len()).sum(), parts.len().saturating_sub(1), separator.len())?;
    Ok(parts.join(separator).into())
}
