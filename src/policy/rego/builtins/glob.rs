//! Globs, which are rewritten as regular expressions.

use std::str::Chars;
use std::sync::LazyLock;

use regex::Regex;

use super::super::value::Kinds;
use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{ARRAY, BOOLEAN, Builtin, STRING, TypeSpec};
use super::patterns::is_match;

const DELIMITERS: TypeSpec = ARRAY.or(TypeSpec::of(Kinds::NULL)).holding(STRING);

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        Builtin::new("glob.match", &[STRING, DELIMITERS, STRING], BOOLEAN, matches),
        Builtin::new("glob.quote_meta", &[STRING], STRING, |args| {
            let quoted =
                args[0].text()?.chars().flat_map(|c| r"*?\[]{}".contains(c).then_some('\\').into_iter().chain([c]));
            Ok(String::from_iter(quoted).into())
        }),
    ]
}

/// The characters that `*` and `?` do not match.
fn delimiters(written: &Value) -> Outcome<String> {
    if *written == Value::Null {
        return Ok(String::new());
    }
    let one = |item: &Value| item.text()?.parse::<char>().map_err(|_| EvalError::Undefined);
    let items = written.array_items()?;
    if items.is_empty() { Ok(".".to_owned()) } else { items.iter().map(one).collect() }
}

fn escaped(character: char) -> String {
    regex::escape(character.encode_utf8(&mut [0; 4]))
}

fn matches(args: &[Value]) -> Outcome {
    let (glob, delimiters, text) = (args[0].text()?, delimiters(&args[1])?, args[2].text()?);
    let (source, outline) = rewrite(glob, &delimiters)?;
    match known_fault(glob, &outline, text) {
        Some(case) => Err(EvalError::Failed(format!("OPA gives wrong answers for {case}"))),
        None => is_match(&source, text),
    }
}

/// Names the bug in OPA's glob library that this match would hit, if any. Both copying the bug and differing from OPA
/// could pass a bad plan, so such a match fails.
fn known_fault(glob: &str, outline: &str, text: &str) -> Option<&'static str> {
    static ODD_CHOICE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[{,][,}]|\{[^}]*\*[^}]*,[^,*]*\}").expect("a pattern"));
    let has_single = outline.contains('?');
    let ends_overlap = glob.split_once('*').is_some_and(|(start, end)| {
        let [start, end] = [start, end.trim_start_matches('*')].map(|part| part.replace('\\', ""));
        text.starts_with(&start) && text.ends_with(&end) && text.len() < start.len() + end.len()
    });
    [
        (glob.contains(['\0', char::REPLACEMENT_CHARACTER]), "U+0000 and U+FFFD in a glob"),
        (outline.contains("***"), "three stars in a row"),
        (ODD_CHOICE.is_match(outline), "a choice that is empty, or has a star before a last one without"),
        (
            !text.is_ascii() && (has_single || (outline.contains('{') && !glob.is_ascii())),
            "this glob on text that is not ASCII",
        ),
        (text.is_empty() && outline == "?", "a glob of one character on an empty string"),
        (ends_overlap, "a text in which the start and the end of a glob overlap"),
    ]
    .into_iter()
    .find_map(|(applies, case)| applies.then_some(case))
}

/// Gives the regular expression, and the glob's outline: the glob with `?` for each class and `a` for each plain
/// character.
fn rewrite(glob: &str, delimiters: &str) -> Outcome<(String, String)> {
    let any = if delimiters.is_empty() { ".".to_owned() } else { format!("[^{}]", regex::escape(delimiters)) };
    let (mut source, mut outline, mut characters, mut depth) = (String::new(), String::new(), glob.chars(), 0);
    while let Some(character) = characters.next() {
        let (piece, mark) = match character {
            '*' if outline.ends_with('*') => (".*".to_owned(), '*'),
            '*' => (format!("{any}*"), '*'),
            '?' => (any.clone(), '?'),
            '[' => (class(&mut characters).ok_or(EvalError::Undefined)?, '?'),
            '{' => ("(?:".to_owned(), '{'),
            ',' if depth > 0 => ("|".to_owned(), ','),
            '}' if depth > 0 => (")".to_owned(), '}'),
            '\\' => (characters.next().map(escaped).unwrap_or_default(), 'a'),
            _ => (escaped(character), 'a'),
        };
        depth += i64::from(mark == '{') - i64::from(mark == '}');
        budget::room_for(source.len())?;
        source.push_str(&piece);
        outline.push(mark);
    }
    if depth > 0 {
        return Err(EvalError::unsupported("a glob with a { that is never closed"));
    }
    Ok((format!("(?s)^{source}$"), outline))
}

/// After its `[`, a class is either one range or a list of characters.
fn class(characters: &mut Chars) -> Option<String> {
    let is_negated = characters.as_str().starts_with('!');
    let mut class = String::from(if is_negated { "[^" } else { "[" });
    let mut character = characters.nth(usize::from(is_negated))?;
    if characters.as_str().starts_with('-') {
        let last = characters.nth(1).filter(|last| *last >= character && characters.next() == Some(']'))?;
        return Some(format!("{class}{}-{}]", escaped(character), escaped(last)));
    }
    if character == ']' {
        return None;
    }
    while character != ']' {
        class.push_str(&escaped(if character == '\\' { characters.next()? } else { character }));
        character = characters.next()?;
    }
    Some(class + "]")
}
