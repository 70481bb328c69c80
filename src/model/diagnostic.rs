//! Errors and warnings, as they are shown to users and stored with plans.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{FilePath, Str, Value};

/// A problem, with its cause and its place. It never holds a sensitive value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    /// One line that says what is wrong.
    pub summary: String,
    /// The cause, and what to do about it.
    pub detail: String,
    pub place: Option<Place>,
    /// The resource, instance or provider that it concerns.
    pub address: Option<Str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// The stable, machine-readable kind of a diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// A file does not parse.
    Syntax,
    /// A block, argument or value is wrong.
    Invalid,
    /// Valid Terraform that trueup cannot do.
    Unsupported,
    /// Valid Terraform that has no effect in trueup.
    NoEffect,
    UnknownType,
    UnknownAttribute,
    /// A reference to something that is not declared.
    Undeclared,
    Cycle,
    /// A validation, precondition, postcondition or check does not hold.
    ConditionFailed,
    /// `count` or `for_each` depends on a value that only the apply will decide.
    NotYetKnown,
    LimitExceeded,

    /// Two declarations name one object.
    DuplicateObject,
    AlreadyExists,
    NotFound,
    /// A delete would remove an object that has `prevent_destroy`.
    Protected,
    /// A delete would remove an object that another still needs.
    InUse,
    /// No order of steps is safe.
    Unorderable,
    /// One address goes and another appears for the same object.
    LikelyMove,
    /// The plan leaves something out: it is targeted, or part of it is deferred.
    Incomplete,
    /// The documents come from another folder or repository than the state does.
    OtherOrigin,

    /// The provider's settings are wrong or not allowed.
    ProviderSettings,
    /// A plugin is not installed in the version that is asked for, or does not run.
    PluginUnavailable,
    EndpointChanged,
    Unreachable,
    Denied,
    Rejected,

    /// An object changed between the plan and the apply.
    Overtaken,
    /// The state changed between the plan and the apply.
    PlanStale,
    /// What was written is not what was planned.
    NotConverged,
    OutcomeUnknown,
    Cancelled,
    Internal,
}

/// A position in an uploaded file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: FilePath,
    pub line: u32,
    pub column: u32,
}

impl Diagnostic {
    pub fn error(code: Code, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self { severity: Severity::Error, code, summary, detail, place: None, address: None }
    }

    pub fn warning(code: Code, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::error(code, summary, detail).into_warning()
    }

    /// Sets the place, unless it has one.
    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.place = self.place.or(place.into());
        self
    }

    /// Sets the address, unless it has one.
    pub fn about(mut self, address: &impl fmt::Display) -> Self {
        self.address.get_or_insert_with(|| address.to_string().into());
        self
    }

    /// Adds "Did you mean ...?" where one of `candidates` is close to `written`.
    pub fn suggesting<S: AsRef<str>>(mut self, written: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        if let Some(candidate) = nearest(written, candidates) {
            self.detail = format!("{} Did you mean \"{}\"?", self.detail, candidate.as_ref()).trim_start().to_owned();
        }
        self
    }

    /// Masks the sensitive parts of `values` wherever the text repeats them.
    pub fn redacted(self, values: &Value) -> Self {
        Self { summary: values.redact(&self.summary), detail: values.redact(&self.detail), ..self }
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The candidate that `written` is most likely a typo for, if any is close.
pub fn nearest<S: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let tolerance = (written.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(written.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(written, candidate.as_ref()), candidate))
        .filter(|(distance, _)| (1..=tolerance).contains(distance))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        self.address.iter().try_for_each(|address| write!(f, "{address}: "))?;
        write!(f, "{}. {}", self.summary, self.detail)
    }
}

/// Problems gathered so that they can be reported together.
///
/// One mistake in a block with thousands of instances is one mistake: only the first few reports of
/// a summary at one place are kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    const MAX_ALIKE: usize = 5;
    const MAX_PER_SEVERITY: usize = 500;

    pub fn push(&mut self, new: Diagnostic) {
        let peers = || self.0.iter().filter(|old| old.severity == new.severity);
        let alike = peers().filter(|old| old.place == new.place && old.summary == new.summary).count();
        if alike < Self::MAX_ALIKE && peers().count() < Self::MAX_PER_SEVERITY && !self.0.contains(&new) {
            self.0.push(new);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    /// `Ok(value)`, unless one of these is an error.
    pub fn or_ok<T>(self, value: T) -> Result<T, Self> {
        if self.has_errors() { Err(self) } else { Ok(value) }
    }

    /// Keeps the problems of a failed `result`, and hands back the value of a good one.
    pub fn absorb<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|problems| self.extend(problems.into())).ok()
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut all = Self::default();
        all.extend(diagnostics);
        all
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Diagnostics {}
