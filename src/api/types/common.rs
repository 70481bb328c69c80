use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::ErrorCode;
use crate::model::{self, Code, FilePath, Place, Severity};

/// A value of a document. Numbers are exact, however long.
pub type Json = serde_json::Value;

/// An error, as in RFC 9457.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub status: u16,
    pub title: String,
    /// A stable name for the error, for programs to match on.
    #[schema(value_type = String, example = "plan_stale")]
    pub code: ErrorCode,
    pub detail: String,
    /// The individual problems, if a state file, a connection or a look-up has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

/// Part of a list, newest first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// From 1 to 1000; 100 if left out.
    pub limit: Option<u32>,
}

/// The query of the routes that list jobs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct JobListQuery {
    pub workspace: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// From 1 to 1000; 100 if left out.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Holds the answer until the job ends, for at most this many seconds (up to 300).
    pub wait: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnostic {
    /// `error` or `warning`.
    #[schema(value_type = String)]
    pub severity: Severity,
    #[schema(value_type = String, example = "unknown_attribute")]
    pub code: Code,
    pub summary: String,
    pub detail: String,
    #[schema(value_type = Option<String>)]
    pub file: Option<FilePath>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub address: Option<String>,
}

/// One changed leaf, or one added or removed element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    #[schema(example = "data[\"level\"]")]
    pub path: String,
    #[schema(value_type = Value)]
    pub before: Json,
    #[schema(value_type = Value)]
    pub after: Json,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forces_replacement: bool,
    /// `after`, or a part of it, is only known after the apply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
    /// The value is sensitive, so `before` and `after` are null.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sensitive: bool,
    /// It is drift in a setting that the documents omit. No apply and no revert puts it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undeclared: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Output {
    /// The value, in which sensitive and unknown parts are null.
    #[schema(value_type = Value)]
    pub value: Json,
    pub sensitive: bool,
    pub unknown: bool,
}

impl From<&model::Diagnostic> for Diagnostic {
    fn from(diagnostic: &model::Diagnostic) -> Self {
        let place = diagnostic.place.as_ref();
        Self {
            severity: diagnostic.severity,
            code: diagnostic.code,
            summary: diagnostic.summary.clone(),
            detail: diagnostic.detail.clone(),
            file: place.map(|place| place.file.clone()),
            line: place.map(|place| place.line),
            column: place.map(|place| place.column),
            address: diagnostic.address.as_ref().map(ToString::to_string),
        }
    }
}

impl From<Diagnostic> for model::Diagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        let Diagnostic { severity, code, summary, detail, file, line, column, address } = diagnostic;
        let place = file.zip(line.zip(column));
        let place = place.map(|(file, (line, column))| Place { file, line, column });
        Self { severity, code, summary, detail, place, address: address.map(Into::into) }
    }
}
