//! Go's regular expressions, which both Terraform and Rego use.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex::{Captures, Regex, RegexBuilder};

use super::re2::{self, Translation};

const MAX_PATTERN_LENGTH: usize = 64 << 10;
/// A search keeps the place of every group for every state, so its memory is their product.
const MAX_GROUPS: usize = 200;
/// The memory for one compiled pattern, and also for all cached ones together. `\pL{1,1000}` needs most of it.
const MEMORY: usize = 64 << 20;
/// One search cannot be interrupted, and at worst tries every atom of the pattern at every byte.
const MAX_SEARCH_STEPS: usize = 1 << 31;
/// How the `regex` crate starts to describe the mistakes that Go refuses too.
const COMMON_MISTAKES: [&str; 4] =
    ["unclosed group", "unopened group", "invalid character class range", "invalid repetition count range"];

pub struct Pattern {
    pub regex: Regex,
    /// The name of each group after the whole match.
    pub groups: Vec<Option<String>>,
    atoms: usize,
    /// An upper bound on the bytes of the compiled pattern.
    memory: usize,
}

pub enum PatternError {
    /// Go refuses it too.
    Malformed(String),
    /// Go may accept it.
    Untranslatable(String),
    TooBig,
}

thread_local! {
    /// The same few patterns are used for every instance, and compiling costs far more than matching.
    static COMPILED: RefCell<HashMap<String, Rc<Pattern>>> = RefCell::default();
}

impl Pattern {
    pub fn cached(source: &str) -> Result<Rc<Self>, PatternError> {
        COMPILED.with_borrow_mut(|compiled| {
            if let Some(pattern) = compiled.get(source) {
                return Ok(pattern.clone());
            }
            let pattern = Rc::new(Self::compile(source)?);
            if compiled.values().chain([&pattern]).map(|kept| kept.memory).sum::<usize>() > MEMORY {
                compiled.clear();
            }
            compiled.insert(source.to_owned(), pattern.clone());
            Ok(pattern)
        })
    }

    fn compile(source: &str) -> Result<Self, PatternError> {
        if source.len() > MAX_PATTERN_LENGTH {
            return Err(PatternError::TooBig);
        }
        let translation = re2::rewrite(source).map_err(|reason| PatternError::Malformed(reason.to_owned()));
        let Translation { syntax, groups, atoms } = translation?;
        if groups.len() > MAX_GROUPS {
            return Err(PatternError::TooBig);
        }
        for memory in [128 << 10, 1 << 20, MEMORY / (1 + groups.len() / 8)] {
            match RegexBuilder::new(&syntax).size_limit(memory).build() {
                Ok(regex) => return Ok(Self { regex, groups, atoms, memory }),
                // Only the message's last line is kept. The others quote the rewritten pattern, which the user never
                // wrote.
                Err(regex::Error::Syntax(text)) => {
                    let reason = text.rsplit("error: ").next().unwrap_or_default().to_owned();
                    // In Go, a repetition after flags such as `(?i)` applies to what is before them.
                    let is_common = COMMON_MISTAKES.iter().any(|mistake| reason.starts_with(mistake))
                        || (reason.starts_with("repetition operator missing") && !source.contains("(?"));
                    return Err(match is_common {
                        true => PatternError::Malformed(reason),
                        false => PatternError::Untranslatable(reason),
                    });
                }
                Err(_) => {}
            }
        }
        Err(PatternError::TooBig)
    }

    /// Whether one search of `text` stays within the limit.
    pub fn can_search(&self, text: &str) -> bool {
        self.atoms.saturating_mul(text.len()) <= MAX_SEARCH_STEPS
    }

    /// The text of the group that a replacement refers to by its number or name.
    pub fn group<'a>(&self, found: &Captures<'a>, name: &str) -> &'a str {
        let number = if name == "0" || !name.starts_with('0') { name.parse().ok() } else { None };
        let mut named = (1..).zip(&self.groups).filter(|(_, group)| group.as_deref() == Some(name));
        let part = match number {
            Some(number) => found.get(number),
            None => named.find_map(|(number, _)| found.get(number)),
        };
        part.map_or("", |part| part.as_str())
    }
}

/// Plain text, and the name in the `$name` or `${name}` after it.
pub type ReplacementPiece<'a> = (&'a str, Option<&'a str>);

pub fn replacement_pieces(mut rest: &str) -> Vec<ReplacementPiece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once('$') {
        let inner = after.strip_prefix('{').unwrap_or(after);
        let length = inner.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(inner.len());
        let (name, following) = inner.split_at(length);
        let following = if after.starts_with('{') { following.strip_prefix('}') } else { Some(following) };
        match following {
            Some(following) if !name.is_empty() => {
                pieces.push((before, Some(name)));
                rest = following;
            }
            _ => {
                pieces.push((&rest[..=before.len()], None));
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }
    pieces.push((rest, None));
    pieces
}
