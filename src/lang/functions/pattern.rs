//! Functions that search with regular expressions.

use std::rc::Rc;

use regex::Captures;

use super::FunctionError;
use super::call::{Call, CallResult, Function, TEXT, check_growth, check_size};
use super::regexp::{Pattern, PatternError, ReplacementPiece, replacement_pieces};
use crate::model::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("regex", [TEXT, TEXT.or_unknown()], Type::Dynamic, first_match),
        Function::new("regexall", [TEXT, TEXT.or_unknown()], Type::list(Type::Dynamic), all_matches),
        Function::new("replace", [TEXT, TEXT, TEXT], Type::String, replace),
    ]
}

impl Pattern {
    /// `source` is the argument at `position`, or a part of it.
    fn of(call: &Call, position: usize, source: &str) -> CallResult<Rc<Self>> {
        Self::cached(source).map_err(|error| match error {
            PatternError::Malformed(reason) | PatternError::Untranslatable(reason) => {
                call.error(position, "the pattern is invalid", reason)
            }
            PatternError::TooBig => FunctionError::limit("the pattern passes the size limit for patterns"),
        })
    }

    /// Each search may read to the end of the text, so all of them together can take quadratic time.
    fn matches<'a>(
        &'a self,
        call: &'a Call,
        position: usize,
    ) -> CallResult<impl Iterator<Item = CallResult<Captures<'a>>>> {
        let text = call.text(position);
        if !self.can_search(text) {
            return Err(FunctionError::limit("the pattern and the string together pass the limit for one search"));
        }
        Ok(self.regex.captures_iter(text).map(|found| call.check_time().map(|()| found)))
    }

    /// A string if there are no groups, else a tuple of unnamed groups or an object of named ones.
    fn result(&self, group: impl Fn(usize) -> Value) -> CallResult {
        let values = (1..=self.groups.len()).map(&group);
        match self.groups.iter().flatten().count() {
            0 if self.groups.is_empty() => Ok(group(0)),
            0 => Ok(Value::tuple(values)),
            named if named == self.groups.len() => Ok(Value::object(self.groups.iter().flatten().zip(values))),
            _ => Err(FunctionError::at(0, "the groups must be all named or all unnamed")),
        }
    }

    fn result_type(&self) -> CallResult<Type> {
        Ok(self.result(|_| Value::null(Type::String))?.ty())
    }

    fn result_of(&self, found: &Captures) -> CallResult {
        self.result(|group| found.get(group).map_or(Value::null(Type::String), |part| part.as_str().into()))
    }
}

fn first_match(call: &mut Call) -> CallResult {
    let pattern = Pattern::of(call, 0, call.text(0))?;
    if call[1].is_unknown() {
        return Ok(Value::unknown(pattern.result_type()?));
    }
    let found = pattern.matches(call, 1)?.next();
    let found = found.ok_or_else(|| FunctionError::at(1, "the pattern matches no part of the string"))??;
    check_growth(0, pattern.groups.len(), found[0].len())?;
    pattern.result_of(&found)
}

fn all_matches(call: &mut Call) -> CallResult {
    let pattern = Pattern::of(call, 0, call.text(0))?;
    let ty = pattern.result_type()?;
    if call[1].is_unknown() {
        return Ok(Value::unknown(Type::list(ty)));
    }
    let (mut results, mut size) = (Vec::new(), 0);
    for found in pattern.matches(call, 1)? {
        let found = found?;
        check_growth(size as usize, pattern.groups.len(), found[0].len())?;
        let result = pattern.result_of(&found)?;
        size += result.size();
        results.push(result);
    }
    Ok(Value::list(ty, results))
}

/// What is searched for is a pattern if it stands between slashes, and else plain text.
fn replace(call: &mut Call) -> CallResult {
    let (text, wanted, replacement) = (call.text(0), call.text(1), call.text(2));
    let Some(source) = wanted.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        let growth = replacement.len().saturating_sub(wanted.len());
        check_growth(text.len(), text.matches(wanted).count(), growth)?;
        return Ok(text.replace(wanted, replacement).into());
    };
    check_growth(0, replacement.matches('$').count(), size_of::<ReplacementPiece>())?;
    let (pattern, pieces) = (Pattern::of(call, 1, source)?, replacement_pieces(replacement));
    let (mut result, mut copied) = (String::new(), 0);
    for found in pattern.matches(call, 0)? {
        let found = found?;
        result.push_str(&text[copied..found.get_match().start()]);
        copied = found.get_match().end();
        for (literal, name) in &pieces {
            let group = name.map_or("", |name| pattern.group(&found, name));
            check_size((result.len() + literal.len() + group.len()) as u64)?;
            result.extend([literal, group]);
        }
    }
    Ok((result + &text[copied..]).into())
}
