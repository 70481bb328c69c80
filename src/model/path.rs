//! Paths to the parts of a value, and how HCL writes keys and strings.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use super::Str;

/// The path to one part of a value, written as in HCL: `subject[0].api_group`, `data["level"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(Vec<PathStep>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathStep {
    Attribute(Str),
    Key(Str),
    Index(usize),
}

impl PathStep {
    /// Whether both lead to the same part: `data.level` and `data["level"]` do.
    pub fn same_as(&self, other: &PathStep) -> bool {
        match (self, other) {
            (Self::Attribute(a) | Self::Key(a), Self::Attribute(b) | Self::Key(b)) => a == b,
            _ => self == other,
        }
    }
}

impl Path {
    /// The whole value.
    pub const ROOT: Self = Self(Vec::new());

    pub fn steps(&self) -> &[PathStep] {
        &self.0
    }

    /// The path of the top-level attribute that this one is in.
    pub fn top(&self) -> Self {
        self.steps().iter().take(1).cloned().collect()
    }

    pub fn then(&self, step: PathStep) -> Self {
        self.0.iter().cloned().chain([step]).collect()
    }

    pub fn attribute(&self, name: impl Into<Str>) -> Self {
        self.then(PathStep::Attribute(name.into()))
    }

    pub fn key(&self, key: impl Into<Str>) -> Self {
        self.then(PathStep::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(PathStep::Index(index))
    }

    /// Whether this is `outer` or leads into it.
    pub fn is_within(&self, outer: &Path) -> bool {
        self.0.len() >= outer.0.len() && self.0.iter().zip(&outer.0).all(|(a, b)| a.same_as(b))
    }
}

impl FromIterator<PathStep> for Path {
    fn from_iter<I: IntoIterator<Item = PathStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            PathStep::Attribute(name) if position == 0 => f.write_str(name),
            PathStep::Attribute(name) if is_identifier(name) => write!(f, ".{name}"),
            PathStep::Attribute(key) | PathStep::Key(key) => write!(f, "[{}]", Quoted(key)),
            PathStep::Index(index) => write!(f, "[{index}]"),
        })
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

/// Text as an HCL string literal. Control characters are escaped, so it is safe on a terminal.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        let mut characters = self.0.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' | '\\' => write!(f, "\\{character}")?,
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '$' | '%' if characters.peek() == Some(&'{') => write!(f, "{character}{character}")?,
                _ if character.is_control() => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}

/// An object's key as HCL writes it: bare where it can be, else quoted.
pub struct Name<'a>(pub &'a str);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_identifier(self.0) && self.0 != "for" { f.write_str(self.0) } else { Quoted(self.0).fmt(f) }
    }
}
