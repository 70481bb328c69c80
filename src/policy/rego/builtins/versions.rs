//! Semantic versions. OPA also reads a leading `v` and leading zeros.

use super::super::{EvalError, Outcome, Value};
use super::definition::{ANY, BOOLEAN, Builtin, NUMBER, STRING};

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        Builtin::new("semver.is_valid", &[ANY], BOOLEAN, |args| Ok(Version::of(&args[0]).is_ok().into())),
        Builtin::new("semver.compare", &[STRING, STRING], NUMBER, |args| {
            Ok((Version::of(&args[0])?.cmp(&Version::of(&args[1])?) as i64).into())
        }),
    ]
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version<'a> {
    numbers: [i64; 3],
    is_release: bool,
    prerelease: Vec<Identifier<'a>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier<'a> {
    Number(i64),
    Word(&'a str),
}

impl<'a> Version<'a> {
    fn of(value: &'a Value) -> Outcome<Self> {
        let text = value.text()?;
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, build) = text.split_once('+').unwrap_or((text, ""));
        let (text, prerelease) = text.split_once('-').unwrap_or((text, ""));
        identifiers(build)?;
        let numbers = text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<i64>>>();
        let numbers = numbers.and_then(|numbers| numbers.try_into().ok()).ok_or(EvalError::Undefined)?;
        Ok(Self { numbers, is_release: prerelease.is_empty(), prerelease: identifiers(prerelease)? })
    }
}

fn identifiers(text: &str) -> Outcome<Vec<Identifier<'_>>> {
    let identifier = |part| match part {
        "" => Err(EvalError::Undefined),
        _ if part.bytes().all(|byte| byte.is_ascii_digit()) => Ok(Identifier::Number(part.parse().unwrap_or(i64::MAX))),
        _ if part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => Ok(Identifier::Word(part)),
        _ => Err(EvalError::Undefined),
    };
    if text.is_empty() { Ok(Vec::new()) } else { text.split('.').map(identifier).collect() }
}
